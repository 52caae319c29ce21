"""A workspace's SQLite database, and the files of its folder."""
