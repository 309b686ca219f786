"""Puts each face's points into the pixels of its image as it will be read, and checks they fit."""

import numpy as np

from scralign._labels.annotation import Annotation, Points, bounds_of, span_of
from scralign._labels.folder import Folder
from scralign._labels.problems import FaultError
from scralign._media.orientation import Size, turn_box, turn_points, turned_size
from scralign_service.learning.arrays import Shapes
from scralign_service.learning.data.shape_model import as_complex, examples, typical_shape
from scralign_service.learning.shapes import fit_similarity

_MAX_OVERHANG = 0.75  # of the span of the points inside; a face may be cut off by the edge
_MIN_EXAMPLES = 3
# How well a shape matches the upright one with no turn: 1 fully, 0 on its side, -1 upside down.
_CLEARLY_UPRIGHT, _CLEARLY_NOT = 0.8, 0.5


def place_points(folder: Folder, faces: list[Annotation]) -> list[Annotation]:
    faces = folder.findings.keep_valid(faces, lambda face: _place(folder, face))
    if all(face.picture.orientation == 1 for face in faces):
        return faces
    upright = _upright_shape(faces)
    return folder.findings.keep_valid(faces, lambda face: _orient(folder, face, upright))


def size_of(face: Annotation) -> Size:
    return turned_size(face.picture.stored_size, face.picture.orientation if face.upright else 1)


def _place(folder: Folder, face: Annotation) -> None:
    stored = face.picture.stored_size
    shown = turned_size(stored, face.picture.orientation)
    if face.stated_size not in (None, stored, shown):
        raise FaultError(
            face.place,
            f"was annotated on an image of {_text(face.stated_size or stored)}, but "
            f"{folder.name(face.image)} is {_text(shown)}; was it resized or rotated since?",
            "image_size",
        )
    if face.stated_size and stored != shown:
        face.on_stored_pixels = face.stated_size == stored
    face.upright = not face.on_stored_pixels
    size = size_of(face)
    if face.in_fractions:
        face.points = (face.points * size).astype(np.float32)
        face.box = face.box and tuple(np.multiply(face.box, size * 2).tolist())
    if face.y_up:
        face.points[:, 1] = size[1] - face.points[:, 1]
    if objection := _overhang(face.points, size):
        if stored != shown and not _overhang(face.points, (size[1], size[0])):
            objection += "; " + _exif_advice(face)
        where = f"{folder.name(face.image)} ({_text(size)})"
        raise FaultError(face.place, objection.replace("the image", where, 1), "outside_image")


def _overhang(points: Points, size: Size) -> str | None:
    left, top, right, bottom = bounds_of(points)
    if min(left, top) >= -0.5 and right <= size[0] and bottom <= size[1]:
        return None
    beyond = np.maximum(-0.5 - points, points - np.array(size)).max(1)
    inside = beyond <= 0
    if inside.sum() < (beyond > 0).sum():
        return "most points lie outside the image; was it resized after it was annotated?"
    worst = int(np.nanargmax(beyond))
    if beyond[worst] > _MAX_OVERHANG * span_of(points[inside]):
        return f"point {worst} lies {beyond[worst]:,.0f} pixels outside the image"
    return None


def _upright_shape(faces: list[Annotation]) -> Shapes | None:
    """From the photos with no EXIF turn, if their shapes agree on which way is up."""
    plain = [face.points for face in faces if face.picture.orientation == 1]
    if len(plain) >= _MIN_EXAMPLES:
        shapes = examples(plain)
        typical = typical_shape(shapes)
        agreement = np.quantile([_uprightness(shape, typical) for shape in shapes], 0.1)
        return typical if agreement > _CLEARLY_UPRIGHT else None
    if len(faces[0].points) != 68:
        return None
    face_68 = np.full(68, np.nan, np.complex64)
    face_68[[36, 45, 8]] = -1, 1, 2.5j  # the eyes' outer corners, and the chin
    return face_68


def _uprightness(shape: Shapes, upright: Shapes) -> float:
    there, back = fit_similarity(upright, shape)[0].item(), fit_similarity(shape, upright)[0].item()
    return float(np.sqrt(abs(there * back)) * np.cos(np.angle(there)))


def _orient(folder: Folder, face: Annotation, upright: Shapes | None) -> None:
    size, orientation = face.picture.stored_size, face.picture.orientation
    if orientation == 1:
        return
    turned = turn_points(face.points, size, orientation)
    as_written = when_turned = 0.0
    if upright is not None:
        as_written, when_turned = (
            _uprightness(as_complex(points), upright) for points in (face.points, turned)
        )
    if not face.on_stored_pixels:
        if as_written < _CLEARLY_NOT and when_turned > _CLEARLY_UPRIGHT:
            message = f"the shape is rotated compared with the others; {_exif_advice(face)}"
            raise FaultError(face.place, message, "orientation")
    elif as_written > _CLEARLY_UPRIGHT and when_turned < _CLEARLY_NOT:
        message = (
            f"the shape is upright in the stored pixels of {folder.name(face.image)}, so its EXIF "
            "orientation is not applied; if it was annotated as a viewer shows it, this is wrong"
        )
        folder.findings.add("warning", "orientation", face.place, message)
        face.oddity = "orientation"
    else:
        face.points, face.upright = turned, True
        face.box = face.box and turn_box(face.box, size, orientation)


def _exif_advice(face: Annotation) -> str:
    used, expected = "as it is stored", "as a viewer shows it"
    if face.on_stored_pixels:
        used, expected = expected, used
    return (
        f"the photo has an EXIF orientation and seems to be annotated {used}, "
        f"but {face.format} coordinates are of the photo {expected}"
    )


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
