import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from scralign._aligner import BUNDLED_MODEL
from scralign._media.images import write_image
from tests.service.test_channels import halt
from tests.support.server_fixtures import ADMIN_TOKEN, unique_name
from tests.telemetry.reports import installation, send

MARKUP = """<img src=x onerror=alert(1)><a href="/">'a' &amp; b</a>"""


@pytest.fixture
def model(server, api):
    model = server.publish(b"first", b"second")
    second = {"gaps": 30, "total_ns": 10**9}
    for version, device_type, ns in (
        (1, "Pi 5", 10**6),
        (2, "Pi 5", 2 * 10**6),
        (2, MARKUP, 10**5),
    ):
        labels = {"version": version, "device_type": device_type, "installation": installation()}
        send(api, model, [ns] * 300, delivery=second, simulated=device_type == MARKUP, **labels)
    return model


def plotted(page, chart):
    """The last value of each line, as Plotly holds it."""
    page.wait_for_selector(f"#{chart} .main-svg")
    last = "chart => chart.data.map(line => line.y.findLast(value => value !== null))"
    return sorted(page.locator(f"#{chart}").evaluate(last))


def assert_fits_a_phone_and_is_labelled(page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    nameless = """fields => fields.filter(field => !field.labels.length && !field.ariaLabel)"""
    assert page.locator("input:visible, select, progress").evaluate_all(nameless) == []
    assert page.locator("h1").count() == 1
    assert page.locator(".chart:not(:has(.main-svg))").count() == 0


def test_the_fleet_is_plotted_filtered_and_refreshed(page, visit, api, model):
    page.clock.install()
    visit(f"?model={model}")
    assert plotted(page, "fps") == [500, 1000, 10_000]
    assert plotted(page, "delivered") == [30, 30, 30]
    assert plotted(page, "p99") == pytest.approx([100, 1000, 2000], rel=0.03)
    rules = page.locator("#fps .shape-label-text").all_text_contents()
    assert rules == ["30 FPS", "60 FPS", "120 FPS", "240 FPS"]
    assert "version 2 is slower than version 1" in page.text_content("#flags")

    assert page.locator("#lines li").first.inner_text() == f"{MARKUP} · v2 simulated"
    page.locator("#fps").evaluate(
        "chart => Plotly.Fx.hover(chart, {xval: chart.calcdata[0].at(-1).x})"
    )
    assert f"{MARKUP} · v2 (simulated)" in page.text_content("#fps .hoverlayer")
    assert page.locator("main img, main a[href='/'], #fps a").count() == 0

    page.get_by_role("combobox", name="Device type").select_option("Pi 5")
    page.wait_for_url("**device_type=Pi+5**")
    assert plotted(page, "fps") == [500, 1000]
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV of this table").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == 3

    send(api, model, [10**6] * 100, device_type="Pi 5", installation=installation())
    page.clock.fast_forward(10_000)
    expect(page.locator("#totals b").first).to_have_text("3")
    assert_fits_a_phone_and_is_labelled(page)

    page.locator("#slowest a").first.click()
    assert plotted(page, "times") == pytest.approx([2000] * 3, rel=0.03)
    assert_fits_a_phone_and_is_labelled(page)


def test_a_link_views_and_a_login_promotes_and_rolls_back(page, server, admin, model):
    link = admin.dashboard_link()
    page.goto(f"{link}&model={model}")
    assert page.url == f"{server.url}/dashboard?model={model}"
    assert page.evaluate("document.cookie") == ""
    assert link.partition("key=")[2] not in server.log.read_text()
    page.get_by_role("link", name="Models").click()
    page.get_by_role("banner").get_by_role("link", name="Log in").click()
    for token in ("wrong", ADMIN_TOKEN):
        page.get_by_label("Admin or read token").fill(token)
        page.get_by_role("button", name="Log in").click()
        if token == "wrong":
            expect(page.get_by_role("alert")).to_contain_text("wrong, expired or revoked")

    assert plotted(page, "adoption") == [1, 1, 1]
    page.get_by_role("button", name="Promote version 2").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Share").fill("10")
    dialog.get_by_label("halt").uncheck()
    dialog.get_by_role("combobox", name="Channel").fill("latest")
    dialog.get_by_role("button", name="Promote").click()
    expect(dialog.get_by_role("alert")).to_contain_text("always names the newest")
    dialog.get_by_role("combobox", name="Channel").fill("stable")
    dialog.get_by_role("button", name="Promote").click()
    expect(page.locator("#channel-list")).to_contain_text("Version 2 is going to 10% of devices.")

    page.get_by_role("button", name="Roll back stable").click()
    expect(page.locator("#history")).to_contain_text("stable was rolled back to version 1")
    assert_fits_a_phone_and_is_labelled(page)
    page.get_by_role("button", name="Log out").click()
    assert page.goto(f"{server.url}/dashboard").status == 401


def test_a_halted_version_shows_its_evidence_and_can_be_forced(page, visit, server, admin, model):
    admin.promote(model, 2, percent=10)
    halt(server, model, 2)
    visit(f"/models?model={model}")
    page.get_by_role("button", name="Promote version 2").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Force")).to_be_hidden()
    dialog.get_by_role("button", name="Promote").click()
    expect(dialog.get_by_role("alert")).to_contain_text("on stable was halted: slower")
    dialog.get_by_label("Force").check()
    dialog.get_by_role("button", name="Promote").click()
    expect(page.locator("#history li").first).to_contain_text("Version 2 became stable forced")


def test_a_camera_that_sees_no_face_stands_out_by_its_name(page, visit, api, model):
    camera = {"installation": installation(), "device_type": "Pi 5", "device_name": MARKUP}
    send(api, model, [760_000] * 5000, faces=0, **camera)
    visit(f"?model={model}")
    expect(page.locator("#outliers")).to_contain_text("No face in its last 5,000 frames.")
    page.locator("#outliers a").click()
    expect(page.locator("h1")).to_have_text(f"{MARKUP} Pi 5")
    expect(page.locator(".alarm")).to_contain_text("No face in its last 5,000 frames.")
    assert re.findall(r"\d+%", page.inner_text(".tiles")) == ["0%"]
    plotted(page, "times")
    assert_fits_a_phone_and_is_labelled(page)


def test_data_is_uploaded_checked_and_trained_on_until_cancelled(
    page, visit, drawn_folder, tmp_path
):
    folder, name = shutil.copytree(drawn_folder, tmp_path / "faces"), unique_name()
    broken = min(folder.glob("*.pts"))
    broken.write_text("not points")
    visit("/jobs")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Drop a zip").set_input_files(broken)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert").first).to_contain_text("zip")
    page.get_by_label("Drop a zip").set_input_files(shutil.make_archive(folder, "zip", folder))
    page.get_by_role("button", name="Upload").click()
    expect(page.locator(".events")).to_contain_text(broken.name)
    page.wait_for_function("() => document.querySelector('.sheet').naturalWidth > 0")
    assert_fits_a_phone_and_is_labelled(page)

    page.get_by_role("link", name="Train on it").click()
    page.get_by_label("Preset").select_option("fast")
    page.get_by_role("combobox", name="Model").fill(name)
    assert_fits_a_phone_and_is_labelled(page)
    page.get_by_role("button", name="Start training").click()
    assert all(error > 0 for error in plotted(page, "loss-1"))
    page.get_by_role("button", name="Cancel job").click()
    expect(page.locator("#state")).to_contain_text("cancelled")
    assert_fits_a_phone_and_is_labelled(page)


