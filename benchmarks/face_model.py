"""Measure the bundled model's accuracy, and what it finds, beside MediaPipe's whole pipeline."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import scralign
from benchmarks.cases import Case, Image, Points, load_cases, place
from benchmarks.disguises import with_bandana, with_respirator
from benchmarks.faces import TRAIN, face_errors, load_test_sets
from benchmarks.methods.mediapipe_mesh import MediaPipeMesh
from benchmarks.options import make_parser
from benchmarks.poses import YAW_RANGES, by_yaw, load_poses, match, size_of
from benchmarks.report import Target, print_table, print_targets
from benchmarks.staged_scenes import play
from models.recipe import sources
from scralign._media.video import VideoReader
from scralign_service.learning.data import list_images

Find = Callable[[Image], list[Points]]
Fit = Callable[[Case], Points | None]

_RIDGE, _WIDE_OPEN, _LARGE_GROUP = 0.03, 0.35, 100
# The bounds of a FairFace whole head's face.
_FAIRFACE = np.array([[159, 170], [289, 300]], np.float32)
_AT_MOST = {"Mapped NME, common": 3.15, "Mapped NME, hard": 4.65, "Plain NME, common": 3.9}
_AT_MOST |= {
    f"Error, yaw {name}": bound for name, bound in zip(YAW_RANGES, (2.3, 3.2, 4.8), strict=True)
}
_AT_MOST |= {"False faces in backgrounds": 1, "Extra faces in the clips": 0}
_AT_MOST |= {"% of wide-open mouths given under 60% of their gap": 100 / 12}
_AT_LEAST = {
    f"% found, yaw {name}": bound for name, bound in zip(YAW_RANGES, (99, 93, 80), strict=True)
}
_AT_LEAST |= {"% of FairFace found": 96, "Its worst race group": 94, "Its worst age group": 94}
_AT_LEAST |= {"% found under a bandana": 90, "% found under a respirator": 90}
_AT_LEAST |= {"% of turns from profile to profile under one id": 100}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    parser.add_argument("--photos", type=Path, help="the recipe's, for FairFace and Pointing'04")
    parser.add_argument("--alone", action="store_true", help="without MediaPipe")
    options = parser.parse_args()
    aligner, data = scralign.Aligner(options.model), options.data

    def find(image: Image) -> list[Points]:
        return [face.points for face in aligner.find(image)]

    def fit(case: Case) -> Points:
        return aligner.align(case.image, case.box).points

    columns = {"ours": _measure(find, fit, data, options.photos, grey=True)}
    columns["ours"]["Extra faces in the clips"] = _extra_faces(find, data)
    if options.photos:
        columns["ours"] |= _turning_heads(aligner, options.photos)
    if not options.alone:
        peer = MediaPipeMesh([case.image for case in load_cases(data / TRAIN, 100, grey=False)])
        columns["MediaPipe"] = _measure(peer.find, peer.fit, data, options.photos, grey=False)
    ours = columns["ours"]
    rows = [(name, *(column.get(name) for column in columns.values())) for name in ours]
    print_table("Errors are on the faces that each one finds, or is given", ("", *columns), rows)
    print_targets(
        [Target(name, ours[name], "at most", _AT_MOST[name]) for name in ours if name in _AT_MOST]
        + [
            Target(name, ours[name], "at least", _AT_LEAST[name])
            for name in ours
            if name in _AT_LEAST
        ]
    )


def _measure(
    find: Find, fit: Fit, data: Path, photos: Path | None, *, grey: bool
) -> dict[str, float]:
    tests, rng = load_test_sets(data, None, grey=grey), np.random.default_rng(0)
    figures = _accuracy(fit, load_cases(data / TRAIN, grey=grey), tests) | _by_pose(
        find, data, grey=grey
    )

    def found(cases: Sequence[Case]) -> float:
        return 100 * float(
            np.mean([match(find(each.image), each.points) is not None for each in cases])
        )

    common = tests["common"]
    figures["% found under a bandana"] = found([with_bandana(case, rng) for case in common])
    figures["% found under a respirator"] = found([with_respirator(case, rng) for case in common])
    rolled = [place(case, (384, 384), roll=45 * (-1) ** n) for n, case in enumerate(common)]
    figures["% found rolled by 45 degrees"] = found(rolled)
    for side, frame in ((24, (640, 480)), (64, (1920, 1080))):
        small = [place(case, frame, scale=side / case.size.mean()) for case in common[::6]]
        figures[f"% found at {side} px in {frame[0]}x{frame[1]}"] = found(small)
    backgrounds = map(scralign.read_image, list_images(data / "backgrounds/test"))
    figures["False faces in backgrounds"] = sum(len(find(image)) for image in backgrounds)
    return figures | (_by_group(find, data, photos) if photos else {})


def _fits(fit: Fit, cases: Sequence[Case]) -> tuple[Points, list[Case]]:
    pairs = [(points, case) for case in cases if (points := fit(case)) is not None]
    return np.array([points for points, _ in pairs]), [case for _, case in pairs]


def _frames(predicted: Points) -> tuple[Points, Points]:
    centres = predicted.mean(1, keepdims=True)
    return centres, np.linalg.norm(predicted - centres, axis=2).mean(1)[:, None, None]


def _accuracy(fit: Fit, train: Sequence[Case], tests: dict[str, list[Case]]) -> dict[str, float]:
    """The mapped NME forgives each model its convention, by a matrix fitted for scoring alone."""
    predicted, cases = _fits(fit, train)
    centres, sizes = _frames(predicted)
    given, wanted = (
        ((each - centres) / sizes).swapaxes(1, 2).reshape(-1, 68)
        for each in (predicted, np.array([case.points for case in cases]))
    )
    matrix = np.linalg.solve(given.T @ given + _RIDGE * np.eye(68), given.T @ wanted).T

    figures, shares = {}, []
    for name, test in tests.items():
        predicted, cases = _fits(fit, test)
        centres, _ = _frames(predicted)
        figures[f"Mapped NME, {name}"] = face_errors(
            matrix @ (predicted - centres) + centres, cases
        ).mean()
        figures[f"Plain NME, {name}"] = face_errors(predicted, cases).mean()
        for points, case in zip(predicted, cases, strict=True):
            gap, eyes = np.linalg.norm(case.points[[62, 36]] - case.points[[66, 45]], axis=1)
            if gap > _WIDE_OPEN * eyes:
                shares.append(np.linalg.norm(points[62] - points[66]) / gap)
    figures["% of wide-open mouths given under 60% of their gap"] = 100 * np.mean(
        np.less(shares, 0.6)
    )
    return {name: float(value) for name, value in figures.items()}


def _by_pose(find: Find, data: Path, *, grey: bool) -> dict[str, float]:
    cases, angles = load_poses(data, grey=grey)
    errors = np.full(len(cases), np.nan)
    for row, case in enumerate(cases):
        if (index := match(shapes := find(case.image), case.points)) is not None:
            misses = np.linalg.norm(shapes[index][17:, :2] - case.points[17:], axis=1)
            errors[row] = 100 * misses.mean() / size_of(case.points)
    return {
        f"{figure}, yaw {name}": value
        for figure, values in (("% found", 100.0 * np.isfinite(errors)), ("Error", errors))
        for name, value in zip(YAW_RANGES, by_yaw(values, angles), strict=True)
    }


def _by_group(find: Find, data: Path, photos: Path) -> dict[str, float]:
    with (data / "fairface-groups.csv").open() as file:
        people = {Path(row["file"]).name: row for row in csv.DictReader(file)}
    groups: dict[str, dict[str, list[bool]]] = {
        kind: defaultdict(list) for kind in ("race", "age", "gender")
    }
    for path in filter(sources.is_for_reporting, sources.files(photos, sources.HEADS, "*.jpg")):
        is_found = match(find(scralign.read_image(path)), _FAIRFACE) is not None
        for kind, members in groups.items():
            members[people[path.name][kind]].append(is_found)
    figures = {
        "% of FairFace found": 100 * float(np.concatenate([*groups["race"].values()]).mean())
    }
    for kind, members in groups.items():
        shares = {
            f"{kind} {name} ({len(members[name])})": 100 * float(np.mean(members[name]))
            for name in sorted(members)
            if len(members[name]) >= _LARGE_GROUP
        }
        figures |= {f"Its worst {kind} group": min(shares.values()), **shares}
    return figures


def _extra_faces(find: Find, data: Path) -> int:
    """Each clip shows one person. Every frame is searched in full."""
    clips = sorted((data / "video").glob("*.mp4"))
    return sum(len(find(frame)[1:]) for clip in clips for _, frame in VideoReader(str(clip)))


def _turning_heads(aligner: scralign.Aligner, photos: Path) -> dict[str, float]:
    """Pointing'04's held-out people, whose level poses are 15 degrees apart, as clips."""
    clips = defaultdict(list)
    for photo in sources.face_photos(photos):
        if photo.source == sources.POINTING and photo.held_out:
            series, pitch, yaw = sources.pointing_pose(photo.path)
            if pitch == 0:
                clips[photo.path.parent, series].append((yaw, photo.path))
    kept = []
    for clip in clips.values():
        results = play(
            aligner, (scralign.read_image(path) for _, path in sorted(clip) for _ in range(3))
        )
        kept.append(all([face.id for face in faces] == [1] for faces in results))
    return {"% of turns from profile to profile under one id": 100 * float(np.mean(kept))}


if __name__ == "__main__":
    main()
