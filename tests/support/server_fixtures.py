"""Real `scralign serve` processes on loopback, and what tests put into them.

A test marked `both_layouts` runs on SQLite with a folder, and again on a cluster: PostgreSQL and S3
behind two API processes and two workers.
"""

import hashlib
import itertools
import math
import os
import shutil
import signal
import subprocess
import sysconfig
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path

import httpx
import pytest

import scralign
from scralign_service.models.publishing import StoredModel, add_version
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from tests.support.programs import absent, needs
from tests.support.stores import PATIENCE_SECONDS, S3, PostgreSQL, running, unique_name, wait_until

SCRALIGN = Path(sysconfig.get_path("scripts")) / "scralign"
ADMIN_TOKEN = "the-tests-admin-token"
SMALL_MODEL = Path(__file__).parents[1] / "released/format-1.scrm"
BRIEF_TRAINING = {"preset": "quick", "settings": {"effort": 0.1}}


def pytest_configure(config):
    config.addinivalue_line("markers", "both_layouts: run on SQLite, and on PostgreSQL with S3")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_layouts") and "server" in metafunc.fixturenames:
        metafunc.parametrize("server", ["single", "cluster"], indirect=True)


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


def invocation(command, data_dir, *options, **settings):
    environment = {name: value for name, value in os.environ.items() if "SCRALIGN_" not in name}
    environment |= {f"SCRALIGN_{name.upper()}": str(value) for name, value in settings.items()}
    return {"args": [SCRALIGN, command, "--data-dir", data_dir, *options], "env": environment}


def serve_invocation(data_dir, *options, **settings):
    return invocation("serve", data_dir, *options, **settings)


class Server:
    def __init__(self, folder, wait=True, **settings):
        self.data_dir = folder / "data"
        self.log = folder / "server.log"
        self.cache_dir = folder / "cache"
        self.settings = {"admin_token": ADMIN_TOKEN, **settings}
        self.port = 0
        self.workers = []
        self._resources = ExitStack()
        self.start(wait)

    def start(self, wait=True):
        """A restart keeps the port, so that clients find the service again."""
        invocation = serve_invocation(self.data_dir, "--port", str(self.port), **self.settings)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(**invocation, stdout=log, stderr=log)
        if wait:
            self.wait_for_start()

    def wait_for_start(self):
        wait_until(lambda: "Dashboard:" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = self.announced("Service:")
        self.port = httpx.URL(self.url).port

    def start_worker(self, **settings):
        """Its output goes to `worker.log`."""
        command = invocation("worker", self.data_dir, **self.settings | settings)
        with self.log.with_name("worker.log").open("a") as log:
            self.workers.append(subprocess.Popen(**command, stdout=log, stderr=log))
        return self.workers[-1]

    def announced(self, label):
        return self.log.read_text().partition(label)[2].split()[0]

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.process.wait(PATIENCE_SECONDS)

    def close(self):
        for process in (self.process, *self.workers):
            process.kill()
            process.wait()
        self._resources.close()

    def client(self, token=ADMIN_TOKEN, **options):
        patience = {"timeout": PATIENCE_SECONDS, "start_timeout": PATIENCE_SECONDS}
        options = {"cache_dir": self.cache_dir, **patience, **options}
        return scralign.Client(self.url, token, **options)

    def http(self, token=ADMIN_TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False, **options}
        if self.url.startswith("http:"):
            options["verify"] = False  # loading the system's certificates takes 20 ms
        return httpx.Client(base_url=self.url, headers=headers, **options)

    @cached_property
    def backend(self):
        given = {name: value for name, value in self.settings.items() if value != ""}
        settings = Settings(data_dir=self.data_dir, **given)
        return self._resources.enter_context(open_backend(settings))

    def publish(self, *model_files, name=None):
        """Make these files, loadable or not, the versions of a new model."""
        name = name or unique_name()
        for content in model_files:
            stored = self.store(content)
            with self.backend.sessions.begin() as session:
                add_version(session, name, stored, lineage={})
        return name

    def store(self, content):
        sha256, picture = (hashlib.sha256(each).hexdigest() for each in (content, b"picture"))
        self.backend.storage.put("models", sha256, content)
        self.backend.storage.put("pictures", picture, b"picture")
        return StoredModel(
            sha256=sha256,
            size_bytes=len(content),
            worst_fits_sha256=picture,
            needed_runtime="0.1.0",
            licence=None,
            report={},
        )


class Cluster(Server):
    """All four processes start at once, on an empty database, with no folder in common."""

    def __init__(self, folder, twin_folder, **settings):
        settings |= {"run_worker": False}
        super().__init__(folder, wait=False, **settings)
        self.twin = Server(twin_folder, wait=False, **settings)
        self._resources.callback(self.twin.close)
        for server in (self, self.twin):
            server.start_worker()
        for server in (self, self.twin):
            server.wait_for_start()

    def http(self, token=ADMIN_TOKEN, **options):
        """Its requests go to each API process in turn."""
        ports = itertools.cycle([self.port, self.twin.port])

        def balance(request):
            request.url = request.url.copy_with(port=next(ports))

        return super().http(token, event_hooks={"request": [balance]}, **options)


@pytest.fixture(scope="session")
def postgresql():
    with running(PostgreSQL) as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with running(S3) as server:
        yield server


@pytest.fixture(scope="session")
def cluster_settings(postgresql, s3):
    """Call it for the settings of an empty database and an empty file store."""
    return lambda: {"database_url": postgresql.new_database(), **s3.settings()}


def shared(server):
    yield server
    server.stop()
    server.close()
    for each in (server, getattr(server, "twin", server)):
        for log in each.log.parent.glob("*.log"):
            assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def single(tmp_path_factory):
    yield from shared(Server(tmp_path_factory.mktemp("server")))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, cluster_settings):
    folders = (tmp_path_factory.mktemp("cluster") for _ in range(2))
    yield from shared(Cluster(*folders, **cluster_settings()))


