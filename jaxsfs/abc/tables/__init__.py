"""Reference tables: in memory, on disk, in shards, and in DIYABC's format."""
