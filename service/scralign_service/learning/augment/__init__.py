"""Varied views of the training faces."""
