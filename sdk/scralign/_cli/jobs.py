"""`scralign job`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

import scralign
from scralign._cli import recipes
from scralign._cli.remote import Answer, Json, ModelArgument, group, remote_command
from scralign._wording import printable

commands = group("Train on the service, and follow its jobs.")

JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
_FIELDS = "id model state progress message seconds_left version error"


@remote_command(commands, "start", _FIELDS)
def start(
    client: "scralign.Client",
    model: ModelArgument,
    datasets: Annotated[list[str], typer.Argument(help="Uploaded data sets.")],
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this: bundled, or name@version."),
    ] = None,
    preset: recipes.PresetOption = "default",
    seed: Annotated[int, typer.Option(help="The random seed.")] = 0,
    settings: recipes.SettingsOption = None,
    assignments: recipes.AssignmentsOption = None,
    scheme: recipes.SchemeOption = None,
    validation: Annotated[str | None, typer.Option(help="A validation data set.")] = None,
    backgrounds: Annotated[
        str | None, typer.Option(help="A data set of background images, used as negatives.")
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="With the same key, running this again starts no new job.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the job ends.")] = False,
) -> Answer:
    """Train a model's next version."""
    job = client.train(
        model,
        datasets[0] if len(datasets) == 1 else datasets,
        start_from=start_from,
        **recipes.recipe_fields(preset, seed, settings, assignments, scheme),
        validation=validation,
        backgrounds=backgrounds,
        idempotency_key=idempotency_key,
    )
    return wait_with_progress(job) if wait else job.fields


@remote_command(commands, "list", "id model state progress version created_at")
def list_jobs(
    client: "scralign.Client",
    model: Annotated[str | None, typer.Option(help="List only this model's jobs.")] = None,
    state: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    kind: Annotated[str, typer.Option(help="training or evaluation.")] = "training",
) -> Answer:
    """List jobs, the newest first."""
    return [job.fields for job in client.jobs(model=model, state=state, kind=kind)]


@remote_command(commands, "show", _FIELDS)
def show_job(client: "scralign.Client", job_id: JobArgument) -> Answer:
    """Describe a job."""
    return client.job(job_id).fields


@remote_command(commands, "wait", _FIELDS)
def wait_for_job(client: "scralign.Client", job_id: JobArgument) -> Answer:
    """Wait until a job ends. Exits with 1 unless it succeeds."""
    return wait_with_progress(client.job(job_id))


@remote_command(commands, "log", "time text")
def log(
    client: "scralign.Client",
    job_id: JobArgument,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing new lines until the job ends.")
    ] = False,
) -> Answer:
    """Print a job's log."""
    job, last_printed = client.job(job_id), 0
    if not follow:
        return job.log()

    def print_new_lines(job: "scralign.Job") -> None:
        nonlocal last_printed
        with suppress(scralign.UnreachableError):  # `wait` decides when an outage is too long
            for line in job.log(after=last_printed):
                print(printable(line["text"]), flush=True)
                last_printed = line["number"]

    job.wait(on_progress=print_new_lines)
    return None


@remote_command(commands, "curves", "step fraction training_loss validation_loss")
def curves(client: "scralign.Client", job_id: JobArgument) -> Answer:
    """Print a job's loss curves."""
    return client.job(job_id).curves()


@remote_command(commands, "cancel", _FIELDS)
def cancel(client: "scralign.Client", job_id: JobArgument) -> Answer:
    """Cancel a job."""
    return client.job(job_id).cancel().fields


def wait_with_progress(job: "scralign.Job") -> Json:
    from scralign._cli.progress import progress_bar

    print(f"Job {job.id}; Ctrl-C leaves it running", file=sys.stderr)
    with progress_bar() as show:

        def show_job(job: "scralign.Job") -> None:
            left = "" if job.seconds_left is None else f"about {job.seconds_left:.0f} s left"
            show(job.progress, job.step or job.state.capitalize(), left)

        return job.wait(on_progress=show_job).fields
