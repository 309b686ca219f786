"""Flags a version that does worse than its predecessor on the same type of device."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy.orm import Session

from scralign_service.models.channels import halt_rollout, rollouts
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.schemas import Flag, Reason, Selection
from scralign_service.telemetry.series import OVERFLOW_LABEL
from scralign_service.telemetry.tally import DETECTION, FRAME, Count, Tally

MIN_FRAMES = 200
SLOWER = 1.25
LOSES_MORE = 1.5
MIN_LOST_FACES = 10
FINDS_FEWER = 0.25
MIN_FACE_COUNTED_FRAMES = 1000
MIN_FAILURE_SHARE = 0.05
FAILS_MORE = 2
# In a large fleet one odd device proves nothing; in a small one it may be the whole trial.
DEVICES_FOR_EACH_WITNESS = 20
MAX_WITNESSES = 5

ACTOR = "telemetry"


class _Finding(NamedTuple):
    reason: Reason
    value: float
    baseline: float
    words: str


def find_flags(session: Session, model: str | None) -> list[Flag]:
    """Over all time. Unoptimised builds say nothing of speed, and are left out."""
    report = Report(session, Selection(model=model))
    cohorts: defaultdict[tuple[str, str, bool], dict[int, bytes]] = defaultdict(dict)
    for (name, number, device_type, simulated), tally in report.totals(lambda each: each[:4]):
        cohorts[name, device_type, simulated][number] = tally.pack()
    replaces = {
        (channel.model, channel.candidate.version): channel.target.version
        for channel in rollouts(session)
        if channel.candidate
    }
    flags = [
        flag
        for cohort, versions in sorted(cohorts.items())
        if cohort[1] != OVERFLOW_LABEL
        for flag in _cohort_flags(*cohort, versions, replaces)
    ]
    return sorted(flags, key=lambda flag: (flag.model, -flag.version))


def halt_flagged_rollouts(session: Session) -> None:
    watched = [channel for channel in rollouts(session) if channel.halt_on_regression]
    flags = {name: find_flags(session, name) for name in {channel.model for channel in watched}}
    for channel in watched:
        number = channel.candidate and channel.candidate.version
        for flag in flags[channel.model]:
            if flag.version == number and not flag.simulated:
                halt_rollout(
                    session,
                    channel.model,
                    channel.name,
                    flag.version,
                    actor=ACTOR,
                    reason=flag.message,
                )
                break


def _cohort_flags(
    model: str,
    device_type: str,
    simulated: bool,
    versions: Mapping[int, bytes],
    replaces: Mapping[tuple[str, int], int],
) -> Iterator[Flag]:
    tallies = {number: Tally.sum([packed]) for number, packed in sorted(versions.items())}
    measured = [number for number, tally in tallies.items() if tally[Count.FRAMES] >= MIN_FRAMES]
    where = f"{device_type} (simulated)" if simulated else device_type
    for number, tally in tallies.items():
        predecessor = replaces.get((model, number))
        if predecessor not in measured:
            predecessor = max((each for each in measured if each < number), default=None)
        before = tallies[predecessor] if predecessor else Tally()
        for reason, value, baseline, words in _compare(tally, before):
            yield Flag(
                model=model,
                version=number,
                predecessor=predecessor,
                device_type=device_type,
                simulated=simulated,
                reason=reason,
                value=value,
                baseline=baseline,
                message=f"On {where}, version {number} {words.format(f'version {predecessor}')}.",
            )


def _compare(new: Tally, old: Tally) -> Iterator[_Finding]:
    witnesses = min(math.ceil(old[Count.DEVICES] / DEVICES_FOR_EACH_WITNESS), MAX_WITNESSES)
    findings = [_fails(new, old, witnesses)]
    # Batches without an installation id cannot be told apart by device.
    if not 0 < new[Count.DEVICES] < witnesses:
        findings += [_slower(new, old), _loses_faces(new, old), _finds_fewer_faces(new, old)]
    return filter(None, findings)


def _slower(new: Tally, old: Tally) -> _Finding | None:
    """By medians, which a few interrupted frames do not move. Most frames may have no search."""
    for histogram, what in ((FRAME, "frame"), (DETECTION, "search for faces")):
        if min(new.weight(histogram), old.weight(histogram)) >= MIN_FRAMES:
            [value], [baseline] = (each.percentiles_us([50], histogram) for each in (new, old))
            if value >= SLOWER * baseline:
                words = (
                    f"is slower than {{}}: its median {what} takes {value:,.0f} µs, "
                    f"against {baseline:,.0f} µs"
                )
                return _Finding("slower", value, baseline, words)
    return None


def _loses_faces(new: Tally, old: Tally) -> _Finding | None:
    lost = new[Count.FACES_LOST]
    if lost < MIN_LOST_FACES or old[Count.FACES] < MIN_FRAMES:
        return None
    faces = max(new[Count.FACES], lost)
    value, baseline = lost / faces, old[Count.FACES_LOST] / old[Count.FACES]
    expected = baseline * faces
    # Both counts vary by chance. This is three standard deviations of their difference.
    chance = 3 * math.sqrt(max(expected, 1) * (1 + faces / old[Count.FACES]))
    if value < LOSES_MORE * baseline or lost - expected < chance:
        return None
    words = (
        f"loses more faces than {{}}: {1000 * value:,.1f} in 1,000, against {1000 * baseline:,.1f}"
    )
    return _Finding("loses_faces", value, baseline, words)


def _finds_fewer_faces(new: Tally, old: Tally) -> _Finding | None:
    """A model that finds no faces loses none."""
    if (
        min(new[Count.FACE_COUNTED_FRAMES], old[Count.FACE_COUNTED_FRAMES])
        < MIN_FACE_COUNTED_FRAMES
    ):
        return None
    value, baseline = (each[Count.FACES] / each[Count.FACE_COUNTED_FRAMES] for each in (new, old))
    if value >= FINDS_FEWER * baseline or baseline * new[Count.FACE_COUNTED_FRAMES] < MIN_FRAMES:
        return None
    words = f"finds fewer faces than {{}}: {value:.2f} a frame, against {baseline:.2f}"
    return _Finding("finds_fewer_faces", value, baseline, words)


def _fails(new: Tally, old: Tally, witnesses: int) -> _Finding | None:
    """A failed download is more often the network's fault than the model's, and is not counted."""
    (failed, value), (_, baseline) = _failures(new), _failures(old)
    if failed < max(witnesses, 1) or value < max(MIN_FAILURE_SHARE, FAILS_MORE * baseline):
        return None
    words = f"fails to load on {failed:,.0f} of {failed / value:,.0f} devices"
    return _Finding("fails_to_load", value, baseline, words)


def _failures(tally: Tally) -> tuple[float, float]:
    """How many devices failed, and their share of those that tried."""
    failed = tally[Count.LOAD_FAILURES] + tally[Count.INCOMPATIBLE_FAILURES]
    return failed, failed / max(failed + tally[Count.DEVICES], 1)
