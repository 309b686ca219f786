"""Errors of reading data and of training. Their messages are written for the user."""

from scralign import ScralignError


class DataError(ScralignError):
    """A data set, scheme or setting cannot be used."""


class TrainingError(ScralignError):
    """Training could not produce a model worth keeping."""
