"""Lists in pages. A cursor holds the last row's sort key, so changes cause no gap or repeat."""

import base64
from dataclasses import dataclass
from types import GenericAlias
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from pydantic import Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import BigInteger, Integer, Select, literal, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from scralign_service.errors import InvalidError
from scralign_service.http.schemas import Moment, View
from scralign_service.store.database import UtcDateTime

MAX_PAGE_SIZE = 1000

Row = TypeVar("Row")


@dataclass(frozen=True)
class PageRequest:
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = MAX_PAGE_SIZE
    cursor: Annotated[str | None, Query(max_length=1000)] = None


Paging = Annotated[PageRequest, Depends()]


class Page(View):
    next_cursor: str | None = None


def paginate(
    session: Session,
    query: Select[Row],
    page: PageRequest,
    *keys: InstrumentedAttribute[Any],
    descending: bool = False,
) -> tuple[list[Row], str | None]:
    """A page of rows, and the next one's cursor. Together the keys must be unique."""
    if page.cursor:
        values = _read_cursor(page.cursor, keys)
        last = tuple_(*(literal(value, key.type) for key, value in zip(keys, values, strict=True)))
        query = query.where(tuple_(*keys) < last if descending else tuple_(*keys) > last)
    query = query.order_by(None).order_by(*(key.desc() if descending else key for key in keys))
    rows = list(session.scalars(query.limit(page.limit + 1)))
    if len(rows) <= page.limit:
        return rows, None
    position = to_json([getattr(rows[-2], key.key) for key in keys])
    return rows[:-1], base64.urlsafe_b64encode(position).decode()


def _read_cursor(cursor: str, keys: tuple[InstrumentedAttribute[Any], ...]) -> tuple[Any, ...]:
    types = tuple(_value_type(key) for key in keys)
    row: Any = GenericAlias(tuple, types)
    try:
        return tuple(TypeAdapter(row).validate_json(base64.urlsafe_b64decode(cursor)))
    except ValueError:
        raise InvalidError("query.cursor: is not a `next_cursor` of this list") from None


def _value_type(key: InstrumentedAttribute[Any]) -> object:
    match key.type:
        case UtcDateTime():
            return Moment
        case Integer():
            return Annotated[
                int, Field(ge=0, lt=2**63 if isinstance(key.type, BigInteger) else 2**31)
            ]
    return key.type.python_type
