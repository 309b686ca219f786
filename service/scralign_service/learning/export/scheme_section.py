"""A scheme as the runtime reads it: names, measures, crop templates and the pose's weights."""

import struct
from collections.abc import Mapping, Sequence

from scralign_service.learning.arrays import Floats
from scralign_service.learning.scheme import Scheme


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _name(name: str) -> bytes:
    text = name.encode(errors="replace")
    text += bytes(4 - len(text) % 4)
    return _integers(len(text)) + text


def _points(points: Sequence[int]) -> bytes:
    return _integers(len(points), *points)


def _parts(parts: Mapping[str, Sequence[int]]) -> bytes:
    return _integers(len(parts)) + b"".join(_name(name) + _points(parts[name]) for name in parts)


def scheme_section(scheme: Scheme, pose_weights: Floats | None) -> bytes:
    names, measures = scheme.all_names(), scheme.measures or {}
    data = _parts({name: [each] for name, each in names.items() if isinstance(each, int)})
    data += _parts({name: each for name, each in names.items() if isinstance(each, list)})
    data += _parts({name: each.points for name, each in measures.items()})
    data += b"".join(struct.pack("<2f", *each.limits) for each in measures.values())
    data += _integers(len(templates := scheme.crop_templates or {}))
    for name, anchors in templates.items():
        data += _name(name) + _integers(len(anchors))
        data += b"".join(_points(each.points) + struct.pack("<2f", *each.at) for each in anchors)
    weights = b"" if pose_weights is None else pose_weights.astype("<f4").tobytes()
    return data + _integers(len(weights) // 4) + weights