def test_a_version_shows_its_lineage_and_is_tried_on_a_dropped_photo(
    page, visit, api, finished_job, astronaut, tmp_path
):
    photo = tmp_path / "photo.jpg"
    write_image(photo, astronaut)
    visit(f"/models/{finished_job.model}/1")
    assert f"job {finished_job.id[:8]}" in page.text_content(".facts")
    page.get_by_label("Drop a photo").set_input_files(photo)
    expect(page.get_by_role("status")).to_contain_text("This version has no detector")
    page.locator("#trial canvas").scroll_into_view_if_needed()
    box = page.locator("#trial canvas").bounding_box()
    drag = {
        "source_position": {"x": 20, "y": 20},
        "target_position": {"x": box["width"] / 2, "y": 150},
    }
    page.drag_and_drop("#trial canvas", "#trial canvas", **drag)
    expect(page.get_by_role("status")).to_have_text(re.compile("^Aligned 1 face(?!.*detector)"))
    assert_fits_a_phone_and_is_labelled(page)

    model, binary = unique_name(), {"Content-Type": "application/octet-stream"}
    api.post(f"/v1/models/{model}/versions", content=BUNDLED_MODEL.read_bytes(), headers=binary)
    send(api, model, [10**5])
    visit(f"/models?model={model}")
    assert plotted(page, "speed") == pytest.approx([3.2], abs=1)
    assert plotted(page, "curves") == pytest.approx([1], abs=0.1)
    page.get_by_role("link", name="Version 1").click()
    page.wait_for_load_state()
    drop(page, b"not a photo")
    expect(page.locator("#trial").get_by_role("alert")).to_contain_text("cannot read photo.jpg")
    drop(page, photo.read_bytes())
    expect(page.get_by_role("status")).to_contain_text("Found and aligned 1 face")


def drop(page, content):
    make = """bytes => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.fromHex(bytes)], "photo.jpg"));
        return transfer;
    }"""
    page.dispatch_event(
        ".drop", "drop", {"dataTransfer": page.evaluate_handle(make, content.hex())}
    )
