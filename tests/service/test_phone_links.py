"""What a phone link allows, and the temporary port."""

import socket
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import httpx
import pytest

import scralign
from tests.support.server_fixtures import (
    ADMIN_TOKEN,
    PATIENCE_SECONDS,
    refusal,
    telemetry_batch,
    wait_until,
)


def token_of(link):
    return dict(parse_qsl(httpx.URL(link["url"]).fragment))["token"]


def through(link, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    options = {"verify": False, "trust_env": False, "timeout": PATIENCE_SECONDS}
    return httpx.Client(base_url=link["url"].partition("/phone")[0], headers=headers, **options)


def is_listening(link):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(link["url"]).port)) == 0


def test_a_link_allows_one_channel_of_one_model_for_an_hour(server, admin):
    model, other = server.publish(b"first", b"second"), server.publish(b"other")
    admin.promote(model, 2, channel="beta")
    link = admin.phone_link(f"{model}@beta")
    assert link["url"] == f"{server.url}/phone#follow={model}@beta&token={token_of(link)}"
    [listed] = [each for each in admin.tokens() if each["id"] == link["token_id"]]
    left = datetime.fromisoformat(listed["expires_at"]) - datetime.now(UTC)
    assert timedelta(minutes=30) < left <= timedelta(hours=1)

    with through(link, token_of(link)) as phone:
        assert phone.get(f"/v1/models/{model}/versions/2/file").content == b"second"
        assert phone.post("/v1/telemetry", json=telemetry_batch(model, [1000])).is_success
        refusal(phone.post("/v1/telemetry", json=telemetry_batch(other, [1000])), 403)
        refusal(phone.post("/v1/phone-links", json={"model": model}), 403)
        for path in (f"{model}/channels/stable", f"{model}/versions/1", f"{other}/versions/1"):
            refusal(phone.get(f"/v1/models/{path}"), 403)
        assert phone.get("/dashboard", params={"key": token_of(link)}).status_code == 401
    assert token_of(link)[:32] not in server.log.read_text()


def test_behind_a_proxy_a_link_has_the_address_that_the_browser_sees(server, api):
    headers = {"Origin": "https://faces.example", "Sec-Fetch-Site": "same-origin"}
    link = api.post("/v1/phone-links", json={"model": server.publish(b"a")}, headers=headers)
    assert link.json()["url"].startswith("https://faces.example/phone#")


def test_a_link_needs_a_channel_and_one_of_the_machines_addresses(server, admin):
    model, before = server.publish(b"first"), len(admin.tokens())
    with pytest.raises(scralign.ServiceError, match="has no channel 'latest'"):
        admin.phone_link(f"{model}@latest")
    with pytest.raises(scralign.ServiceError, match="is not a private address"):
        admin.phone_link(model, address="0.0.0.0")
    assert len(admin.tokens()) <= before


def test_a_temporary_port_serves_its_own_links_alone_and_closes_with_the_last(
    server, admin, device_token
):
    model = server.publish(b"first")
    first, second = (admin.phone_link(model, address="127.0.0.1") for _ in range(2))
    assert first["url"].startswith("https://127.0.0.1:")
    assert httpx.URL(first["url"]).port == httpx.URL(second["url"]).port != server.port
    file = f"/v1/models/{model}/versions/1/file"
    for token in (None, ADMIN_TOKEN, device_token, token_of(admin.phone_link(model))):
        with through(first, token) as other:
            assert other.get("/phone").is_success
            assert "only phone links" in refusal(other.get(file), 401)
    with through(second, token_of(second)) as phone:
        for path in ("/", "/docs", "/metrics", "/dashboard", "/dashboard/login"):
            assert "only phone links" in refusal(phone.get(path), 401)
        refusal(phone.get("/v1/tokens"), 403)

        admin.revoke_token(first["token_id"])
        with through(first, token_of(first)) as ended:
            wait_until(lambda: "only phone links" in refusal(ended.get(file), 401))
        assert phone.get(file).content == b"first"
        admin.revoke_token(second["token_id"])
        wait_until(lambda: not is_listening(second))
        with pytest.raises(httpx.TransportError):
            phone.get("/phone")


def test_a_chosen_port_is_used_unless_it_is_taken(start_server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        server = start_server(run_worker=False, phone_port=port)
        request = {"model": server.publish(b"first"), "address": "127.0.0.1"}
        answer = server.http().post("/v1/phone-links", json=request)
        assert f"cannot listen on 127.0.0.1 port {port}" in refusal(answer, 409)
        assert server.http().get("/v1/tokens").json()["tokens"][-1]["name"] != "phone-link"
    link = server.http().post("/v1/phone-links", json=request).json()
    with through(link, None) as phone:
        assert phone.get("/phone").url.port == port
        assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()
    assert not list(server.data_dir.rglob("*.pem"))
