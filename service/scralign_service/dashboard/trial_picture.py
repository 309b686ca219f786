"""The part of a trial that runs in a child process: decode the photo, align and draw."""

import base64
import time
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from scralign import Aligner, Face, InputError
from scralign._media.drawing import draw_faces
from scralign._media.images import encode_image, read_image
from scralign._wording import counted
from scralign_service.child import Report
from scralign_service.dashboard.formats import duration

# The photo is reduced to this, for the browser and to keep the search short.
MAX_SIDE = 1600


class Trial(BaseModel):
    picture: str
    caption: str


def draw_trial(_: Report, model: Path, photo: Path, box: tuple[float, ...] | None) -> Trial:
    aligner, image = Aligner(model.read_bytes()), _read_reduced(photo)
    if box:
        height, width = image.shape[:2]
        boxes = [tuple(np.multiply(box, [width, height, width, height]).tolist())]
        faces, caption = _align(aligner, image, boxes)
    elif aligner.has_detector:
        began = time.perf_counter()
        faces = aligner.find(image)
        caption = _describe(faces, "Found and aligned", time.perf_counter() - began)
    else:
        faces, caption = _align(aligner, image, [face.box for face in Aligner().find(image)])
        caption += " This version has no detector, so the bundled face detector searched."
    jpeg = encode_image("trial.jpg", draw_faces(image, faces))
    return Trial(
        picture=f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}", caption=caption
    )


def _read_reduced(photo: Path) -> NDArray[np.uint8]:
    try:
        image = read_image(photo)
    except InputError as error:
        raise InputError(str(error).replace(str(photo), "the photo")) from error
    height, width = image.shape[:2]
    scale = min(1, MAX_SIDE / max(height, width))
    size = (max(1, round(scale * width)), max(1, round(scale * height)))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def _align(
    aligner: Aligner, image: NDArray[np.uint8], boxes: list[tuple[float, ...]]
) -> tuple[list[Face], str]:
    began = time.perf_counter()
    faces = [aligner.align(image, box) for box in boxes]
    return faces, _describe(faces, "Aligned", time.perf_counter() - began)


def _describe(faces: list[Face], verb: str, seconds: float) -> str:
    if not faces:
        return "Found no face."
    confidences = ", ".join(f"{face.confidence:.2f}" for face in faces)
    return (
        f"{verb} {counted(len(faces), 'face')} in {duration(seconds * 1e6)} on the service's "
        f"machine, from cold. Confidence: {confidences}."
    )
