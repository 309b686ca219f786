"""Regressors, and how they are fitted."""
