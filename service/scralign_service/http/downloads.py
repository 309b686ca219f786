"""Responses for stored files, with ETag and Range (RFC 9110)."""

import re
from http import HTTPStatus

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from scralign_service.store.storage import Kind, Storage

_ONE_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)


def send_file(
    request: Request, storage: Storage, kind: Kind, sha256: str, size: int, filename: str
) -> Response:
    tag = f'"{sha256}"'
    # A cache must ask again each time, since a caller's right to the file can end.
    headers = {"ETag": tag, "Accept-Ranges": "bytes", "Cache-Control": "private, no-cache"}
    known = request.headers.get("If-None-Match", "")
    if tag in known or known == "*":
        return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=headers)
    span = None
    if request.headers.get("If-Range", tag) == tag:
        span = _requested_span(request.headers.get("Range", ""), size)
    start, end = span or (0, size)
    headers["Content-Length"] = str(end - start)
    headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    if span:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return StreamingResponse(
        () if request.method == "HEAD" else storage.chunks(kind, sha256, span),
        HTTPStatus.PARTIAL_CONTENT if span else HTTPStatus.OK,
        headers,
        media_type="application/octet-stream",
    )


def _requested_span(header: str, size: int) -> tuple[int, int] | None:
    """None for a header that a server may ignore: a malformed one, or one with several ranges."""
    match = _ONE_RANGE.fullmatch(header)
    first, last = match.groups() if match else ("", "")
    if not (first or last) or (first and last and int(last) < int(first)):
        return None
    start = int(first) if first else max(size - int(last), 0)
    if start >= size:
        raise HTTPException(
            HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE,
            f"the range lies outside the file's {size:,} bytes",
            {"Content-Range": f"bytes */{size}"},
        )
    return start, min(int(last) + 1, size) if first and last else size
