"""Writes many rows of a table in one statement."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from scralign_service.store.database import Table, upsert

# Building a statement takes longer than running it.
_STATEMENTS: dict[tuple[str, type[Table]], sa.Insert] = {}


def put_rows(
    connection: sa.Connection, table: type[Table], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Insert the rows, or replace those with their keys. Each has all but a generated column."""
    if not (rows := list(rows)):
        return
    key = (connection.dialect.name, table)
    if key not in _STATEMENTS:
        _STATEMENTS[key] = _statement(connection, table, list(rows[0]))
    if connection.dialect.name == "sqlite":
        connection.execute(_STATEMENTS[key], rows)
    else:
        document = json.dumps(rows, ensure_ascii=False, default=_postgresql_text)
        connection.execute(_STATEMENTS[key], {"rows": document})


def _statement(connection: sa.Connection, table: type[Table], names: list[str]) -> sa.Insert:
    statement, columns = upsert(connection, table), table.__table__.columns
    if connection.dialect.name != "sqlite":
        # The driver would send a message for each row, at twice the cost of one JSON document.
        document = sa.cast(sa.bindparam("rows", type_=sa.Text), sa.JSON)
        fields = (sa.column(name, columns[name].type) for name in names)
        records = sa.func.json_to_recordset(document).table_valued(*fields)
        statement = statement.from_select(names, sa.select(records.render_derived(with_types=True)))
    keys = [column for column in columns if column.primary_key]
    rest = {each.name: statement.excluded[each.name] for each in columns if not each.primary_key}
    return statement.on_conflict_do_update(index_elements=keys, set_=rest)


def _postgresql_text(value: bytes | datetime) -> str:
    return f"\\x{value.hex()}" if isinstance(value, bytes) else value.isoformat()
