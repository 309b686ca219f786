"""`scralign evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import scralign
from scralign._wording import counted, noun_of

DataArgument = Annotated[Path, typer.Argument(help="A folder, an annotation file or a zip file.")]
StrictOption = Annotated[
    bool, typer.Option("--strict", help="Fail on any error or warning in the data.")
]


def evaluate(
    model: Annotated[Path, typer.Argument(help="A .scrm file.")],
    data: DataArgument,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with the error curve.")
    ] = False,
    strict: StrictOption = False,
) -> None:
    """Measure a model's error on annotated images. Alignment starts from their boxes."""
    from scralign._cli.progress import progress_bar
    from scralign_service import learning
    from scralign_service.cli.learning_output import describe_errors, errors_by_part, tell_problems
    from scralign_service.learning.data import omissions, read_dataset

    aligner = scralign.Aligner(model)
    noun = noun_of(aligner.metadata)
    with progress_bar() as show:
        dataset = read_dataset(data, lambda done: show(done, "Checking"))
    tell_problems(dataset, strict, noun)
    with progress_bar() as show:
        evaluation = learning.evaluate(aligner, dataset, lambda done: show(done, "Aligning"))
    summary, parts = (
        evaluation.summary() | omissions(dataset, most=None),
        errors_by_part(evaluation),
    )
    if as_json:
        print(json.dumps(summary | {"parts": parts}))
        return
    print(describe_errors(summary, noun))
    for part, figures in parts.items():
        print(f"  {part}: {counted(figures['faces'], noun)}, NME {figures['nme']:.2f}%")
