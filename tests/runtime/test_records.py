"""What the runtime records and checks for a fleet, as Python sees it."""

import json
import struct
import zlib

import numpy as np
import pytest

import scralign
from scralign import _runtime
from scralign._aligner import BUNDLED_MODEL
from tests.runtime.tiny_models import tiny_model
from tests.sdk.model_variants import table


def take_batch(aligner, **labels):
    text = _runtime.take_batch(
        aligner._native, model="face", version=2, device_type="é\\", **labels
    )
    return text and json.loads(text)


def count(histogram):
    return sum(histogram["buckets"].values())


def test_a_batch_accounts_for_every_frame_once(portrait):
    aligner = scralign.Aligner()
    tracker = scralign.Tracker(aligner, max_faces=1)
    frames = [portrait] * 4 + [np.zeros_like(portrait)] * 2
    faces = [face for n, frame in enumerate(frames) for face in tracker.update(frame, n / 30)]
    batch = take_batch(aligner)

    assert (batch["model"], batch["version"], batch["device_type"]) == ("face", 2, "é\\")
    assert batch["runtime_version"] == scralign.__version__
    assert (batch["optimised"], batch["simulated"]) == (True, False)
    assert [count(batch[part]) for part in ("frame", "detection", "alignment")] == [6, 3, 5]
    assert (batch["faces"], batch["faces_lost"], batch["delivery"]["gaps"]) == (4, 1, 5)
    assert batch["confidence_sum"] == pytest.approx(
        sum(face.confidence for face in faces), abs=0.01
    )
    assert batch["load_ns"] > 0
    assert take_batch(aligner) is None

    aligner.find(portrait)
    later = take_batch(aligner)
    assert later["id"] != batch["id"]
    assert "load_ns" not in later
    assert later["frame"]["total_ns"] == sum(
        later[part]["total_ns"] for part in ("detection", "alignment")
    )


def test_a_failure_needs_no_frame():
    batch = take_batch(scralign.Aligner(), failure="load")
    assert batch["failure"] == "load"
    assert "frame" not in batch


# Each stage, the last one's heads, and the detector.
@pytest.mark.parametrize(
    ("network", "share"), [(0, 0.5), (1, 0.5), (2, 0.5), (3, 0.3), (3, 0.7), (3, 0.95), (4, 0.7)]
)
def test_a_model_that_miscalculates_is_refused(network, share):
    file = bytearray(BUNDLED_MODEL.read_bytes())
    start, size = [span for tag, *span in table(file) if tag in (b"STAG", b"DETC")][network]
    offset = start + int(share * size) // 64 * 64
    file[offset : offset + 4096] = bytes(4096)
    struct.pack_into("<I", file, 12, zlib.crc32(file[16:]))
    with pytest.raises(scralign.ModelError, match="known-answer"):
        scralign.Aligner(bytes(file))


def test_a_tracker_keeps_ids_across_a_change_of_model(portrait):
    aligner = scralign.Aligner()
    tracker = scralign.Tracker(aligner, max_faces=2)
    pair = np.hstack([portrait, portrait])
    before = tracker.update(pair, 0)
    for frame, (model, points) in enumerate([(None, 68), (tiny_model(), 3)], 1):
        aligner._native = scralign.Aligner(model)._native
        after = tracker.update(pair, frame / 30)
        assert [(face.id, len(face.points)) for face in after] == [(1, points), (2, points)]
        np.testing.assert_allclose([f.box for f in after], [f.box for f in before], atol=20)
