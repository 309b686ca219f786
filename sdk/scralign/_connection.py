"""Requests to the service. The only module that knows httpx, whose errors end here."""

import hashlib
import json
import os
import re
import ssl
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import IO, Any, NamedTuple

import httpx

from scralign._errors import AccessError, InputError, NotFoundError, ServiceError, UnreachableError
from scralign._lifecycle import mend_after_fork
from scralign._protocol import LOOPBACK_HOSTS, TOKEN_PATTERN

Json = dict[str, Any]
OnProgress = Callable[[float], None]

CONNECT_SECONDS = 5.0
# The service decodes every image of a data set before it answers.
CHECK_SECONDS = 3600.0
RETRY_PAUSES_SECONDS = (0.2, 1.0, 3.0)
MAX_ANSWER_BYTES = 128 * 2**20

_ERRORS: Mapping[int, type[ServiceError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    # The service is busy or broken, or a proxy answers in its place: as good as no answer.
    **dict.fromkeys((408, 429, 500, 502, 503, 504, 507), UnreachableError),
}


class Download(NamedTuple):
    chunks: Iterator[bytes]
    is_partial: bool


class Connection:
    def __init__(
        self, url: str, token: str | None, timeout: float, ca_file: str | os.PathLike[str] | None
    ) -> None:
        address = _parse_url(url)
        if token and not re.fullmatch(TOKEN_PATTERN, token):
            raise InputError("token: must be printable ASCII without spaces")
        self.url = str(address).rstrip("/")
        self.timeout = timeout
        # Names this service's folders in the cache: two services can each have a `face@stable`.
        self.fingerprint = hashlib.sha256(self.url.encode()).hexdigest()[:16]
        self._options: Json = {
            "base_url": address,
            "headers": {"Authorization": f"Bearer {token}"} if token else {},
            "timeout": self._timeouts(read=timeout),
            "verify": _trust_only(ca_file) if ca_file else True,
            # A proxy from the environment would look for this machine's service on its own.
            "trust_env": address.host not in LOOPBACK_HOSTS,
        }
        self._http: httpx.Client | None = httpx.Client(**self._options)
        self._closed = False
        mend_after_fork(self)

    def after_fork(self) -> None:
        self._http = None

    def close(self) -> None:
        self._closed = True
        if self._http:
            self._http.close()

    def get(self, path: str, **query: str | int | None) -> Json:
        return self._ask("GET", path, params=without_none(query))

    def get_within(self, seconds: float, path: str, **query: str | None) -> Json:
        """With its own limit on silence."""
        timeout = httpx.Timeout(seconds, connect=min(seconds, self.timeout, CONNECT_SECONDS))
        return self._ask("GET", path, params=without_none(query), timeout=timeout)

    def get_all(self, path: str, key: str, **query: str | None) -> list[Json]:
        """The list under `key`, from every page."""
        items: list[Json] = []
        cursor = None
        while True:
            page = self.get(path, **query, cursor=cursor)
            items += page[key]
            if not (cursor := page.get("next_cursor")):
                return items

    def get_bytes(self, path: str) -> bytes:
        with self._exchange("GET", path, timeout=self._timeouts(read=CHECK_SECONDS)) as response:
            return self._read(response)

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        return self.send_text(method, path, _encode(body or {}), {})

    def send_text(self, method: str, path: str, text: bytes, headers: Mapping[str, str]) -> Json:
        headers = {"Content-Type": "application/json", **headers}
        return self._ask(method, path, content=text, headers=headers)

    def post_once(self, path: str, body: Json, key: str | None) -> Json:
        """Tries again if no answer comes; the idempotency key makes all tries count as one."""
        key = uuid.uuid4().hex if key is None else key
        if not re.fullmatch(r"[!-~]{1,255}", key):
            raise InputError("idempotency_key: must be 1 to 255 ASCII characters without spaces")
        request = ("POST", path, _encode(body), {"Idempotency-Key": key})
        for pause in RETRY_PAUSES_SECONDS:
            try:
                return self.send_text(*request)
            except UnreachableError:
                time.sleep(pause)
        return self.send_text(*request)

    def delete(self, path: str, **query: str | int | None) -> None:
        with self._exchange("DELETE", path, params=without_none(query)) as response:
            self._read(response)

    def post_form(
        self, path: str, fields: Json, file: IO[bytes], on_progress: OnProgress | None
    ) -> Json:
        parts = {"file": ("upload.zip", _MeteredFile(file, on_progress), "application/zip")}
        timeout = self._timeouts(read=CHECK_SECONDS)
        return self._ask("POST", path, data=without_none(fields), files=parts, timeout=timeout)

    def post_file(self, path: str, file: IO[bytes], on_progress: OnProgress | None) -> Json:
        headers = {"Content-Type": "application/octet-stream"}
        return self._ask("POST", path, content=_MeteredFile(file, on_progress), headers=headers)

    @contextmanager
    def download(self, path: str, *, start: int = 0, sha256: str = "") -> Iterator[Download]:
        """From byte `start`, if the service can and the file still has this hash."""
        headers = {"Accept-Encoding": "identity"}
        if start:
            headers |= {"Range": f"bytes={start}-", "If-Range": f'"{sha256}"'}
        with self._exchange("GET", path, headers=headers) as response:
            is_partial = response.status_code == HTTPStatus.PARTIAL_CONTENT
            yield Download(response.iter_bytes(), is_partial)

    def _timeouts(self, *, read: float) -> httpx.Timeout:
        return httpx.Timeout(self.timeout, connect=min(self.timeout, CONNECT_SECONDS), read=read)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        with self._exchange(method, path, **options) as response:
            answer = self._json_object(response)
        if answer is None:
            # Such as the sign-in page of a public network.
            raise UnreachableError(f"{self.url} answered, but not as a scralign service")
        return answer

    @contextmanager
    def _exchange(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if self._closed:
            raise InputError("the client is closed")
        self._http = self._http or httpx.Client(**self._options)
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                raise UnreachableError(
                    f"the certificate of {self.url} is not trusted (to trust a private CA, pass "
                    f"ca_file or set SCRALIGN_CA_FILE): {cause}"
                ) from error
            raise UnreachableError(f"the service at {self.url} did not answer: {cause}") from error

    def _refusal(self, response: httpx.Response) -> ServiceError:
        if response.has_redirect_location:
            location = response.headers["Location"]
            return UnreachableError(f"{self.url} redirects to {location}, which is not followed")
        problem = self._json_object(response) or {}
        status = f"{self.url} answered {response.status_code} {response.reason_phrase}"
        error = _ERRORS.get(response.status_code, ServiceError)(problem.get("detail", status))
        error.status = response.status_code
        return error

    def _json_object(self, response: httpx.Response) -> Json | None:
        try:
            value = json.loads(self._read(response))
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    def _read(self, response: httpx.Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise UnreachableError(f"{self.url} answered with over {MAX_ANSWER_BYTES:,} bytes")
        return bytes(body)


class _MeteredFile:
    """Tells which fraction of a file httpx has taken."""

    def __init__(self, file: IO[bytes], on_progress: OnProgress | None) -> None:
        self._file = file
        self._on_progress = on_progress
        self._size = os.fstat(file.fileno()).st_size
        self.fileno = file.fileno

    def read(self, size: int = 2**16) -> bytes:
        chunk = self._file.read(size)
        if chunk and self._size and self._on_progress:
            self._on_progress(self._file.tell() / self._size)
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, b"")


def without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _encode(body: Json) -> bytes:
    try:
        return json.dumps(body, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"the request cannot be written as JSON: {error}") from error


def _parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, TypeError) as error:
        raise InputError(f"url: {error}") from error
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"url: {url!r} must start with http:// or https:// and name a host")
    return address


def _trust_only(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError as error:
        raise InputError(f"ca_file: {ca_file} holds no certificate in PEM form") from error
    except OSError as error:
        raise InputError(f"ca_file: {ca_file}: {error.strerror}") from error
