"""`scralign evaluate`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import scralign
from scralign._cli.outputs import Outputs
from scralign._wording import noun_of, printable

DataArgument = Annotated[Path, typer.Argument(help="A folder, an annotation file or a zip file.")]
StrictOption = Annotated[
    bool, typer.Option("--strict", help="Fail on any error or warning in the data.")
]


def evaluate(
    model: Annotated[Path, typer.Argument(help="A .scrm file, or `bundled`.")],
    data: DataArgument,
    against: Annotated[
        Path | None, typer.Option(help="A model to compare it with: a .scrm file, or `bundled`.")
    ] = None,
    worst: Annotated[
        Path | None, typer.Option(help="A picture of the worst fits to write, such as worst.jpg.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that picture.")] = False,
    every_row: Annotated[
        bool, typer.Option("--all", help="List every point and image, not only the worst.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with all rows and the error curve.")
    ] = False,
    strict: StrictOption = False,
) -> None:
    """Measure a model's error on annotated images. Alignment starts from their boxes."""
    from scralign._cli.progress import progress_bar
    from scralign_service import learning
    from scralign_service.cli.evaluation_output import describe_evaluation
    from scralign_service.cli.learning_output import tell_problems
    from scralign_service.learning.data import omissions, read_dataset
    from scralign_service.learning.errors import DataError
    from scralign_service.learning.reports.breakdown import break_down
    from scralign_service.learning.reports.comparison import compare, why_not_comparable
    from scralign_service.learning.worst_fits import draw_worst_fits

    aligner, other = _load(model), _load(against) if against else None
    noun = noun_of(aligner.metadata)
    if worst:
        _check_picture(worst, [model, against, data], force)
    with progress_bar() as show:
        dataset = read_dataset(data, lambda done: show(done, "Checking"))
    if worst:
        _check_picture(worst, [*dataset.files, *dataset.unannotated], force)
    tell_problems(dataset, strict, noun)
    with progress_bar() as show:
        evaluation = learning.evaluate(aligner, dataset, lambda done: show(done, "Aligning"))
        baseline = None
        if other:
            try:
                baseline = learning.evaluate(other, dataset, lambda done: show(done, "Comparing"))
            except DataError as error:
                raise DataError(f"--against {against}: {error}") from None
        if baseline and (cause := why_not_comparable(evaluation, baseline)):
            raise DataError(f"{model} and {against} cannot be compared: {cause}")
        picture = worst and draw_worst_fits(evaluation, lambda done: show(done, "Drawing"))

    report = evaluation.summary() | omissions(dataset, most=None) | break_down(evaluation, baseline)
    if baseline:
        report["baseline"] = baseline.summary()
        report["comparison"] = {"baseline": printable(str(against))} | compare(evaluation, baseline)
    print(json.dumps(report) if as_json else describe_evaluation(report, noun, every_row))
    if worst and picture:
        _write_picture(worst, picture)
        if not as_json:
            print(f"\nWrote {printable(str(worst))}: fits in green, labels in amber")


def _load(model: Path) -> "scralign.Aligner":
    return scralign.Aligner(None if str(model) == "bundled" and not model.is_file() else model)


def _check_picture(path: Path, inputs: Iterable[Path | None], force: bool) -> None:
    from scralign._media.images import can_write

    Outputs(inputs, force).claim(path, "--worst")
    if not can_write(path):
        raise scralign.InputError(f"{path}: --worst needs a picture's name, such as worst.jpg")


def _write_picture(path: Path, jpeg: bytes) -> None:
    from scralign._media.images import encode_image
    from scralign._whole_files import write_whole
    from scralign_service.learning.data.sheet import decode_sheet

    write_whole(path, [encode_image(path, decode_sheet(jpeg))])
