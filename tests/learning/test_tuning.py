"""Starting from a model, several data sets, and very few labels."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import scralign
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.cascade.tuning import with_stage_to_tune
from scralign_service.learning.data import Dataset, Sample, write_synthetic_faces
from scralign_service.learning.detector.checking import Detections, count_detections
from scralign_service.learning.errors import DataError
from scralign_service.learning.export.starting_model import StartingModel
from scralign_service.learning.network.layers import Network
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.combining import combine_licences, read_together
from scralign_service.learning.samples.faces import Faces
from tests.support.model_fixtures import TWO_STAGES, run_scralign, two_stages

BRIEF = Recipe(settings={"effort": 0.3})
RELEASED = Path(__file__).parents[1] / "released/format-1.scrm"


def relabelled(dataset, count=None, **fields):
    """By someone who puts the nose's tip lower."""
    shift = np.zeros((68, 2), np.float32)
    shift[30, 1] = 0.08
    samples = (
        replace(each, points=each.points + shift * np.ptp(each.points[:, 0]))
        for each in dataset.samples[:count]
    )
    return replace(dataset, samples=tuple(samples), **fields)


def error_on(dataset, model):
    return evaluate(scralign.Aligner(model), dataset).errors.mean()


@pytest.fixture(scope="module")
def start(drawn_faces):
    return train(replace(drawn_faces, licence="First terms"), two_stages()).model


@pytest.fixture(scope="module")
def tuned(start, drawn_faces):
    return train(relabelled(drawn_faces, 10, licence="Later terms"), Recipe(), start_from=start)


def test_ten_labels_teach_a_model_another_convention(start, tuned, unseen_faces):
    unseen = relabelled(unseen_faces)
    assert error_on(unseen, tuned.model) < 0.8 * error_on(unseen, start)
    assert tuned.report["nme"] < tuned.report["starting_nme"]
    assert tuned.report["warnings"] == []
    assert scralign.Aligner(tuned.model).needed_runtime == scralign.Aligner(start).needed_runtime


def test_terms_and_ancestors_add_up_and_the_model_grows_once(start, tuned, drawn_faces):
    recipe = two_stages(licence="Later terms")  # the first command, run again
    again = train(relabelled(drawn_faces, 20), recipe, start_from=tuned.model).model
    metadata = scralign.Aligner(again).metadata
    assert metadata["licence"] == "First terms\n\nLater terms"
    hashes = [hashlib.sha256(each).hexdigest() for each in (tuned.model, start)]
    assert metadata["provenance"]["started_from"] == hashes
    assert metadata["scheme"] == scralign.Aligner(start).metadata["scheme"]
    assert len(StartingModel.of(again).model.stages) == len(TWO_STAGES["settings"]["stages"]) + 1


def test_the_bundled_model_keeps_all_but_its_points(bundled, drawn_faces, astronaut):
    recipe = Recipe(settings={"effort": 0.02}, scheme={"failure_threshold": 30})
    few = replace(drawn_faces, samples=drawn_faces.samples[:10])
    model = train(few, recipe, start_from=BUNDLED_MODEL.read_bytes()).model
    before, after = (each.find(astronaut)[0] for each in (bundled, scralign.Aligner(model)))
    assert not np.array_equal(before.points, after.points)
    assert (after.confidence, after.measures) == (before.confidence, before.measures)
    np.testing.assert_array_equal(after.depths, before.depths)
    np.testing.assert_array_equal(after.visibility, before.visibility)
    assert len(after["left_eye"]) == 6


@pytest.mark.parametrize("path", [BUNDLED_MODEL, RELEASED], ids=["bundled", "released"])
def test_a_model_that_is_read_and_written_finds_the_same(path, astronaut):
    original, copy = path.read_bytes(), StartingModel.of(path.read_bytes()).model.to_bytes()
    aligners = [scralign.Aligner(each) for each in (original, copy)]
    first, second = (each.align(astronaut, (178, 74, 270, 166)) for each in aligners)
    np.testing.assert_array_equal(first.points, second.points)
    if aligners[0].has_detector:
        assert len({tuple(face.box for face in each.find(astronaut)) for each in aligners}) == 1


def test_loaded_weights_compute_what_the_stored_ones_do(start):
    stage, rng = (
        with_stage_to_tune(StartingModel.of(start).model).stages[-1],
        np.random.default_rng(0),
    )
    given = rng.integers(30, size=(64, stage.activation_count)).astype(np.uint8)
    network = Network(stage.layout.wiring, given, rng, linear=False)
    network.load(stage.blocks, 2)
    values = given.astype(float)
    for each in stage.blocks:
        results = values[:, each.block.inputs] @ each.weights * each.scales + each.biases
        if not each.is_final:
            values[:, each.block.outputs] = np.maximum(results - 0.5, 0)
    np.testing.assert_allclose(2 * network.forward(given), results, atol=1e-3)


@pytest.mark.parametrize(
    "settings", [{"regressor": "dense", "feature": "sift"}, {"linear": True}], ids=str
)
def test_the_papers_regressors_can_be_fine_tuned(drawn_faces, unseen_faces, settings):
    start = train(drawn_faces, two_stages(**settings)).model
    model = train(relabelled(drawn_faces, 20), BRIEF, start_from=start).model
    assert error_on(relabelled(unseen_faces), model) < error_on(relabelled(unseen_faces), start)


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ({"preset": "accurate"}, "preset: fine-tuning keeps the starting model's, which is quick"),
        ({"settings": {"detector": True}}, "settings.detector: fine-tuning keeps"),
        ({"scheme": {"normaliser": [0, 1]}}, "scheme.normaliser: fine-tuning keeps"),
    ],
)
def test_what_fine_tuning_cannot_change_is_refused(start, drawn_faces, recipe, cause):
    with pytest.raises(DataError, match=cause):
        train(drawn_faces, Recipe(**recipe), start_from=start)


