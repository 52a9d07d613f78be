"""From a table and the data to checks, a choice and estimates."""