@pytest.fixture(scope="session")
def server(request):
    """Shared by tests, which keep apart by using names of their own."""
    return request.getfixturevalue(getattr(request, "param", "single"))


@pytest.fixture
def start_server(tmp_path_factory):
    """For a test that stops its server or needs other settings."""
    servers = []

    def start(**settings):
        servers.append(Server(tmp_path_factory.mktemp("server"), **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def small_disk(start_server, monkeypatch):
    """A server whose data folder is a small file system that only it has mounted."""
    unshare = [needs("unshare"), "--map-root-user", "--mount"]
    mount = 'mkdir -p "$0" && mount -t tmpfs -o size=64m none "$0" && exec "$@"'

    def on_small_disk(data_dir, *options, **settings):
        command = invocation("serve", data_dir, *options, **settings)
        return command | {"args": [*unshare, "sh", "-c", mount, data_dir, *command["args"]]}

    if subprocess.run([*unshare, "true"]).returncode:
        absent("the right to mount a file system")
    monkeypatch.setattr(f"{__name__}.serve_invocation", on_small_disk)
    server = start_server()
    ballast = Path(f"/proc/{server.process.pid}/root{server.data_dir}/ballast")

    @contextmanager
    def fill(free_bytes):
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast).free - free_bytes)
        yield
        ballast.unlink()

    return server, fill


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
    channels = ["stable", "beta", "nightly"]
    return admin.create_device_token("tests", all_models=True, channels=channels)["token"]


@pytest.fixture
def device_api(server, device_token):
    with server.http(device_token) as http:
        yield http


# pytest drops what depends on `server` whenever the layout changes, so these are cached here.
@cache
def upload_faces(server, folder):
    with server.client() as client:
        return client.upload_dataset("faces", folder)


@cache
def finish_job(server, dataset):
    with server.client() as client:
        return client.train(unique_name(), dataset, **BRIEF_TRAINING).wait(PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def uploaded_faces(server, drawn_folder):
    return upload_faces(server, drawn_folder)


@pytest.fixture(scope="session")
def finished_job(server, uploaded_faces):
    return finish_job(server, uploaded_faces["name"])


@pytest.fixture(scope="session")
def served_model_bytes(server, finished_job):
    with server.client() as client:
        return client.pull(finished_job.model).read_bytes()
