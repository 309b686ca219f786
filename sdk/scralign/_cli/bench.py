"""`scralign bench`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import scralign
from scralign._cli.remote import CaFileOption, Json, JsonOption, TokenOption, UrlOption, describe
from scralign._protocol import MAX_LABEL_LENGTH

if TYPE_CHECKING:
    from scralign._bench.scene import Pixels

_CALLS = ("align", "find", "track")
_COLUMNS = ("call", "fps", "p50_us", "p95_us", "p99_us", "faces_per_frame", "confidence")
# Keeps the clip's figures apart from those of programs on the same kind of device.
_LABEL_SUFFIX = " (bench)"


def bench(
    model: Annotated[
        str | None,
        typer.Option(
            help="A .scrm file, or a version on the service such as face@stable.",
            show_default="the bundled face model",
        ),
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(
            help="An image or, in the base install, a .npy file.",
            show_default="a built-in face",
        ),
    ] = None,
    frames: Annotated[
        int, typer.Option(min=1, max=10**6, help="How many frames to time for each call.")
    ] = 1000,
    report: Annotated[
        bool, typer.Option("--report", help="Send the tracker's timings to the service.")
    ] = False,
    as_json: JsonOption = False,
    url: UrlOption = None,
    token: TokenOption = None,
    ca_file: CaFileOption = None,
) -> None:
    """Measure a model's load time and latency on this device."""
    from scralign._bench.scene import built_in_pictures
    from scralign._bench.timing import measure
    from scralign._device.description import default_device_type, operating_system

    pictures = {str(image): _read_picture(image)} if image else built_in_pictures()
    chosen_type = os.getenv("SCRALIGN_DEVICE_TYPE")
    device_type = chosen_type or default_device_type()
    if model and "@" in model and not Path(model).exists() and not model.endswith(".scrm"):
        label = chosen_type or device_type[: MAX_LABEL_LENGTH - len(_LABEL_SUFFIX)] + _LABEL_SUFFIX
        with scralign.Client(
            url, token, ca_file=ca_file, device_type=label, telemetry=report, update_interval=None
        ) as client:
            if report and not client.installation:
                raise scralign.InputError("--report: SCRALIGN_TELEMETRY has turned reporting off")
            served = client.aligner(model)
            model = f"{model.partition('@')[0]}@{served.version}"
            figures = measure(client.pull(model), pictures, frames, served)
            client.flush()
    elif report:
        raise scralign.InputError("--report needs a version on the service: --model face@stable")
    else:
        figures = measure(Path(model) if model else None, pictures, frames)
    result = {
        "model": model or "bundled",
        "device_type": device_type,
        "os": operating_system(),
        "runtime_version": scralign.__version__,
        "kernel_target": scralign.kernel_target(),
        "reported": report,
    } | figures
    print(json.dumps(result) if as_json else _summary(result))


def _read_picture(path: Path) -> "Pixels":
    import numpy as np

    if path.suffix.lower() != ".npy":
        from scralign._media.images import read_image

        return read_image(path)
    try:
        picture = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise scralign.InputError(f"{path}: is not a NumPy array: {error}") from None
    is_picture = picture.ndim >= 2 and picture.shape[2:] in ((), (3,)) and picture.size
    if picture.dtype != np.uint8 or not is_picture:
        raise scralign.InputError(
            f"{path}: holds {picture.dtype} {picture.shape}, not a grey or BGR picture of uint8"
        )
    return np.asarray(picture)


def _summary(result: Json) -> str:
    lines = [
        "{device_type}, {os}, scralign {runtime_version}, {kernel_target} kernels",
        "Model: {model}, {points} points, loaded in {load_ms:.1f} ms",
        "Input: {picture}, in frames of {frame[width]}x{frame[height]} BGR; one thread\n",
    ]
    lines = [line.format_map(result) for line in lines]
    lines.append(
        describe([{"call": call, **result[call]} for call in _CALLS if result[call]], _COLUMNS)
    )
    if not result["find"]:
        lines.append("\nThe model has no detector, so find and track were not measured.")
    elif not result["track"]:
        lines.append(
            "\nThe model found nothing to track. Pass an image of its object with --image."
        )
    if result["reported"]:
        lines.append("\nReported to the service.")
    return "\n".join(lines)
