"""Finds the series that a batch belongs to, and keeps their number bounded."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from sqlalchemy import Connection, bindparam, func, insert, or_, select

from scralign_service.telemetry.schemas import Batch
from scralign_service.telemetry.tables import Series

OVERFLOW_LABEL = "other"
HAS_OWN_LABELS = or_(
    Series.device_type != OVERFLOW_LABEL,
    Series.kernel_target != OVERFLOW_LABEL,
    Series.runtime_version != OVERFLOW_LABEL,
)


class Labels(NamedTuple):
    version_id: int
    device_type: str
    kernel_target: str
    runtime_version: str
    optimised: bool
    simulated: bool

    @classmethod
    def of(cls, version_id: int, source: Batch | Series) -> Self:
        return cls(
            version_id,
            source.device_type,
            source.kernel_target,
            source.runtime_version,
            source.optimised,
            source.simulated,
        )

    def overflowed(self) -> Self:
        texts = OVERFLOW_LABEL, OVERFLOW_LABEL, OVERFLOW_LABEL
        return type(self)(self.version_id, *texts, self.optimised, self.simulated)


_KNOWN = select(Series.id, *(getattr(Series, name) for name in Labels._fields)).where(
    Series.version_id.in_(bindparam("versions")), Series.device_type.in_(bindparam("types"))
)


class SeriesIndex:
    """The series of some labels, for the length of one transaction."""

    def __init__(self, connection: Connection, wanted: Sequence[Labels], limit: int) -> None:
        self._connection = connection
        self._limit = limit
        self._counts: dict[int, int] = {}
        among = {
            "versions": list({labels.version_id for labels in wanted}),
            "types": [OVERFLOW_LABEL, *{labels.device_type for labels in wanted}],
        }
        rows = connection.execute(_KNOWN, among).all()
        self._ids: dict[tuple[object, ...], int] = {row[1:]: row[0] for row in rows}

    def id_for(self, labels: Labels, time: int) -> int:
        """Past the limit, new labels share one series, so their frames still count."""
        if labels not in self._ids and self._count(labels.version_id) >= self._limit:
            labels = labels.overflowed()
        if labels not in self._ids:
            new = insert(Series).values(**labels._asdict(), first_seen=time).returning(Series.id)
            self._ids[labels] = self._connection.execute(new).scalar_one()
            self._counts.pop(labels.version_id, None)
        return self._ids[labels]

    def _count(self, version_id: int) -> int:
        if version_id not in self._counts:
            query = select(func.count()).where(Series.version_id == version_id, HAS_OWN_LABELS)
            self._counts[version_id] = self._connection.execute(query).scalar_one()
        return self._counts[version_id]
