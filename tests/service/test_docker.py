"""What can be checked of the Docker files without an engine."""

import json
import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from scralign_service.settings import Settings
from tests.support.programs import needs
from tests.support.server_fixtures import SMALL_MODEL
from tests.support.stores import S3, S3_KEYS, postgresql_program, running

ROOT = Path(__file__).parents[2]


def compose_config(folder):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [needs("docker-compose"), "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    subprocess.run(ROOT / "docker/make-env", cwd=tmp_path, check=True)
    result = compose_config(tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def test_there_is_no_default_secret(tmp_path):
    assert "run docker/make-env" in compose_config(tmp_path).stderr


def test_secrets_are_private_and_never_replaced(services, tmp_path):
    file = tmp_path / ".env"
    secrets = file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert subprocess.run(ROOT / "docker/make-env", cwd=tmp_path).returncode != 0
    assert file.read_text() == secrets


def test_the_compose_files_commands_make_a_working_service(services, postgresql, start_server):
    """With free ports on loopback in place of the containers' names."""
    given = {
        name.removeprefix("SCRALIGN_").lower(): value
        for name, value in services["api"]["environment"].items()
    }
    assert set(given) <= set(Settings.model_fields)
    assert services["worker"]["environment"].items() <= services["api"]["environment"].items()
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] in given["database_url"]
    assert {name: given[f"s3_{name}"] for name in S3_KEYS} == {
        name: services["s3"]["environment"][f"AWS_{name.upper()}"] for name in S3_KEYS
    }
    _, program, *options = services["postgres"]["healthcheck"]["test"]
    subprocess.run([postgresql_program(program), *options, f"--port={postgresql.port}"], check=True)

    with running(S3, services["s3"]["command"]) as s3:
        _, program, *options, address = services["s3"]["healthcheck"]["test"]
        address = address.replace("http://127.0.0.1:8333", s3.endpoint)
        subprocess.run([needs(program), *options, address], env={}, check=True)
        script = services["bucket"]["command"][0].replace("127.0.0.1:9333", s3.master)
        for _ in range(2):
            output = subprocess.check_output([*services["bucket"]["entrypoint"], script], text=True)
            assert re.search(r'"fsync":\s+true', output)
        stores = s3.settings() | {"database_url": postgresql.new_database()}
        server = start_server(**given | stores | {"storage_url": given["storage_url"]})
        api = server.http(given["admin_token"])
        assert api.post("/v1/models/face/versions", content=SMALL_MODEL.read_bytes()).is_success

        needs("curl")
        health_check = re.search(r"^ +CMD (.*)", (ROOT / "docker/Dockerfile").read_text(), re.M)[1]
        environment = {"PATH": os.environ["PATH"], "SCRALIGN_PORT": str(server.port)}
        subprocess.run(health_check, shell=True, env=environment, check=True)
