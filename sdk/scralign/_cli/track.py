"""`scralign track`."""

import re
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeVar

import typer

import scralign
from scralign._cli.faces import (
    ANGLES,
    CountOption,
    ForceOption,
    MinConfidenceOption,
    MinSizeOption,
    MirroredOption,
    ModelOption,
    RotationOption,
    ToLabelOption,
    blank_fit,
    face_records,
)
from scralign._cli.outputs import Outputs, remove_old
from scralign._cli.progress import progress_bar
from scralign._wording import noun_of

Records = list[dict[str, Any]]
RecordWriter = Callable[[int, float, Records], None]
_Frame = TypeVar("_Frame")
_BATCH_PIXELS, _MAX_BATCH = 2**22, 32
_PROGRESS_SECONDS = 0.1


def track(
    source: Annotated[
        str,
        typer.Argument(
            metavar="VIDEO|CAMERA",
            help="A file, - for standard input, an RTSP or HTTP address, or a camera's number.",
        ),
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
    draw: Annotated[
        Path | None, typer.Option(help="Draw the faces to this video, such as out.mp4.")
    ] = None,
    model: ModelOption = None,
    min_size: MinSizeOption = None,
    max_faces: Annotated[
        int | None, typer.Option(help="The most faces to track at once.", show_default="32")
    ] = None,
    min_confidence: MinConfidenceOption = 0,
    rotation: RotationOption = 0,
    mirrored: MirroredOption = False,
    smooth: Annotated[bool, typer.Option(help="Smooth the points with a One Euro filter.")] = True,
    to_label: ToLabelOption = None,
    count: CountOption = 20,
    force: ForceOption = False,
) -> None:
    """Track the faces in a video or from a camera. Ctrl-C stops, and keeps what was written."""
    from scralign._media.video import VideoReader, VideoWriter, check_video_name

    outputs = Outputs([0 if source == "-" else Path(source), model], force)
    if output:
        outputs.claim(output, "--output")
        if output.suffix.lower() not in (".csv", ".jsonl", ".ndjson"):
            raise scralign.InputError(f"{output}: --output must end in .jsonl or .csv")
    if draw:
        from scralign._media.drawing import draw_faces

        check_video_name(outputs.claim(draw, "--draw"))
    aligner = scralign.Aligner(model)
    tracker = scralign.Tracker(aligner, min_size=min_size, max_faces=max_faces, smooth=smooth)
    update = partial(tracker.update, rotation=rotation, mirrored=mirrored)
    least_sure = None
    if to_label:
        from scralign._cli.least_sure import LeastSure

        least_sure = LeastSure(to_label, count, aligner, outputs, force)

    with ExitStack() as stack:
        video = stack.enter_context(closing(VideoReader(source, with_sound=bool(draw))))
        frames = video.frames()
        first = next(frames)  # before any old output is replaced
        file = stack.enter_context(remove_old(output).open("wb")) if output else sys.stdout.buffer
        drawn = draw and stack.enter_context(
            closing(VideoWriter(remove_old(draw), video.fps, video))
        )
        is_csv = output and output.suffix.lower() == ".csv"
        write = _csv_writer(file, aligner) if is_csv else _json_lines_writer(file)
        if least_sure:  # also after a break in the video
            stack.callback(least_sure.write)
        handler = signal.signal(signal.SIGINT, lambda *_: video.stop())
        stack.callback(signal.signal, signal.SIGINT, handler)
        show = stack.enter_context(progress_bar())
        began, shown, done, with_faces = time.perf_counter(), 0.0, 0, 0
        # Each step then finds its code and weights in the cache. A live frame must not wait.
        size = _BATCH_PIXELS // (first[1].width * first[1].height)
        size = min(size, _MAX_BATCH) if video.is_file and not draw else 1
        for batch in _in_batches(chain([first], frames), size):
            lumas = [(video.luma(frame), seconds) for seconds, frame in batch]
            tracked = [update(*each) for each in lumas]
            if min_confidence:
                tracked = [
                    [f for f in faces if f.confidence >= min_confidence] for faces in tracked
                ]
            records = iter(face_records([*chain(*tracked)]) if output or not draw else ())
            for (seconds, frame), faces in zip(batch, tracked, strict=True):
                if output or not draw:
                    write(done, seconds, [*islice(records, len(faces))])
                if drawn:
                    drawn.write(draw_faces(video.bgr(frame), faces, rotation, mirrored), seconds)
                if least_sure:
                    least_sure.offer_frame(video, frame, done, faces)
                done, with_faces = done + 1, with_faces + bool(faces)
            if not video.is_file:  # a program may be waiting for this frame
                file.flush()
            if (elapsed := time.perf_counter() - began) >= shown:
                shown = elapsed + _PROGRESS_SECONDS
                fraction = video.duration and seconds / video.duration
                show(fraction, "Tracking", f"{done / elapsed:,.0f} FPS")
        file.flush()
    tracking_fps = done * 1e9 / aligner.take_timings().total_ns
    print(
        f"{done:,} frames, {with_faces:,} with a {noun_of(aligner.metadata)}; "
        f"{done / elapsed:,.0f} FPS in all, {tracking_fps:,.0f} FPS for tracking alone",
        file=sys.stderr,
    )


def _in_batches(frames: Iterable[_Frame], size: int) -> Iterator[list[_Frame]]:
    """At a break in the video, the frames before it come before the error."""
    batch, error = [], None
    try:
        for frame in frames:
            batch.append(frame)
            if len(batch) >= size:
                yield batch
                batch = []
    except scralign.InputError as raised:
        error = raised
    if batch:
        yield batch
    if error:
        raise error


def _json_lines_writer(file: BinaryIO) -> RecordWriter:
    import orjson

    def write(frame: int, seconds: float, faces: Records) -> None:
        record = {"frame": frame, "time": round(seconds, 4), "faces": faces}
        file.write(orjson.dumps(record, option=options))

    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    return write


def _csv_writer(file: BinaryIO, aligner: "scralign.Aligner") -> RecordWriter:
    import orjson

    points, example = range(aligner.point_count), face_records([blank_fit(aligner)[1]])[0]
    columns = {
        "confidence": ["confidence"],
        "box": ["left", "top", "right", "bottom"],
        "points": [f"{axis}{point}" for point in points for axis in "xy"],
        "pose": ANGLES,
        # A model's own names, which a spreadsheet must not take for formulas.
        "measures": [re.sub(r"\W", "_", name) for name in example.get("measures", ())],
        "depths": [f"z{point}" for point in points],
        "visibility": [f"visibility{point}" for point in points],
    }
    keys = [key for key in columns if key in example]
    header = ["frame", "time", "id", *(name for key in keys for name in columns[key])]
    file.write(",".join(header).encode() + b"\r\n")

    def write(frame: int, seconds: float, faces: Records) -> None:
        for face in faces:
            row = [frame, round(seconds, 4), face["id"]]
            row += (
                [*face[key].values()] if isinstance(face[key], dict) else face[key] for key in keys
            )
            cells = orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(cells.translate(None, b"[]").replace(b"null", b"") + b"\r\n")

    return write
