"""The server, and what the features' routes share."""