def test_data_or_a_model_that_does_not_fit_is_refused(start, drawn_faces):
    with pytest.raises(DataError, match="the starting model has 5 points, but the data has 12"):
        train(replace(drawn_faces, point_count=12), BRIEF, start_from=start)
    with pytest.raises(DataError, match="backgrounds: fine-tuning keeps"):
        train(drawn_faces, BRIEF, start_from=start, backgrounds=[drawn_faces.samples[0].image])
    with pytest.raises(DataError, match=r"does not say how it was made: metadata\.scheme"):
        train(drawn_faces, BRIEF, start_from=StartingModel.of(start).model.to_bytes())
    with pytest.raises(scralign.ModelError, match="truncated"):
        train(drawn_faces, BRIEF, start_from=start[:-1])


def test_the_command_takes_a_model_and_several_data_sets(start, tmp_path):
    for seed, name in enumerate("ab"):
        write_synthetic_faces(tmp_path / name, 6, seed=seed)
        (tmp_path / name / "LICENSE").write_text(f"Terms of {name}")
    (tmp_path / "v@1.scrm").write_bytes(start)
    arguments = ("train", "a", "b", "-o", "new.scrm", "--set", "effort=0.05", "--from")
    done = run_scralign(*arguments, "v@1.scrm", cwd=tmp_path)
    assert "Read 12 faces" in done.stdout, done.stderr
    assert "The starting model's NME" in done.stdout
    licence = scralign.Aligner(tmp_path / "new.scrm").metadata["licence"]
    assert licence == "First terms\n\nTerms of a\n\nTerms of b"
    assert json.loads((tmp_path / "new.report.json").read_text())["starting_nme"] > 0
    assert "absent.scrm" in run_scralign(*arguments, "absent.scrm", cwd=tmp_path).stderr


def test_data_sets_are_joined_by_their_points_names(tmp_path):
    places = {"tip": "10,12", "base": "50,15", "side": "30,50", "edge": "5,40"}

    def table(name, *points):
        (folder := tmp_path / name).mkdir()
        cv2.imwrite(folder / "1.png", np.eye(64, dtype=np.uint8) * 200)
        header = ",".join(f"{point}_x,{point}_y" for point in points)
        row = ",".join(map(places.get, points))
        (folder / "labels.csv").write_text(f"image,{header}\n1.png,{row}\n")
        return name, folder

    def joined(*tables):
        return read_together(tables, None, lambda _: None)[0].samples

    first = table("first", "tip", "base", "side")
    one, other = joined(first, table("turned", "side", "tip", "base"))
    np.testing.assert_array_equal(one.points, other.points)
    assert other.source.startswith("turned: labels.csv")
    with pytest.raises(DataError, match="only renamed has 'edge'"):
        joined(first, table("renamed", "tip", "base", "edge"))
    with pytest.raises(DataError, match="longer has 4 points, but first has 3"):
        joined(first, table("longer", *places))


def test_terms_are_not_repeated():
    assert combine_licences("A\n\nB", None, "B", "AB") == "A\n\nB\n\nAB"
    assert combine_licences(None, "") is None


def veined_leaves(folder, count, rng):
    """Each fills its photo, and has details that look like small leaves."""
    samples, corners = [], np.array([[40, 120], [140, 45], [280, 110], [170, 195], [150, 120]])
    for name in map(str, range(count)):
        points = corners + rng.normal(0, 5, corners.shape) + rng.normal(0, 6, 2)
        image = rng.normal(200, 3, (240, 320)).astype(np.uint8)
        outline = np.rint(points[:4]).astype(np.int32)
        cv2.fillPoly(image, [outline], 150)
        for end in outline:
            cv2.line(image, np.rint(points[4]).astype(int), end, 50, 2, cv2.LINE_AA)
        cv2.polylines(image, [outline], True, 40, 2, cv2.LINE_AA)
        cv2.imwrite(path := folder / f"{name}.png", image)
        samples.append(Sample(path, points.astype(np.float32), None, name, name, (320, 240)))
    return tuple(samples)


def test_a_photo_of_one_specimen_gives_one(tmp_path):
    leaves = veined_leaves(tmp_path, 30, np.random.default_rng(0))
    labelled, others = (Dataset(part, 5) for part in (leaves[:10], leaves[10:]))
    recipe = two_stages(points=None, detector=True, effort=1)
    trained = train(labelled, recipe)
    assert trained.report["detections"] == {"photos": 2, "labelled": 2, "found": 2, "extra": 0}
    assert trained.report["warnings"] == []
    seen = count_detections(scralign.Aligner(trained.model), Faces.of(others), Step())
    assert seen == Detections(photos=20, labelled=20, found=20, extra=0)


def test_training_says_when_its_detector_is_not_good_enough(drawn_faces):
    recipe = two_stages(detector=True, detector_threshold=40)
    recipe = recipe.model_copy(update={"scheme": Recipe(scheme={"noun": "mask"}).scheme})
    [warning] = train(drawn_faces, recipe).report["warnings"]
    assert "not good enough: it finds 0 of the 6 masks in 6 held-out photos" in warning
    [warning] = Detections(10, 10, 10, 3).warnings("wing", can_learn=True)
    assert "3 wings with no label" in warning
