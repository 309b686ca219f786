import json
import signal
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server_fixtures import (
    ADMIN_TOKEN,
    PATIENCE_SECONDS,
    SMALL_MODEL,
    refusal,
    wait_until,
)
from tests.support.stores import DATABASE_PASSWORD, S3_KEYS


def requests_counted(api, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
        if sample.name == "scralign_requests_total" and labels.items() <= sample.labels.items()
    )


@pytest.mark.both_layouts
def test_is_ready_for_anyone_to_ask(server):
    assert server.http(None).get("/readyz").json() == {"status": "ready"}


def test_metrics_count_by_route_and_never_by_path(api):
    labels = {"method": "GET", "route": "/v1/models/{name}", "status": "404"}
    before = requests_counted(api, **labels)
    for path in ("/v1/models/made-up-1", "/v1/models/made-up-2", "/made-up-3"):
        api.get(path)
    assert requests_counted(api, **labels) == before + 2
    assert "made-up" not in api.get("/metrics").text


@pytest.mark.both_layouts
def test_the_log_is_json_and_holds_no_secret(server, admin, device_token):
    name, link = server.publish(b"model"), admin.dashboard_link()
    server.http(device_token).get(f"/v1/models/{name}/versions/9?token={device_token}")
    server.http(None).get(link)
    server.http(None).post("/dashboard/login", data={"token": ADMIN_TOKEN})
    admin.promote(name, 1, "logged")
    log = wait_until(lambda: f"{name}/channels" in (text := server.log.read_text()) and text)
    secrets = (
        ADMIN_TOKEN,
        device_token,
        link[-64:],
        DATABASE_PASSWORD,
        S3_KEYS["secret_access_key"],
    )
    assert [secret for secret in secrets if secret in log] == []
    announcement = ("Service:", "Admin token:", "Dashboard:")
    lines = [json.loads(line) for line in log.splitlines() if not line.startswith(announcement)]
    about_model = [line for line in lines if name in line.get("path", "")]
    assert [(line["method"], line["status"], line["caller"]) for line in about_model] == [
        ("GET", 404, "tests"),
        ("PUT", 200, "admin"),
    ]


def test_a_stop_lets_a_request_finish(start_server):
    server, file = start_server(), SMALL_MODEL.read_bytes()
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        connection.sendall(
            f"POST /v1/models/face/versions HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\n"
            f"Authorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {len(file)}\r\n\r\n".encode()
        )
        assert b"100 Continue" in connection.recv(100)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in server.log.read_text())
        connection.sendall(file)
        assert b"201 Created" in connection.recv(100)
    assert server.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.both_layouts
def test_a_nul_in_an_id_is_the_callers_error(api):
    assert api.delete("/v1/tokens/a%00b").is_client_error


def test_an_error_has_the_members_of_rfc_9457(api):
    answer = api.get("/v1/models/absent")
    assert answer.json() == {
        "type": "about:blank",
        "title": "Not Found",
        "status": 404,
        "detail": refusal(answer, 404),
    }
