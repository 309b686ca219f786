"""Count ARM instructions, which are not times, and bytes fetched; and size the library."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from benchmarks.cases import load_cases
from benchmarks.faces import COMMON
from benchmarks.methods.dlib_trees import STOCK_MODEL
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import (
    CORTEX_A7,
    CORTEX_A53,
    CORTEX_A76,
    Processor,
    build_runtime,
    link_program,
    run,
)
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.staged_scenes import on_backgrounds
from scralign._aligner import BUNDLED_MODEL
from scralign._media.images import read_image
from scralign._media.video import VideoReader
from scralign_service.learning.data import list_images

_FACES, _SEARCHED_FRAMES, _TRACKED_FRAMES = 40, 4, 50
# dlib's instructions for a face, over ours.
_TARGETS = {CORTEX_A76: 6, CORTEX_A53: 5, CORTEX_A7: 3.5}


class Task(NamedTuple):
    name: str
    frames: Path
    frame_count: int
    arguments: tuple[object, ...] = ()


class Counter:
    def __init__(self, folder: Path) -> None:
        self._plugin = folder / "count.so"
        source = Path(__file__).parent / "native/count_instructions.c"
        run("cc", "-O2", "-shared", "-fPIC", source, "-o", self._plugin)

    def count(
        self,
        processor: Processor,
        program: Path,
        model: Path,
        task: Task,
        *,
        with_bytes: bool = True,
    ) -> list[float]:
        """Instructions and bytes for a frame. Subtracting an idle run leaves out the loading."""
        plugin = f"{self._plugin}{',bytes=on' if with_bytes else ''}"
        command = [*processor.emulator, "-plugin", plugin, program, model, task.frames]
        idle, busy = (
            subprocess.run(
                list(map(str, [*command, rounds, *task.arguments])), capture_output=True, check=True
            ).stderr.split()
            for rounds in (0, 1)
        )
        return [(int(b) - int(a)) / task.frame_count for a, b in zip(idle, busy, strict=True)]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--model", type=Path, action="append", help="instead of the bundled one; may be repeated"
    )
    options = parser.parse_args()
    models = options.model or [BUNDLED_MODEL]
    rows: list[tuple[Cell, ...]] = []
    targets = []
    with tempfile.TemporaryDirectory() as name:
        folder, counter = Path(name), Counter(Path(name))
        aligning, *others = _write_tasks(folder, options.data, options.limit or _FACES)
        for processor, bound in _TARGETS.items():
            build = build_runtime(f"{processor.triple}-benchmark", processor.cmake_option)
            ours = link_program(processor.tool("g++"), "align_faces.cpp", build)
            if processor != CORTEX_A53:  # which runs the A76's build
                targets += _measure_sizes(processor, ours, models[0], aligning.frames)
            # Emulating dlib's loading takes long, and its count does not change.
            kept = options.cache / f"dlib-{processor.triple}-{aligning.frame_count}.txt"
            if not kept.exists():
                peer = _build_dlib(processor, build, folder)
                count, _ = counter.count(processor, peer, STOCK_MODEL, aligning, with_bytes=False)
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(str(count))
            theirs = float(kept.read_text())
            rows.append((processor.name, "dlib", aligning.name, theirs / 1e3, None))
            for model, task in product(models, (aligning, *others)):
                count, fetched = counter.count(processor, ours, model, task)
                rows.append((processor.name, model.name, task.name, count / 1e3, fetched / 1e3))
                if task is aligning:
                    label = f"{processor.name}, {model.name}: dlib's count over ours"
                    targets.append(Target(label, theirs / count, "at least", bound))
    header = ("processor", "model", "task", "thousand instructions", "KB fetched")
    print_table("For a grey frame; bytes are the misses of a simulated 32 KB cache", header, rows)
    print_targets(targets)


def _write_tasks(folder: Path, data: Path, faces: int) -> list[Task]:
    cases = load_cases(data / COMMON, faces)
    paths = list_images(data / "backgrounds/test")[:_SEARCHED_FRAMES]
    scenes = on_backgrounds(cases, [read_image(path, grey=True) for path in paths], (640, 480))
    clip = islice(VideoReader(str(data / "video/webcam.mp4")), _TRACKED_FRAMES)
    video = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for _, frame in clip]

    def task(name: str, frames: Sequence[Any], *arguments: object) -> Task:
        path = write_frames(folder / name, [(frame, (0, 0, 0, 0)) for frame in frames])
        return Task(name, path, len(frames), arguments)

    boxed = write_frames(folder / "align", [(case.image, case.box) for case in cases])
    return [
        Task("align", boxed, len(cases)),
        task("find in 640x480 from 80 px", scenes, "find", 80),
        task("track, searching included", video, "track"),
    ]


def _build_dlib(processor: Processor, build: Path, folder: Path) -> Path:
    # Debian's settings name a BLAS that is not there for ARM. It would serve one small fit a face.
    headers = folder / processor.triple
    headers.mkdir()
    run("cp", "-rs", "/usr/include/dlib", headers)
    (headers / "dlib/config.h").unlink()
    (headers / "dlib/config.h").touch()
    neon = ["-mfpu=neon", "-funsafe-math-optimizations"] if processor == CORTEX_A7 else []
    return link_program(processor.tool("g++"), "dlib_faces.cpp", build, f"-I{headers}", *neon)


def _measure_sizes(processor: Processor, program: Path, model: Path, frames: Path) -> list[Target]:
    stripped = program.with_name("stripped.so")
    run(processor.tool("strip"), program.with_name("libscralign.so"), "-o", stripped)
    working = json.loads(run(*processor.emulator, program, model, frames, 0))["working_bytes"]
    return [
        Target(
            f"{processor.triple}: stripped library, KB", stripped.stat().st_size / 1e3, "under", 400
        ),
        Target(f"{processor.triple}: an aligner's working memory, MB", working / 1e6, "under", 2),
    ]


if __name__ == "__main__":
    main()
