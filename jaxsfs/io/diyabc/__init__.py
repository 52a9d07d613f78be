"""DIYABC-RF's files."""
