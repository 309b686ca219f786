import cv2
import numpy as np
import pytest
from skimage import data

import scralign
from examples.samples.portrait import Look
from examples.samples.portrait import portrait as sample_portrait
from tests.support.model_fixtures import mean_distance


@pytest.fixture(scope="module")
def head(portrait):
    return portrait[50:190, 68:188]


def scene(*placed):
    """Each (head, left, top) is drawn over those before it."""
    frame = np.full((300, 640), 120, np.uint8)
    for image, left, top in placed:
        frame[top : top + image.shape[0], left : left + image.shape[1]] = image
    return frame


def play(tracker, frames, fps=30):
    return [tracker.update(frame, index / fps) for index, frame in enumerate(frames)]


def ids(faces):
    return [face.id for face in faces]


def test_a_still_face_is_found_at_once_and_does_not_drift(bundled, portrait):
    results = play(scralign.Tracker(bundled, smooth=False), [portrait] * 300)
    assert all(ids(faces) == [1] for faces in results)
    assert mean_distance(results[-1][0].points, results[0][0].points) < 0.4


def test_smoothing_steadies_a_noisy_face(bundled, portrait):
    noise = np.random.default_rng(0).normal(0, 3, (80, *portrait.shape))
    frames = np.clip(portrait + noise, 0, 255).astype(np.uint8)

    def jitter(**options):
        points = np.array(
            [face.points for (face,) in play(scralign.Tracker(bundled, **options), frames)]
        )
        return mean_distance(points[21:], points[20:-1])

    assert jitter() < min(0.06, jitter(smooth=False) / 3)


@pytest.mark.parametrize("fps", [15, 30, 120])
def test_a_fast_move_lags_by_less_than_a_frame(bundled, head, fps):
    lefts = [50] * 10 + list(range(58, 300, 8))
    results = play(scralign.Tracker(bundled), [scene((head, left, 80)) for left in lefts], fps)
    offsets = [
        face.points[:, 0].mean() - left for (face,), left in zip(results, lefts, strict=True)
    ]
    assert np.ptp(offsets) < 4


def test_a_face_is_found_again_after_a_blackout_with_its_id(bundled, portrait):
    for dark in range(1, 8):
        results = play(
            scralign.Tracker(bundled), [portrait] * 3 + [portrait * 0] * dark + [portrait] * 5
        )
        assert not any(results[3 : 3 + dark])
        assert ids(results[-1]) == [1]


def test_a_face_that_was_gone_for_long_is_a_new_face(bundled, portrait):
    results = play(
        scralign.Tracker(bundled), [portrait] + [portrait * 0] * 5 + [portrait] * 5, fps=1
    )
    assert ids(results[-1]) == [2]


@pytest.mark.parametrize("photo", [data.brick, data.grass, data.gravel, data.moon])
def test_a_cut_to_another_scene_loses_the_face(bundled, portrait, photo):
    results = play(scralign.Tracker(bundled), [portrait] * 3 + [photo()[:256, :256]] * 10)
    assert not any(results[3:])


@pytest.mark.parametrize("enters_at", range(5, 30, 4))
def test_a_second_face_is_found_within_30_frames(bundled, head, enters_at):
    alone, both = scene((head, 50, 80)), scene((head, 50, 80), (head, 400, 60))
    assert ids(play(scralign.Tracker(bundled), [alone] * enters_at + [both] * 30)[-1]) == [1, 2]


@pytest.mark.parametrize("speed", [2, 5, 10])
@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_faces_that_pass_each_other_keep_their_ids(bundled, head, speed, twins, order):
    other = head if twins else cv2.resize(head[:, ::-1], (132, 146))
    frames = [scene(*[(head, x, 80), (other, 500 - x, 70)][::order]) for x in range(10, 490, speed)]
    results = play(scralign.Tracker(bundled), frames)
    before, after = (ids(sorted(results[index], key=lambda face: face.box[0])) for index in (0, -1))
    assert sorted(before) == [1, 2]
    assert after == before[::-1]


def test_small_faces_in_a_large_frame(bundled, head):
    def wide(*placed):
        return np.pad(scene(*placed), ((400, 380), (600, 680)), "edge")

    alone, both = wide((head, 50, 80)), wide((head, 50, 80), (head, 400, 60))
    results = play(scralign.Tracker(bundled), [alone] * 30 + [both] * 30)
    assert (ids(results[0]), ids(results[-1])) == ([1], [1, 2])


def test_max_faces(bundled, head):
    results = play(
        scralign.Tracker(bundled, max_faces=1), [scene((head, 50, 80), (head, 400, 60))] * 40
    )
    assert all(ids(faces) == [1] for faces in results)


def test_a_stuck_clock_and_a_new_frame_size_are_survived(bundled, head, portrait):
    tracker = scralign.Tracker(bundled)
    for left in range(50, 150, 5):
        (face,) = tracker.update(scene((head, left, 80)), 0)
    assert face.points[30, 0] == pytest.approx(left + 60, abs=4)
    assert ids(tracker.update(portrait, -5)) == [2]


def test_each_update_is_one_timed_frame(portrait):
    aligner = scralign.Aligner()
    play(scralign.Tracker(aligner), [portrait] * 7)
    aligner.find(portrait)
    assert sum(aligner.take_timings().buckets.values()) == 8


def test_bad_arguments(bundled, portrait):
    for timestamp in (np.nan, None):
        with pytest.raises(scralign.InputError, match="timestamp"):
            scralign.Tracker(bundled).update(portrait, timestamp)
    for options in ({"max_faces": 33}, {"max_faces": 1.5}, {"min_size": 2}):
        with pytest.raises(scralign.InputError, match=next(iter(options))):
            scralign.Tracker(bundled, **options)


def test_a_held_turn_is_read_as_find_reads_it(bundled):
    frames = [sample_portrait(Look(yaw=yaw)) for yaw in (0, 20, 40)]
    (face,) = play(scralign.Tracker(bundled), np.repeat(frames, [3, 3, 40], axis=0))[-1]
    assert face.pose.yaw == pytest.approx(bundled.find(frames[-1])[0].pose.yaw, abs=4)
