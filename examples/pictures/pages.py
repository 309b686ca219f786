"""Screenshots from Chromium."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from playwright.sync_api import Page, sync_playwright

import scralign
from benchmarks.serving import serve
from benchmarks.simulated_fleet import MODEL, fleet_service, store_history
from examples.pictures.layout import save_with_palette
from examples.samples.portrait import Look, portrait
from scralign._aligner import BUNDLED_MODEL

_CHECKOUT = Path(__file__).parents[2]
_PATIENCE_MS = 120_000


@contextmanager
def _page(width: int, height: int) -> Iterator[Page]:
    """Its camera shows the portrait with a turned head."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        camera = Path(folder, "camera.mjpeg")
        camera.write_bytes(cv2.imencode(".jpg", portrait(Look(yaw=24, roll=-8)))[1].tobytes())
        flags = [
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-video-capture={camera}",
        ]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(
            viewport={"width": width, "height": height},
            permissions=["camera"],
        )
        page.set_default_timeout(_PATIENCE_MS)
        yield page


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def draw_filter(path: Path) -> None:
    handler = partial(_QuietHandler, directory=str(_CHECKOUT))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, _page(600, 500) as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/examples/filter/")
        page.get_by_text("Faces: 1").wait_for()
        page.locator("canvas").screenshot(path=path, quality=82)
        server.shutdown()


def draw_dashboard(path: Path) -> None:
    with fleet_service("SQLite") as (service, backend), _page(1200, 860) as page:
        store_history(backend, devices=400)
        with scralign.Client(service.url, service.token, telemetry=False) as admin:
            link = admin.dashboard_link()
        page.goto(f"{link}&model={MODEL}&window=month&split=device_type")
        page.wait_for_selector("#fps .main-svg")
        save_with_palette(path, page.screenshot())


def draw_phone(path: Path) -> None:
    with serve() as service, _page(375, 760) as page:
        with scralign.Client(service.url, service.token, telemetry=False) as admin:
            admin.upload_model(MODEL, BUNDLED_MODEL)
            page.goto(admin.phone_link(MODEL)["url"])
        page.get_by_role("button", name="Start the camera").click()
        page.locator("#yaw", has_text="°").wait_for()
        page.wait_for_timeout(3000)  # for its frame rates to settle
        page.screenshot(path=path, quality=85)
