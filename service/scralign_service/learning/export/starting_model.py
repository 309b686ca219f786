"""A model file as training's own objects again, from what the runtime's loader has read."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ValidationError

import scralign
from scralign import _runtime
from scralign._runtime import DESCRIPTOR_SIZE, PANEL_WIDTH
from scralign_service.learning.arrays import Floats
from scralign_service.learning.cascade.layout import Block, StageLayout, View, Wiring, padded
from scralign_service.learning.errors import DataError, describe_fields
from scralign_service.learning.export.model_file import FEATURES, Detector, Head, Model, Stage, Tier
from scralign_service.learning.export.scheme_section import scheme_section
from scralign_service.learning.network.quantisation import QuantisedBlock
from scralign_service.learning.presets import PresetName
from scralign_service.learning.scheme import PointList, Scheme
from scralign_service.learning.scheme_inference import check_fits
from scralign_service.learning.settings import Settings


class _Source(BaseModel):
    source_points: PointList | None
    source_point_count: int


class _Provenance(BaseModel):
    preset: PresetName
    settings: Settings
    started_from: list[str] = []


class _Metadata(BaseModel):
    scheme: Scheme
    licence: str | None
    provenance: _Provenance


@dataclass(frozen=True)
class StartingModel:
    file: bytes
    model: Model
    scheme: Scheme
    source: _Source
    licence: str | None
    provenance: _Provenance

    @classmethod
    def of(cls, file: bytes) -> Self:
        stored = scralign.Aligner(file).metadata
        try:
            metadata = _Metadata.model_validate(stored)
            source = _Source.model_validate(stored["scheme"])
        except ValidationError as error:
            cause = describe_fields(error.errors(), "metadata")
            raise DataError(f"the starting model does not say how it was made: {cause}") from None
        model = _model(_runtime.model_parts(file), metadata.scheme)
        if _runtime.answer_to_pattern(model.to_bytes()) != _runtime.answer_to_pattern(file):
            raise DataError("the starting model has parts that this scralign cannot train")
        return cls(file, model, metadata.scheme, source, metadata.licence, metadata.provenance)

    @property
    def ancestors(self) -> list[str]:
        """The SHA-256 of this file, then of the one that it started from, and so on."""
        return [hashlib.sha256(self.file).hexdigest(), *self.provenance.started_from]


def _model(parts: dict[str, Any], scheme: Scheme) -> Model:
    mean, table = np.frombuffer(parts["mean_shape"], np.complex64), parts["sign_table"]
    check_fits(scheme, len(mean))
    pose: Floats = np.frombuffer(parts["pose_weights"], np.float32)
    box_pixels, stride, threshold, least_presence, tiers = parts["detector"]
    detector = Detector(box_pixels, stride, [_tier(*t) for t in tiers], threshold, least_presence)
    return Model(
        FEATURES[parts["feature"]],
        mean,
        np.frombuffer(table, np.uint8) if table else None,
        [_stage(each, len(mean)) for each in parts["stages"]],
        detector if tiers else None,
        scheme_section=scheme_section(scheme, pose),
    )


def _stage(parts: dict[str, Any], point_count: int) -> Stage:
    width, height, box_pixels, x, y = parts["view"]
    probes = np.frombuffer(parts["probes"], np.uint32).reshape(-1, 2).tolist()
    code = slice(parts["shape_code"], parts["shape_code"] + padded(2 * point_count))
    blocks = [_block(*each) for each in parts["blocks"]]
    layout = StageLayout(
        View(width, height, round(box_pixels), complex(x, y)),
        parts["reuses_canvas"],
        [(point, level) for point, level in probes],
        code,
        _wiring(blocks, [slice(0, DESCRIPTOR_SIZE * len(probes)), code]),
    )
    heads = {Head(kind): offset for kind, offset in enumerate(parts["heads"]) if offset}
    return Stage(layout, blocks, heads)


def _tier(threshold: float, probes: bytes, activation_count: int, network: list[Any]) -> Tier:
    blocks = [_block(*each) for each in network]
    wiring = _wiring(blocks, [slice(0, activation_count)])
    return Tier(np.frombuffer(probes, np.complex64), wiring, blocks, threshold)


def _wiring(blocks: list[QuantisedBlock], given: list[slice]) -> Wiring:
    """Up to the first block that writes results. Those after it belong to the heads."""
    hidden: list[list[Block]] = []
    for each in blocks:
        if each.is_final:
            ends = [span.stop for span in given] + [layer[-1].outputs.stop for layer in hidden]
            return Wiring(hidden, each.block, max(ends), given)
        if not hidden or each.block.inputs.stop > hidden[-1][0].outputs.start:
            hidden.append([])
        hidden[-1].append(each.block)
    raise DataError("the starting model has a network with no results")


def _block(
    is_final: bool,
    first_input: int,
    inputs: int,
    first_output: int,
    outputs: int,
    is_packed: bool,
    data: bytes,
) -> QuantisedBlock:
    floats = ("<f4", PANEL_WIDTH)
    shape = (inputs // 4, PANEL_WIDTH // 2 if is_packed else PANEL_WIDTH, 4)
    panels = np.frombuffer(
        data, [("weights", "i1", shape), ("scales", *floats), ("biases", *floats)]
    )
    weights = panels["weights"]
    if is_packed:
        weights = np.concatenate([(weights & 15) - 8, weights >> 4], axis=2)
    return QuantisedBlock(
        Block(
            slice(first_input, first_input + inputs), slice(first_output, first_output + outputs)
        ),
        is_final,
        weights.transpose(1, 3, 0, 2).reshape(inputs, outputs),
        panels["scales"].ravel(),
        panels["biases"].ravel(),
    )
