"""Writes `.scrm` files, as docs/model-format.md describes them. Only the runtime reads them."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from scralign import _runtime
from scralign._runtime import PANEL_WIDTH
from scralign_service.learning.arrays import Bytes, Shapes
from scralign_service.learning.cascade.layout import StageLayout, Wiring
from scralign_service.learning.network.quantisation import QuantisedBlock

FEATURES = ("gradient", "sift", "basift")


class Head(IntEnum):
    CONFIDENCE = 0
    EXPECTED_ERRORS = 1
    PRESENCE = 2
    DEPTHS = 3
    VISIBILITY = 4
    MEASURES = 5


@dataclass(frozen=True)
class Stage:
    layout: StageLayout
    blocks: Sequence[QuantisedBlock] = ()
    heads: Mapping[Head, int] = field(default_factory=dict)
    """Where each starts in the results."""

    @property
    def activation_count(self) -> int:
        ends = [each.block.outputs.stop for each in self.blocks if not each.is_final]
        return max([self.layout.wiring.activation_count, *ends])

    @property
    def result_count(self) -> int:
        ends = [each.block.outputs.stop for each in self.blocks if each.is_final]
        moves: int = self.layout.shape_code.stop - self.layout.shape_code.start
        return max([moves, *ends])


@dataclass(frozen=True)
class Tier:
    probes: Shapes
    """Canvas pixels from the window's centre."""
    wiring: Wiring
    blocks: Sequence[QuantisedBlock]
    threshold: float


@dataclass(frozen=True)
class Detector:
    box_pixels: int
    stride: int
    tiers: Sequence[Tier] = ()
    threshold: float = 0
    least_presence: float = 0


@dataclass(frozen=True)
class Model:
    feature: str
    mean_shape: Shapes
    sign_table: Bytes | None = None
    stages: Sequence[Stage] = ()
    detector: Detector | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    scheme_section: bytes | None = None

    def followed_by(self, stage: Stage) -> Self:
        return replace(self, stages=[*self.stages, stage])

    def with_heads(self, blocks: Sequence[QuantisedBlock], offsets: Mapping[Head, int]) -> Self:
        """On its last stage. `offsets` count from the first result of these blocks."""
        *earlier, last = self.stages
        heads = {**last.heads, **{head: last.result_count + offsets[head] for head in offsets}}
        return replace(self, stages=[*earlier, Stage(last.layout, [*last.blocks, *blocks], heads)])

    def to_bytes(self) -> bytes:
        """In the earliest format that holds it, so that the most devices can run it."""
        heads = [head for stage in self.stages for head in stage.heads]
        networks: list[Stage | Tier] = [
            *self.stages,
            *(self.detector.tiers if self.detector else ()),
        ]
        blocks = [block for each in networks for block in each.blocks]
        # A block of zeros fits four bits by chance.
        packs = any(_fits_four_bits(block) and block.weights.any() for block in blocks)
        version = 2 if packs or max(heads, default=0) > Head.EXPECTED_ERRORS else 1
        cascade = struct.pack("<2i", FEATURES.index(self.feature), len(self.mean_shape))
        sections = [(b"CASC", cascade + self.mean_shape.astype("<c8").tobytes())]
        if self.scheme_section:
            sections.append((b"SCHM", self.scheme_section))
        if self.sign_table is not None:
            sections.append((b"SIGN", self.sign_table.tobytes()))
        sections += [(b"STAG", _stage_section(stage, version)) for stage in self.stages]
        if self.detector:
            sections.append((b"DETC", _detector_section(self.detector, version)))
        sections.append((b"KNOW", _runtime.answer_to_pattern(container(sections, version))))
        sections.append((b"META", json.dumps(self.metadata, separators=(",", ":")).encode()))
        return container(sections, version)


def _aligned(data: bytes) -> bytes:
    return data + bytes(-len(data) % _runtime.ALIGNMENT)


def container(sections: list[tuple[bytes, bytes]], version: int = 1) -> bytes:
    header_size = 16
    table = struct.pack("<i", len(sections))
    offset = start = len(_aligned(bytes(header_size + 4 + 12 * len(sections))))
    for tag, data in sections:
        table += struct.pack("<4s2i", tag, offset, len(data))
        offset += len(_aligned(data))
    body = table.ljust(start - header_size, b"\0") + b"".join(
        _aligned(data) for _, data in sections
    )
    return struct.pack("<4s3I", b"SCRM", version, offset, zlib.crc32(body)) + body


def _stage_section(stage: Stage, version: int) -> bytes:
    layout, view = stage.layout, stage.layout.view
    head = struct.pack("<i", layout.reuses_canvas)
    if not layout.reuses_canvas:
        head += struct.pack(
            "<2i3f", view.width, view.height, view.box_pixels, view.origin.real, view.origin.imag
        )
    head += struct.pack("<2if", len(layout.probes), layout.shape_code.start, layout.shape_gain)
    if version == 1:
        head += struct.pack("<i", stage.heads.get(Head.CONFIDENCE, 0))
    else:
        head += struct.pack("<i", len(stage.heads))
        head += b"".join(struct.pack("<2i", *each) for each in stage.heads.items())
    head += np.array(layout.probes, "<i4").tobytes()
    return _with_network(head, stage.activation_count, stage.result_count, stage.blocks, version)


def _detector_section(detector: Detector, version: int) -> bytes:
    data = struct.pack(
        "<fifi", detector.box_pixels, detector.stride, detector.threshold, len(detector.tiers)
    )
    for tier in detector.tiers:
        data += (
            struct.pack("<fi", tier.threshold, len(tier.probes))
            + tier.probes.astype("<c8").tobytes()
        )
        data = _with_network(
            data, tier.wiring.activation_count, tier.wiring.final.outputs.stop, tier.blocks, version
        )
    return data + struct.pack("<f", detector.least_presence)


def _with_network(
    head: bytes,
    activation_count: int,
    result_count: int,
    blocks: Sequence[QuantisedBlock],
    version: int,
) -> bytes:
    head += struct.pack("<3i", activation_count, result_count, len(blocks))
    for each in blocks:
        block = each.block
        inputs, outputs = block.shape
        if version > 1:
            head += struct.pack("<i", _fits_four_bits(each))
        head += struct.pack(
            "<5i", each.is_final, block.inputs.start, inputs, block.outputs.start, outputs
        )
    return _aligned(head) + b"".join(_panels(each, version) for each in blocks)


def _fits_four_bits(block: QuantisedBlock) -> bool:
    return bool(block.weights.min() >= -8 and block.weights.max() <= 7)


def _panels(block: QuantisedBlock, version: int) -> bytes:
    inputs, outputs = block.weights.shape
    panels = outputs // PANEL_WIDTH
    weights = block.weights.reshape(inputs // 4, 4, panels, PANEL_WIDTH).transpose(2, 0, 3, 1)
    if version > 1 and _fits_four_bits(block):
        low, high = np.split(weights, 2, axis=2)
        weights = high * 16 + (low + 8)
    floats = [
        part.astype("<f4").reshape(panels, -1).view(np.int8)
        for part in (block.scales, block.biases)
    ]
    return np.hstack([weights.reshape(panels, -1), *floats]).tobytes()
