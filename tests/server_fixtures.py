"""Real `scralign serve` processes on loopback, and what tests put into them."""

import math
import os
import signal
import subprocess
import sysconfig
import time
import uuid
from collections import Counter
from pathlib import Path

import httpx
import pytest
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

import scralign
from scralign_service.database import sqlite_url
from scralign_service.learning import TrainedModel
from scralign_service.learning.data.synthetic import write_synthetic_faces
from scralign_service.models.service import add_version, store_files
from scralign_service.storage import Storage

SCRALIGN = Path(sysconfig.get_path("scripts")) / "scralign"
ADMIN_TOKEN = "the-tests-admin-token"
BRIEF_TRAINING = {"preset": "quick", "settings": {"effort": 0.1}}
# Only stops a hung test; no test depends on how fast the machine is.
PATIENCE_SECONDS = 300


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def unique_name():
    return f"n{uuid.uuid4().hex[:12]}"


def refusal(response, status):
    """The detail of a problem response that has this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def telemetry_batch(model, durations_ns, **fields):
    buckets = Counter(math.ceil(16 * math.log2(duration)) - 1 for duration in durations_ns)
    frame = {"total_ns": int(sum(durations_ns)), "buckets": buckets}
    batch = {"id": unique_name(), "model": model, "version": 1, "device_type": "test"}
    return {**batch, "frame": frame, **fields}


def serve_invocation(data_dir, *options, **settings):
    environment = {name: value for name, value in os.environ.items() if "SCRALIGN_" not in name}
    environment |= {f"SCRALIGN_{name.upper()}": str(value) for name, value in settings.items()}
    return {"args": [SCRALIGN, "serve", "--data-dir", data_dir, *options], "env": environment}


class Server:
    def __init__(self, folder, **settings):
        self.data_dir = folder / "data"
        self.log = folder / "server.log"
        self.cache_dir = folder / "cache"
        self.settings = {"admin_token": ADMIN_TOKEN, **settings}
        self.port = 0
        self.start()

    def start(self):
        """A restart keeps the port, so that clients find the service again."""
        invocation = serve_invocation(self.data_dir, "--port", str(self.port), **self.settings)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(**invocation, stdout=log, stderr=log)
        wait_until(lambda: "Dashboard:" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = self.announced("Service:")
        self.port = httpx.URL(self.url).port

    def announced(self, label):
        return self.log.read_text().partition(label)[2].split()[0]

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.process.wait(PATIENCE_SECONDS)

    def client(self, token=ADMIN_TOKEN, **options):
        options = {"cache_dir": self.cache_dir, "timeout": PATIENCE_SECONDS, **options}
        return scralign.Client(self.url, token, **options)

    def http(self, token=ADMIN_TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        )

    def publish(self, *model_files):
        """Make these files the versions of a new model, which is much quicker than training."""
        name = unique_name()
        engine = create_engine(sqlite_url(self.data_dir / "service.sqlite"))
        with Session(engine) as session, session.begin():
            for content in model_files:
                trained = TrainedModel(model=content, report={}, worst_fits=b"picture")
                stored = store_files(Storage(self.data_dir / "files"), trained)
                add_version(session, name, stored, lineage={})
        engine.dispose()
        return name


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by tests, which keep apart by using names of their own."""
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def start_server(tmp_path_factory):
    """For a test that stops its server or needs other settings."""
    servers = []

    def start(**settings):
        servers.append(Server(tmp_path_factory.mktemp("server"), **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)


@pytest.fixture
def api(server):
    with server.http() as http:
        yield http


@pytest.fixture
def admin(server, tmp_path):
    with server.client(cache_dir=tmp_path / "cache") as client:
        yield client


@pytest.fixture
def device_token(admin):
    return admin.create_device_token("tests")["token"]


@pytest.fixture
def device_api(server, device_token):
    with server.http(device_token) as http:
        yield http


@pytest.fixture(scope="session")
def faces_to_upload(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    write_synthetic_faces(folder, 60, seed=1)
    return folder


@pytest.fixture(scope="session")
def uploaded_faces(server, faces_to_upload):
    with server.client() as client:
        return client.upload_dataset("faces", faces_to_upload)


@pytest.fixture(scope="session")
def finished_job(server, uploaded_faces):
    with server.client() as client:
        job = client.train(unique_name(), uploaded_faces["name"], **BRIEF_TRAINING)
        return job.wait(PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def served_model_bytes(server, finished_job):
    with server.client() as client:
        return client.pull(finished_job.model).read_bytes()
