"""Errors for each point, group and image, and two models compared."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import scralign
from scralign_service.cli.evaluate import evaluate as evaluate_command
from scralign_service.cli.evaluation_output import describe_evaluation
from scralign_service.jobs.comparison import MAX_LISTED_IMAGES, Measured, compare_versions
from scralign_service.learning import evaluate, train
from scralign_service.learning.data import write_synthetic_faces
from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_68
from scralign_service.learning.reports.breakdown import break_down
from scralign_service.learning.reports.comparison import compare, why_not_comparable
from tests.support.model_fixtures import run_scralign, two_stages

NAMES = ["nose", "right eye", "left eye", "right corner", "left corner"]


@pytest.fixture(scope="module")
def model(drawn_faces, tmp_path_factory):
    """Of the points 30, 36, 45, 48 and 54."""
    file = tmp_path_factory.mktemp("model") / "five.scrm"
    file.write_bytes(train(drawn_faces, two_stages()).model)
    return file


@pytest.fixture
def folder(tmp_path):
    write_synthetic_faces(tmp_path / "faces", 8, seed=5)
    return tmp_path / "faces"


@pytest.fixture(scope="module")
def measured(bundled, unseen_faces):
    return replace(evaluate(bundled, unseen_faces), scheme=FACE_68)


def off_by(evaluation, percents):
    """Of a model that misses each point by these shares of the eyes' distance."""
    labels = evaluation.faces.labels
    lengths = np.linalg.norm(labels[:, 36] - labels[:, 45], axis=-1)
    predicted = labels + (percents * lengths[:, None] / 100)[..., None] * (0.6, 0.8)
    errors = evaluation.faces.errors(predicted, (36, 45))
    return replace(evaluation, predicted=predicted, errors=errors)


def with_samples(dataset, change):
    samples = (replace(each, **change(row, each)) for row, each in enumerate(dataset.samples))
    return replace(dataset, samples=tuple(samples))


def test_an_error_shows_in_its_point_group_and_image(measured):
    percents = np.ones((30, 68))
    percents[7, 8] += 17 * 30 * 2
    report = break_down(off_by(measured, percents))
    assert [row["nme"] for row in report["points"]] == pytest.approx(percents.mean(0), abs=1e-3)
    assert (report["points"][8]["point"], report["points"][8]["name"]) == (8, "chin")
    groups = {row["name"]: row["nme"] for row in report["groups"]}
    assert groups == pytest.approx(dict.fromkeys(groups, 1) | {"jaw": 3}, abs=1e-3)
    assert [row["nme"] for row in report["images"]] == pytest.approx([16] + [1] * 29, abs=1e-3)
    assert report["images"][0]["image"] == measured.faces.samples[7].image.name


def test_a_point_counts_only_where_it_is_labelled(bundled, unseen_faces):
    def hide(row, sample):
        points = sample.points.copy()
        points[[0, 1] if row else [0]] = np.nan
        return {"points": points}

    evaluation = evaluate(bundled, with_samples(unseen_faces, hide))
    report = break_down(evaluation, evaluation)
    assert [row["faces"] for row in report["points"][:3]] == [0, 1, 30]
    assert (report["points"][0]["nme"], report["points"][1]["nme_change_interval"]) == (None, None)
    assert np.mean([row["nme"] for row in report["images"]]) == pytest.approx(
        evaluation.errors.mean(), abs=1e-3
    )
    json.dumps(report, allow_nan=False)
    assert "\n  0  " in describe_evaluation(evaluation.summary() | report, "face", True)


def test_the_interval_is_that_of_a_paired_t_test(measured):
    before, after = np.random.default_rng(0).uniform(1, 5, (2, 30, 68))
    after[:, :17] /= 2
    baseline, evaluation = off_by(measured, before), off_by(measured, after)
    comparison, report = compare(evaluation, baseline), break_down(evaluation, baseline)
    for row, points in (
        (comparison, slice(None)),
        (report["groups"][0], slice(17)),
        (report["points"][40], [40]),
    ):
        test = stats.ttest_rel(after[:, points].mean(1), before[:, points].mean(1))
        assert row["nme_change_interval"] == pytest.approx(test.confidence_interval(), abs=1e-3)
    for ours, theirs, word in ((evaluation, baseline, "better"), (baseline, evaluation, "worse")):
        whole = ours.summary() | break_down(ours, theirs) | {"baseline": theirs.summary()}
        whole["comparison"] = compare(ours, theirs) | {"baseline": "old.scrm"}
        text = describe_evaluation(whole, "wing", False)
        assert (f"The model is {word}" in text, "Wings" in text) == (True, True)
        assert "face" not in text.lower().replace("face_0", "")


