"""The dashboard's logins, as a client without a browser meets them."""

import re
import sys

import httpx
import pytest
from sqlalchemy import update

from scralign_service.auth.gate import Gate
from scralign_service.auth.sessions import CSRF_HEADER, LOGIN_COOKIE
from scralign_service.auth.tables import Login
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from scralign_service.store.database import now
from tests.support.server_fixtures import ADMIN_TOKEN, refusal

pytestmark = pytest.mark.both_layouts


@pytest.fixture
def visitor(server):
    with server.http(token=None) as http:
        yield http


def log_in(http, token, **headers):
    return http.post("/dashboard/login", data={"token": token}, headers=headers)


def csrf_header(http):
    page = http.get("/dashboard", follow_redirects=True).text
    return {CSRF_HEADER: re.search(r'name="csrf_token" value="(\w+)"', page)[1]}


def test_a_change_needs_this_logins_csrf_token(server, visitor):
    assert "HttpOnly" in log_in(visitor, ADMIN_TOKEN).headers["Set-Cookie"]
    assert ADMIN_TOKEN not in visitor.cookies[LOGIN_COOKIE]
    assert visitor.get("/v1/models").status_code == 200
    with server.http(token=None) as other:
        log_in(other, ADMIN_TOKEN)
        others = csrf_header(other)
    for headers in ({}, others):
        assert "CSRF" in refusal(visitor.post("/v1/dashboard/links", headers=headers), 403)
    assert visitor.post("/v1/dashboard/links", headers=csrf_header(visitor)).status_code == 201


@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://elsewhere"}, {"Origin": "null"}]
)
def test_another_site_cannot_log_a_visitor_in(visitor, headers):
    assert log_in(visitor, ADMIN_TOKEN, **headers).is_client_error
    assert LOGIN_COOKIE not in visitor.cookies


@pytest.mark.parametrize(
    ("headers", "secure"),
    [
        ({}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Origin": "https://faces.example", "Sec-Fetch-Site": "same-origin"}, True),
    ],
)
def test_the_cookie_is_secure_behind_a_proxy_at_any_address(server, headers, secure):
    # Only Linux has the whole loopback range. uvicorn trusts 127.0.0.1 by itself.
    proxy = httpx.HTTPTransport(local_address="127.0.0.2" if sys.platform == "linux" else None)
    with server.http(token=None, transport=proxy) as http:
        assert ("Secure" in log_in(http, ADMIN_TOKEN, **headers).headers["Set-Cookie"]) == secure


def test_only_admin_and_read_tokens_log_in(visitor, admin, device_token):
    for token in ("wrong", device_token, admin.dashboard_link().partition("key=")[2]):
        assert log_in(visitor, token).is_client_error
        assert LOGIN_COOKIE not in visitor.cookies


def test_a_login_has_its_tokens_scope_and_ends_with_it(api, visitor):
    reader = api.post("/v1/tokens", json={"name": "reader", "scope": "read"}).json()
    log_in(visitor, reader["token"])
    assert "read token" in refusal(
        visitor.post("/v1/dashboard/links", headers=csrf_header(visitor)), 403
    )
    api.delete(f"/v1/tokens/{reader['id']}")
    refusal(visitor.get("/v1/models"), 401)


def test_logging_out_ends_the_login_on_the_service(visitor):
    log_in(visitor, ADMIN_TOKEN)
    cookie = {"Cookie": f"{LOGIN_COOKIE}={visitor.cookies[LOGIN_COOKIE]}"}
    assert visitor.post("/dashboard/logout").status_code == 403
    visitor.post("/dashboard/logout", headers=csrf_header(visitor))
    refusal(visitor.get("/v1/models", headers=cookie), 401)


def test_a_login_ends_with_time_and_with_a_new_admin_token(server, visitor):
    log_in(visitor, ADMIN_TOKEN)
    settings = server.settings | {"data_dir": server.data_dir, "admin_token": "another"}
    with open_backend(Settings(**settings)) as backend:
        assert Gate(server.backend).identify_login(visitor.cookies[LOGIN_COOKIE])
        assert Gate(backend).identify_login(visitor.cookies[LOGIN_COOKIE]) is None
        with backend.sessions.begin() as session:
            session.execute(update(Login).values(expires_at=now()))
    refusal(visitor.get("/v1/models"), 401)
