import base64
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from scralign_service.models.channels import halt_rollout
from scralign_service.models.releases import percentile
from tests.support.server_fixtures import refusal

pytestmark = pytest.mark.both_layouts

_random = random.Random(0)
INSTALLATIONS = [_random.randbytes(16).hex() for _ in range(10_000)]


@pytest.fixture
def name(server):
    return server.publish(b"1", b"2", b"3", b"4")


@pytest.fixture
def stable(name):
    return f"/v1/models/{name}/channels/stable"


def put(api, channel, version, **fields):
    return api.put(channel, json={"version": version, **fields}).raise_for_status().json()


def roll_back(api, channel, **fields):
    return api.post(f"{channel}/rollback", json=fields or None)


def halt(server, name, number):
    with server.backend.sessions.begin() as session:
        return halt_rollout(session, name, "stable", number, actor="service", reason="slower")


def test_each_rollback_goes_further_back(api, stable):
    for version in (3, 2, 4):
        put(api, stable, version)
    assert roll_back(api, stable).json()["version"] == 2
    put(api, stable, 4)
    assert [roll_back(api, stable).json()["version"] for _ in range(3)] == [2, 3, 1]
    assert "no earlier version" in refusal(roll_back(api, stable), 409)
    assert api.get(stable).json()["version"] == 1


def test_a_rollback_passes_over_deleted_versions_and_withdrawn_roll_outs(api, name, stable):
    put(api, stable, 2)
    put(api, stable, 3, percent=50)
    put(api, stable, 2)
    put(api, stable, 4)
    api.delete(f"/v1/models/{name}/versions/2")
    assert roll_back(api, stable).json()["version"] == 1


def test_a_repeated_rollback_that_names_its_version_changes_nothing(api, stable):
    for version in (2, 3):
        put(api, stable, version)
    assert roll_back(api, stable, from_version=3).json()["version"] == 2
    assert "is at version 2" in refusal(roll_back(api, stable, from_version=3), 409)


def test_the_history_holds_each_change_once_and_outlives_the_channel(api, stable):
    for _ in range(2):
        put(api, stable, 2, percent=10, reason="a <b>trial</b>")
    for _ in range(2):
        put(api, stable, 2)
    roll_back(api, stable)
    api.delete(stable)
    history = api.get(f"{stable}/history").json()["history"]
    fields = ("action", "version", "rollout_version", "percent", "actor", "reason")
    assert [tuple(event[field] for field in fields) for event in history] == [
        ("delete", None, None, None, "admin", ""),
        ("rollback", 1, None, None, "admin", ""),
        ("promote", 2, None, None, "admin", ""),
        ("stage", 1, 2, 10, "admin", "a <b>trial</b>"),
        ("promote", 1, None, None, "service", "the first version"),
    ]
    put(api, stable, 3)
    refusal(roll_back(api, stable), 409)


def test_simultaneous_promotions_all_succeed_and_the_last_one_stands(api, name):
    channel = f"/v1/models/{name}/channels/new"
    with ThreadPoolExecutor(60) as pool:
        answers = list(pool.map(lambda index: put(api, channel, index % 4 + 1), range(60)))
    last = max(answers, key=lambda answer: answer["sequence"])
    history = api.get(f"{channel}/history").json()["history"]
    assert api.get(channel).json()["version"] == last["version"] == history[0]["version"]
    assert len(history) == len({answer["sequence"] for answer in answers})


def test_a_roll_out_reaches_the_same_devices_and_only_adds_to_them(api, device_api, name, stable):
    def updated():
        answers = {each: device_api.get(stable, params={"installation": each}) for each in fleet}
        return {each for each, answer in answers.items() if answer.json()["version"] == 2}

    fleet = INSTALLATIONS[:40]
    for percent in (10, 60):
        assert put(api, stable, 2, percent=percent)["rollout"]["percent"] == percent
        assert updated() == {each for each in fleet if percentile(name, 2, each) < percent}
        assert device_api.get(stable).json()["version"] == 1
    assert device_api.get(f"/v1/models/{name}/versions/2/file").content == b"2"
    (listed,) = api.get(f"/v1/models/{name}/channels").json()["channels"]
    assert (listed["version"], listed["rollout"]["version"]) == (1, 2)

    assert roll_back(api, stable).json()["rollout"] is None
    assert updated() == set()


def test_each_version_goes_to_a_fair_and_new_share_of_devices():
    first, second = (
        {each for each in INSTALLATIONS if percentile("face", number, each) < 10}
        for number in (2, 3)
    )
    assert len(first) == pytest.approx(1000, abs=100)
    assert len(first & second) == pytest.approx(100, abs=40)


@pytest.mark.parametrize("fields", [{}, {"from_version": 3}])
def test_a_rollback_that_races_a_halt_keeps_the_good_version(server, api, name, stable, fields):
    put(api, stable, 2)
    put(api, stable, 3, percent=10)
    assert [halt(server, name, number) for number in (4, 3, 3)] == [False, True, False]
    assert roll_back(api, stable, **fields).json()["version"] == 2
    assert roll_back(api, stable).json()["version"] == 1


@pytest.mark.parametrize(
    ("channel", "body", "status", "cause"),
    [
        ("stable", {"version": 5}, 404, "no version 5"),
        ("stable", {"version": 0}, 422, "body.version"),
        ("stable", {"version": 10**30}, 422, "body.version"),
        ("stable", {"version": 2, "percent": 0}, 422, "body.percent"),
        ("stable", {"version": 1, "percent": 10}, 409, "needs another version"),
        ("beta", {"version": 2, "percent": 10}, 409, "needs another version"),
        ("latest", {"version": 1}, 409, "always names the newest"),
        ("7", {"version": 1}, 422, "path.channel"),
    ],
)
def test_a_bad_promotion_changes_nothing(api, name, channel, body, status, cause):
    channels = f"/v1/models/{name}/channels"
    before = api.get(channels).json()
    assert cause in refusal(api.put(f"{channels}/{channel}", json=body), status)
    assert api.get(channels).json() == before


@pytest.mark.parametrize("installation", ["", INSTALLATIONS[0]])
@pytest.mark.parametrize("path", ["channels/stable", "channels/latest", "versions/2"])
def test_answers_are_signed_as_the_docs_say(api, name, path, installation):
    key = base64.b64decode(api.get("/v1/signing-key").json()["public_key"])
    answer = api.get(f"/v1/models/{name}/{path}", params={"installation": installation}).json()
    message = (
        f"scralign-release-1\n{name}\n{answer.get('channel', '')}\n{installation}\n"
        f"{answer.get('sequence', 0)}\n{answer['version']}\n{answer['sha256']}\n1\n"
    )
    signature = base64.b64decode(answer["signature"], validate=True)
    Ed25519PublicKey.from_public_bytes(key).verify(signature, message.encode())


def test_the_sequence_rises_with_every_change_and_only_then(api, name, stable):
    changes = (
        lambda: put(api, stable, 2, percent=10),
        lambda: put(api, stable, 2, percent=20),
        lambda: put(api, stable, 2),
        lambda: roll_back(api, stable),
        lambda: (api.delete(stable), put(api, stable, 1)),
    )
    for change in changes:
        before = api.get(stable).json()["sequence"]
        assert api.get(stable).json()["sequence"] == before
        change()
        assert api.get(stable).json()["sequence"] > before
    latest = f"/v1/models/{name}/channels/latest"
    before = api.get(latest).json()["sequence"]
    api.delete(f"/v1/models/{name}/versions/4")
    assert api.get(latest).json()["sequence"] > before
