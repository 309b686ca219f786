"""What a device's token reaches, and which version its runtime is given."""

import pytest
from sqlalchemy import update

from scralign_service.auth.tables import Token
from tests.sdk.devices import require_runtime
from tests.support.server_fixtures import refusal

pytestmark = pytest.mark.both_layouts


@pytest.fixture
def name(server):
    return server.publish(b"1", b"2", b"3", b"4", b"5")


@pytest.mark.parametrize(
    ("channels", "reached"),
    [(None, {"stable", 1}), (["beta"], {"beta", 2}), ("made before", {"stable", "beta", 1, 2})],
)
def test_a_token_reaches_its_channels_and_their_versions(server, admin, name, channels, reached):
    admin.promote(name, 2, "beta")
    token = admin.create_device_token(
        "a", name, channels=None if channels == "made before" else channels
    )
    if channels == "made before":
        with server.backend.sessions.begin() as session:
            session.execute(update(Token).where(Token.id == token["id"]).values(channels=None))
    paths = [(each, f"channels/{each}") for each in ("stable", "beta")]
    paths += [(each, f"versions/{each}{end}") for each in (1, 2, 3) for end in ("", "/file")]
    with server.http(token["token"]) as device:
        for what, path in paths:
            status = device.get(f"/v1/models/{name}/{path}").status_code
            assert status == (200 if what in reached else 403), path


def test_a_released_version_stays_open_until_its_channel_is_deleted(admin, device_api, name):
    def pull(number):
        return device_api.get(f"/v1/models/{name}/versions/{number}/file")

    admin.promote(name, 2)
    admin.promote(name, 3, percent=1)
    admin.roll_back(name)
    assert [pull(number).status_code for number in (1, 2, 3, 4)] == [200, 200, 200, 403]
    admin.delete_channel(name, "stable")
    admin.promote(name, 2)
    assert pull(2).content == b"2"
    assert "none of this token's channels" in refusal(pull(1), 403)


def test_an_old_runtime_gets_the_last_standing_version_that_it_loads(
    server, admin, api, device_api, name
):
    def ask(http=device_api, **query):
        return http.get(f"/v1/models/{name}/channels/stable", params=query).json()

    for number in (4, 5):
        require_runtime(server, name, number, "0.10.0")
    admin.promote(name, 2)
    admin.promote(name, 4, percent=99, halt_on_regression=False)
    assert {ask(installation=f"{number:032x}")["version"] for number in range(3)} == {2}
    admin.promote(name, 4)
    admin.promote(name, 3)
    admin.roll_back(name)
    before = ask()
    admin.promote(name, 5)
    old, new = ask(runtime="0.9.0"), ask(runtime="0.10.0")
    assert (ask()["version"], old["version"], new["version"]) == (2, 2, 5)
    assert before["sequence"] <= old["sequence"] < new["sequence"]
    assert (ask(api)["version"], ask(api, installation="0" * 32)["version"]) == (5, 2)
    for number, then in ((2, 1), (1, 5)):
        admin.delete_version(name, number)
        assert ask()["version"] == then
