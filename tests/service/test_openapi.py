import json
import re
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import needs
from tests.support.server_fixtures import (
    ADMIN_TOKEN,
    PATIENCE_SECONDS,
    SCRALIGN,
    SMALL_MODEL,
    telemetry_batch,
)


def test_the_page_works_with_no_other_host(server):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs("chromium")).new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        elsewhere = []
        page.route(
            lambda url: not url.startswith(server.url),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page.goto(f"{server.url}/docs")
        page.get_by_text("/healthz").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        assert '"ok"' in page.locator(".live-responses-table").inner_text()
    assert elsewhere == []


@pytest.mark.parametrize("layout", ["single", "cluster"])
def test_no_generated_request_breaks_the_service(
    layout, start_server, drawn_folder, tmp_path, request
):
    """On a server of its own and without a worker, since it deletes things and starts jobs."""
    stores = request.getfixturevalue("cluster_settings")() if layout == "cluster" else {}
    server = start_server(run_worker=False, **stores)
    with server.client() as client:
        client.upload_dataset("face", drawn_folder)
        # A job's event stream has no end until the job has.
        job = client.train("face", "face").cancel()
    server.publish(*[SMALL_MODEL.read_bytes()] * 2, name="face")
    server.http().post("/v1/telemetry", json=telemetry_batch("face", [1000])).raise_for_status()
    write_config(tmp_path, job.id)

    # The stream comes first, since later requests start jobs that never end. Deletions come last,
    # since they take away what the others name.
    events = "/v1/jobs/{job_id}/events"
    selections = [
        [f"--include-path={events}"],
        [f"--exclude-path={events}", "--exclude-method=DELETE"],
        ["--include-method=DELETE"],
    ]
    tested = sum(fuzz(server, tmp_path, selection) for selection in selections)
    paths = server.http().get("/openapi.json").json()["paths"]
    assert tested == sum(map(len, paths.values()))
    assert "Traceback" not in server.log.read_text()


def write_config(folder, job_id):
    """Most values name what exists, so that requests get past the look-ups."""
    known = {"name": "face", "model": "face", "channel": "stable", "number": 2, "job_id": job_id}
    known |= {"body.model": "face", "body.dataset": "face", "body.version": 2}
    lines = (
        f"dictionaries.d{index}.values = {json.dumps([value])}\n"
        f'parameters."{name}" = {{dictionary = "d{index}", probability = 0.7}}\n'
        for index, (name, value) in enumerate(known.items())
    )
    (folder / "schemathesis.toml").write_text("".join(lines))


def fuzz(server, folder, selection):
    """Returns the number of operations tested."""
    command = [
        SCRALIGN.with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        *selection,
        f"--header=Authorization: Bearer {ADMIN_TOKEN}",
        "--checks=not_a_server_error",
        "--phases=fuzzing",
        "--max-examples=15",
        "--seed=1",
        "--suppress-health-check=all",
        f"--request-timeout={PATIENCE_SECONDS}",
    ]
    result = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return int(re.search(r"Tested: (\d+)", result.stdout)[1])
