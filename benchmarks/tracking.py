"""Measure `Tracker` on the two clips and on staged scenes, beside dlib's predictor alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import scralign
from benchmarks.cases import Case, Image, load_cases
from benchmarks.faces import COMMON, OUTER_EYE_CORNERS
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.staged_scenes import FPS, frames_to_find_a_second_face, ids_survive_passing, play
from benchmarks.timing import microseconds, speed_ratio, time_rounds
from scralign._media.video import VideoReader
from scralign_service.learning.metrics import normalised_errors

_CLIPS = ("talking-face", "webcam")
_AT_LEAST = {"times dlib's speed": 25, "% kept": 99}
_AT_MOST = {"p99 over median": 3, "frames to recover": 5, "blink lag": 1, "turn lag": 1}
_NOISE, _NOISY_FRAMES, _SETTLING_FRAMES = 3, 60, 15
_UPPER_LIDS, _LOWER_LIDS, _NOSE_TIP = [37, 38, 43, 44], [41, 40, 47, 46], 30


@dataclass(frozen=True)
class Clip:
    name: str
    times: list[float]
    frames: list[Image]

    @classmethod
    def load(cls, path: Path, limit: int | None) -> "Clip":
        timed = list(islice(VideoReader(str(path)), limit))
        return cls(path.stem, [time for time, _ in timed], [frame for _, frame in timed])


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clips-only", action="store_true", help="leave out the staged scenes")
    options = parser.parse_args()
    aligner, peer = scralign.Aligner(options.model), Dlib()

    rows: list[list[Cell]] = []
    targets = []
    for name in _CLIPS:
        clip = Clip.load(options.data / f"video/{name}.mp4", options.limit)
        figures = _measure_clip(aligner, peer, clip, options.rounds)
        rows.append([name, *figures.values()])
        targets += [
            Target(f"{name}: {figure}", figures[figure], "at least", bound)
            for figure, bound in _AT_LEAST.items()
        ]
        targets += [
            Target(f"{name}: {figure}", figures[figure], "at most", bound)
            for figure, bound in _AT_MOST.items()
        ]
    print_table(
        "Clips, in BGR; the gap is the NME against `find` on the same frame",
        ["clip", *figures],
        rows,
    )
    if not options.clips_only:
        cases = load_cases(options.data / COMMON, options.limit or 40)
        targets += _measure_staged(aligner, peer, cases)
    print_targets(targets)


def _measure_clip(
    aligner: scralign.Aligner, peer: Dlib, clip: Clip, rounds: int
) -> dict[str, float]:
    tracker = scralign.Tracker(aligner)
    tracked = [
        tracker.update(frame, time) for time, frame in zip(clip.times, clip.frames, strict=True)
    ]
    pairs = [
        (frame, ours[0], fresh[0])
        for frame, ours in zip(clip.frames, tracked, strict=True)
        if ours and (fresh := aligner.find(frame, 60))
    ]
    points, reference = (np.stack([pair[side].points for pair in pairs]) for side in (1, 2))  # type: ignore[union-attr]
    gaps = np.array_split(normalised_errors(points, reference, OUTER_EYE_CORNERS), 4)

    def eye_opening(shapes: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray((shapes[:, _LOWER_LIDS, 1] - shapes[:, _UPPER_LIDS, 1]).mean(1))

    seconds = time_rounds(
        {
            "ours": [
                partial(tracker.update, frame, time)
                for time, frame in zip(clip.times, clip.frames, strict=True)
            ],
            "dlib": peer.calls(
                [Case(frame, face.box, face.points) for frame, face, _ in pairs[::5]]
            ),
        },
        rounds,
    )
    return {
        "us": microseconds(seconds["ours"]),
        "dlib us": microseconds(seconds["dlib"]),
        "times dlib's speed": speed_ratio(seconds["ours"], seconds["dlib"]),
        "p99 over median": _spikiness(aligner, clip),
        "% kept": 100 * float(np.mean([[face.id for face in faces] == [1] for faces in tracked])),
        "gap, first quarter": float(gaps[0].mean()),
        "gap, last quarter": float(gaps[-1].mean()),
        "frames to recover": _slowest_recovery(aligner, clip),
        "blink lag": _lag(eye_opening(points), eye_opening(reference)),
        "turn lag": _lag(points[:, _NOSE_TIP, 0], reference[:, _NOSE_TIP, 0]),
    }


def _spikiness(aligner: scralign.Aligner, clip: Clip) -> float:
    """Each frame's least time in three plays, which leaves out other programs' turns."""
    plays = np.empty((3, len(clip.frames)))
    aligner.take_timings()
    for times in plays:
        tracker = scralign.Tracker(aligner)
        for index, (time, frame) in enumerate(zip(clip.times, clip.frames, strict=True)):
            tracker.update(frame, time)
            times[index] = aligner.take_timings().total_ns
    nanoseconds = plays.min(0)
    return float(np.percentile(nanoseconds, 99) / np.median(nanoseconds))


def _lag(ours: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    """In frames, by least squares over the 2% of frames in which the reference moves fastest."""
    moves, behind = np.diff(reference), (reference - ours)[1:]
    fastest = np.abs(moves) >= np.percentile(np.abs(moves), 98)
    return float(behind[fastest] @ moves[fastest] / (moves[fastest] @ moves[fastest]))


def _slowest_recovery(aligner: scralign.Aligner, clip: Clip) -> float:
    """Over 20 blackouts of 1 to 20 frames: the number of the first lit frame that has the face."""
    waits = []
    for dark, start in enumerate(np.linspace(0, len(clip.frames) - 60, 20, dtype=int), 1):
        lit = clip.frames[start + 5 + dark :][:30]
        results = play(aligner, [*clip.frames[start : start + 5], *[lit[0] * 0] * dark, *lit])
        waits.append(next((n for n, faces in enumerate(results[5 + dark :], 1) if faces), np.inf))
    return float(max(waits))


def _measure_staged(aligner: scralign.Aligner, peer: Dlib, cases: Sequence[Case]) -> list[Target]:
    rng = np.random.default_rng(0)
    jitters = []
    for case in cases:
        noisy = case.image + rng.normal(0, _NOISE, (_NOISY_FRAMES, *case.image.shape))
        frames = list(np.rint(noisy).clip(0, 255).astype(np.uint8))
        ours = [
            min(
                (face.points for face in faces),
                key=lambda points: np.abs(points - case.points).mean(),
            )
            for faces in play(aligner, frames)
        ]
        theirs = peer.predict([Case(frame, case.box, case.points) for frame in frames])
        shapes = np.stack([ours, theirs])[:, _SETTLING_FRAMES:]
        jitters.append(normalised_errors(shapes[:, 1:], shapes[:, :-1], OUTER_EYE_CORNERS).mean(1))
    jitter, peer_jitter = map(float, np.mean(jitters, 0))

    couples = list(pairwise(cases))
    wait = max(
        frames_to_find_a_second_face(aligner, *couple, 5 + n) for n, couple in enumerate(couples)
    )
    kept = sum(ids_survive_passing(aligner, *couple, 3 + n % 8) for n, couple in enumerate(couples))
    rows: list[tuple[Cell, ...]] = [
        (
            f"Movement of a still face under noise of sigma {_NOISE}, % a frame",
            f"{jitter:.3f}",
            peer_jitter,
        ),
        ("Frames to find a second face, at worst", wait, None),
        (f"Passes, of {len(couples)}, that kept both ids", kept, None),
    ]
    print_table(f"Staged from {len(cases)} test faces at {FPS} FPS", ("", "ours", "dlib"), rows)
    return [
        Target("still face: % a frame", jitter, "at most", 0.1),
        Target("second face: frames", wait, "at most", 30),
        Target("passing faces: % with ids kept", 100 * kept / len(couples), "at least", 100),
    ]


if __name__ == "__main__":
    main()
