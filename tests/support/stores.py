"""A real PostgreSQL server and a real S3 server, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.programs import needs

S3_KEYS = {"access_key_id": "the-tests", "secret_access_key": "the-tests-s3-secret"}
DATABASE_PASSWORD = "the-tests-database-password"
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


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def postgresql_program(name):
    """Debian keeps the server's programs off the PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or needs(name)


class PostgreSQL:
    def __init__(self, folder):
        self.folder = folder
        (self.port,) = free_ports(1)
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        initdb = postgresql_program("initdb")
        if self.user:
            shutil.chown(folder, self.user)
        self._run(initdb, "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -N 300"
        self._control("start", "-o", options, "-l", self.folder / "log")

    def stop(self, mode="immediate"):
        self._control("stop", "-m", mode)

    def url(self, name):
        return f"postgresql://tests:{DATABASE_PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = unique_name()
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _control(self, *arguments):
        self._run(postgresql_program("pg_ctl"), *arguments, "-t", str(PATIENCE_SECONDS))

    def _run(self, *command):
        command = [*command, "-D", self.folder / "data"]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In transaction mode, where clients take turns on a few of the server's sessions."""

    def __init__(self, folder, postgresql):
        program = needs(shutil.which("pgbouncer") or "/usr/sbin/pgbouncer")
        (self._port,), self._postgresql = free_ports(1), postgresql
        folder.chmod(0o755)
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=tests\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self._port}\n"
            "unix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
        )
        log = folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [program, "pgbouncer.ini"], cwd=folder, user=postgresql.user, stderr=output
            )
        wait_until(lambda: "process up" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_database(self):
        return self._postgresql.new_database().replace(
            f":{self._postgresql.port}/", f":{self._port}/"
        )


class S3:
    bucket = "tests"

    def __init__(self, folder, command=("server", "-s3")):
        self._command = [needs("weed"), *command]
        self.folder = folder
        self._ports = free_ports(8)
        self.endpoint = f"http://127.0.0.1:{self._ports[0]}"
        self.master = "127.0.0.1:{}.{}".format(*self._ports[2:4])
        self.start()

    def start(self):
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        options = dict(zip(names, self._ports, strict=True)) | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "volume.minFreeSpace": "10MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.ip.bind": "127.0.0.1",
            "s3.port.iceberg": 0,
        }
        command = [*self._command, *(f"-{k}={v}" for k, v in options.items())]
        keys = {f"AWS_{name.upper()}": value for name, value in S3_KEYS.items()}
        with (self.folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=self.folder, env=keys, stdout=log, stderr=log
            )
        wait_until(self._takes_files)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def settings(self):
        return {
            "storage_url": f"s3://{self.bucket}/{unique_name()}",
            "s3_endpoint": self.endpoint,
            **{f"s3_{name}": value for name, value in S3_KEYS.items()},
        }

    def _takes_files(self):
        """SeaweedFS makes a bucket when an admin first writes to it."""
        assert self._process.poll() is None, (self.folder / "log").read_text()
        store = S3Store(
            self.bucket,
            endpoint=self.endpoint,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
            **S3_KEYS,
        )
        try:
            store.put("ready", b"ready" * 1000)
        except (BaseError, FileNotFoundError):
            time.sleep(0.2)
            return False
        return True


@contextmanager
def running(server_type, *arguments):
    # Outside pytest's folder, which other users cannot enter and whose path is long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        server = server_type(Path(folder), *arguments)
        try:
            yield server
        finally:
            server.stop()
