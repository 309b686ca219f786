"""Draws the docs' pictures with the product, from the guides' samples."""
