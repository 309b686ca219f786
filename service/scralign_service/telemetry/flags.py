"""Flags a version on which devices agree that it does worse than its predecessor.

One device is one vote, however busy it is. It is compared with itself on the predecessor or, if it
never ran that, with the devices of its type that did.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from scralign._wording import counted
from scralign_service.models.channels import halt_rollout, rollouts
from scralign_service.models.tables import Channel, Version
from scralign_service.models.versions import get_model
from scralign_service.store.database import BULKY
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.schemas import Flag, Reason, Selection
from scralign_service.telemetry.tables import Vote
from scralign_service.telemetry.tally import Count
from scralign_service.telemetry.votes import (
    FEW_FACES,
    KEPT_VERSIONS,
    MIN_FRAMES,
    SUMMARY,
    TIMINGS,
    Release,
)
from scralign_service.telemetry.windows import DAY

SLOWER = 1.25
LOSES_MORE = 1.5
MIN_LOST_FACES = 10
MIN_WATCHED_FRAMES = 1000
SEVERAL = 3
# Batches to wait for, if the device sent as many before: hot devices cool, and rooms refill.
# Fewer than several devices are more easily unlucky together.
SLOWER_BATCHES_IF_FEW = 6
EMPTY_BATCHES, EMPTY_BATCHES_IF_FEW = 10, 30
MIN_FAILURE_SHARE = 0.05
FAILS_MORE = 2
RETIRED_SECONDS = 7 * DAY  # of silence, while the rest of the fleet went on reporting

ALL_TYPES = "all"
ACTOR = "telemetry"

Mask = NDArray[np.bool_]
Summaries = NDArray[Any]  # of `SUMMARY`


def quorum(fleet: int) -> int:
    """How many devices must agree. The larger a fleet, the more of them are odd by chance."""
    return min(fleet // 2 + 1, SEVERAL + fleet // 10, 2 * SEVERAL)


def find_flags(session: Session, model: str | None) -> list[Flag]:
    """Simulated devices are compared only with simulated ones."""
    if model:
        get_model(session, model)
    staged = {channel.candidate_id: channel for channel in rollouts(session)}
    return [
        flag
        for (name, simulated), samples in sorted(_read_samples(session, model).items())
        for number in sorted(samples, reverse=True)
        for flag in _Comparison(
            session, name, simulated, samples, number, staged.get(samples[number].version_id)
        ).flags()
    ]


def halt_flagged_rollouts(session: Session) -> None:
    watched = [channel for channel in rollouts(session) if channel.halt_on_regression]
    samples = {name: _read_samples(session, name) for name in {each.model for each in watched}}
    for channel in watched:
        name, number = channel.model, channel.candidate.version if channel.candidate else 0
        real = samples[name].get((name, False), {})
        if number in real:
            comparison = _Comparison(session, name, False, real, number, channel)
            if flag := next(comparison.flags(), None):
                halt_rollout(session, name, channel.name, number, actor=ACTOR, reason=flag.message)


class _Sample:
    """The sampled devices of one version, as columns."""

    def __init__(self, release: Release, rows: Sequence[Row[Any]]) -> None:
        _, _, types, releases, failed, times, packed = zip(*rows, strict=True)
        self.version_id = release.version_id
        self.since_release: Mask = np.array(releases) == release.time
        self.failed: Mask = np.array(failed, bool)
        cutoff = max(times) - RETIRED_SECONDS
        active = Counter(each for each, time in zip(types, times, strict=True) if time > cutoff)
        # Made-up labels have one device each, and must not make a small fleet look large.
        lone = sum(count == 1 for count in active.values())
        self.fleet = active.total() - lone + min(lone, 2 * SEVERAL)
        summaries = np.frombuffer(b"".join(packed), SUMMARY).reshape(-1, KEPT_VERSIONS)
        self.own, self.others = summaries[:, 0], summaries[:, 1:]
        self.by_type: dict[str, list[int]] = {}
        for index, device_type in enumerate(types):
            self.by_type.setdefault(device_type, []).append(index)


def _read_samples(
    session: Session, model: str | None
) -> dict[tuple[str, bool], dict[int, _Sample]]:
    query = select(Version.id, Version.model, Version.version, Version.released_at)
    query = query.where(Version.deleted_at.is_(None), *([Version.model == model] if model else []))
    connection = session.connection()
    versions = {row.id: row for row in connection.execute(query)}
    votes = select(
        *(Vote.version_id, Vote.simulated, Vote.device_type, Vote.release),
        *(Vote.failed, Vote.time, Vote.summaries),
    ).where(Vote.version_id.in_(versions))
    rows: defaultdict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for row in connection.execute(votes, execution_options=BULKY).all():
        rows[row[:2]].append(row)
    samples: defaultdict[tuple[str, bool], dict[int, _Sample]] = defaultdict(dict)
    for (version_id, simulated), some in rows.items():
        _, name, number, released_at = versions[version_id]
        samples[name, simulated][number] = _Sample(Release.of(version_id, released_at), some)
    return samples


class _Question(NamedTuple):
    """One way of doing worse, with each sampled device's answer."""

    reason: Reason
    votes: Mask  # it has seen enough to say
    worse: Mask
    values: NDArray[Any]
    baselines: NDArray[Any]
    claim: str
    figures: str  # a template for the value and the baseline


