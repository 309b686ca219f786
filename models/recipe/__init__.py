"""Builds the bundled model from freely licensed photos. models/README.md says how to run it."""
