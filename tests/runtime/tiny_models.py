"""Models of a few kilobytes with random weights, which see faces everywhere."""

import struct

import numpy as np

from scralign import _runtime
from scralign_service.learning.export.model_file import container

POINTS = 3
DESCRIPTOR, SHAPE_CODE = 128, 16


def _padded(data):
    return data + bytes(-len(data) % 64)


def _with_network(head, rng, inputs, first_bias):
    """One hidden block, then 16 results. The first of those after the moves is the quality."""
    head += struct.pack("<13i", inputs + 16, 16, 2, 0, 0, inputs, inputs, 16, 1, inputs, 16, 0, 16)
    panels = b""
    for count, scale, biases in ((inputs, 1e-3, [40] * 16), (16, 5e-5, first_bias)):
        panels += rng.integers(-127, 128, count * 16, np.int8).tobytes()
        panels += struct.pack("<32f", *[scale] * 16, *biases, *[0] * (16 - len(biases)))
    return _padded(head) + panels


def _stage(rng, view):
    head = struct.pack("<3i3f", 0, *view) if view else struct.pack("<i", 1)
    head += struct.pack("<2ifi2i", 1, DESCRIPTOR, 4, 2 * POINTS, rng.integers(POINTS), 0)
    return _with_network(head, rng, DESCRIPTOR + SHAPE_CODE, [0] * 2 * POINTS + [2])


def tiny_model(feature=0, *, seed=0, known_answer=False):
    rng = np.random.default_rng(seed)
    detector = struct.pack("<fifi", 16, 8, 1, 2)
    for _ in range(2):
        detector = _with_network(detector + struct.pack("<fi2f", 0, 1, 0, 0), rng, DESCRIPTOR, [0])
    sections = [
        (b"CASC", struct.pack("<2i6f", feature, POINTS, -0.3, -0.2, 0.3, -0.2, 0, 0.3)),
        (b"STAG", _stage(rng, (24, 24, 10, 12, 12))),
        (b"STAG", _stage(rng, (32, 24, 20, 16, 12))),
        (b"STAG", _stage(rng, None)),
        (b"DETC", detector),
        (b"META", b'{"licence": null}'),
    ]
    if feature == 2:
        sections.append((b"SIGN", rng.integers(0, 3, 256 * 8 * DESCRIPTOR, np.uint8).tobytes()))
    if known_answer:
        sections.append((b"KNOW", _runtime.answer_to_pattern(container(sections))))
    return container(sections)


def fuzzing_environment(folder):
    """What fuzz_frames.cpp needs."""
    paths = [folder / f"tiny-{seed}.scrm" for seed in range(2)]
    for seed, path in enumerate(paths):
        path.write_bytes(tiny_model(seed, seed=seed))
    return {"SCRALIGN_FUZZ_MODELS": ":".join(map(str, paths))}
