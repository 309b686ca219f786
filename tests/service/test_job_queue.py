"""The queue's rules, on real databases, with the test in the workers' place."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from scralign_service.datasets.tables import Snapshot
from scralign_service.errors import ConflictError
from scralign_service.jobs import leases
from scralign_service.jobs.attempt import Attempt
from scralign_service.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from scralign_service.jobs.schemas import JobRequest
from scralign_service.jobs.service import cancel_job, get_job, publish_model
from scralign_service.jobs.submission import submit_training
from scralign_service.jobs.tables import Kind
from scralign_service.jobs.takeover import HeartbeatMonitor, worker_name
from scralign_service.learning import Progress, train
from scralign_service.learning.reports.comparison import mean_interval
from scralign_service.models.publishing import store_files
from scralign_service.models.versions import live_versions
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from tests.support.model_fixtures import two_stages


@pytest.fixture(params=["single", "cluster"])
def backend(request, tmp_path):
    stores = request.getfixturevalue("cluster_settings")() if request.param == "cluster" else {}
    with open_backend(Settings(data_dir=tmp_path, max_unfinished_jobs=10, **stores)) as backend:
        with backend.sessions.begin() as session:
            session.add(Snapshot(name="faces", sha256="0", size_bytes=1, images=1, faces=1))
        yield backend


@pytest.fixture(scope="module")
def trained(drawn_faces):
    return train(drawn_faces, two_stages())


def submit(backend):
    return submit_training(backend, JobRequest(model="face", dataset="faces"))


def claim(backend, worker="worker", max_running=None):
    with backend.sessions.begin() as session:
        return leases.claim(session, Kind.TRAINING, worker, max_running)


def change(backend, claimed, function, *arguments):
    with backend.sessions.begin() as session:
        job = leases.hold(session, claimed.id, claimed.attempt)
        function(session, job, *arguments)
    return job


def poll(backend, monitor, job):
    with backend.sessions.begin() as session:
        monitor.poll(session, ())
        return get_job(session, job.id)


def all_at_once(function, values):
    start = threading.Barrier(len(values))

    def call(value):
        start.wait()
        return function(value)

    with ThreadPoolExecutor(len(values)) as pool:
        return list(pool.map(call, values))


def test_ten_jobs_finishing_together_get_ten_numbers(backend, trained):
    stored = store_files(backend, trained)
    submitted = all_at_once(lambda _: submit(backend), range(10))
    with pytest.raises(ConflictError, match="limit of 10 jobs"):
        submit(backend)
    claimed = all_at_once(lambda _: claim(backend), range(10))
    assert sorted(job.id for job in claimed) == sorted(job.id for job in submitted)
    finished = all_at_once(lambda job: change(backend, job, publish_model, stored), claimed)
    assert sorted(job.version for job in finished) == list(range(1, 11))
    with backend.sessions() as session:
        job_of = {each.version: each.job_id for each in session.scalars(live_versions("face"))}
    assert job_of == {job.version: job.id for job in finished}


def test_workers_together_keep_to_the_limit_and_to_the_order(backend):
    submitted = [submit(backend).id for _ in range(5)]
    claimed = all_at_once(lambda _: claim(backend, max_running=2), range(8))
    assert {job.id for job in claimed if job} == set(submitted[:2])


def test_only_the_newest_attempt_can_finish_a_job_and_only_once(backend, trained):
    stored = store_files(backend, trained)
    submit(backend), submit(backend)
    superseded, cancelled = claim(backend), claim(backend)
    change(backend, superseded, leases.record_interruption, "silence")
    newest = claim(backend)
    with backend.sessions.begin() as session:
        cancel_job(session, cancelled.id)
    for late in (superseded, cancelled):
        with pytest.raises(leases.LeaseLostError):
            change(backend, late, publish_model, stored)
    assert change(backend, newest, publish_model, stored).version == 1
    with pytest.raises(leases.LeaseLostError):
        change(backend, newest, publish_model, stored)


def test_a_worker_is_given_up_only_after_unbroken_silence(backend):
    submit(backend)
    job, monitor = claim(backend, "slow"), HeartbeatMonitor("other", max_silent_polls=3)
    for _ in range(3):
        change(backend, job, lambda *_: None)
        assert [poll(backend, monitor, job).state for _ in range(3)] == ["running"] * 3
    assert poll(backend, monitor, job).message == "Waiting to resume: worker slow stopped answering"


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(backend):
    submit(backend)
    while claimed := claim(backend, "pi"):
        job = poll(backend, HeartbeatMonitor("pi", max_silent_polls=1000), claimed)
    assert (job.state, job.attempt) == ("failed", leases.MAX_INTERRUPTIONS)
    assert "10 attempts that finished no stage: worker pi was killed" in job.error


def test_a_job_that_met_an_outage_lets_others_go_first(backend, monkeypatch):
    first, second = submit(backend), submit(backend)
    moment = leases.now()
    monkeypatch.setattr(leases, "now", lambda: moment)
    paused = change(backend, claim(backend), leases.record_outage, "the disk is full")
    assert (claim(backend).id, claim(backend)) == (second.id, None)
    moment = paused.retry_at
    assert claim(backend).id == first.id


def test_a_job_waits_while_no_thread_can_be_started(backend, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    job = submit(backend)
    monkeypatch.setattr(Attempt, "start", refuse)
    Attempt(backend, claim(backend)).begin()
    with backend.sessions() as session:
        job = get_job(session, job.id)
    assert (job.state, bool(job.retry_at)) == ("queued", True)
    assert "short of memory or threads" in job.message


def test_only_progress_that_moves_keeps_a_lease(backend, monkeypatch):
    submit(backend)
    hasty = replace(backend, settings=backend.settings.model_copy(update={"job_stall_seconds": 2}))
    heartbeat, beats = Heartbeat(hasty, claim(backend)), []

    def report_and_skip_the_pause(_):
        beats.append(heartbeat.lost)
        heartbeat.report(Progress(min(len(beats), 20) / 100, "Stage 1", seconds_left=len(beats)))
        return len(beats) > 100

    monkeypatch.setattr(heartbeat._ended, "wait", report_and_skip_the_pause)
    heartbeat.run()
    assert beats.index(True) == 20 + 2 / BEAT_SECONDS
    assert claim(backend).crashes == 1


def test_a_restarted_worker_gets_its_name_back_and_no_living_ones(tmp_path):
    with worker_name(tmp_path) as first, worker_name(tmp_path) as second:
        assert first != second
    with worker_name(tmp_path) as again:
        assert again == first


def test_an_interval_counts_a_videos_frames_as_one_draw():
    values = np.random.default_rng(0).normal(size=12)
    expected = pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()), abs=1e-4)
    videos = list("abcdefghijkl")
    assert tuple(mean_interval(values, videos)) == expected
    assert tuple(mean_interval(np.tile(values, 50), videos * 50)) == expected
    assert mean_interval(values, ["one video"] * 12) is None