class _Comparison:
    def __init__(
        self,
        session: Session,
        model: str,
        simulated: bool,
        samples: dict[int, _Sample],
        number: int,
        rollout: Channel | None,
    ) -> None:
        self._session, self._model, self._simulated = session, model, simulated
        self._number, self._new = number, samples[number]
        self._share = rollout.percent / 100 if rollout else 1
        self._predecessor = _predecessor(samples, number, rollout)
        self._old = samples.get(self._predecessor or 0)
        self._fleet = self._old.fleet if self._old else 0

    def flags(self) -> Iterator[Flag]:
        """For each reason, the device types that agree on it or else the fleet as a whole."""
        found: set[tuple[Reason, str]] = set()
        whole_fleet: dict[Reason, Flag] = {}
        for flag in (*self._failures(), *self._regressions()):
            if flag.device_type == ALL_TYPES:
                whole_fleet.setdefault(flag.reason, flag)
            elif (flag.reason, flag.device_type) not in found:
                found.add((flag.reason, flag.device_type))
                yield flag
        reasons = {reason for reason, _ in found}
        yield from (flag for reason, flag in whole_fleet.items() if reason not in reasons)

    def _groups(self, worse: Mask) -> Iterator[tuple[str, list[int]]]:
        """Those in which enough devices do worse for a closer look."""
        needed = quorum(self._fleet)
        if worse.sum() >= needed:
            for device_type, members in sorted(self._new.by_type.items()):
                if len(members) >= needed and worse[members].sum() >= needed:
                    yield device_type, members
            yield ALL_TYPES, list(range(len(worse)))

    def _regressions(self) -> Iterator[Flag]:
        if self._old is None:
            return
        baselines, paired = self._baselines(self._old)
        for question in _questions(self._new.own, baselines, quorum(self._fleet)):
            votes = question.votes & self._new.since_release
            for device_type, members in self._groups(votes & question.worse):
                voters = np.array(members)[votes[members]]
                needed = quorum(max(self._fleet, len(voters)))
                # Devices of one type differ, so newcomers are heard only where they are needed.
                if paired[voters].sum() >= (enough := max(quorum(self._fleet), SEVERAL)):
                    voters, needed = voters[paired[voters]], enough
                agreeing = voters[question.worse[voters]]
                if len(agreeing) >= max(needed, len(voters) // 2 + 1):
                    value = float(np.median(question.values[agreeing]))
                    baseline = float(np.median(question.baselines[agreeing]))
                    words = (
                        f"{question.claim} version {self._predecessor} on {len(agreeing):,} of "
                        f"{counted(len(voters), 'device')}: "
                        + question.figures.format(value, baseline)
                    )
                    yield self._flag(question.reason, device_type, value, baseline, words)

    def _baselines(self, old: _Sample) -> tuple[Summaries, Mask]:
        """What each device is compared with, and whether that is its own past."""
        new = self._new
        baselines = np.zeros(len(new.own), SUMMARY)
        for name in TIMINGS:
            baselines[name] = np.nan
        is_own = new.others["version"] == self._predecessor
        paired = np.asarray(is_own.any(axis=1))
        for device_type, members in new.by_type.items():
            peers = old.by_type.get(device_type, [])
            if len(peers) >= quorum(self._fleet) and not paired[members].all():
                baselines[members] = _poorer_quartile(old.own[peers], quorum(self._fleet))
        baselines[paired] = new.others[is_own]
        return baselines, paired

    def _failures(self) -> Iterator[Flag]:
        failed = self._new.failed & self._new.since_release
        for device_type, members in self._groups(failed):
            count = int(failed[members].sum())
            # A failure is reported at once and a success later, so count those yet to report.
            ran = max(self._ran[self._number, device_type], len(members) - count)
            tried = max(count + ran, round(self._share * self._active[device_type]))
            value, baseline = count / tried, self._earlier_failure_share(device_type)
            if count >= quorum(tried) and value >= max(MIN_FAILURE_SHARE, FAILS_MORE * baseline):
                words = f"fails to load on {count:,} of {counted(tried, 'device')}"
                yield self._flag("fails_to_load", device_type, value, baseline, words)

    def _earlier_failure_share(self, device_type: str) -> float:
        if (old := self._old) is None:
            return 0
        members = slice(None) if device_type == ALL_TYPES else old.by_type.get(device_type, [])
        failed = int(old.failed[members].sum())
        return failed / max(failed + self._ran[self._predecessor, device_type], 1)

    @cached_property
    def _ran(self) -> Counter[tuple[int | None, str]]:
        """How many devices have run each version."""
        ran: Counter[tuple[int | None, str]] = Counter()
        report = Report(self._session, Selection(model=self._model))
        for series, tally in report.totals(lambda series: series):
            if series.simulated == self._simulated:
                for device_type in {series.device_type, ALL_TYPES}:
                    ran[series.version, device_type] += round(tally[Count.DEVICES])
        return ran

    @cached_property
    def _active(self) -> Counter[str | None]:
        report = Report(self._session, Selection(model=self._model, window="day"))
        active = report.devices(
            lambda series: series.device_type if series.simulated == self._simulated else None
        )
        active[ALL_TYPES] = active.total() - active[None]
        return active

    def _flag(
        self, reason: Reason, device_type: str, value: float, baseline: float, words: str
    ) -> Flag:
        where = "Across device types" if device_type == ALL_TYPES else f"On {device_type}"
        where += " (simulated)" * self._simulated
        return Flag(
            model=self._model,
            version=self._number,
            predecessor=self._predecessor,
            device_type=device_type,
            simulated=self._simulated,
            reason=reason,
            value=value,
            baseline=baseline,
            message=f"{where}, version {self._number} {words}.",
        )


def _predecessor(samples: dict[int, _Sample], number: int, rollout: Channel | None) -> int | None:
    """What its roll-out replaces, or else the earlier version that most of its devices came from,
    or else the newest earlier one."""
    measured = [each for each, sample in samples.items() if not sample.failed.all()]
    if rollout and rollout.target.version in measured:
        return rollout.target.version
    came_from = Counter(samples[number].others["version"].ravel().tolist())
    earlier = (each for each in measured if each < number)
    # A version that at least half as many ran as any other is not passed over for an older one.
    most = max((came_from[each] for each in measured if each < number), default=0)
    return max((each for each in earlier if 2 * came_from[each] >= most), default=None)


def _poorer_quartile(peers: Summaries, needed: int) -> Summaries:
    """A stand-in for a newcomer's past, which three in four of its peers do better than."""
    typical = np.zeros(1, SUMMARY)
    for name in (*TIMINGS, "batches", "longest_gap"):
        known = sorted(value for value in peers[name].tolist() if value == value)
        typical[name] = known[3 * len(known) // 4] if len(known) >= needed else np.nan
    watching = peers[peers["watched"] > 0]
    if len(watching) >= needed:
        rates = np.sort(watching["faces"] / watching["watched"])
        losses = np.sort(watching["lost"] / np.maximum(watching["faces"], 1))
        typical["watched"] = watching["watched"].max()
        typical["faces"] = typical["watched"] * rates[(len(rates) - 1) // 4]
        typical["lost"] = typical["faces"] * losses[3 * len(losses) // 4]
    return typical


def _questions(new: Summaries, old: Summaries, needed: int) -> Iterator[_Question]:
    few = needed < SEVERAL
    settled = new["batches"] >= np.minimum(old["batches"], SLOWER_BATCHES_IF_FEW if few else 0)
    for name, task in TIMINGS.items():
        ratios = new[name] / old[name]
        figures = f"{task} takes {{:,.0f}} µs, against {{:,.0f}} µs"
        answers = ~np.isnan(ratios), settled & (ratios >= SLOWER)
        yield _Question("slower", *answers, new[name], old[name], "is slower than", figures)
    yield _loses_faces(new, old)
    yield _finds_fewer_faces(new, old, EMPTY_BATCHES_IF_FEW if few else EMPTY_BATCHES)


def _loses_faces(new: Summaries, old: Summaries) -> _Question:
    faces, old_faces = np.maximum(new["faces"], new["lost"]), np.maximum(old["faces"], 1)
    values, baselines = new["lost"] / np.maximum(faces, 1), old["lost"] / old_faces
    expected = baselines * faces
    # Both counts vary by chance. This is three standard deviations of their difference.
    chance = 3 * np.sqrt(np.maximum(expected, 1) * (1 + faces / old_faces))
    worse = (values >= LOSES_MORE * baselines) & (new["lost"] - expected >= chance)
    return _Question(
        "loses_faces",
        np.minimum(faces, old_faces) >= MIN_FRAMES,
        worse & (new["lost"] >= MIN_LOST_FACES),
        values,
        baselines,
        "loses more faces than",
        "{:.2%} of them, against {:.2%}",
    )


def _finds_fewer_faces(new: Summaries, old: Summaries, batches: int) -> _Question:
    """A model that finds no faces loses none. But rooms also empty, as each device's past shows."""
    values, baselines = (each["faces"] / np.maximum(each["watched"], 1) for each in (new, old))
    long_enough = 2 * old["longest_gap"] + np.minimum(old["batches"], batches)
    return _Question(
        "finds_fewer_faces",
        (np.minimum(new["watched"], old["watched"]) >= MIN_WATCHED_FRAMES)
        & (baselines * new["watched"] >= MIN_FRAMES)
        & (new["batches"] >= long_enough),
        values < FEW_FACES * baselines,
        values,
        baselines,
        "finds fewer faces than",
        "{:.2f} a frame, against {:.2f}",
    )
