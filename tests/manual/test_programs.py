"""What the guides' programs decide, on cases that the samples do not hold."""

import math

import numpy as np
import pytest

import scralign
from examples import attention, crops, group_photo
from examples.samples.portrait import Look, portrait


def face(left=1.0, right=1.0, mouth=0.0, yaw=0.0, confidence=1.0, visibility=1.0):
    return scralign.Face(
        np.zeros((68, 2)),
        confidence,
        (0, 0, 9, 9),
        np.zeros(68),
        visibility=np.full(68, visibility),
        pose=scralign.Pose(yaw, 0, 0, np.eye(3)),
        measures={"left_eye_open": left, "right_eye_open": right, "mouth_open": mouth},
    )


@pytest.mark.parametrize(
    ("faces", "frames", "event"),
    [
        ([face(0, 0)], 1, "blink"),
        ([face(0, math.nan)], 3, "blink"),
        ([face(0, 1)], 3, None),
        ([face(0, 0)], 60, "eyes shut"),
        ([face(math.nan, math.nan)], 60, "eyes not seen"),
        ([face(mouth=0.9)], 60, "yawn"),
        ([face(mouth=0.9)], 10, None),
        ([face(yaw=-40)], 60, "looking away"),
        ([], 60, "no face"),
    ],
)
def test_each_state_gives_its_event_once_each_time(faces, frames, event):
    video = 2 * ([[face()]] * 30 + [faces] * frames) + [[face()]]
    timeline = [(number / 30, attention.states_of(each)) for number, each in enumerate(video)]
    expected = [(1, event), ((60 + frames) / 30, event)] if event else []
    assert list(attention.events(timeline)) == expected


@pytest.mark.parametrize(("yawn", "states"), [(0, set()), (1, {"wide open"})])
def test_the_bundled_model_tells_a_yawn_from_a_smile(yawn, states):
    assert attention.states_of(scralign.Aligner().find(portrait(Look(yawn=yawn)))) == states


def test_sunglasses_do_not_spoil_a_group_photo():
    assert group_photo.fault_of(face(math.nan, math.nan)) is None
    assert group_photo.fault_of(face(math.nan, 0)) == "blinks"


@pytest.mark.parametrize("flaw", [{"confidence": 0.5}, {"yaw": -60}, {"visibility": 0.5}])
def test_a_poor_face_is_not_cropped(flaw):
    assert crops.is_fit(face())
    assert not crops.is_fit(face(**flaw))
