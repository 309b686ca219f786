import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import scralign
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError, TrainingError
from scralign_service.learning.scheme import Scheme
from tests.support.model_fixtures import TWO_STAGES, mean_distance, run_scralign, two_stages

EYES = [*range(36, 48)]
FIVE = [30, 36, 45, 48, 54]


def brief(preset="quick", **settings):
    return Recipe(preset=preset, settings={"effort": 0.2} | settings)


def error_on(dataset, trained):
    return evaluate(scralign.Aligner(trained.model), dataset).errors.mean()


def with_points(dataset, change):
    samples = tuple(replace(each, points=change(each.points)) for each in dataset.samples)
    return replace(dataset, samples=samples, point_count=len(samples[0].points))


def test_a_model_fits_faces_that_it_never_saw_and_carries_its_report(trained, unseen_faces):
    assert error_on(unseen_faces, trained) < 3.5
    report = trained.report
    assert report["size_bytes"] == len(trained.model)
    assert report["stage_nme"] == sorted(report["stage_nme"], reverse=True)
    assert report["curve"]["shares"][-1] == pytest.approx(1 - report["failure_rate"], abs=1e-3)
    assert scralign.Aligner(trained.model).metadata["report"].items() <= report.items()
    assert cv2.imdecode(np.frombuffer(trained.worst_fits, np.uint8), cv2.IMREAD_COLOR).std() > 10


def test_a_seed_decides_the_file(drawn_faces):
    first, again, other = (
        train(drawn_faces, two_stages().model_copy(update={"seed": seed})).model
        for seed in (1, 1, 2)
    )
    assert first == again
    assert first[:-4000] != other[:-4000]


@pytest.mark.parametrize(
    ("feature", "regressor"), [("sift", "dense"), ("basift", "scr"), ("gradient", "dense")]
)
def test_the_other_features_and_regressor(drawn_faces, unseen_faces, feature, regressor):
    stages = [{"box_pixels": 48, "margin": 20}] * 2
    recipe = brief(
        "paper", feature=feature, regressor=regressor, points=FIVE, stages=stages, effort=1
    )
    assert error_on(unseen_faces, train(drawn_faces, recipe)) < 4


def test_a_subset_makes_a_smaller_model_that_evaluates_on_the_full_data(
    drawn_faces, unseen_faces, trained
):
    eyes = train(drawn_faces, brief(points=EYES))
    assert scralign.Aligner(eyes.model).point_count == 12
    assert len(eyes.model) < len(trained.model) / 2
    assert error_on(unseen_faces, eyes) < 3


def test_evaluation_pairs_named_points_in_any_order(drawn_faces):
    def with_points(names):
        order = [FIVE["abcde".index(name)] for name in names]
        samples = (replace(each, points=each.points[order]) for each in drawn_faces.samples)
        return replace(drawn_faces, samples=tuple(samples), point_count=5, point_names=tuple(names))

    named = train(with_points("abcde"), two_stages(points=None))
    assert error_on(with_points("cebad"), named) == error_on(with_points("abcde"), named)


@pytest.mark.parametrize("count", [3, 500])
def test_the_fewest_and_the_most_points(drawn_faces, unseen_faces, count):
    def resampled(points):
        places = np.linspace(0, 16, count)
        return np.float32([np.interp(places, np.arange(68), axis) for axis in points.T]).T

    first, second = TWO_STAGES["settings"]["stages"]
    recipe = two_stages(points=None, effort=0.3, stages=[first, second | {"effort": 0.2}])
    model = train(with_points(drawn_faces, resampled), recipe)
    assert error_on(with_points(unseen_faces, resampled), model) < 3.5


