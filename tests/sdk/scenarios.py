"""The device protocol as one table, which every client is run against.

A scenario is a list of steps: what the service and the network do, and what must then be true of
the device. Each is a method of `Stage`, and its arguments. The model has these VERSIONS, of which
the first is stable. A client takes part through a `Device`.
"""

import itertools
import json
import time
from base64 import b64encode
from typing import Protocol

import pytest

from scralign_service.auth.service import create_token
from scralign_service.auth.tables import Scope
from scralign_service.models.releases import percentile
from scralign_service.models.schemas import ReleaseView
from scralign_service.models.signing import Signer
from tests.runtime.tiny_models import tiny_model
from tests.sdk import model_variants as variants
from tests.sdk.devices import failures, frames, require_runtime
from tests.sdk.relay import (
    FILE,
    LOOK_UP,
    TELEMETRY,
    Answer,
    answering,
    changing,
    down,
    in_turn,
    losing_the_answer,
)

VERSIONS = (
    lambda: variants.good(1),
    lambda: variants.good(2),
    variants.miscalculating,
    lambda: b"not a model",
    tiny_model,
    variants.without_detector,
    variants.too_new,
    lambda: tiny_model(version=2),
)
MISCALCULATING, JUNK, TINY, BLIND, TOO_NEW, TINY_WITH_OUTPUTS = range(3, 9)
OTHER_KEY = "A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg="
ALL, KEY = "", "/signing-key"


class Device(Protocol):
    """An app with a cache, at the relay's address, that names its device "Lobby é"."""

    def start(self, reference, token, public_key):
        """Ends the last run. The version that now runs, or else "outage", "untrusted", "denied",
        "not found" or "bad model"."""

    def update(self):
        """Looks for a new version while running. The version that then runs."""

    def work(self, frame_count):
        """Runs frames, spools their batch, and tries to post the spool."""

    def stop(self): ...


def page(status):
    return answering(
        status, b"<html>Sign in to this network</html>", **{"Content-Type": "text/html"}
    )


def in_json(status, **members):
    return answering(status, json.dumps(members).encode())


def problem(status, detail="no", **members):
    members = {"type": "about:blank", "title": "No", "status": status, "detail": detail} | members
    return answering(status, json.dumps(members).encode())


def spoiling(spoil):
    def fault(request, forward):
        answer = forward(request)
        return Answer(answer.status, spoil(answer.body), answer.headers)

    return fault


def as_release_0_2(request, forward):
    """It refuses the fields that came later."""
    later = json.loads(request.content).keys() & {"device_name", "frames_with_face"}
    detail = "; ".join(f"body.{name}: Extra inputs are not permitted" for name in later)
    return problem(422, detail)(request, forward) if later else forward(request)


OUTAGES = [
    down,
    *map(page, (200, 400, 403, 404, 413, 422, 511, 522)),
    answering(200),
    answering(200, b"[" * 100_000),
    answering(307, Location="/elsewhere"),
    in_json(200, captive=True),
    in_json(403, detail="blocked by the gateway"),
    problem(404, instance="/v1"),
    problem(404, title="Not Found", detail="Not Found"),
    problem(422, type="https://gateway.invalid/422"),
    *map(problem, (408, 429, 500, 503)),
]
FORGERIES = [
    changing(version=2),
    changing(sha256="0" * 64),
    changing(size_bytes=5),
    changing(sequence=2**62),
    changing(signature=None),
    changing(signature=b64encode(bytes(64)).decode()),
    changing(signature="\ud800 is not base64"),
    changing(sha256="../outside"),
    changing(model="other"),
    changing(size_bytes=2**40),
    changing(version=-1),
]


def for_each(values, steps):
    return [step for value in values for step in steps(value)]


