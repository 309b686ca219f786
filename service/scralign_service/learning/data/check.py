"""The report of `scralign dataset check`, which the service gives for an upload too."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from scralign._labels.problems import Problem
from scralign._labels.reading import OnProgress
from scralign._media.folders import IMAGE_SUFFIXES
from scralign_service.learning.data.dataset import Dataset
from scralign_service.learning.data.reading import describe_failure, survey_dataset
from scralign_service.learning.data.sheet import draw_contact_sheet
from scralign_service.learning.errors import DataError


class DatasetReport(BaseModel):
    formats: list[str]
    images: int
    faces: int
    """Those that can be used."""
    points: int | None
    """Of one face."""
    point_names: list[str] | None
    licence: str | None
    missing_points: int
    skipped_faces: int
    unannotated_images: int
    groups: int
    """Photos or videos: a validation split divides none of them."""
    parts: dict[str, int]
    errors: int
    warnings: int
    problems: list[Problem]
    """Errors, then warnings."""
    notes: list[Problem] = []
    """What is left out through no fault, such as ignored boxes."""

    def abridged(self, most: int) -> Self:
        return self.model_copy(
            update={"problems": self.problems[:most], "notes": self.notes[:most]}
        )

    def refusal(self) -> str | None:
        """Why the data is of no use, either as shapes or as background images."""
        if self.faces or not (self.errors or self.skipped_faces):
            return None
        return describe_failure([*self.problems, *self.notes])


class Checked(NamedTuple):
    report: DatasetReport
    sheet: bytes | None
    """A JPEG, if there are faces."""


def check_dataset(path: Path, on_progress: OnProgress | None = None) -> Checked:
    """Faults in the data are reported. It raises only past a limit, or for a path with no data."""
    dataset = survey_dataset(path, on_progress, check_lone_images=True)[0]
    report = _report(dataset)
    if not (report.images or report.refusal()):
        found = f"found no annotations, and no image ({', '.join(IMAGE_SUFFIXES)})"
        raise DataError("; ".join([found, *map(str, report.notes[:3])]))
    return Checked(report, draw_contact_sheet(dataset) if dataset.samples else None)


def omissions(*datasets: Dataset | None, most: int | None = 100) -> dict[str, Any]:
    """For the report of a training or an evaluation: what was left out of its data, and why."""
    present = [dataset for dataset in datasets if dataset]
    problems = [problem for dataset in present for problem in dataset.problems]
    telling = [each for each in problems if each.kind not in ("unannotated", "missing_points")]
    return {
        "skipped_faces": sum(dataset.skipped_faces for dataset in present),
        "problems": list(map(asdict, telling[:most])),
    }


def _report(dataset: Dataset) -> DatasetReport:
    samples = dataset.samples
    severities = Counter(problem.severity for problem in dataset.problems)
    return DatasetReport(
        formats=list(dataset.formats),
        images=len({sample.image for sample in samples}) + len(dataset.unannotated),
        faces=len(samples),
        points=dataset.point_count or None,
        point_names=list(dataset.point_names) if dataset.point_names else None,
        licence=dataset.licence,
        missing_points=sum(int(np.isnan(sample.points[:, 0]).sum()) for sample in samples),
        skipped_faces=dataset.skipped_faces,
        unannotated_images=len(dataset.unannotated),
        groups=len({sample.photo for sample in samples}),
        parts=Counter(sample.part for sample in samples if sample.part),
        errors=severities["error"],
        warnings=severities["warning"],
        problems=[each for each in dataset.problems if each.severity != "note"],
        notes=[each for each in dataset.problems if each.severity == "note"],
    )
