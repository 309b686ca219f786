"""The state that all processes share: the database and the files."""
