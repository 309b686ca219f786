"""Bounds on what a data set may hold. docs/reference/data.md lists them."""

MAX_FILES = 1_000_000
MAX_UNPACKED_BYTES = 256 * 2**30
MAX_TEXT_BYTES = 256 * 2**20  # COCO's own person_keypoints_train2017.json is a little smaller
MAX_TABLE_BYTES = 8 * 2**30  # tables and lists are read a line at a time
MAX_LINES = 20_000_000
MAX_JSON_NODES = 5_000_000  # objects and arrays; a face takes about five
MAX_XML_DEPTH = 32
MAX_XML_CHILDREN = 500_000  # of one box or image
MAX_LICENCE_BYTES = 64 * 2**10  # every model trained on the data carries the text
MAX_SAMPLES = 500_000
MAX_POINTS = 2_000
MAX_POINTS_IN_ALL = 50_000_000
MAX_LINE_LENGTH = 200_000  # 2,000 points at 100 characters each
MAX_COORDINATE = 100_000  # pixels; float32 still resolves 0.01 px here
MIN_SHAPE_SPAN = 4  # pixels; coordinates normalised to 0..1 or -1..1 fall below it
