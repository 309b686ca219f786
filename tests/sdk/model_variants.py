"""The bundled model, changed in the ways in which a release can go right or wrong."""

import json
import struct
import zlib
from dataclasses import replace
from functools import cache

import scralign
from scralign import _runtime
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning.cascade.tuning import with_stage_to_tune
from scralign_service.learning.export.model_file import container
from scralign_service.learning.export.starting_model import StartingModel


@cache
def good(label=1):
    """Each label gives other bytes, and shows in `metadata`."""
    return _assemble(_sections(), label)


@cache
def miscalculating():
    """Whole by its checksum, but no longer giving its known answer."""
    model = bytearray(good())
    start = next(start for tag, start, _ in table(model) if tag == b"KNOW")
    model[start : start + 4] = struct.pack("<f", 999)
    model[12:16] = struct.pack("<I", zlib.crc32(model[16:]))
    return bytes(model)


@cache
def too_new():
    return good()[:4] + struct.pack("<I", 999) + good()[8:]


@cache
def slow():
    # A stage that shares its canvas, since a tracker skips all before the last new one.
    model = with_stage_to_tune(StartingModel.of(BUNDLED_MODEL.read_bytes()).model)
    sections = _sections(replace(model, stages=[*model.stages, *model.stages[-1:] * 7]).to_bytes())
    return _assemble(sections, "slow")


@cache
def without_detector():
    return _assemble([section for section in _sections() if section[0] != b"DETC"], "blind")


def table(model):
    [count] = struct.unpack_from("<i", model, 16)
    return struct.iter_unpack("<4s2i", model[20 : 20 + 12 * count])


def _sections(model=None):
    model = model or BUNDLED_MODEL.read_bytes()
    sections = [(tag, model[start : start + size]) for tag, start, size in table(model)]
    return [section for section in sections if section[0] not in (b"KNOW", b"META")]


def _assemble(sections, label):
    [version] = struct.unpack_from("<I", BUNDLED_MODEL.read_bytes(), 4)
    known = _runtime.answer_to_pattern(container(sections, version))
    metadata = json.dumps(scralign.Aligner().metadata | {"label": label}).encode()
    return container([*sections, (b"KNOW", known), (b"META", metadata)], version)
