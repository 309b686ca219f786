"""Data sets that come divided into train, valid and test."""

import re
from dataclasses import replace
from functools import cache

from scralign._labels.annotation import Annotation
from scralign._labels.problems import Problem
from scralign._wording import counted
from scralign_service.learning.data.dataset import Dataset, Sample

_PART = re.compile(
    r"(?<![a-z])(?:(?P<train>train(?:ing)?)|(?P<valid>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"(?:set)?(?![a-z])"
)
_MIN_VALIDATION_FACES = 6


def assign_parts(faces: list[Annotation]) -> None:
    """By a table's column, or else by the last word for a part in the annotation file's path."""
    part_in = cache(_part_in)
    for face in faces:
        is_one_face = face.format in (
            "pts",
            "300vw",
            "labelme",
            "yolo",
        )  # test_01.pts names a photo
        path = face.place.file.rpartition("/")[0] if is_one_face else face.place.file
        face.part = part_in(face.part) or part_in(path)


def forget_lone_parts(faces: list[Annotation]) -> None:
    """A folder named test means nothing unless there is a train part too, and the reverse."""
    parts = {face.part for face in faces}
    if "train" not in parts or parts <= {"train", ""}:
        for face in faces:
            face.part = ""


def training_parts(dataset: Dataset, validation: Dataset | None) -> tuple[Dataset, Dataset | None]:
    """What to train on and what to validate on. The test part is in neither."""
    if not any(sample.part for sample in dataset.samples):
        return dataset, validation
    train = [sample for sample in dataset.samples if sample.part in ("train", "")]
    valid = [sample for sample in dataset.samples if sample.part == "valid"]
    left_out = {"test": [sample for sample in dataset.samples if sample.part == "test"]}
    if validation:
        left_out["valid"] = valid
    else:
        # Roboflow deals a video's frames to all parts.
        trained = {sample.photo for sample in train}
        unseen = [sample for sample in valid if sample.photo not in trained]
        held_out = unseen if len(unseen) >= _MIN_VALIDATION_FACES else []
        train += [sample for sample in valid if not held_out or sample.photo in trained]
        if held_out:
            validation = replace(dataset, samples=tuple(held_out), problems=(), skipped_faces=0)
    notes = [_note(part, samples) for part, samples in left_out.items() if samples]
    return replace(dataset, samples=tuple(train), problems=(*dataset.problems, *notes)), validation


def _part_in(path: str) -> str:
    for name in reversed(path.lower().split("/")):
        if len(parts := {match.lastgroup or "" for match in _PART.finditer(name)}) == 1:
            return parts.pop()
    return ""


def _note(part: str, samples: list[Sample]) -> Problem:
    file = samples[0].source.partition(", line ")[0].partition(", annotation ")[0]
    files = file if not file.lower().endswith(".pts") else file.rpartition("/")[0]
    message = f"the {part} part is not trained on ({counted(len(samples), 'shape')})"
    return Problem("note", "part", files, None, message)