def test_a_users_model_finds_and_judges_its_own_objects(drawn_faces, unseen_faces):
    aligner = scralign.Aligner(
        train(drawn_faces, two_stages(points=None, detector=True, effort=0.5)).model
    )
    found = [aligner.find(sample.read_image()) for sample in unseen_faces.samples]
    hits = [
        len(faces) == 1 and mean_distance(faces[0].points, sample.points) < 4
        for faces, sample in zip(found, unseen_faces.samples, strict=True)
    ]
    assert np.mean(hits) >= 0.9
    assert aligner.find(np.full((200, 200), 90, np.uint8)) == []


def test_too_few_faces(drawn_faces):
    with pytest.raises(DataError, match="too few shapes: the data has 9"):
        train(replace(drawn_faces, samples=drawn_faces.samples[:9]), brief())


def test_a_diverging_loss(drawn_faces):
    with pytest.raises(TrainingError, match=r"diverged.*learning_rate"):
        train(drawn_faces, brief(learning_rate=1))


def test_points_that_belong_to_other_images_give_an_error_and_no_model(drawn_faces):
    samples = drawn_faces.samples
    mixed = [
        replace(each, image=other.image) for each, other in zip(samples, samples[::-1], strict=True)
    ]
    dataset = replace(drawn_faces, samples=tuple(mixed))
    recipe = two_stages(points=[0, 8, 16, 30]).model_copy(
        update={"scheme": Scheme(failure_threshold=15)}
    )
    with pytest.raises(TrainingError, match="no better than the mean shape"):
        train(dataset, recipe)


def test_labels_in_no_fixed_order_give_an_error_and_no_model(drawn_faces):
    rng = np.random.default_rng(0)
    with pytest.raises(TrainingError, match="keep one order"):
        train(
            with_points(drawn_faces, lambda points: rng.permutation(points[FIVE])),
            two_stages(points=None),
        )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"points": [1, 2, 70]}, "names point 70"),
        (
            {"feature": "sift", "stages": [{"box_pixels": 24, "probes": [1, 1, 1]}]},
            "stages.0: sift needs 19",
        ),
        (
            {"regressor": "dense", "stages": [{"box_pixels": 64, "probes": [68, 68]}]},
            "at most 128 probes",
        ),
    ],
)
def test_settings_that_do_not_fit_the_data(drawn_faces, settings, cause):
    with pytest.raises(DataError, match=cause):
        train(drawn_faces, brief(**settings))


def test_train_and_evaluate_commands(drawn_folder, tmp_path):
    model, scheme = tmp_path / "mine.scrm", tmp_path / "scheme.json"
    scheme.write_text('{"name": "doodles"}', encoding="utf-8-sig")
    (settings := tmp_path / "settings.json").write_text(json.dumps(TWO_STAGES["settings"]))
    options = ["--preset=quick", "--settings", settings, "--set=licence=CC0", "--scheme", scheme]
    assert (
        "Stage 2" in run_scralign("train", drawn_folder, "-o", model, *options, check=True).stderr
    )
    metadata = scralign.Aligner(model).metadata
    assert (metadata["licence"], metadata["scheme"]["name"]) == ("CC0", "doodles")
    assert (
        json.loads((tmp_path / "mine.report.json").read_text())["size_bytes"]
        == model.stat().st_size
    )
    assert (tmp_path / "mine.worst.jpg").is_file()
    summary = json.loads(run_scralign("evaluate", model, drawn_folder, "--json").stdout)
    assert summary["faces"] == 100
    assert summary["nme"] < 5

    for option, cause in [
        ("--set=efort=1", "settings.efort"),
        ("--output=/no/such/m.scrm", "can be written"),
    ]:
        result = run_scralign("train", drawn_folder, "-o", model, option)
        assert (result.returncode, cause in result.stderr) == (1, True)


def test_the_bundled_model_on_real_faces(bundled, shared_data):
    assert evaluate(bundled, read_dataset(shared_data / "faces/test-common")).errors.mean() < 4.25


def test_quick_on_real_faces(shared_data):
    model = train(read_dataset(shared_data / "faces/train/afw"), brief(points=FIVE, effort=0.4))
    assert error_on(read_dataset(shared_data / "faces/test-common"), model) < 3.6
