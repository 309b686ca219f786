"""Bounds on what a data set may hold. docs/data.md lists them."""

MAX_FILES = 1_000_000
MAX_FOLDER_DEPTH = 32
MAX_TEXT_BYTES = 64 * 2**20
MAX_LICENCE_BYTES = 64 * 2**10  # every model trained on the data carries the text
MAX_SAMPLES = 200_000
MAX_POINTS = 2_000
MAX_COORDINATE = 100_000  # pixels; float32 still resolves 0.01 px here
MIN_SHAPE_SPAN = 4  # pixels; coordinates normalised to 0..1 or -1..1 fall below it
