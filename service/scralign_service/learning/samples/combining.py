"""Several data sets as one, and the terms that a model takes from all that it is made of."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from scralign_service.learning.data import Dataset, read_dataset
from scralign_service.learning.data.parts import training_parts
from scralign_service.learning.data.point_names import in_order_of
from scralign_service.learning.errors import DataError
from scralign_service.learning.progress import Step


def combine_licences(*licences: str | None) -> str | None:
    """All of them hold, so none replaces another. One that is there already is not repeated."""
    combined = "\n\n"
    for licence in filter(None, licences):
        if f"\n\n{licence}\n\n" not in combined:
            combined += f"{licence}\n\n"
    return combined[2:-2] or None


def read_together(
    sources: Sequence[tuple[str, Path]],
    validation: Path | None,
    on_progress: Callable[[float], None],
) -> tuple[Dataset, Dataset | None]:
    """What to train on and what to validate on. Each source has a name, for messages."""
    *steps, last = Step(on_progress).parts([4] * len(sources) + [bool(validation)])
    datasets: list[tuple[str, Dataset]] = []
    for (name, path), step in zip(sources, steps, strict=True):
        try:
            datasets.append((name, read_dataset(path, step)))
        except DataError as error:
            is_plain = len(sources) == 1 or str(error).startswith(name)
            raise error if is_plain else DataError(f"{name}: {error}") from None
    given = read_dataset(validation, last) if validation else None
    if len(datasets) > 1:
        datasets = [(name, _labelled_as(name, each)) for name, each in _in_one_order(datasets)]
    parts = [training_parts(each, given) for _, each in datasets]
    training = _joined([each for each, _ in parts])
    if given:
        return training, in_order_of(training.point_names, given)
    held_out = [each for _, each in parts if each]
    return training, _joined(held_out) if held_out else None


def _in_one_order(datasets: list[tuple[str, Dataset]]) -> list[tuple[str, Dataset]]:
    leader, first = next((each for each in datasets if each[1].point_names), datasets[0])
    ordered = [(name, in_order_of(first.point_names, each)) for name, each in datasets]
    for name, each in ordered:
        if each.point_count != first.point_count:
            raise DataError(
                f"{name} has {each.point_count} points, but {leader} has {first.point_count}"
            )
        if each.point_names and each.point_names != first.point_names:
            odd = [point for point in each.point_names if point not in (first.point_names or ())]
            raise DataError(
                f"{name} and {leader} name their points differently"
                + (f": only {name} has {odd[0]!r}" if odd else "")
            )
    return ordered


def _labelled_as(name: str, dataset: Dataset) -> Dataset:
    """Two data sets' files often have the same names."""
    return replace(
        dataset,
        samples=tuple(replace(each, source=f"{name}: {each.source}") for each in dataset.samples),
        problems=tuple(replace(each, file=f"{name}: {each.file}") for each in dataset.problems),
    )


def _joined(datasets: Sequence[Dataset]) -> Dataset:
    return Dataset(
        samples=tuple(sample for each in datasets for sample in each.samples),
        point_count=datasets[0].point_count,
        licence=combine_licences(*(each.licence for each in datasets)),
        unannotated=tuple(image for each in datasets for image in each.unannotated),
        point_names=next((each.point_names for each in datasets if each.point_names), None),
        problems=tuple(problem for each in datasets for problem in each.problems),
        skipped_faces=sum(each.skipped_faces for each in datasets),
    )