def test_a_videos_frames_are_listed_apart_and_count_as_one_draw(measured):
    samples = [
        replace(each, image_name="a\x1b.mp4", frame=row, photo="a")
        for row, each in enumerate(measured.faces.samples)
    ]
    video = replace(measured, faces=replace(measured.faces, samples=samples))
    baseline, evaluation = off_by(video, 2), off_by(video, np.arange(30)[:, None])
    report = break_down(evaluation, baseline)
    assert compare(evaluation, baseline)["nme_change_interval"] is None
    [group] = report["image_groups"]
    assert (group["name"], group["faces"], group["nme_change"]) == ("a", 30, pytest.approx(12.5))
    text = describe_evaluation(evaluation.summary() | report, "face", False)
    assert ("a\\x1b.mp4, frame 29" in text, "frame 24" in text) == (True, False)


def test_errors_in_different_units_are_not_compared(measured):
    other = replace(measured, scheme=measured.scheme.model_copy(update={"normaliser": None}))
    assert "normalisers" in why_not_comparable(measured, other)


def test_points_keep_the_numbers_of_the_datas_sheet(model, unseen_faces):
    aligner = scralign.Aligner(model)
    plain = break_down(evaluate(aligner, unseen_faces))["points"]
    assert [(row["point"], row["model_point"]) for row in plain[:2]] == [(30, 0), (36, 1)]

    class Named:
        point_count, align = 5, aligner.align
        metadata = {"scheme": aligner.metadata["scheme"] | {"point_names": NAMES}}  # noqa: RUF012

    names = [f"other {point}" for point in range(68)]
    for point, name in zip((30, 36, 45, 48, 54), NAMES, strict=True):
        names[point] = name.upper()
    backwards = with_samples(unseen_faces, lambda _, each: {"points": each.points[::-1]})
    named = break_down(evaluate(Named, replace(backwards, point_names=names[::-1])))["points"]
    assert [row["point"] for row in named] == [37, 31, 22, 19, 13]
    assert [row["nme"] for row in named] == pytest.approx([row["nme"] for row in plain], abs=1e-3)


def test_the_service_lists_only_the_worst_images_and_a_model_none(measured, model):
    first, second = compare_versions([Measured(n, "", measured) for n in (1, 2)])
    assert second["images"] == break_down(measured, measured)["images"][:MAX_LISTED_IMAGES]
    assert (len(first["images"]), len(first["points"]), first["comparison"]) == (20, 68, None)
    assert not scralign.Aligner(model).metadata["report"].keys() & break_down(measured).keys()


def test_the_command_compares_and_draws(trained, folder, tmp_path):
    (tmp_path / "new.scrm").write_bytes(trained.model)
    arguments = "evaluate", "new.scrm", folder, "--against", "bundled", "--json"
    report = json.loads(run_scralign(*arguments, "--worst", "worst.png", cwd=tmp_path).stdout)
    change = report["nme"] - report["baseline"]["nme"]
    assert report["comparison"]["nme_change"] == pytest.approx(change, abs=1e-3)
    changes = [row["nme_change"] for row in report["images"]]
    assert (len(changes), np.mean(changes)) == (8, pytest.approx(change, abs=1e-3))
    assert (tmp_path / "worst.png").read_bytes().startswith(b"\x89PNG")
    assert {each.name for each in tmp_path.iterdir()} == {"faces", "new.scrm", "worst.png"}


def test_the_command_names_why_two_models_cannot_be_compared(model, folder):
    with pytest.raises(DataError, match="cannot be compared: one has 5 points, and the other 68"):
        evaluate_command(model, folder, against=scralign._aligner.BUNDLED_MODEL)


def test_the_picture_replaces_no_input_and_no_other_file_unasked(model, folder, tmp_path, capsys):
    photo = next(each for each in sorted(folder.iterdir()) if each.suffix in (".png", ".jpg"))
    unlabelled = shutil.copy(photo, folder / f"unlabelled{photo.suffix}")
    other, original = shutil.copy(photo, tmp_path / "other.jpg"), photo.read_bytes()
    for path, force, cause in (
        (photo, True, "overwrite the input"),
        (unlabelled, True, "overwrite the input"),
        (model, True, "overwrite the input"),
        (other, False, "add --force"),
        (tmp_path / "worst.txt", False, "a picture's name"),
    ):
        with pytest.raises(scralign.InputError, match=cause):
            evaluate_command(model, folder, worst=path, force=force)
    assert photo.read_bytes() == unlabelled.read_bytes() == other.read_bytes() == original
    evaluate_command(model, folder, worst=other, force=True)
    assert other.read_bytes() != original
    assert f"\nWrote {other}" in capsys.readouterr().out
