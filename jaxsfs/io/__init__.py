"""Files to and from data records."""
