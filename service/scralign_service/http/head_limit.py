"""Bounds a request's address and headers, which uvicorn's fast parser would gather without end."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 2**10


class HeadLimit(HttpToolsProtocol):
    _pending_bytes = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._pending_bytes += len(data)
        super().data_received(data)
        if self._pending_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"the headers are over the limit of {MAX_HEAD_BYTES:,} bytes")

    def on_headers_complete(self) -> None:
        self._pending_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._pending_bytes = 0
        super().on_body(body)
