"""The JavaScript Client against a real service."""

import json
import re
from functools import partial

import cv2
import pytest

from benchmarks.browser.engines import INSECURE_HOST
from benchmarks.native.toolchains import ROOT
from tests.sdk import model_variants
from tests.sdk.devices import failures, frames
from tests.sdk.relay import FILE, LOOK_UP, TELEMETRY, changing, down
from tests.sdk.scenarios import SCENARIOS, play, problem, spoiling
from tests.support.stores import PATIENCE_SECONDS, unique_name, wait_until
from tests.web.conftest import start_engine

ENDINGS = {
    "UnreachableError": "outage",
    "IntegrityError": "untrusted",
    "AccessError": "denied",
    "NotFoundError": "not found",
    "ModelError": "bad model",
}
# Browsers differ from Node in their storage, their cryptography and their fetch.
IN_BROWSERS_TOO = (
    "no outage stops a start from the cache",
    "a forged answer fetches nothing",
    "the cache keeps the running version and the two before it",
    "a replay is refused after a restart, but a rollback is not",
    "a damaged download is reported once, and tried again",
    "a batch whose answer was lost counts once",
)


def only_in(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


class App:
    """Also a Device of the scenarios, which look for its cache in the relay's folder."""

    def __init__(self, engine, relay):
        self.js = partial(engine.call, "tests/web/client.js")
        self.relay, self.is_browser = relay, engine.name != "node"
        self.cache = unique_name() if self.is_browser else str(relay.cache_dir)

    def open(self, reference, token, url=None, **options):
        self.stop()
        patience = {"timeout": PATIENCE_SECONDS, "startTimeout": PATIENCE_SECONDS}
        options = {"cache": self.cache, **patience, **options}
        return self.js("start", url or self.relay.url, token, reference, options)

    def start(self, reference, token, public_key):
        if self.is_browser:
            installation = (self.relay.cache_dir / "installation").read_text()
            self.js("store", self.cache, "installation", installation)
        key = {"publicKey": public_key} if public_key else {}
        outcome = self.open(reference, token, deviceName="Lobby é", **key)
        return outcome if isinstance(outcome, int) else ENDINGS[outcome.partition(":")[0]]

    def update(self):
        version = self.js("update")
        if self.is_browser:
            for file in self.relay.cache_dir.glob("*.scrm"):
                file.unlink()
            for name in self.js("list", self.cache, "blobs"):
                (self.relay.cache_dir / name).touch()
        return version

    def work(self, frame_count):
        self.js("runFrames", frame_count)
        return self.js("flush")

    def stop(self):
        self.js("stop")


@pytest.fixture
def app(engine, relay):
    app = App(engine, relay)
    yield app
    app.stop()


@pytest.fixture(scope="module")
def plain_page():
    with start_engine("chromium", host=INSECURE_HOST) as engine:
        yield engine


@pytest.mark.parametrize("name", SCENARIOS)
@only_in("node")
def test_scenarios_in_node(name, app, relay, server):
    play(SCENARIOS[name], app, relay, server)


@pytest.mark.parametrize("name", IN_BROWSERS_TOO)
@only_in("chromium", "webkit")
def test_scenarios_in_browsers(name, app, relay, server):
    play(SCENARIOS[name], app, relay, server)


def test_a_tracker_keeps_its_face_through_a_swap_in_the_background(
    app, engine, admin, model, device_token, portrait
):
    engine.files["portrait"] = portrait.tobytes()
    assert app.open(model, device_token, updateInterval=0.1, telemetryInterval=0.1) == 1
    ids = [app.js("trackedIds", "portrait", 256) for _ in range(10)]
    admin.promote(model, 2)
    wait_until(lambda: app.js("state")["version"] == 2)
    ids += [app.js("trackedIds", "portrait", 256) for _ in range(5)]
    assert ids[9:] == [[1]] * 6
    wait_until(lambda: frames(admin, model) == {1: 10, 2: 5})
    assert app.js("state")["errors"] == []


@only_in("chromium", "webkit")
def test_another_origin_needs_a_token_that_names_it(app, engine, server, admin, model):
    closed = admin.create_device_token("closed", model)["token"]
    assert f"does not allow the origin {engine.origin}" in app.open(model, closed, server.url)
    named = admin.create_device_token("named", model, origins=[engine.origin])["token"]
    assert app.open(model, named, server.url) == 1
    assert app.work(50) is None
    (group,) = admin.telemetry_summary(model)
    browser = {"chromium": "Chrome", "webkit": "Safari"}[engine.name]
    assert (group["frames"], group["device_type"]) == (50, f"Linux {browser}")


def test_a_plain_page_runs_a_model_only_if_told_to(plain_page, relay, admin, model, device_token):
    app = App(plain_page, relay)
    assert re.match("IntegrityError: .*HTTPS.*allowUnverified", app.open(model, device_token))
    assert relay.seen(FILE) == []

    assert app.open(model, device_token, allowUnverified=True) == 1
    identity = app.js("identity")
    assert identity["canVerify"] is False
    admin.promote(model, 2)
    app.work(3)
    assert app.js("update") == 2
    app.work(4)
    assert frames(admin, model) == {1: 3, 2: 4}

    assert app.js("list", app.cache, "blobs") == app.js("list", app.cache, "good") == []
    relay.faults[FILE] = spoiling(lambda body: body[:-1] + bytes([body[-1] ^ 1]))
    assert "ModelError" in app.open(model, device_token, allowUnverified=True)
    assert app.js("identity") == identity
    app.stop()


@only_in("node", "chromium")
def test_where_it_can_verify_it_always_does(app, relay, model, device_token):
    relay.faults[LOOK_UP] = changing(signature=None)
    assert "IntegrityError" in app.open(model, device_token, allowUnverified=True)


@only_in("chromium")
def test_without_storage_it_works_from_memory(app, relay, admin, model, device_token):
    app.js("blockStorage")
    try:
        assert app.open(model, device_token) == 1
        relay.faults[TELEMETRY] = down
        app.work(3)
        relay.faults.clear()
        app.work(2)
        assert frames(admin, model) == {1: 5}
    finally:
        app.js("unblockStorage")


@only_in("node")
def test_with_a_cache_that_cannot_be_written(app, relay, admin, model, device_token):
    relay.cache_dir.write_text("a file")
    assert app.open(model, device_token) == 1
    app.work(3)
    assert frames(admin, model) == {1: 3}


@only_in("node")
def test_a_changed_cache_is_not_run(app, relay, model, device_token):
    assert app.open(model, device_token) == 1
    (file,) = relay.cache_dir.rglob("*.scrm")
    original = file.read_bytes()
    relay.faults[LOOK_UP] = down
    file.write_bytes(model_variants.good(2))
    assert "UnreachableError" in app.open(model, device_token)
    file.write_bytes(original)
    assert app.open(model, device_token) == 1
    (note,) = relay.cache_dir.rglob("*@stable.json")
    note.write_text(json.dumps(json.loads(note.read_text()) | {"version": 7}))
    assert "UnreachableError" in app.open(model, device_token)


@only_in("node")
def test_a_silent_service_holds_up_no_start(app, relay, model, device_token):
    relay.faults[LOOK_UP] = relay.hanging
    assert "silent for 0.2 s" in app.open(model, device_token, timeout=0.2)
    relay.faults.clear()
    assert app.open(model, device_token) == 1
    relay.faults[LOOK_UP] = relay.hanging
    assert app.open(model, device_token, startTimeout=0.1) == 1
    assert app.js("state")["errors"] == ["UnreachableError: the service took over 0.1 s"]


@only_in("node")
def test_a_refused_token_is_told(app, relay, model, device_token):
    app.open(model, device_token)
    relay.faults[TELEMETRY] = problem(401)
    assert app.work(1) == {"status": 401}


@only_in("node")
def test_without_telemetry_nothing_names_the_device(app, relay, admin, model, device_token):
    assert app.open(model, device_token, telemetry=False) == 1
    app.work(3)
    assert app.js("identity")["installation"] is None
    app.stop()
    assert [request.url.params.get("installation") for request in relay.requests] == [None] * 2
    assert not (relay.cache_dir / "installation").exists()


@only_in("node", "webkit")
def test_tabs_that_share_a_spool_send_each_batch_once(app, relay, admin, model, device_token):
    app.open(model, device_token)
    relay.faults[TELEMETRY] = down
    for _ in range(6):
        app.work(1)
    app.stop()
    relay.faults.clear()
    relay.requests.clear()
    app.js("flushTogether", relay.url, device_token, {"cache": app.cache}, 3)
    assert len(relay.seen(TELEMETRY)) == 6
    assert frames(admin, model) == {1: 6}


@only_in("chromium", "webkit")
def test_a_page_that_is_left_sends_its_timings(app, admin, model, device_token):
    app.open(model, device_token)
    app.work(0)
    app.js("runFrames", 7)
    app.js("hide")
    wait_until(lambda: frames(admin, model))
    app.work(0)
    assert (frames(admin, model), failures(admin, model)) == ({1: 7}, {})


@pytest.mark.parametrize("reading_ms", [0.013, 0.5, 3.1])
def test_timings_are_true_under_a_millisecond_clock(relay, model, device_token, reading_ms):
    with start_engine("node") as engine:
        app = App(engine, relay)
        app.js("coarsenClock", reading_ms)
        app.open(model, device_token)
        true_ns = (app.js("runPacedFrames", 600) - 1) * reading_ms * 1e6
        app.js("flush")
    batch = json.loads(relay.seen(TELEMETRY)[-1].content)
    buckets = batch["frame"]["buckets"]
    assert sum(buckets.values()) == sum(batch["alignment"]["buckets"].values()) == 600
    assert batch["frame"]["total_ns"] / 600 == pytest.approx(true_ns, rel=0.1)
    assert [2 ** (int(i) / 16) for i in buckets] == pytest.approx([true_ns] * len(buckets), rel=0.2)


@only_in("node")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": "example.invalid"}, "the url must be an http"),
        ({"url": "http://me:secret@127.0.0.1"}, 'no user or query, not "http://127.0.0.1"'),
        ({"token": "two words"}, "the token must be"),
        ({"reference": "face@stable\0"}, "names no model"),
        ({"reference": "../face"}, "names no model"),
        ({"updateInterval": 0}, "updateInterval must be a positive number"),
        ({"timeout": 1e9}, "timeout must be"),
        ({"telemetry": "false"}, "telemetry must be true or false"),
        ({"deviceName": "a\nb"}, "deviceName must be 1 to 64 printable"),
        ({"publicKey": ""}, "publicKey must be"),
        ({"public_key": "x"}, 'not "public_key"'),
    ],
)
def test_bad_arguments(app, arguments, message):
    outcome = app.open(**{"reference": "face", "token": "token"} | arguments)
    assert outcome.startswith("InputError: ")
    assert message in outcome


@only_in("chromium")
def test_the_manuals_examples(engine, server, admin, astronaut):
    model = server.publish(model_variants.good(1))
    token = admin.create_device_token("page", model, origins=[engine.origin])["token"]
    engine.files["photo.png"] = cv2.imencode(".png", astronaut)[1].tobytes()
    page = (ROOT / "docs/reference/browser.md").read_text()
    blocks = "".join(re.findall(r"```js\n(.*?)```", page, re.DOTALL)).replace('"./', '"/')
    engine.files["manual.js"] = f"""
        const [url, token] = {json.dumps([server.url, token])};
        const image = await createImageBitmap(await (await fetch("photo.png")).blob());
        const video = image, canvas = new OffscreenCanvas(112, 112);
        {blocks.replace("face@", f"{model}@")}
        const middle = canvas.getContext("2d").getImageData(56, 56, 1, 1).data;
        export const outcome = () => [middle[3], Array.isArray(faces)];
    """.encode()
    assert engine.call("manual.js", "outcome") == [255, True]
    assert frames(admin, model) == {1: 1}
