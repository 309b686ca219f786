"""Requests to the service. The only module that knows httpx, whose errors end here."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import httpx

from scralign._errors import AccessError, InputError, NotFoundError, ServiceError, UnreachableError
from scralign._protocol import LOOPBACK_HOSTS, TOKEN_PATTERN

Json = dict[str, Any]

CONNECT_SECONDS = 5.0
# The service decodes every image of an upload before it answers.
UPLOAD_ANSWER_SECONDS = 3600.0

_ERRORS: Mapping[int, type[ServiceError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    # The service is busy or broken, or a proxy answers in its place: as good as no answer.
    **dict.fromkeys((429, 500, 502, 503, 504), UnreachableError),
}


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        address = _parse_url(url)
        if token and not re.fullmatch(TOKEN_PATTERN, token):
            raise InputError("token: must be printable ASCII without spaces")
        self.url = str(address).rstrip("/")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            # A proxy from the environment would look for this machine's service on its own.
            trust_env=address.host not in LOOPBACK_HOSTS,
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: str | None) -> Json:
        given = {name: value for name, value in query.items() if value is not None}
        return self._ask("GET", path, params=given)

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        try:
            content = json.dumps(body or {}, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"the request cannot be written as JSON: {error}") from error
        headers = {"Content-Type": "application/json"}
        return self._ask(method, path, content=content, headers=headers)

    def delete(self, path: str) -> None:
        with self._exchange("DELETE", path) as response:
            response.read()

    def upload(self, path: str, name: str, archive: IO[bytes]) -> Json:
        return self._ask(
            "POST",
            path,
            data={"name": name},
            files={"file": (f"{name}.zip", archive, "application/zip")},
            timeout=httpx.Timeout(
                **{**self._http.timeout.as_dict(), "read": UPLOAD_ANSWER_SECONDS}
            ),
        )

    @contextmanager
    def download(self, path: str) -> Iterator[Iterator[bytes]]:
        with self._exchange("GET", path) as response:
            yield response.iter_bytes()

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        with self._exchange(method, path, **options) as response:
            answer = _json_object(response)
        if answer is None:
            # Such as the sign-in page of a public network.
            raise UnreachableError(f"{self.url} answered, but not as a scralign service")
        return answer

    @contextmanager
    def _exchange(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if self._http.is_closed:
            raise InputError("the client is closed")
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise UnreachableError(f"the service at {self.url} did not answer: {cause}") from error

    def _refusal(self, response: httpx.Response) -> ServiceError:
        if response.has_redirect_location:
            location = response.headers["Location"]
            return UnreachableError(f"{self.url} redirects to {location}, which is not followed")
        problem = _json_object(response) or {}
        status = f"{self.url} answered {response.status_code} {response.reason_phrase}"
        return _ERRORS.get(response.status_code, ServiceError)(problem.get("detail", status))


def _parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, TypeError) as error:
        raise InputError(f"url: {error}") from error
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"url: {url!r} must start with http:// or https:// and name a host")
    return address


def _json_object(response: httpx.Response) -> Json | None:
    try:
        value = json.loads(response.read())
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
