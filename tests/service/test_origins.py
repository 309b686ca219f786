"""Which other sites' pages get answers."""

import pytest

from scralign_service.errors import StartupError
from scralign_service.settings import load_settings
from tests.support.server_fixtures import ADMIN_TOKEN, refusal, telemetry_batch, unique_name

ALLOW = "Access-Control-Allow-Origin"


@pytest.fixture
def origin():
    return f"https://{unique_name()}.example"


def preflight(server, origin, path="/v1/telemetry"):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type,scralign-sent-at",
    }
    with server.http(None) as browser:
        return browser.options(path, headers=headers)


def from_page(server, origin, token, path="/v1/signing-key"):
    with server.http(token) as browser:
        return browser.get(path, headers={"Origin": origin})


def test_by_default_no_other_origin_gets_an_answer(server, device_token, origin):
    for each in (origin, "null"):
        response = preflight(server, each)
        assert "SCRALIGN_ALLOWED_ORIGINS" in refusal(response, 403)
        assert ALLOW not in response.headers
        assert ALLOW not in from_page(server, each, device_token).headers


@pytest.mark.both_layouts
def test_a_token_opens_its_origins_for_itself_until_it_is_revoked(server, admin, origin):
    model = server.publish(b"first")
    assert preflight(server, origin).status_code == 403
    created = admin.create_device_token("page", model, origins=f"{origin.upper()}:443/")
    assert created["origins"] == [origin]

    assert preflight(server, origin).headers[ALLOW] == origin
    file = from_page(server, origin, created["token"], f"/v1/models/{model}/versions/1/file")
    assert (file.content, file.headers[ALLOW]) == (b"first", origin)
    assert "ETag" in file.headers["Access-Control-Expose-Headers"]
    assert "Origin" in file.headers["Vary"]
    assert "Access-Control-Allow-Credentials" not in file.headers
    with server.http(created["token"]) as browser:
        batch = telemetry_batch(model, [1000])
        assert browser.post("/v1/telemetry", json=batch, headers={"Origin": origin}).is_success

    for token, status in ((ADMIN_TOKEN, 403), ("wrong", 401)):
        response = from_page(server, origin, token)
        assert (response.status_code, response.headers[ALLOW]) == (status, origin)
    for other in (origin.replace("https", "http"), f"{origin}:8443", f"{origin}.example"):
        assert ALLOW not in preflight(server, other).headers
    assert ALLOW not in preflight(server, origin, "/dashboard/login").headers

    admin.revoke_token(created["id"])
    assert preflight(server, origin).status_code == 403


def test_the_setting_opens_its_origins_for_every_token(start_server, origin):
    server = start_server(run_worker=False, allowed_origins=f"http://localhost:3000, {origin}/")
    for each in ("http://localhost:3000", origin):
        assert preflight(server, each).headers[ALLOW] == each
        assert from_page(server, each, ADMIN_TOKEN).raise_for_status().headers[ALLOW] == each
        assert ALLOW not in from_page(server, each, ADMIN_TOKEN, "/dashboard").headers
    assert preflight(server, "http://localhost:3001").status_code == 403


@pytest.mark.parametrize(
    "wrong", ["*", "null", "example.com", "https://*.example", "https://a.example/app", "http://é"]
)
def test_what_is_no_origin_is_refused(api, wrong):
    response = api.post("/v1/tokens", json={"name": "a", "model": "a", "origins": [wrong]})
    assert f"{wrong!r} is not an origin" in refusal(response, 422)
    with pytest.raises(StartupError, match=r"allowed_origins.*is not an origin"):
        load_settings(allowed_origins=wrong)
