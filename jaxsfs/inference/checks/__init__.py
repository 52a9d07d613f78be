"""What is asked of a fit afterwards: tests, comparisons, bootstraps and outliers."""
