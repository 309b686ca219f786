"""Tokens, and the permissions that handlers ask for."""
