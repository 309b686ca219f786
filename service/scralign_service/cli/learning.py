"""`scralign train`, and `scralign dataset check` and `convert`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import scralign
from scralign._cli import datasets
from scralign._cli.recipes import (
    AssignmentsOption,
    PresetOption,
    SchemeOption,
    SettingsOption,
    recipe_fields,
)
from scralign._labels import FormatName
from scralign._wording import counted, noun_of, printable
from scralign_service.cli.evaluate import DataArgument, StrictOption, evaluate

commands = typer.Typer()


@commands.command()
def train(
    data: Annotated[list[Path], typer.Argument(help="Folders, annotation files or zip files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .scrm file to write.")],
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Fine-tune this: a .scrm file, bundled, or name@version at $SCRALIGN_URL.",
        ),
    ] = None,
    preset: PresetOption = "default",
    seed: int = 0,
    settings: SettingsOption = None,
    assignments: AssignmentsOption = None,
    scheme: SchemeOption = None,
    validation: Annotated[
        Path | None, typer.Option(help="Labels to check on.", show_default="a part of DATA")
    ] = None,
    backgrounds: Annotated[
        Path | None, typer.Option(help="A folder of images with nothing to find.")
    ] = None,
    checkpoints: Annotated[
        Path | None, typer.Option(help="A folder for finished stages, from which a rerun goes on.")
    ] = None,
    strict: StrictOption = False,
) -> None:
    """Train a model. Its report and a picture of its worst fits are written beside it."""
    from scralign._cli.progress import progress_bar
    from scralign_service import learning
    from scralign_service.cli.learning_output import (
        describe_contents,
        describe_errors,
        tell_problems,
    )
    from scralign_service.learning.data import list_images, omissions
    from scralign_service.learning.recipe import parse_recipe
    from scralign_service.learning.samples.combining import read_together

    recipe = parse_recipe(recipe_fields(preset, seed, settings, assignments, scheme))
    # Checked now, since finding out after the training would lose it.
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise scralign.InputError(f"{output}: is not a file in a folder that can be written")
    scenes = list_images(backgrounds) if backgrounds else ()
    if len({path.resolve() for path in data}) < len(data):
        raise scralign.InputError("DATA names the same data twice")
    start = None if start_from is None else _read_model(start_from)

    with progress_bar() as show:
        dataset, held_out = read_together(
            [(str(path), path) for path in data], validation, lambda done: show(done, "Checking")
        )
    noun = noun_of(scralign.Aligner(start).metadata if start else recipe.model_dump())
    print(f"Read {describe_contents(dataset, noun)}")
    tell_problems(dataset, strict, noun)
    if held_out:
        print(
            f"Validating on {describe_contents(held_out, noun)}"
            if validation
            else "Validating on its valid part"
        )
        tell_problems(held_out, strict, noun)
    with progress_bar() as show:
        trained = learning.train(
            dataset,
            recipe,
            start_from=start,
            validation=held_out,
            backgrounds=scenes,
            on_progress=lambda progress: show(progress.fraction, progress.message),
            checkpoints=checkpoints,
            scratch=output.parent,  # the temporary folder may be memory
        )
    report, picture = (
        output.with_name(f"{output.stem}.{end}") for end in ("report.json", "worst.jpg")
    )
    output.write_bytes(trained.model)
    report.write_text(json.dumps(trained.report | omissions(dataset, held_out, most=None)) + "\n")
    picture.write_bytes(trained.worst_fits)
    noun = noun_of(scralign.Aligner(trained.model).metadata)
    print(f"Validation: {describe_errors(trained.report, noun)}")
    if start:
        print(f"The starting model's NME on them is {trained.report['starting_nme']:.2f}%")
    if detections := trained.report.get("detections"):
        print("Detector: finds {found:,} of {labelled:,}, and {extra:,} more".format(**detections))
    for warning in trained.report["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    if trained.report["validation_split"] == "end of one video":
        print("These are the last frames of the training video, so other videos will do worse")
    size = f"{len(trained.model) / 1e6:.2f} MB"
    print(printable(f"Wrote {output} ({size}), {report.name} and {picture.name}"))


def _read_model(wanted: str) -> bytes:
    from scralign._aligner import BUNDLED_MODEL

    path = BUNDLED_MODEL if wanted == "bundled" and not Path(wanted).is_file() else Path(wanted)
    if "@" in wanted and os.sep not in wanted and path.suffix != ".scrm" and not path.is_file():
        with scralign.Client(telemetry=False, start_timeout=30) as client:
            path = client.pull(wanted)
    scralign.Aligner(path)  # whose errors name the file
    return path.read_bytes()


commands.command()(evaluate)


@datasets.commands.command()
def check(
    data: DataArgument,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with every problem and note.")
    ] = False,
    strict: StrictOption = False,
    sheet: Annotated[
        Path | None,
        typer.Option(
            help="The contact sheet to write.", show_default="contact-sheet.jpg; with --json, none"
        ),
    ] = None,
) -> None:
    """Find the problems in a data set, and draw its points."""
    from scralign._cli.progress import progress_bar
    from scralign_service.cli.learning_output import print_report
    from scralign_service.learning.data import check_dataset
    from scralign_service.learning.data.sheet import SHEET_NAME, save_sheet

    with progress_bar() as show:
        report, picture = check_dataset(data, lambda done: show(done, "Checking"))
    written, wanted = None, sheet or (None if as_json else Path(SHEET_NAME))
    try:
        written = save_sheet(picture, wanted) if picture and wanted else None
    except scralign.InputError as error:
        # The report is worth having even in a folder that cannot be written.
        print(printable(f"error: {error}"), file=sys.stderr)
    if as_json:
        print(json.dumps(report.model_dump() | {"sheet": written and str(written)}))
    else:
        print_report(report, written)
    has_failed = not report.faces or (strict and report.problems) or (sheet and not written)
    raise typer.Exit(1 if has_failed else 0)


@datasets.commands.command()
def convert(
    data: DataArgument,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .csv, .json, .tps, .xml or .yaml, or a folder."),
    ],
    format: Annotated[
        FormatName | None, typer.Option(show_default="by --output's extension")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace labels that exist.")] = False,
) -> None:
    """Write labels in another format. Images that are not under the output's folder are copied."""
    from scralign._cli.progress import progress_bar
    from scralign_service.cli.learning_output import describe_contents, tell_problems
    from scralign_service.learning.data import convert_dataset

    with progress_bar() as show:
        converted = convert_dataset(
            data, output, format, force=force, on_progress=lambda done: show(done, "Checking")
        )
    tell_problems(converted.dataset, strict=False)
    for loss in converted.losses:
        print(f"warning: {loss}", file=sys.stderr)
    contents = describe_contents(converted.dataset)
    print(printable(f"Wrote {output} as {converted.format}: {contents}"))
    if converted.copied_images:
        print(f"Copied {counted(converted.copied_images, 'image')}")
