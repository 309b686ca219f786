import shutil
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import scralign
from scralign_service.learning import progress, train
from scralign_service.learning.data import read_dataset
from tests.support.model_fixtures import two_stages

RECIPE = two_stages(detector=True)
STEPS = ["Reading images", "Stage 1", "Stage 2", "Detector", "Confidence", "Evaluating"]


class CancelledError(Exception):
    pass


@pytest.fixture(scope="module")
def unbroken(drawn_faces, tmp_path_factory):
    run = SimpleNamespace(folder=tmp_path_factory.mktemp("run") / "new", files=[], seen=[])
    run.trained = train(
        drawn_faces,
        RECIPE,
        on_progress=run.seen.append,
        checkpoints=run.folder,
        on_checkpoint=run.files.append,
    )
    return run


def first_message_after_reading(dataset, folder, recipe=RECIPE, **options):
    def stop(progress):
        if progress.step != "Reading images":
            raise CancelledError(progress.message)

    with pytest.raises(CancelledError) as stopped:
        train(dataset, recipe, checkpoints=folder, on_progress=stop, **options)
    return str(stopped.value)


@pytest.mark.parametrize("finished", [1, 3])
def test_a_resumed_run_gives_the_same_bytes(unbroken, drawn_folder, tmp_path, finished):
    shutil.copy(unbroken.files[finished - 1], tmp_path / "kept.checkpoint")
    moved = read_dataset(shutil.copytree(drawn_folder, tmp_path / "elsewhere"))
    seen, files = [], []
    resumed = train(
        moved, RECIPE, on_progress=seen.append, checkpoints=tmp_path, on_checkpoint=files.append
    )
    assert resumed.model == unbroken.trained.model
    assert resumed.report["curves"] == unbroken.trained.report["curves"]
    assert [file.name for file in files] == [file.name for file in unbroken.files[finished:]]
    assert {each.message for each in seen if each.step in STEPS[1 : finished + 1]} == {
        f"Resumed after {STEPS[finished].lower()}"
    }


def test_a_damaged_checkpoint_gives_way_to_the_one_before(unbroken, drawn_faces, tmp_path):
    folder = shutil.copytree(unbroken.folder, tmp_path / "copy")
    assert first_message_after_reading(drawn_faces, folder) == "Resumed after detector"
    first, second, third = (folder / file.name for file in unbroken.files)
    third.write_bytes(third.read_bytes()[:-1])
    assert first_message_after_reading(drawn_faces, folder) == "Resumed after stage 2"
    content = bytearray(second.read_bytes())
    content[len(content) // 2] ^= 1
    second.write_bytes(content)
    assert first_message_after_reading(drawn_faces, folder) == "Resumed after stage 1"
    first.write_bytes(b"")
    assert first_message_after_reading(drawn_faces, folder) == "Stage 1 of 2"


@pytest.mark.parametrize(
    "other", ["seed", "settings", "points", "pixels", "backgrounds", "release"]
)
def test_another_jobs_checkpoints_are_ignored(unbroken, drawn_faces, tmp_path, monkeypatch, other):
    recipe, (sample, *rest), options = RECIPE, drawn_faces.samples, {}
    cv2.imwrite(str(darker := tmp_path / "darker.png"), sample.read_image() // 2)
    match other:
        case "seed":
            recipe = recipe.model_copy(update={"seed": 1})
        case "settings":
            recipe = two_stages(detector=True, handover=0.5)
        case "points":
            sample = replace(sample, points=sample.points + np.float32(0.1))
        case "pixels":
            sample = replace(sample, image=darker)
        case "backgrounds":
            options = {"backgrounds": [darker]}
        case "release":
            monkeypatch.setattr(scralign, "__version__", "0.0.1")
    dataset = replace(drawn_faces, samples=(sample, *rest))
    assert (
        first_message_after_reading(dataset, unbroken.folder, recipe, **options) == "Stage 1 of 2"
    )


def test_progress_names_each_step_and_never_falls(unbroken):
    assert [name for name, _ in groupby(each.step for each in unbroken.seen)] == STEPS
    rises = np.diff([each.fraction for each in unbroken.seen])
    assert 0 <= rises.min() <= rises.max() < 0.05
    stage = [each.step_fraction for each in unbroken.seen if each.step == "Stage 2"]
    assert stage == sorted(stage)
    assert (stage[0], stage[-1]) == pytest.approx((0, 1), abs=0.05)
    assert (unbroken.seen[0].fraction, unbroken.seen[0].seconds_left) == (0, None)
    assert (unbroken.seen[-1].fraction, unbroken.seen[-1].seconds_left) == pytest.approx(
        (1, 0), abs=1e-6
    )


def test_the_curves_hold_each_stages_error(unbroken):
    report = unbroken.trained.report
    assert report["curves"] == [point._asdict() for point in unbroken.seen[-1].curves]
    curves = {
        name: list(points)
        for name, points in groupby(unbroken.seen[-1].curves, lambda point: point.step)
    }
    assert list(curves) == STEPS[1:-1]
    lowest = [min(point.validation_loss for point in curves[name]) for name in STEPS[1:3]]
    assert lowest == pytest.approx(report["stage_nme"], abs=2e-3)
    assert curves["Stage 1"][-1].training_loss < curves["Stage 1"][0].training_loss


def test_skipped_steps_do_not_flatter_the_estimate(monkeypatch):
    clock, seen = SimpleNamespace(now=0), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    steps = progress.Steps({"read": 10, "first": 60, "second": 30}, seen.append)
    clock.now = 20
    steps.begin("read")(1)
    steps.resume_after("first", ())
    clock.now = 40
    steps.begin("second")(1 / 3)
    assert (seen[-1].fraction, seen[-1].seconds_left) == pytest.approx((0.8, 40))
