"""Requests to the service. The only module that knows httpx, whose errors end here."""

import hashlib
import json
import os
import re
import ssl
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import IO, Any, NamedTuple, NoReturn

import httpx

from scralign._errors import InputError, ServiceError, UnreachableError
from scralign._lifecycle import reset_after_fork
from scralign._protocol import LOOPBACK_HOSTS, TOKEN_PATTERN, protocol

Json = dict[str, Any]
OnProgress = Callable[[float], None]

CONNECT_SECONDS = 5.0
# The service decodes every image of a data set before it answers.
CHECK_SECONDS = 3600.0
RETRY_PAUSES_SECONDS = (0.2, 1.0, 3.0)
MAX_ANSWER_BYTES = 128 * 2**20

_JSON = {"Content-Type": "application/json"}


class Answer(NamedTuple):
    status: int
    body: bytes


class Download(NamedTuple):
    chunks: Iterator[bytes]
    is_partial: bool
    headers: Mapping[str, str]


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
        reset_after_fork(self._reset)

    def _reset(self) -> None:
        self._http = None

    def close(self) -> None:
        self._closed = True
        if self._http:
            self._http.close()

    def get(self, path: str, **query: str | int | None) -> Json:
        return self._ask("GET", path, params=without_none(query))

    def get_within(self, seconds: float, path: str) -> Json:
        """With its own limit on silence."""
        return self._object_in(self.get_raw(seconds, path))

    def get_raw(self, seconds: float, path: str) -> Answer:
        """Whatever answers, for the runtime to read."""
        timeout = httpx.Timeout(seconds, connect=min(seconds, self.timeout, CONNECT_SECONDS))
        return self._answer("GET", path, timeout=timeout)

    def post_raw(self, path: str, text: bytes, headers: Mapping[str, str]) -> Answer:
        return self._answer("POST", path, content=text, headers={**_JSON, **headers})

    @contextmanager
    def explaining(self, answer: Answer) -> Iterator[None]:
        """Adds what the runtime's errors lack: the status and, for an outage, the address."""
        try:
            yield
        except ServiceError as error:
            if isinstance(error, UnreachableError):
                error.args = (f"{self.url}: {error}",)
            error.status = None if httpx.codes.is_success(answer.status) else answer.status
            raise

    def refuse(self, answer: Answer) -> NoReturn:
        """For an answer that is not what was asked for."""
        with self.explaining(answer):
            raise protocol.read_refusal(*answer)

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
        with self._success("GET", path, timeout=self._timeouts(read=CHECK_SECONDS)) as response:
            return self._read(response).body

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        return self._ask(method, path, content=_encode(body or {}), headers=_JSON)

    def post_once(self, path: str, body: Json, key: str | None) -> Json:
        """Tries again if no answer comes; the idempotency key makes all tries count as one."""
        key = uuid.uuid4().hex if key is None else key
        if not re.fullmatch(r"[!-~]{1,255}", key):
            raise InputError("idempotency_key: must be 1 to 255 ASCII characters without spaces")
        request = {"content": _encode(body), "headers": {**_JSON, "Idempotency-Key": key}}
        for pause in RETRY_PAUSES_SECONDS:
            try:
                return self._ask("POST", path, **request)
            except UnreachableError:
                time.sleep(pause)
        return self._ask("POST", path, **request)

    def delete(self, path: str, **query: str | int | None) -> None:
        answer = self._answer("DELETE", path, params=without_none(query))
        if answer.status != HTTPStatus.NO_CONTENT:
            self.refuse(answer)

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
        with self._success("GET", path, headers=headers) as response:
            is_partial = response.status_code == HTTPStatus.PARTIAL_CONTENT
            yield Download(response.iter_bytes(), is_partial, response.headers)

    def _timeouts(self, *, read: float) -> httpx.Timeout:
        return httpx.Timeout(self.timeout, connect=min(self.timeout, CONNECT_SECONDS), read=read)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        return self._object_in(self._answer(method, path, **options))

    def _object_in(self, answer: Answer) -> Json:
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(answer.body)
        if not (httpx.codes.is_success(answer.status) and isinstance(body, dict)):
            self.refuse(answer)
        return body

    def _answer(self, method: str, path: str, **options: Any) -> Answer:
        with self._exchange(method, path, **options) as response:
            return self._read(response)

    @contextmanager
    def _success(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        with self._exchange(method, path, **options) as response:
            # None of the service's files is a page, but a captive portal's answer is.
            if not response.is_success or "html" in response.headers.get("Content-Type", ""):
                self.refuse(self._read(response))
            yield response

    @contextmanager
    def _exchange(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if self._closed:
            raise InputError("the client is closed")
        self._http = self._http or httpx.Client(**self._options)
        try:
            with self._http.stream(method, path, **options) as response:
                yield response
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                raise UnreachableError(
                    f"the certificate of {self.url} is not trusted (to trust a private CA, pass "
                    f"ca_file or set SCRALIGN_CA_FILE): {cause}"
                ) from error
            raise UnreachableError(f"the service at {self.url} did not answer: {cause}") from error

    def _read(self, response: httpx.Response) -> Answer:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise UnreachableError(f"{self.url} answered with over {MAX_ANSWER_BYTES:,} bytes")
        return Answer(response.status_code, bytes(body))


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
