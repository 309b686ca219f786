import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from tests.server_fixtures import ADMIN_TOKEN, PATIENCE_SECONDS, telemetry_batch

MARKUP = """<img src=x onerror=alert(1)><a href="/">'a' &amp; b</a>"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium")
    if executable is None:
        assert os.getenv("CI") != "true", "CI needs Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, is blocked, or comes from anywhere else."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page, faults, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert faults == []
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


@pytest.fixture
def model(server, api):
    model = server.publish(b"first", b"second")
    for version, device_type, ns in (
        (1, "Pi 5", 10**6),
        (2, "Pi 5", 5 * 10**5),
        (2, MARKUP, 10**5),
    ):
        batch = telemetry_batch(model, [ns], version=version, device_type=device_type)
        api.post("/v1/telemetry", json=batch).raise_for_status()
    return model


@pytest.mark.parametrize("width", [1280, 375])
def test_plots_fps_by_version_and_device_type(page, server, model, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{server.announced('Dashboard:')}&model={model}")
    page.wait_for_selector("#chart .bartext")
    assert set(page.locator("#chart .bartext").all_text_contents()) == {"1,000", "2,000", "10,000"}
    assert page.locator("#chart .legendtext").all_text_contents() == ["version 2", "version 1"]
    assert page.locator("#chart .annotation-text").all_text_contents() == ["Pi 5", MARKUP]
    assert MARKUP in page.locator("td").all_text_contents()
    assert page.locator("main img, main a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_link_signs_in_and_leaves_no_key_behind(page, server, admin):
    model = server.publish(b"first")
    link = admin.dashboard_link()
    page.goto(link)
    assert page.url == f"{server.url}/dashboard"
    assert page.evaluate("document.cookie") == ""
    page.get_by_role("link", name=model).click()
    page.wait_for_selector(f"h1:text('{model}')")
    assert "No timings yet" in page.text_content("main")
    assert ADMIN_TOKEN not in link
    assert link.partition("key=")[2] not in server.log.read_text()


def test_only_a_link_opens_the_page(server, model, device_token):
    with server.http(token=None) as stranger:
        for key in ("", "wrong", device_token, ADMIN_TOKEN):
            response = stranger.get("/dashboard", params={"key": key})
            assert response.status_code == 401
            assert model not in response.text
        assert stranger.get("/dashboard/static/..%2Froutes.py").status_code == 404


def test_an_empty_service_says_what_to_do_until_its_link_expires(start_server):
    server = start_server()
    with server.http(token=None) as viewer:
        assert "No models yet" in viewer.get(server.announced("Dashboard:")).text
        assert viewer.get("/dashboard").status_code == 200
        with closing(sqlite3.connect(server.data_dir / "service.sqlite")) as database, database:
            database.execute("UPDATE tokens SET expires_at = datetime(expires_at, '-24 hours')")
        assert viewer.get("/dashboard").status_code == 401
