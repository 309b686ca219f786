import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from scralign_service.store.database import sqlite_url
from scralign_service.telemetry.intake import Writer
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.recording import BatchOutcome, record
from scralign_service.telemetry.schemas import Batch, Selection
from scralign_service.telemetry.screening import screen
from scralign_service.telemetry.windows import unix_now
from tests.support.server_fixtures import telemetry_batch
from tests.telemetry.reports import keep_house

RELEASED = Path(__file__).parents[1] / "released" / "data-folder-0.1.0.zip"


def test_the_first_releases_days_and_receipts_are_kept(tmp_path):
    with zipfile.ZipFile(RELEASED) as archive:
        archive.extractall(tmp_path)
    engine = sa.create_engine(sqlite_url(tmp_path / "data/service.sqlite"))
    with engine.begin() as connection:
        run = connection.exec_driver_sql
        receipt = run("SELECT id FROM telemetry_receipts").first().id
        run("DELETE FROM telemetry_days")
        for days_ago, frames in ((1, 10), (3, 20), (500, 10**12)):
            run(
                "INSERT INTO telemetry_days SELECT min(id), date('now', ?), ?, ?"
                " FROM telemetry_series",
                (f"-{days_ago} days", frames * 1e5, f'{{"265": {frames}}}'),
            )
    engine.dispose()

    with open_backend(Settings(data_dir=tmp_path / "data")) as backend, Writer(backend) as writer:
        repeat = screen(Batch(**telemetry_batch("face", [1000], id=receipt)), None, unix_now())
        stored = writer.transact(lambda session: record(session, [repeat], backend.settings))
        assert stored.result() == [BatchOutcome.DUPLICATE]
        keep_house(backend, seconds_later=0)
        with backend.sessions() as session:
            [group] = Report(session, Selection()).groups
            [line] = Report(session, Selection(window="month")).timeline("none").lines
    assert (group.frames, group.fps) == (10**12 + 30, pytest.approx(10_000))
    days = [((datetime.now(UTC) - point.time).days, point.frames) for point in line.points]
    assert days == [(3, 20), (1, 10)]
