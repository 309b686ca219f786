"""`scralign track`."""

import csv
import json
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, TextIO

import typer

import scralign
from scralign._cli.faces import MinSizeOption, ModelOption, face_record

RecordWriter = Callable[[int, float, "list[scralign.Face]"], None]


def track(
    source: Annotated[
        str, typer.Argument(metavar="VIDEO|CAMERA", help="A file, or a camera's number.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl or .csv file.",
            show_default="JSON Lines on standard output, unless drawing",
        ),
    ] = None,
    draw: Annotated[Path | None, typer.Option(help="A video to write, such as out.mp4.")] = None,
    model: ModelOption = None,
    min_size: MinSizeOption = None,
    max_faces: Annotated[int | None, typer.Option(show_default="32")] = None,
    smooth: Annotated[bool, typer.Option(help="Steady the points with a One Euro filter.")] = True,
) -> None:
    """Follow the faces in a video or a camera. Ctrl-C stops, and keeps what was written."""
    from scralign._cli.progress import progress_bar
    from scralign._media.drawing import draw_faces
    from scralign._media.video import VideoReader, VideoWriter

    paths = [path.resolve() for path in (Path(source), output, draw) if path]
    if len(set(paths)) < len(paths):
        raise scralign.InputError("the video, --output and --draw must be three different files")
    if output and output.suffix.lower() not in (".csv", ".jsonl", ".ndjson"):
        raise scralign.InputError(f"{output}: --output must end in .jsonl or .csv")
    aligner = scralign.Aligner(model)
    tracker = scralign.Tracker(aligner, min_size=min_size, max_faces=max_faces, smooth=smooth)
    stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())

    with ExitStack() as stack:
        video = stack.enter_context(closing(VideoReader(source)))
        drawn = draw and stack.enter_context(closing(VideoWriter(draw, video.fps)))
        file = stack.enter_context(output.open("w", newline="")) if output else sys.stdout
        is_csv = output and output.suffix.lower() == ".csv"
        write = _csv_writer(file, aligner.point_count) if is_csv else _json_lines_writer(file)
        show = stack.enter_context(progress_bar())
        began, frames, with_faces = time.perf_counter(), 0, 0
        for seconds, frame in video:
            faces = tracker.update(frame, seconds)
            if output or not draw:
                write(frames, seconds, faces)
            if drawn:
                drawn.write(draw_faces(frame, faces))
            frames, with_faces = frames + 1, with_faces + bool(faces)
            fps = frames / (time.perf_counter() - began)
            show(video.frame_count and frames / video.frame_count, "Tracking", f"{fps:,.0f} FPS")
            if stop.is_set():
                break
    tracking_fps = frames * 1e9 / aligner.take_timings().total_ns
    print(
        f"{frames:,} frames, {with_faces:,} with a face; {fps:,.0f} FPS in all, "
        f"{tracking_fps:,.0f} FPS for tracking alone",
        file=sys.stderr,
    )


def _json_lines_writer(file: TextIO) -> RecordWriter:
    def write(frame: int, seconds: float, faces: "list[scralign.Face]") -> None:
        record = {"frame": frame, "time": round(seconds, 4), "faces": list(map(face_record, faces))}
        print(json.dumps(record), file=file, flush=True)

    return write


def _csv_writer(file: TextIO, point_count: int) -> RecordWriter:
    table = csv.writer(file)
    coordinates = [f"{axis}{point}" for point in range(point_count) for axis in "xy"]
    table.writerow(
        ["frame", "time", "id", "confidence", "left", "top", "right", "bottom", *coordinates]
    )

    def write(frame: int, seconds: float, faces: "list[scralign.Face]") -> None:
        for face in map(face_record, faces):
            points = [value for point in face["points"] for value in point]
            table.writerow(
                [frame, round(seconds, 4), face["id"], face["confidence"], *face["box"], *points]
            )

    return write
