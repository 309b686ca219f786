"""Input for the guides: a public-domain portrait that is made to move, and drawings."""
