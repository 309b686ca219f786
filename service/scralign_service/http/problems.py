"""The one renderer of errors, as RFC 9457 problems."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from scralign_service.errors import RequestError
from scralign_service.learning.errors import DataError, describe_fields
from scralign_service.store.outages import cause_of, describe_outage

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL_LENGTH = 2000

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


# For the OpenAPI document. A default response also replaces FastAPI's own, wrong, form of a 422.
DOCUMENTED_RESPONSES: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "An RFC 9457 problem.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}


def install_problem_renderer(app: FastAPI) -> None:
    """Any other error reaches `render_problem` through the outermost middleware."""

    async def handle(request: Request, error: Exception) -> Response:
        return render_problem(error)

    for error_type in (RequestError, RequestValidationError, DataError, HTTPException):
        app.add_exception_handler(error_type, handle)


def render_problem(error: BaseException) -> Response:
    # FastAPI calls whatever goes wrong while it reads a body a bad request.
    if isinstance(error, HTTPException) and error.__cause__ and describe_outage(error.__cause__):
        error = error.__cause__
    match error:
        case RequestError():
            return _problem(error.status, str(error), error.headers, **error.members)
        case RequestValidationError():
            return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, describe_fields(error.errors()))
        case DataError():
            return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        case HTTPException():
            return _problem(HTTPStatus(error.status_code), error.detail, error.headers)
        case ClientDisconnect():
            return _problem(HTTPStatus.BAD_REQUEST, "the request was interrupted")
    if "cannot contain NUL" in cause_of(error):
        return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, "text may not contain a NUL character")
    if outage := describe_outage(error):
        logger.error(outage.message, extra={"cause": cause_of(error)})
        return _problem(outage.status, outage.message, {"Retry-After": "5"})
    logger.error("a request failed", exc_info=error)
    return _problem(HTTPStatus.INTERNAL_SERVER_ERROR, "an internal error; see the service's log")


def _problem(
    status: HTTPStatus, detail: str, headers: Mapping[str, str] | None = None, /, **members: object
) -> Response:
    problem = Problem.model_construct(
        title=status.phrase, status=status, detail=detail[:MAX_DETAIL_LENGTH]
    )
    # json.dumps escapes the lone surrogates that a quoted input may hold; JSONResponse fails.
    return Response(json.dumps(dict(problem) | members), status, headers, media_type=MEDIA_TYPE)
