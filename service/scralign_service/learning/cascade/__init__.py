"""The aligner's stages and heads."""