SCENARIOS = {
    "it follows promotions and rollbacks, and downloads each file once": [
        ("starts", 1),
        ("promote", 2),
        ("updates", 2),
        ("roll_back",),
        ("updates", 1),
        ("starts", 1),
        ("has_asked", FILE, 2),
    ],
    "a channel or a number, once pulled, starts offline": [
        ("promote", 2, "beta"),
        ("starts", 2, "beta"),
        ("network", ALL, down),
        ("starts", 2, "beta"),
        ("network", ALL, None),
        ("starts", 1, "01"),
        ("network", ALL, down),
        ("starts", 1, "1"),
    ],
    "with nothing cached, an outage is an error": [
        *for_each(OUTAGES[:4], lambda fault: [("network", ALL, fault), ("starts", "outage")]),
    ],
    "no outage stops a start from the cache": [
        ("starts", 1),
        *for_each(OUTAGES, lambda fault: [("network", ALL, fault), ("starts", 1)]),
        ("has_asked", "/elsewhere", 0),
    ],
    "a page in place of the file is an outage, and no failure of the version": [
        ("starts", 1),
        ("promote", 2),
        *for_each((200, 403, 404), lambda status: [("network", FILE, page(status)), ("starts", 1)]),
        ("network", FILE, None),
        ("starts", 2),
        ("has_reported", {}),
    ],
    "the service's refusal stops a start, but no running model": [
        ("starts", 1),
        ("network", LOOK_UP, problem(401)),
        ("updates", 1),
        ("starts", "denied"),
        ("network", LOOK_UP, None),
        ("starts", "not found", "nightly"),
    ],
    "a forged answer fetches nothing": [
        *for_each(FORGERIES, lambda fault: [("network", LOOK_UP, fault), ("starts", "untrusted")]),
        ("has_asked", FILE, 0),
        ("network", LOOK_UP, None),
        ("starts", 1),
    ],
    "a true answer to another question fetches nothing": [
        ("promote", 2, "beta"),
        *for_each(
            [("channels/beta",), ("versions/2",), ("channels/stable", "f" * 32)],
            lambda question: [("replay", *question), ("starts", "untrusted")],
        ),
        ("has_asked", FILE, 0),
    ],
    "another service's key trusts nothing": [("use_key", OTHER_KEY), ("starts", "untrusted")],
    "a token's key needs no asking, and no answer replaces it": [
        ("network", KEY, in_json(200, public_key=OTHER_KEY)),
        ("starts", 1),
        ("has_asked", KEY, 0),
    ],
    "with a token that has no key, the first key that proves itself is kept": [
        ("use_token_without_key",),
        ("network", KEY, page(200)),
        ("starts", "outage"),
        ("network", KEY, in_json(200, public_key=OTHER_KEY)),
        ("starts", "untrusted"),
        ("network", KEY, None),
        ("starts", 1),
        ("impersonate", 2),
        ("starts", 1),
        ("updates", 1),
        ("has_asked", KEY, 3),
    ],
    "a version stays open to a device after its channel moves on": [
        ("promote", 2),
        ("starts", 1, "1"),
        ("starts", "denied", "3"),
    ],
    "a start that races a rollback runs, and then follows it": [
        ("promote", 2),
        ("roll_back_during_download",),
        ("starts", 2),
        ("updates", 1),
    ],
    "a channel hands out no file that the runtime cannot load": [
        ("needs_runtime", TOO_NEW, "99.0.0"),
        ("promote", 2),
        ("promote", TOO_NEW),
        ("starts", 2),
        ("updates", 2),
        ("has_asked", FILE, 1),
    ],
    "handed one all the same, it keeps its model and reports that": [
        ("starts", 1),
        ("promote", TOO_NEW),
        ("updates", 1),
        ("starts", 1),
        ("has_reported", {(TOO_NEW, "incompatible"): 1}),
    ],
    "the cache keeps the running version and the two before it": [
        ("starts", 1),
        *for_each(range(9, 13), lambda new: [("publish",), ("promote", new), ("updates", new)]),
        ("has_files", 3),
        ("network", FILE, down),
        *for_each((11, 10), lambda earlier: [("roll_back",), ("starts", earlier)]),
    ],
    "a replay is refused after a restart, but a rollback is not": [
        ("replay", "channels/stable", None, 1),
        ("promote", 2),
        ("starts", 2),
        ("starts", 2),
        ("updates", 2),
        ("network", LOOK_UP, None),
        ("roll_back",),
        ("updates", 1),
    ],
    "a damaged download is reported once, and tried again": [
        ("starts", 1),
        ("promote", 2),
        *for_each(
            (lambda body: body[::-1], lambda body: body[:9], lambda body: body + b"more"),
            lambda spoil: [("network", FILE, spoiling(spoil)), ("updates", 1)],
        ),
        ("network", FILE, None),
        ("updates", 2),
        ("has_reported", {(2, "download"): 1}),
    ],
    "a model that does not load is fetched and reported once, and the good one stays": [
        ("starts", 1),
        *for_each((MISCALCULATING, JUNK), lambda bad: [("promote", bad), ("updates", 1)]),
        *for_each((down, None), lambda fault: [("network", LOOK_UP, fault), ("starts", 1)]),
        ("has_reported", {(MISCALCULATING, "load"): 1, (JUNK, "load"): 1}),
        ("has_asked", FILE, 3),
        ("promote", 2),
        ("updates", 2),
    ],
    "with no good model, a bad one is an error": [("promote", JUNK), ("starts", "bad model")],
    "a new device in a bad roll-out runs the main version": [
        ("pick_for", MISCALCULATING),
        ("starts", 1),
        ("has_reported", {(MISCALCULATING, "load"): 1}),
    ],
    "a version that would break the program waits for its next start": [
        ("starts", 1),
        *for_each((BLIND, TINY, TINY), lambda other: [("promote", other), ("updates", 1)]),
        ("has_reported", {(BLIND, "incompatible"): 1, (TINY, "incompatible"): 1}),
        ("starts", TINY),
    ],
    "a rollback may take away the outputs that an update added": [
        ("promote", TINY),
        ("starts", TINY),
        ("promote", TINY_WITH_OUTPUTS),
        ("updates", TINY_WITH_OUTPUTS),
        ("roll_back",),
        ("updates", TINY),
    ],
    "the outputs that a program began with stay": [
        ("promote", TINY_WITH_OUTPUTS),
        ("starts", TINY_WITH_OUTPUTS),
        ("promote", TINY),
        ("updates", TINY_WITH_OUTPUTS),
        ("has_reported", {(TINY, "incompatible"): 1}),
    ],
    "only the service's answer ends a batch": [
        ("starts", 1),
        *for_each(
            [*OUTAGES, problem(401), problem(403)],
            lambda fault: [("network", TELEMETRY, fault), ("works", 1)],
        ),
        ("has_posted", 1),
        ("network", TELEMETRY, None),
        ("starts", 1),
        ("has_counted", len(OUTAGES) + 2),
    ],
    "a batch names the device, and counts the frames with a face": [
        ("starts", 1),
        ("works", 2),
        ("has_sent", {"device_name": "Lobby é"}),
    ],
    "an older service gets the batch without the fields that it refuses": [
        ("starts", 1),
        ("network", TELEMETRY, in_turn(as_release_0_2, down, as_release_0_2)),
        ("works", 3),
        ("works", 2),
        ("has_counted", 5),
    ],
    "a batch whose answer was lost counts once": [
        ("starts", 1),
        ("network", TELEMETRY, losing_the_answer),
        ("works", 3),
        ("works", 2),
        ("network", TELEMETRY, None),
        ("has_counted", 5),
    ],
    "a batch that the service will never take does not hold up the rest": [
        ("starts", 1),
        *for_each(
            (400, 404, 413, 422),
            lambda status: [("network", TELEMETRY, problem(status)), ("works", 1)],
        ),
        ("network", TELEMETRY, None),
        ("works", 2),
        ("has_counted", 2),
    ],
}

