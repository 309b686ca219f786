"""Writes `.scrm` files, as docs/model-format.md describes them. Only the runtime reads them."""

import json
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from scralign import _runtime
from scralign_service.learning.arrays import Bytes, Shapes
from scralign_service.learning.cascade.layout import PANEL_WIDTH, StageLayout, Wiring
from scralign_service.learning.network.quantisation import QuantisedBlock

FORMAT_VERSION = 1
_ALIGNMENT = 64
_FEATURES = {"gradient": 0, "sift": 1, "basift": 2}


@dataclass(frozen=True)
class Stage:
    layout: StageLayout
    blocks: Sequence[QuantisedBlock] = ()
    quality: int = 0
    """Where the confidence and expected errors start in the results, if the stage has them."""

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


@dataclass(frozen=True)
class Model:
    feature: str
    mean_shape: Shapes
    sign_table: Bytes | None = None
    stages: Sequence[Stage] = ()
    detector: Detector | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def followed_by(self, stage: Stage) -> Self:
        return replace(self, stages=[*self.stages, stage])

    def to_bytes(self) -> bytes:
        cascade = struct.pack("<2i", _FEATURES[self.feature], len(self.mean_shape))
        sections = [(b"CASC", cascade + self.mean_shape.astype("<c8").tobytes())]
        if self.sign_table is not None:
            sections.append((b"SIGN", self.sign_table.tobytes()))
        sections += [(b"STAG", _stage_section(stage)) for stage in self.stages]
        if self.detector:
            sections.append((b"DETC", _detector_section(self.detector)))
        sections.append((b"KNOW", _runtime.answer_to_pattern(container(sections))))
        sections.append((b"META", json.dumps(self.metadata, separators=(",", ":")).encode()))
        return container(sections)


def _aligned(data: bytes) -> bytes:
    return data + bytes(-len(data) % _ALIGNMENT)


def container(sections: list[tuple[bytes, bytes]]) -> bytes:
    header_size = 16
    table = struct.pack("<i", len(sections))
    offset = start = len(_aligned(bytes(header_size + 4 + 12 * len(sections))))
    for tag, data in sections:
        table += struct.pack("<4s2i", tag, offset, len(data))
        offset += len(_aligned(data))
    body = table.ljust(start - header_size, b"\0") + b"".join(
        _aligned(data) for _, data in sections
    )
    return struct.pack("<4s3I", b"SCRM", FORMAT_VERSION, offset, zlib.crc32(body)) + body


def _stage_section(stage: Stage) -> bytes:
    layout, view = stage.layout, stage.layout.view
    head = struct.pack("<i", layout.reuses_canvas)
    if not layout.reuses_canvas:
        head += struct.pack(
            "<2i3f", view.width, view.height, view.box_pixels, view.origin.real, view.origin.imag
        )
    head += struct.pack(
        "<2ifi", len(layout.probes), layout.shape_code.start, layout.shape_gain, stage.quality
    )
    head += np.array(layout.probes, "<i4").tobytes()
    return _with_network(head, stage.activation_count, stage.result_count, stage.blocks)


def _detector_section(detector: Detector) -> bytes:
    data = struct.pack(
        "<fifi", detector.box_pixels, detector.stride, detector.threshold, len(detector.tiers)
    )
    for tier in detector.tiers:
        data += (
            struct.pack("<fi", tier.threshold, len(tier.probes))
            + tier.probes.astype("<c8").tobytes()
        )
        data = _with_network(
            data, tier.wiring.activation_count, tier.wiring.final.outputs.stop, tier.blocks
        )
    return data


def _with_network(
    head: bytes, activation_count: int, result_count: int, blocks: Sequence[QuantisedBlock]
) -> bytes:
    head += struct.pack("<3i", activation_count, result_count, len(blocks))
    for each in blocks:
        block = each.block
        inputs, outputs = block.shape
        head += struct.pack(
            "<5i", each.is_final, block.inputs.start, inputs, block.outputs.start, outputs
        )
    return _aligned(head) + b"".join(_panels(each) for each in blocks)


def _panels(block: QuantisedBlock) -> bytes:
    inputs, outputs = block.weights.shape
    panels = outputs // PANEL_WIDTH
    weights = block.weights.reshape(inputs // 4, 4, panels, PANEL_WIDTH).transpose(2, 0, 3, 1)
    floats = [
        part.astype("<f4").reshape(panels, -1).view(np.int8)
        for part in (block.scales, block.biases)
    ]
    return np.hstack([weights.reshape(panels, -1), *floats]).tobytes()
