"""The one renderer of errors, as RFC 9457 problems."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from scralign_service.errors import RequestError
from scralign_service.learning.errors import DataError, describe_fields

MAX_DETAIL_LENGTH = 2000


def install_problem_renderer(app: FastAPI) -> None:
    for error_type in (RequestError, RequestValidationError, DataError, HTTPException, Exception):
        app.add_exception_handler(error_type, _render)


async def _render(request: Request, error: Exception) -> Response:
    match error:
        case RequestError():
            return _problem(error.status, str(error), error.headers)
        case RequestValidationError():
            return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, describe_fields(error.errors()))
        case DataError():
            return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        case HTTPException():
            return _problem(HTTPStatus(error.status_code), error.detail, error.headers)
        case _:
            return _problem(HTTPStatus.INTERNAL_SERVER_ERROR, "the service's log has the cause")


def _problem(status: HTTPStatus, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"title": status.phrase, "status": status, "detail": detail[:MAX_DETAIL_LENGTH]}
    # json.dumps escapes the lone surrogates that a quoted input may hold; JSONResponse fails.
    return Response(json.dumps(body), status, headers, media_type="application/problem+json")
