"""Measurements beside other aligners. Run one with `python -m benchmarks.NAME --help`."""
