"""Error against time, for our models and the peers."""
