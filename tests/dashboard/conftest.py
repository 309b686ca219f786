import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import needs
from tests.support.server_fixtures import ADMIN_TOKEN, PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def context():
    """One for a file's tests, so that Plotly is fetched and compiled once."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs("chromium"))
        context = browser.new_context(accept_downloads=True)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context


@pytest.fixture
def page(context):
    """Fails the test if a script fails, is blocked, or comes from anywhere else."""
    context.clear_cookies()
    faults, requests = [], []
    with context.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert [fault for fault in faults if "responded with a status of 4" not in str(fault)] == []
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


@pytest.fixture
def visit(page, server):
    """Opens a page of the dashboard as the admin."""
    page.request.post(f"{server.url}/dashboard/login", form={"token": ADMIN_TOKEN}, max_redirects=0)
    return lambda path: page.goto(f"{server.url}/dashboard{path}")
