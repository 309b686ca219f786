"""Runs a version on one photo, which is not kept."""

import asyncio
import base64
import time
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, Query, Request
from numpy.typing import NDArray
from pydantic import BaseModel

from scralign import Aligner, Face, InputError, ModelError
from scralign._media.drawing import draw_faces
from scralign._media.images import read_image
from scralign._wording import counted
from scralign_service.auth.permissions import Reader
from scralign_service.dashboard.formats import duration
from scralign_service.errors import InvalidError
from scralign_service.http.body_limit import allow_body
from scralign_service.http.dependencies import CurrentBackend
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models.versions import get_version
from scralign_service.store.backend import Backend

router = APIRouter()

MAX_PHOTO_BYTES = 64 * 2**20
# The photo is reduced to this, for the browser and to keep the search short.
MAX_SIDE = 1600

_ONE_AT_A_TIME = asyncio.Lock()  # a decoded photo can take hundreds of megabytes


class Trial(BaseModel):
    picture: str
    caption: str


@router.post("/models/{name}/{number}/trial")
async def try_version(
    _: Reader,
    request: Request,
    backend: CurrentBackend,
    name: Name,
    number: VersionNumber,
    box: Annotated[tuple[float, float, float, float] | None, Query()] = None,
) -> Trial:
    """`box` is left, top, right and bottom, as fractions of the upright photo."""
    allow_body(request, MAX_PHOTO_BYTES)
    photo = await request.body()
    async with _ONE_AT_A_TIME:
        try:
            return await asyncio.to_thread(_run, backend, name, number, photo, box)
        except (InputError, ModelError) as error:
            raise InvalidError(str(error)) from error


def _run(
    backend: Backend, name: str, number: int, photo: bytes, box: tuple[float, ...] | None
) -> Trial:
    with backend.sessions() as session:
        sha256 = get_version(session, name, number).sha256
    aligner, image = Aligner(backend.storage.read("models", sha256)), _decode(backend, photo)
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
    jpeg = cv2.imencode(".jpg", draw_faces(image, faces))[1].tobytes()
    return Trial(
        picture=f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}", caption=caption
    )


def _decode(backend: Backend, photo: bytes) -> NDArray[np.uint8]:
    with backend.scratch_folder() as folder:
        file = folder / "photo"
        file.write_bytes(photo)
        try:
            image = read_image(file)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "the photo")) from error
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
