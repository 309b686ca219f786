from dataclasses import replace

import numpy as np
import pytest

import scralign
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.arrays import as_points
from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_68
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.task import define_task
from tests.support.model_fixtures import mean_distance, two_stages

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RIGHT_SIDE = [right for right, _ in FACE_68.mirror_pairs]
EYES = [*range(36, 48)]


def hiding(dataset, is_hidden, **changes):
    is_hidden = np.broadcast_to(is_hidden, (len(dataset.samples), 68))
    samples = tuple(
        replace(each, points=np.where(hidden[:, None], np.float32(np.nan), each.points), **changes)
        for each, hidden in zip(dataset.samples, is_hidden, strict=True)
    )
    return replace(dataset, samples=samples)


def mask(faces, points, count=100):
    is_hidden = np.zeros((count, 68), bool)
    is_hidden[faces, points] = True
    return is_hidden


def patchy(dataset, **changes):
    """A fifth of the points are hidden at random, and one side in every fourth face."""
    at_random = np.random.default_rng(0).random((100, 68)) < 0.2
    return hiding(dataset, at_random | mask(slice(0, None, 4), RIGHT_SIDE), **changes)


def task_for(dataset, validation=None, **settings):
    return define_task(dataset, validation, Recipe(settings=settings), np.random.default_rng(0))


def test_estimates_and_the_boxes_from_them_are_near_the_truth(drawn_faces):
    whole = Faces.of(hiding(drawn_faces, False, box=None))
    faces = Faces.of(patchy(drawn_faces, box=None))
    misses = np.abs(faces.shapes - whole.shapes)
    assert (misses[faces.labelled] == 0).all()
    assert misses[~faces.labelled].mean() < 1  # pixels, on faces about 80 wide
    assert np.abs(faces.boxes - whole.boxes).mean() < 0.5


def test_estimates_do_not_depend_on_how_faces_are_turned(drawn_faces):
    turns = np.exp(1j * np.linspace(0, 2 * np.pi, 100, endpoint=False))[:, None]
    shapes = Faces.of(drawn_faces).shapes * turns + (2000 + 2000j)
    samples = zip(drawn_faces.samples, as_points(shapes), strict=True)
    turned = replace(drawn_faces, samples=tuple(replace(a, points=b) for a, b in samples))
    faces = Faces.of(patchy(turned))
    assert np.abs(faces.shapes - shapes)[~faces.labelled].mean() < 1


def test_the_mean_shape_and_scheme_are_those_of_whole_faces(drawn_faces):
    whole, task = task_for(drawn_faces), task_for(patchy(drawn_faces))
    assert task.scheme == FACE_68
    assert np.abs(task.mean_shape - whole.mean_shape).max() < 0.01


def test_training_learns_the_hidden_points_from_the_other_faces(drawn_faces, unseen_faces):
    whole = train(drawn_faces, two_stages(points=None, effort=0.5))
    partial = train(patchy(drawn_faces), two_stages(points=None, effort=0.5, detector=True))
    aligners = [scralign.Aligner(each.model) for each in (whole, partial)]
    errors = [evaluate(aligner, unseen_faces).errors.mean() for aligner in aligners]
    assert errors[1] < 1.12 * errors[0]
    assert whole.report["missing_points"] == 0 < partial.report["missing_points"]
    assert partial.report["nme"] == pytest.approx(whole.report["nme"], rel=0.25)
    found = [(aligners[1].find(each.read_image()), each.points) for each in unseen_faces.samples]
    hits = [
        face for faces, truth in found for face in faces if mean_distance(face.points, truth) < 4
    ]
    assert len(hits) >= 26
    assert np.median([face.confidence for face in hits]) > 0.7


def test_an_error_is_over_the_labelled_points_even_without_the_normalisers(trained, unseen_faces):
    aligner, hidden = scralign.Aligner(trained.model), [8, 36]
    whole = evaluate(aligner, unseen_faces)
    partial = evaluate(aligner, hiding(unseen_faces, mask(slice(0, 5), hidden, 30)))
    truth = whole.faces.labels[:5]
    distances = np.delete(np.linalg.norm(whole.predicted[:5] - truth, axis=-1), hidden, 1)
    expected = 100 * distances.mean(1) / np.linalg.norm(truth[:, 36] - truth[:, 45], axis=-1)
    assert partial.errors[:5] == pytest.approx(expected, rel=0.03)
    assert partial.errors[5:] == pytest.approx(whole.errors[5:])
    assert partial.summary()["missing_points"] == 10


def test_evaluation_needs_only_the_normalisers_in_some_face(trained, unseen_faces):
    aligner = scralign.Aligner(trained.model)
    assert evaluate(aligner, hiding(unseen_faces, np.arange(68) < 17)).errors.mean() < 3.5
    with pytest.raises(DataError, match=r"against the model's point 45 .* throughout the data"):
        evaluate(aligner, hiding(unseen_faces, np.arange(68) == 45))


def test_a_point_that_no_face_has_is_refused_unless_a_subset_leaves_it_out(drawn_faces):
    dataset = hiding(drawn_faces, np.isin(np.arange(68), [3, 60]))
    with pytest.raises(DataError, match=r"points 3, 60 are missing in every shape,"):
        task_for(dataset, validation=drawn_faces)
    assert task_for(dataset, points=EYES).scheme == FACE_68.subset(EYES)
    assert train(dataset, two_stages()).report["nme"] < 6


def test_a_validation_set_may_lack_a_point(drawn_faces, unseen_faces):
    validation = hiding(unseen_faces, np.arange(68) == 36)
    report = train(drawn_faces, two_stages(), validation=validation).report
    assert (report["missing_points"], report["validation_split"]) == (30, "given")
    assert report["nme"] < 6


def test_faces_with_none_of_a_subsets_points_are_named_and_left_out(drawn_faces):
    dataset = hiding(drawn_faces, mask(slice(0, 2), EYES))
    trained = train(dataset, two_stages(points=EYES, effort=0.3))
    aligner = scralign.Aligner(trained.model)
    summary, names = evaluate(aligner, dataset).summary(), Faces.of(dataset).sources[:2]
    assert trained.report["faces_without_points"] == summary["faces_without_points"] == names
    assert summary["faces"] == 98
    assert names[0].encode() not in trained.model
    with pytest.raises(DataError, match=r"has 5 with any of settings\.points"):
        task_for(hiding(drawn_faces, mask(slice(0, 95), EYES)), points=EYES)
