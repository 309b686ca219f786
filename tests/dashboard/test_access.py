"""Who may see what, and the pages that need no browser."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest

from tests.support.server_fixtures import ADMIN_TOKEN, wait_until
from tests.telemetry.reports import installation, send


@pytest.fixture
def stranger(server):
    with server.http(token=None) as http:
        yield http


@pytest.fixture
def logged_in(stranger):
    stranger.post("/dashboard/login", data={"token": ADMIN_TOKEN})
    return stranger


def test_only_a_link_or_a_login_opens_the_pages(server, stranger, device_token):
    model = server.publish(b"first")
    for key in ("", "wrong", device_token, ADMIN_TOKEN):
        assert stranger.get("/dashboard", params={"key": key}).status_code == 401
    device = f"/devices/m/{installation()}"
    for path in ("/models", "/phone", "/jobs", "/jobs/a", "/summary.csv", device):
        response = stranger.get(f"/dashboard{path}")
        assert response.status_code == 401
        assert 'name="token"' in response.text
        assert model not in response.text
    assert stranger.post("/dashboard/login", data={"token": device_token}).status_code == 403
    assert stranger.get("/dashboard/static/0/..%2Froutes.py").status_code == 404


@pytest.mark.parametrize("then", ["//example.invalid", "https://example.invalid/dashboard/", ""])
def test_a_login_leads_only_into_the_dashboard(stranger, then):
    response = stranger.post("/dashboard/login", data={"token": ADMIN_TOKEN, "then": then})
    assert response.headers["location"] == "/dashboard"


def test_a_link_shows_no_buttons_and_nothing_of_a_data_set(server, admin, stranger, uploaded_faces):
    model, link = server.publish(b"first"), admin.dashboard_link()
    assert link.partition("key=")[2] not in stranger.get(link).text
    for path in (f"/models?model={model}", f"/models/{model}/1", "/jobs", "/phone"):
        text = stranger.get(f"/dashboard{path}").raise_for_status().text
        assert "data-api" not in text
        assert "worst-fits" not in text
    assert stranger.get(f"/dashboard/datasets/{uploaded_faces['name']}").status_code == 401


def test_pages_allow_no_inline_or_foreign_code(logged_in):
    policy = logged_in.get("/dashboard").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("?model=absent", 404, "no model named"),
        ("?window=century", 422, "window"),
        ("/jobs/absent", 404, "no job"),
        ("/devices/absent/<b>", 422, "installation"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(logged_in, path, status, words):
    response = logged_in.get(f"/dashboard{path}")
    assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html")
    assert words in response.text


@pytest.mark.both_layouts
def test_every_kind_of_report_has_its_pages_and_exports(server, api, logged_in):
    model, timed, failed = server.publish(b"first", b"second"), installation(), installation()
    fleet = f"/dashboard?model={model}"
    assert "No timings yet" in logged_in.get(fleet).text
    send(api, model, [10**6], optimised=False)
    assert "Unoptimised builds" in logged_in.get(fleet).text
    send(api, model, [], version=2, failure="load", installation=failed)
    send(api, model, [10**6] * 3, installation=timed, device_type="=cmd", simulated=True)

    assert "fails to load on 1 of 1 device." in logged_in.get(fleet).text
    assert "Version 2 failed on it" in logged_in.get(f"/dashboard/devices/{model}/{failed}").text
    for path in (f"/devices/{model}/{timed}", f"/models?model={model}", f"/models/{model}/1"):
        assert "badge simulated" in logged_in.get(f"/dashboard{path}").text
    for table in ("summary", "timeline"):
        export = logged_in.get(f"/dashboard/{table}.csv", params={"model": model}).content
        [row] = csv.DictReader(io.StringIO(export.decode("utf-8-sig")))
        assert (row["device_type"], row["simulated"], row["frames"]) == ("'=cmd", "true", "3")


def test_an_empty_service_says_what_to_do_until_its_link_expires(start_server):
    server = start_server()
    with server.http(token=None) as viewer:
        assert "No models yet" in viewer.get(server.announced("Dashboard:")).text
        assert "No models yet" in viewer.get("/dashboard/models").text
        assert "Upload a data set, then train" in viewer.get("/dashboard/jobs").text
        with closing(sqlite3.connect(server.data_dir / "service.sqlite")) as database, database:
            database.execute("UPDATE tokens SET expires_at = datetime(expires_at, '-24 hours')")
        wait_until(lambda: viewer.get("/dashboard").status_code == 401)
