import re
import socket

import pytest
from sqlalchemy import select, update

from scralign_service.auth.tables import Token
from scralign_service.store.database import now
from tests.support.server_fixtures import PATIENCE_SECONDS, refusal, telemetry_batch, wait_until

pytestmark = pytest.mark.both_layouts

OPEN_TO_DEVICES = {
    ("get", "/v1/models/{name}/versions/{number}"),
    ("get", "/v1/models/{name}/versions/{number}/file"),
    ("get", "/v1/models/{name}/channels/{channel}"),
    ("get", "/v1/signing-key"),
    ("post", "/v1/telemetry"),
}


@pytest.fixture
def operations(api):
    paths = api.get("/openapi.json").json()["paths"]
    found = {(method, path) for path in paths for method in paths[path]}
    found -= {("get", "/healthz"), ("get", "/readyz")}
    assert found > OPEN_TO_DEVICES
    return found


def new_token(api, **fields):
    return api.post("/v1/tokens", json={"name": "tests", **fields}).json()["token"]


def call(http, method, path):
    return http.request(method, re.sub(r"\{\w+\}", "x", path.replace("{channel}", "stable")))


@pytest.mark.parametrize("token", [None, "wrong"])
def test_every_route_needs_a_token(server, operations, token):
    with server.http(token) as stranger:
        for operation in operations:
            response = call(stranger, *operation)
            assert "token" in refusal(response, 401)
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_device_can_only_pull_and_report(device_api, operations):
    allowed = {each for each in operations if call(device_api, *each).status_code != 403}
    assert allowed == OPEN_TO_DEVICES


def test_a_reader_sees_everything_but_secrets_and_changes_nothing(server, api, operations):
    with server.http(new_token(api, scope="read")) as reader:
        allowed = {each for each in operations if call(reader, *each).status_code != 403}
    assert {method for method, _ in allowed} == {"get"}
    hidden = {
        re.sub(r"\{\w+\}", "x", path) for method, path in operations - allowed if method == "get"
    }
    pictures = {"/v1/models/x/versions/x/worst-fits", "/v1/datasets/x/contact-sheet"}
    assert hidden == pictures | {"/v1/tokens", "/v1/datasets/x/file"}


def test_an_admin_token_acts_under_its_own_name(server, api):
    channel = f"/v1/models/{server.publish(b'one')}/channels/beta"
    with server.http(new_token(api, name="release-bot", scope="admin")) as bot:
        assert bot.put(channel, json={"version": 1}).status_code == 200
    assert api.get(f"{channel}/history").json()["history"][0]["actor"] == "release-bot"


def test_a_device_token_is_only_for_its_model(server, api):
    own, other = server.publish(b"own"), server.publish(b"other")
    with server.http(new_token(api, model=own)) as device:
        for path in ("channels/stable", "versions/1", "versions/1/file"):
            assert device.get(f"/v1/models/{own}/{path}").status_code == 200
            for model in (other, "absent"):
                assert own in refusal(device.get(f"/v1/models/{model}/{path}"), 403)
        assert device.post("/v1/telemetry", json=telemetry_batch(own, [1000])).status_code == 200
        refusal(device.post("/v1/telemetry", json=telemetry_batch(other, [1000])), 403)


def test_a_token_expires(server, api):
    created = api.post(
        "/v1/tokens", json={"name": "a", "model": "a", "expires_at": "2999-01-01T00:00+02:00"}
    )
    with server.http(created.json()["token"]) as device:
        assert device.get("/v1/signing-key").status_code == 200
        with server.backend.sessions.begin() as session:
            token = update(Token).where(Token.id == created.json()["id"])
            session.execute(token.values(expires_at=now()))
        wait_until(lambda: device.get("/v1/signing-key").status_code == 401)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"scope": "read", "model": "face"}, "only a device token"),
        ({"scope": "read", "channels": ["beta"]}, "only a device token"),
        ({}, "either a `model` or `all_models`"),
        ({"model": "face", "all_models": True}, "either a `model` or `all_models`"),
        ({"model": "face", "channels": []}, "body.channels"),
        ({"model": "face", "channels": ["latest"]}, "may not follow"),
        ({"scope": "dashboard"}, "body.scope"),
        ({"model": "face", "expires_at": "2020-01-01T00:00Z"}, "in the past"),
        ({"expires_at": "2999-01-01T00:00"}, "timezone"),
    ],
)
def test_refuses_a_token_that_would_not_do_what_was_asked(api, fields, cause):
    assert cause in refusal(api.post("/v1/tokens", json={"name": "a", **fields}), 422)


def test_a_dashboard_key_opens_no_route(server, admin, operations):
    with server.http(admin.dashboard_link().partition("key=")[2]) as viewer:
        assert {call(viewer, *each).status_code for each in operations} == {403}


def test_a_token_is_shown_once_stored_hashed_and_revocable(server, api):
    created = api.post("/v1/tokens", json={"name": "phones", "all_models": True}).json()
    listing = api.get("/v1/tokens")
    assert created["id"] in listing.text
    assert created["token"] not in listing.text
    with server.backend.engine.connect() as connection:
        assert created["token"] not in str(connection.execute(select(Token)).all())

    path = f"/v1/models/{server.publish(b'one')}/channels/stable"
    with server.http(created["token"]) as device:
        assert [device.get(path).status_code for _ in range(2)] == [200, 200]
        assert api.delete(f"/v1/tokens/{created['id']}").status_code == 204
        for _ in range(2):
            assert "revoked" in refusal(device.get(path), 401)
    refusal(api.delete(f"/v1/tokens/{created['id']}"), 404)


def test_an_upload_is_refused_before_its_body_is_sent(server, device_token):
    for token, status in (("wrong", b"401"), (device_token, b"403")):
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
            connection.sendall(
                f"POST /v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n"
                "Content-Type: multipart/form-data; boundary=b\r\n"
                "Content-Length: 1000000000\r\n\r\n".encode()
            )
            assert connection.recv(100).split()[1] == status


def test_each_device_token_has_a_rate_limit(start_server):
    server = start_server(run_worker=False, max_device_requests_per_minute=2)
    path = f"/v1/models/{server.publish(b'one')}/channels/stable"
    flooding, other = (
        server.client().create_device_token(name, all_models=True)["token"] for name in "ab"
    )
    with server.http(flooding) as http:
        responses = [http.get(path) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert "2 requests a minute" in refusal(responses[-1], 429)
    assert server.http(other).get(path).status_code == 200
