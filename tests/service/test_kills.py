"""SIGKILL at random moments of uploads, promotions, submissions and trainings."""

import hashlib
import io
import itertools
import random
import signal
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from scralign_service.learning import Recipe, train
from tests.support.job_control import (
    answer,
    checkpoints_of,
    files_of,
    refreshed,
    upload,
    upload_folder,
    versions_of,
    wait_for_state,
    zipped,
)
from tests.support.model_fixtures import TWO_STAGES
from tests.support.stores import unique_name, wait_until


class Team:
    """Keeps writing, and remembers what the service acknowledged."""

    def __init__(self, server, api, folder):
        self.server, self.api = server, api
        self.face = {name: data for name, data in files_of(folder).items() if "00000" in name}
        self.dataset = upload_folder(api, folder)
        self.released = server.publish(b"one", b"two", b"three")
        self.uploads, self.promotions, self.jobs = {}, {}, []
        self.numbers = itertools.count()

    def upload(self):
        name = unique_name()
        self.uploads[name] = answer(upload(self.api, zipped(self.face | {"LICENSE": name}), name))

    def promote(self):
        channel, version = unique_name(), next(self.numbers) % 3 + 1
        path = f"/v1/models/{self.released}/channels/{channel}"
        answer(self.api.put(path, json={"version": version}))
        self.promotions[channel] = version

    def keep_a_job_going(self):
        """A submission whose answer was lost is repeated under its key."""
        if not self.jobs or refreshed(self.api, self.jobs[-1])["finished_at"]:
            body = {"model": "face", "dataset": self.dataset["name"], **TWO_STAGES}
            key = {"Idempotency-Key": f"job {len(self.jobs)}"}
            self.jobs.append(answer(self.api.post("/v1/jobs", json=body, headers=key)))

    def wait_for_a_stage(self):
        self.keep_a_job_going()
        job = self.jobs[-1]
        before = checkpoints_of(self.server, job)
        wait_until(
            lambda: (
                checkpoints_of(self.server, job) != before or refreshed(self.api, job)["version"]
            )
        )

    def work_until_killed(self, seconds):
        def repeat(action):
            with suppress(httpx.TransportError):
                while True:
                    action()

        with ThreadPoolExecutor() as pool:
            actions = (self.upload, self.promote, self.keep_a_job_going)
            running = [pool.submit(repeat, action) for action in actions]
            time.sleep(seconds)
            self.server.stop(signal.SIGKILL)
        for each in running:
            each.result()


def check_uploads(api, team):
    listed = {each["name"]: each for each in answer(api.get("/v1/datasets"))["datasets"]}
    del listed[team.dataset["name"]]
    assert team.uploads
    for name, uploaded in team.uploads.items():
        assert listed[name].items() <= uploaded.items()
    # One that was never acknowledged is whole too, if it is there at all.
    for name in listed:
        with zipfile.ZipFile(io.BytesIO(api.get(f"/v1/datasets/{name}/file").content)) as archive:
            files = {entry: archive.read(entry) for entry in archive.namelist()}
        assert files == team.face | {"LICENSE": name.encode()}


def check_promotions(api, team):
    channels = answer(api.get(f"/v1/models/{team.released}"))["channels"]
    assert team.promotions
    assert team.promotions.items() <= channels.items()
    for channel, version in channels.items():
        events = answer(api.get(f"/v1/models/{team.released}/channels/{channel}/history"))
        assert [event["version"] for event in events["history"]] == [version]


def check_jobs(api, team, unbroken_model):
    finished = [wait_for_state(api, job) for job in team.jobs]
    assert len(answer(api.get("/v1/jobs"))["jobs"]) == len(finished) > 1
    assert sum(job["attempt"] for job in finished) > len(finished)
    versions = versions_of(api, "face")
    assert [each["version"] for each in versions] == list(range(1, len(finished) + 1))
    assert [each["lineage"]["job"] for each in versions] == [job["id"] for job in finished]
    for version in versions:
        file = api.get(f"/v1/models/face/versions/{version['version']}/file").content
        assert file == unbroken_model
        assert version["sha256"] == hashlib.sha256(file).hexdigest()


@pytest.mark.parametrize(("layout", "kills"), [("single", 20), ("cluster", 6)])
def test_nothing_acknowledged_is_lost_and_nothing_is_partial_or_doubled(
    request, layout, kills, start_server, drawn_folder, drawn_faces
):
    stores = request.getfixturevalue("cluster_settings")() if layout == "cluster" else {}
    server, rng = start_server(**stores), random.Random(layout)
    with server.http() as api:
        team = Team(server, api, drawn_folder)
        for number in range(kills):
            # Otherwise a slow machine would be killed only while a job's process starts.
            if number % 2:
                team.wait_for_a_stage()
            team.work_until_killed(rng.uniform(0.02, 0.4))
            assert "Traceback" not in server.log.read_text()
            server.start()
        team.keep_a_job_going()
        team.upload()
        team.promote()
        check_uploads(api, team)
        check_promotions(api, team)
        check_jobs(api, team, train(drawn_faces, Recipe(**TWO_STAGES)).model)
