"""What a file's genotypes and positions show of how the data were made. Each test should pass clean data."""
