"""From the dashboard's QR code to the phone in the fleet, in Chromium at a phone's size."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import scralign
from scralign_service.phone.addresses import network_addresses
from tests.sdk import model_variants
from tests.support.fake_camera import launch_with_camera
from tests.support.programs import absent
from tests.support.server_fixtures import PATIENCE_SECONDS

# A name for this machine that browsers do not trust as they trust localhost.
PLAIN_HOST = "phone.test"
# Counts the camera's frames apart from the page, and notes each id that the page shows.
WITNESS = """
window.witness = { frames: 0, ids: new Set() };
const request = HTMLVideoElement.prototype.requestVideoFrameCallback;
HTMLVideoElement.prototype.requestVideoFrameCallback = function (callback) {
  return request.call(this, (...details) => {
    callback(...details);
    witness.frames++;
    witness.ids.add(document.getElementById("viewer").dataset.faceId);
  });
};
"""


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    with sync_playwright() as playwright:
        rule = f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1"
        browser = launch_with_camera(playwright, tmp_path_factory.mktemp("camera"), rule)
        context = browser.new_context(
            viewport={"width": 375, "height": 667}, ignore_https_errors=True
        )
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context


@pytest.fixture
def phone(context):
    """Its `requests` are all that it sent. A script's error fails the test."""
    context.grant_permissions(["camera"])
    faults = []
    with context.new_page() as page:
        page.requests = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: page.requests.append(request))
        page.add_init_script(WITNESS)
        yield page
    assert faults == []


@pytest.fixture
def model(server):
    return server.publish(model_variants.good(1), model_variants.good(2))


def press(page, name):
    page.get_by_role("button", name=name).click()


def wait_for_frames(phone, count):
    phone.wait_for_function(f"() => witness.frames >= {phone.evaluate('witness.frames') + count}")


def picture_of(locator):
    return cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), cv2.IMREAD_COLOR)


def distance_of_dots_from_face(screenshot):
    is_dot = np.abs(screenshot - (80, 255, 80)).max(axis=2) < 20
    assert is_dot.sum() > 200
    covered = cv2.dilate(is_dot.astype(np.uint8), np.ones((5, 5), np.uint8))
    [face] = scralign.Aligner().find(cv2.inpaint(screenshot, covered, 3, cv2.INPAINT_TELEA))
    return np.linalg.norm(np.argwhere(is_dot).mean(axis=0)[::-1] - face.points.mean(axis=0))


def expect_on_the_dashboard(phone, admin, model, frames):
    expect(phone.locator("#reported")).to_contain_text(f"The dashboard has {frames:,} frames")
    fleet = phone.request.get(f"{admin.dashboard_link()}&model={model}").text()
    assert f"<dt>Frames</dt><dd><b>{frames:,}</b>" in fleet
    assert "<dt>Active devices</dt><dd><b>1</b>" in fleet


def test_the_camera_is_followed_through_a_promotion_and_its_frames_are_counted_exactly(
    phone, server, admin, model
):
    url = admin.phone_link(model, address="127.0.0.1")["url"]
    phone.goto(url)
    press(phone, "Start the camera")
    assert phone.url == url.partition("#")[0]
    assert phone.evaluate("crossOriginIsolated")
    expect(phone.locator("#yaw")).to_have_text(re.compile(r"^-?\d+°$"))
    phone.evaluate("witness.ids.clear()")
    expect(phone.locator("#version")).to_have_text("version 1")
    wait_for_frames(phone, 10)
    admin.promote(model, 2)
    expect(phone.locator("#version")).to_have_text("version 2")
    wait_for_frames(phone, 10)
    assert phone.evaluate("[...witness.ids]") == ["1"]

    phone.locator("video").evaluate("video => video.pause()")
    assert distance_of_dots_from_face(picture_of(phone.locator("#viewer"))) < 8
    assert phone.evaluate("document.documentElement.scrollWidth") == 375

    press(phone, "Stop the camera")
    expect(phone.locator("#hint")).to_have_text("The camera is off.")
    frames = phone.evaluate("witness.frames")
    expect_on_the_dashboard(phone, admin, model, frames)
    by_version = {group["version"]: group["frames"] for group in admin.telemetry_summary(model)}
    assert by_version[1] + by_version[2] == frames
    assert min(by_version.values()) >= 10

    token = url.partition("token=")[2][:32]
    assert token not in server.log.read_text()
    for request in phone.requests:
        assert request.url.startswith(url.partition("/phone")[0])
        assert token not in request.url.partition("#")[0] + request.headers.get("referer", "")
        if request.method != "GET":
            assert request.url.endswith("/v1/telemetry")
            assert len(request.post_data_buffer) < 5000  # histograms, and no room for a picture


def test_without_https_a_device_is_measured_until_its_link_ends(phone, admin, model):
    link = admin.phone_link(model)
    phone.goto(link["url"].replace("127.0.0.1", PLAIN_HOST))
    expect(phone.locator("#hint")).to_contain_text("the camera only over HTTPS")
    assert not phone.evaluate("isSecureContext")
    phone.reload()
    press(phone, "Measure speed")
    expect(phone.locator("#hint")).to_contain_text("Measured")
    frames = int(phone.inner_text("#hint").split()[1].replace(",", ""))
    expect_on_the_dashboard(phone, admin, model, frames)
    [group] = admin.telemetry_summary(model)
    assert group["device_type"].endswith(", test picture")
    assert group["face_share"] > 0.9

    admin.revoke_token(link["token_id"])
    phone.reload()
    expect(phone.get_by_role("alert")).to_contain_text("This link has ended")


def test_a_model_without_a_detector_is_given_boxes(phone, server, admin):
    model = server.publish(model_variants.without_detector())
    phone.goto(admin.phone_link(model)["url"])
    press(phone, "Start the camera")
    wait_for_frames(phone, 20)
    press(phone, "Stop the camera")
    expect(phone.locator("#hint")).to_have_text("The camera is off.")
    expect_on_the_dashboard(phone, admin, model, phone.evaluate("witness.frames"))
    assert admin.telemetry_summary(model)[0]["confidence"] > 0.5


def test_the_page_says_what_it_lacks(phone, context, server, admin, model):
    phone.goto(f"{server.url}/phone")
    expect(phone.get_by_role("alert")).to_contain_text("This page needs a link")
    context.clear_permissions()
    context.grant_permissions([])
    phone.goto(admin.phone_link(model)["url"])
    press(phone, "Start the camera")
    expect(phone.get_by_role("alert")).to_contain_text("The camera was not allowed")
    expect(phone.get_by_role("button", name="Measure speed")).to_be_enabled()


def test_a_dashboard_on_localhost_shows_a_qr_code_that_a_phone_can_use(
    phone, page, visit, admin, model
):
    address = next(iter(network_addresses()), None) or absent("a private network")
    visit(f"?model={model}")
    page.get_by_role("link", name="Try on a phone").click()
    press(page, "Make a link")
    code = page.get_by_alt_text("The link's QR code")
    url = cv2.QRCodeDetectorAruco().detectAndDecode(picture_of(code))[0]
    assert url.startswith(f"https://{address}:")
    expect(page.locator("#link")).to_contain_text(f"Check that it names {address}")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    phone.goto(url)
    expect(phone.locator("#version")).to_have_text("version 1")

    press(page, "End the link")
    expect(code).to_be_hidden()
    assert model not in [token["model"] for token in admin.tokens()]

    page.get_by_label("At this dashboard's address").check()
    press(page, "Make a link")
    expect(page.get_by_text("No phone can reach it")).to_be_visible()
    expect(code).to_be_hidden()
