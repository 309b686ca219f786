"""Landmark alignment for small devices."""

from scralign._errors import InputError, ScralignError

__all__ = ["InputError", "ScralignError"]
