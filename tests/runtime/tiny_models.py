"""Models of a few kilobytes with random weights, which see faces everywhere."""

import struct

import numpy as np

from scralign import _runtime
from scralign_service.learning.export.model_file import Head, container
from scralign_service.learning.export.scheme_section import scheme_section
from scralign_service.learning.scheme import Scheme

POINTS = 3
DESCRIPTOR, SHAPE_CODE = 128, 16
# The last is of a kind that is yet to come.
HEADS = {Head.CONFIDENCE: 6, Head.EXPECTED_ERRORS: 7, Head.DEPTHS: 10, Head.PRESENCE: 16}
HEADS |= {Head.VISIBILITY: 17, Head.MEASURES: 20, 99: 21}
SCHEME = Scheme(
    parts={"tip": 2, "base": [0, 1]},
    measures={"width": {"gaps": [(0, 1)], "over": (0, 2)}},
    crop_templates={
        "plain": [{"points": [0, 1], "at": (0.5, 0.3)}, {"points": [2], "at": (0.5, 0.8)}]
    },
)


def _padded(data):
    return data + bytes(-len(data) % 64)


def _with_network(head, rng, inputs, first_bias, version):
    """One hidden block, then 32 results. Those after the moves are the heads'."""
    int4, int8 = ([1], [0]) if version == 2 else ([], [])
    blocks = [*int4, 0, 0, inputs, inputs, 16, *int8, 1, inputs, 16, 0, 32]
    head += struct.pack(f"<{3 + len(blocks)}i", inputs + 16, 32, 2, *blocks)
    panels = b""
    for count, scale, biases in (
        (inputs // 2, 1.6e-2, [40] * 16) if int4 else (inputs, 1e-3, [40] * 16),
        (16, 5e-5, first_bias),
        (16, 5e-5, [1] * 16),
    ):
        panels += rng.integers(-127, 128, count * 16, np.int8).tobytes()
        panels += struct.pack("<32f", *[scale] * 16, *biases, *[0] * (16 - len(biases)))
    return _padded(head) + panels


def _stage(rng, view, version):
    head = struct.pack("<3i3f", 0, *view) if view else struct.pack("<i", 1)
    heads = [2 * POINTS] if version == 1 else [len(HEADS), *np.ravel(list(HEADS.items()))]
    head += struct.pack(f"<2if{len(heads) + 2}i", 1, DESCRIPTOR, 4, *heads, rng.integers(POINTS), 0)
    return _with_network(head, rng, DESCRIPTOR + SHAPE_CODE, [0] * 2 * POINTS + [2], version)


def tiny_model(feature=0, *, seed=0, known_answer=False, version=1):
    """In version 2 it has every output, 4-bit hidden blocks, and the names in SCHEME."""
    rng = np.random.default_rng(seed)
    detector = struct.pack("<fifi", 16, 8, 1, 2)
    for _ in range(2):
        head = detector + struct.pack("<fi2f", 0, 1, 0, 0)
        detector = _with_network(head, rng, DESCRIPTOR, [0], version)
    sections = [
        (b"CASC", struct.pack("<2i6f", feature, POINTS, -0.3, -0.2, 0.3, -0.2, 0, 0.3)),
        (b"STAG", _stage(rng, (24, 24, 10, 12, 12), version)),
        (b"STAG", _stage(rng, (32, 24, 20, 16, 12), version)),
        (b"STAG", _stage(rng, None, version)),
        (b"DETC", detector),
        (b"META", b'{"licence": null}'),
    ]
    if version == 2:
        weights = np.array([[-1, -0.5, 0], [1, -0.5, 0], [0, 1, 0]])
        sections.insert(1, (b"SCHM", scheme_section(SCHEME, weights)))
    if feature == 2:
        sections.append((b"SIGN", rng.integers(0, 3, 256 * 8 * DESCRIPTOR, np.uint8).tobytes()))
    if known_answer:
        sections.append((b"KNOW", _runtime.answer_to_pattern(container(sections, version))))
    return container(sections, version)


def fuzzing_environment(folder):
    """What fuzz_frames.cpp needs."""
    paths = [folder / f"tiny-{seed}.scrm" for seed in range(2)]
    for seed, path in enumerate(paths):
        path.write_bytes(tiny_model(seed, seed=seed, version=2 - seed))
    return {"SCRALIGN_FUZZ_MODELS": ":".join(map(str, paths))}
