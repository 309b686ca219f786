"""Time the JavaScript module in Node, Chromium and WebKit beside native dlib; its size and memory.

The engines are timed by the wall clock, so run this on a quiet machine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import psutil

import scralign
from benchmarks.browser.engines import PROGRAMS, Engine
from benchmarks.browser.size import MAX_KILOBYTES, MODULES, compressed_kilobytes
from benchmarks.cases import Case, load_cases
from benchmarks.faces import COMMON
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import microseconds, speed_ratio, time_rounds
from scralign._aligner import BUNDLED_MODEL
from scralign._bench.scene import built_in_pictures, film

_WORK = "benchmarks/browser/work.js"
# Long enough for a clock that ticks in milliseconds, and for an engine to optimise its code.
_ROUND_MS, _WARM_UP_MS = 60, 300
_FROM_BGR = {
    "grey": cv2.COLOR_BGR2GRAY,
    "rgba": cv2.COLOR_BGR2RGBA,
    "i420": cv2.COLOR_BGR2YUV_I420,
}
_LONG_RUN = "track, 640x480 I420"


@dataclass(frozen=True)
class Scene:
    name: str
    task: str
    cases: Sequence[Case]
    format: str
    times_dlib: float | None = None
    as_video_frames: bool = False

    def send_to(self, engine: Engine) -> bool:
        """Whether the engine can run it."""
        images = []
        for number, case in enumerate(self.cases):
            engine.files[str(number)] = cv2.cvtColor(case.image, _FROM_BGR[self.format]).tobytes()
            height, width = case.image.shape[:2]
            layout = {"width": width, "height": height, "format": self.format}
            images.append({"file": number, "box": list(map(float, case.box)), **layout})
        arguments = (self.name, self.task, images, self.as_video_frames)
        return bool(engine.call(_WORK, "prepare", *arguments))

    def for_dlib(self) -> list[Case]:
        if self.format == "rgba":
            return list(self.cases)
        greys = (cv2.cvtColor(case.image, cv2.COLOR_BGR2GRAY) for case in self.cases)
        return [
            replace(case, image=np.asarray(grey, np.uint8))
            for case, grey in zip(self.cases, greys, strict=True)
        ]


def main() -> None:
    parser = make_parser(__doc__)
    parser.set_defaults(limit=64)
    parser.add_argument("--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--engine", choices=PROGRAMS, action="append", help="by default all")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--frames", type=int, default=100_000, help="over which memory is watched")
    options = parser.parse_args()
    scenes = list(_scenes(options.data / COMMON, options.limit, options.model))
    dlib = Dlib()

    targets = [
        Target(f"KB with {name}, gzipped", compressed_kilobytes(name), "under", MAX_KILOBYTES)
        for name in MODULES
    ]
    for name in options.engine or PROGRAMS:
        with Engine(name) as engine:
            engine.files["model"] = options.model.read_bytes()
            targets += _measure_speed(engine, scenes, dlib, options.rounds)
            targets += _measure_memory(engine, options.frames)
    print_targets(targets)


def _scenes(folder: Path, limit: int, model: Path) -> Iterator[Scene]:
    photos = load_cases(folder, limit, grey=False)
    yield Scene("align, grey", "align", photos, "grey", times_dlib=7)
    yield Scene("align, RGBA", "align", photos, "rgba", times_dlib=7)
    aligner, camera = scralign.Aligner(model), []
    for frame in film(built_in_pictures()["photo"]):
        face = aligner.find(frame)[0]
        camera.append(Case(frame, face.box, face.points))
    yield Scene(_LONG_RUN, "track", camera, "i420", times_dlib=1)
    yield Scene("track, 640x480 RGBA", "track", camera, "rgba", times_dlib=1)
    yield Scene("track, 640x480 VideoFrame", "track", camera, "i420", 1, as_video_frames=True)
    yield Scene("the same, by copyTo", "copyAndTrack", camera, "i420", 1, as_video_frames=True)
    yield Scene("find, 640x480 RGBA", "find", camera, "rgba")
    yield Scene("crop to 112, 640x480 RGBA", "crop", camera, "rgba")


def _measure_speed(
    engine: Engine, scenes: Sequence[Scene], dlib: Dlib, rounds: int
) -> list[Target]:
    loading = engine.call(_WORK, "load")
    rows: list[tuple[Cell, ...]] = []
    targets = []
    for scene in scenes:
        if not scene.send_to(engine):
            continue
        engine.call(_WORK, "time", scene.name, _WARM_UP_MS)
        peer = {"dlib": dlib.calls(scene.for_dlib())}
        results, peer_seconds = [], np.empty(rounds)
        for index in range(rounds):
            results.append(engine.call(_WORK, "time", scene.name, _ROUND_MS))
            if scene.times_dlib:
                (peer_seconds[index],) = time_rounds(peer, 1)["dlib"]
        seconds, inside, faces = (
            np.array([result[figure] for result in results])
            for figure in ("seconds", "runtimeSeconds", "faces")
        )
        if faces.min() < 1:
            raise SystemExit(f"{engine.name}, {scene.name}: a frame had no face")
        row = (
            scene.name,
            microseconds(seconds),
            microseconds(seconds - inside) if inside.any() else None,
        )
        if scene.times_dlib:
            ratio = speed_ratio(seconds, peer_seconds)
            rows.append((*row, microseconds(peer_seconds), ratio))
            name = f"{engine.name}, {scene.name}: times dlib's speed"
            targets.append(Target(name, ratio, "at least", scene.times_dlib))
        else:
            rows.append((*row, None, None))
    print_table(
        f"{engine.name}, {loading['kernels']}; ready in {loading['milliseconds']:.0f} ms",
        ("", "us", "of which outside the runtime", "dlib's predictor us", "times dlib's speed"),
        rows,
    )
    return targets


def _measure_memory(engine: Engine, frames: int) -> list[Target]:
    """In ten parts, so that the engine gets its turns as it would between a camera's frames."""
    root, rows = psutil.Process(engine.process.pid), []
    for part in range(1, 11):
        engine.call(_WORK, "time", _LONG_RUN, 0, frames // 10)
        if part in (2, 6, 10):
            processes = (root, *root.children(recursive=True))
            resident = sum(process.memory_full_info().uss for process in processes)
            rows.append(
                (frames * part // 10, engine.call(_WORK, "moduleBytes") / 1e6, resident / 1e6)
            )
    print_table(f"{engine.name}'s memory, MB", ("frames", "the module", "all processes"), rows)
    module, processes = np.subtract(rows[-1], rows[0])[1:]
    return [
        Target(f"{engine.name}: MB that the module grew by", module, "at most", 0),
        Target(f"{engine.name}: MB that its processes grew by", processes, "under", 10),
    ]


if __name__ == "__main__":
    main()
