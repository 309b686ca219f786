"""Print each blink, yawn and look away in a video file or a camera."""

import argparse
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

import scralign

CLOSED, WIDE_OPEN, AWAY_DEGREES = 0.3, 0.6, 20
# A state is an event once it has lasted this many seconds; with None, when it ends before that.
EVENTS = (
    ("closed", 0.5, "eyes shut"),
    ("closed", None, "blink"),
    ("wide open", 1.0, "yawn"),
    ("away", 1.0, "looking away"),
    ("hidden", 1.0, "eyes not seen"),
    ("absent", 1.0, "no face"),
)


def states_of(faces: list[scralign.Face]) -> set[str]:
    if not faces or not faces[0].pose:
        return {"absent"}
    measures, pose = faces[0].measures, faces[0].pose
    # A hidden eye is NaN, which is neither open nor closed.
    eyes = [measures["left_eye_open"], measures["right_eye_open"]]
    seen = [eye for eye in eyes if not math.isnan(eye)]
    holds = {
        "hidden": not seen,
        "closed": bool(seen) and max(seen) < CLOSED,
        "wide open": measures["mouth_open"] > WIDE_OPEN,
        "away": max(abs(pose.yaw), abs(pose.pitch)) > AWAY_DEGREES,
    }
    return {state for state in holds if holds[state]}


def events(timeline: Iterable[tuple[float, set[str]]]) -> Iterator[tuple[float, str]]:
    """Each event's start and name. A long state is reported while it still lasts."""
    began: dict[str, float] = {}
    reported: set[str] = set()
    for now, states in timeline:
        for state, least, name in EVENTS:
            if state not in began or state in reported:
                continue
            is_due = now - began[state] >= least if least else state not in states
            if is_due:
                reported.add(state)
                yield began[state], name
        began = {state: began.get(state, now) for state in states}
        reported &= states


def frames(source: str) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    is_camera, start = source.isdecimal(), time.monotonic()
    video = cv2.VideoCapture(int(source)) if is_camera else cv2.VideoCapture(source)
    if not video.isOpened():
        raise SystemExit(f"{source}: cannot be opened")
    while (frame := video.read()[1]) is not None:
        seconds = time.monotonic() - start if is_camera else video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        yield seconds, np.asarray(frame, np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video file, or a camera's number")
    tracker = scralign.Tracker(scralign.Aligner(), max_faces=1)
    timeline = (
        (seconds, states_of(tracker.update(frame, seconds)))
        for seconds, frame in frames(parser.parse_args().source)
    )
    with suppress(KeyboardInterrupt):
        for seconds, name in events(timeline):
            print(f"{seconds:.1f} s: {name}", flush=True)


if __name__ == "__main__":
    main()
