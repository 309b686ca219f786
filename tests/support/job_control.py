"""Starts jobs over REST, and gets hold of their processes."""

import io
import zipfile
from contextlib import suppress
from functools import cache

import psutil

from tests.support.model_fixtures import TWO_STAGES
from tests.support.stores import unique_name, wait_until


def with_second_stage(effort):
    """The first stage stays as short as in TWO_STAGES. An effort of 1 takes about a second."""
    settings = TWO_STAGES["settings"]
    first, second = settings["stages"]
    stages = [first | {"effort": settings["effort"] / 5}, second | {"effort": effort / 5}]
    return TWO_STAGES | {"settings": settings | {"effort": 5, "stages": stages}}


SLOW_SECOND_STAGE, ENDLESS = with_second_stage(2), with_second_stage(500)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@cache
def files_of(folder):
    return {file.name: file.read_bytes() for file in sorted(folder.iterdir())}


def upload(api, content, name=None, **fields):
    fields["name"] = name or unique_name()
    return api.post("/v1/datasets", data=fields, files={"file": ("data.zip", content)})


def answer(response):
    assert response.is_success, response.text
    return response.json()


def upload_folder(api, folder, name=None, **fields):
    return answer(upload(api, zipped(files_of(folder), zipfile.ZIP_STORED), name, **fields))


def submit(api, dataset, recipe=TWO_STAGES, **fields):
    body = {"model": unique_name(), "dataset": dataset["name"], **recipe, **fields}
    return answer(api.post("/v1/jobs", json=body))


def refreshed(api, job):
    return answer(api.get(f"/v1/jobs/{job['id']}"))


def wait_for(api, job, condition):
    """The job once it meets the condition, which it must do by the time it has finished."""

    def settled():
        now = refreshed(api, job)
        return (condition(now) or now["finished_at"]) and now

    job = wait_until(settled)
    assert condition(job), log_of(api, job)
    return job


def wait_for_state(api, job, state="succeeded"):
    return wait_for(api, job, lambda now: now["state"] == state)


def cancel(api, job):
    return answer(api.post(f"/v1/jobs/{job['id']}/cancel"))


def log_of(api, job):
    return [line["text"] for line in answer(api.get(f"/v1/jobs/{job['id']}/log"))["lines"]]


def versions_of(api, model):
    return answer(api.get(f"/v1/models/{model}/versions"))["versions"]


def checkpoints_of(server, job):
    return server.backend.storage.keys("checkpoints", job["id"])


def job_processes(server):
    """Orphans too, which is why they are found by their folder."""
    folders = [str(each.data_dir.resolve()) for each in (server, getattr(server, "twin", server))]
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            arguments = process.cmdline()
            if arguments[-2:-1] == ["job"] and arguments[-1].startswith(tuple(folders)):
                found.append(process)
    return found


def frozen_job_process(server):
    """Stopped, so that the test cannot lose a race with it."""
    [process] = wait_until(lambda: job_processes(server))
    process.suspend()
    return process
