"""Where a model errs, and where it differs from another. This loads SciPy."""