each_scenario = pytest.mark.parametrize("steps", SCENARIOS.values(), ids=SCENARIOS)


def play(steps, device, relay, server):
    with server.client(telemetry=False) as admin, server.http() as api:
        stage = Stage(device, relay, server, admin, api)
        try:
            for number, (name, *arguments) in enumerate(steps):
                print(f"step {number}: {name} {arguments}")
                getattr(stage, name)(*arguments)
        finally:
            device.stop()


class Stage:
    def __init__(self, device, relay, server, admin, api):
        self.device, self.relay, self.admin, self.api = device, relay, admin, api
        self.server = server
        self.model = server.publish(*(version() for version in VERSIONS))
        channels = ["stable", "beta", "nightly"]
        self.token = admin.create_device_token("tests", self.model, channels=channels)["token"]
        self.public_key = None
        self.name_installation(f"{time.time_ns():032x}")

    def name_installation(self, installation):
        self.installation = installation
        self.relay.cache_dir.mkdir(exist_ok=True)
        (self.relay.cache_dir / "installation").write_text(installation)

    def promote(self, version, channel="stable"):
        self.admin.promote(self.model, version, channel)

    def roll_back(self):
        self.admin.roll_back(self.model)

    def pick_for(self, version):
        """Starts a roll-out that includes this device."""
        self.admin.promote(self.model, version, percent=50, halt_on_regression=False)
        ids = (f"{number:032x}" for number in itertools.count(time.time_ns()))
        self.name_installation(next(i for i in ids if percentile(self.model, version, i) < 50))

    def publish(self):
        self.server.publish(variants.good(time.time_ns()), name=self.model)

    def needs_runtime(self, version, runtime):
        require_runtime(self.server, self.model, version, runtime)

    def roll_back_during_download(self):
        def racing(request, forward):
            self.roll_back()
            return forward(request)

        self.network(FILE, in_turn(racing, None))

    def use_token_without_key(self):
        with self.server.backend.sessions.begin() as session:
            self.token = create_token(session, "old", Scope.DEVICE).token

    def impersonate(self, version):
        """Another service, with a key of its own, takes over the address."""
        signer = Signer(b64encode(bytes(32)).decode())
        release = ReleaseView(**self.admin.version(f"{self.model}@{version}"))
        signature = signer.sign(release, self.installation, "stable", 2**62)
        self.network(KEY, in_json(200, public_key=signer.public_key))
        self.network(LOOK_UP, in_json(200, **dict(release), sequence=2**62, signature=signature))

    def use_key(self, public_key):
        self.public_key = public_key

    def network(self, path_part, fault):
        self.relay.faults[path_part] = fault

    def replay(self, path, installation=None, after_look_ups=0):
        """Records the service's answer now, and gives it to later look-ups."""
        query = {"installation": installation or self.installation}
        recorded = self.api.get(f"/v1/models/{self.model}/{path}", params=query).content
        self.network(LOOK_UP, in_turn(*[None] * after_look_ups, answering(200, recorded)))

    def starts(self, expected, selector="stable"):
        reference = f"{self.model}@{selector}"
        assert self.device.start(reference, self.token, self.public_key) == expected

    def updates(self, expected):
        assert self.device.update() == expected

    def works(self, frame_count):
        self.device.work(frame_count)

    def has_asked(self, path_part, times):
        assert len(self.relay.seen(path_part)) == times

    def has_files(self, count):
        files = self.relay.cache_dir.rglob("*.scrm")
        assert len({file.resolve() for file in files}) == count

    def has_sent(self, fields):
        batch = json.loads(self.relay.seen(TELEMETRY)[-1].content)
        assert batch | fields == batch
        assert batch["frames_with_face"] == batch["faces"]

    def has_posted(self, different_batches):
        assert len({each.content for each in self.relay.seen(TELEMETRY)}) == different_batches

    def has_counted(self, frame_count):
        self.device.work(0)
        assert sum(frames(self.admin, self.model).values()) == frame_count

    def has_reported(self, expected):
        self.device.work(0)
        assert failures(self.admin, self.model) == expected
