"""Blocks with small weights are packed, and compute what they would with 8 bits."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

import scralign
from benchmarks.native.toolchains import ROOT
from scralign import _runtime
from scralign_service.learning.export import model_file
from scralign_service.learning.export.starting_model import StartingModel
from tests.runtime.tiny_models import tiny_model

RELEASED = (ROOT / "tests/released/format-1.scrm").read_bytes()


def in_four_bits(block):
    return replace(block, weights=block.weights >> 4, scales=block.scales * 16)


@pytest.fixture(scope="module")
def model():
    start = StartingModel.of(RELEASED).model
    stages = [replace(each, blocks=list(map(in_four_bits, each.blocks))) for each in start.stages]
    return replace(start, stages=stages, metadata=scralign.Aligner(RELEASED).metadata)


def test_packing_changes_the_size_and_not_the_answer(model, monkeypatch):
    packed = model.to_bytes()
    monkeypatch.setattr(model_file, "_fits_four_bits", lambda block: False)
    plain = model.to_bytes()
    weights = sum(block.weights.size for stage in model.stages for block in stage.blocks)
    assert (packed[4], plain[4]) == (2, 1)
    assert len(plain) - len(packed) == pytest.approx(weights / 2, rel=0.02)
    assert _runtime.answer_to_pattern(packed) == _runtime.answer_to_pattern(plain)


def test_packed_weights_are_read_back(model):
    again = StartingModel.of(model.to_bytes()).model
    for ours, theirs in zip(model.stages, again.stages, strict=True):
        for written, read in zip(ours.blocks, theirs.blocks, strict=True):
            np.testing.assert_array_equal(read.weights, written.weights, strict=True)


def test_a_later_type_of_weights_asks_for_an_upgrade():
    file = tiny_model(version=2)
    file = file.replace(struct.pack("<6i", 1, 0, 0, 128, 128, 16), struct.pack("<6i", 2, *[0] * 5))
    with pytest.raises(scralign.ScralignError, match="type of weights needs a later scralign"):
        scralign.Aligner(file[:12] + struct.pack("<I", zlib.crc32(file[16:])) + file[16:])
