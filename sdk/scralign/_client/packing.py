"""A data set as the zip file that the service takes."""

import html
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from scralign._errors import InputError
from scralign._media.folders import (
    VIDEO_SUFFIXES,
    decode_text,
    files_under,
    fold,
    image_folders_near,
    is_image,
    pts_stems,
)

_ANNOTATION_SUFFIXES = (".csv", ".json", ".pts", ".tps", ".txt", ".xml")
_COMPANIONS = re.compile(r"boxes\.csv|licen[cs]e(\.txt|\.md)?", re.IGNORECASE)
_WORD = re.compile(r"[\w.-]+")
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_PATH_UPWARDS = re.compile(r"""\.\.[\\/][^"'<>,;\t\r\n]+""")


@contextmanager
def open_as_zip(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.is_dir():
            archive = _pack(path, files_under(path))
        elif path.suffix.lower() in _ANNOTATION_SUFFIXES:
            members = _with_its_pictures(Path(os.path.abspath(path)))  # noqa: PTH100 (keeps links)
            archive = _pack(Path(os.path.commonpath(members)), members)
        else:
            archive = path.open("rb")
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r}: the file's name is not UTF-8") from error
    with archive:
        yield archive


def _pack(folder: Path, members: Iterable[Path]) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        # Uncompressed, since images are nearly all of the bytes. Zip has no dates before 1980.
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for member in members:
                if not member.is_file():
                    raise InputError(f"{member}: is a broken link, or is not a regular file")
                archive.write(member, member.relative_to(folder))
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _with_its_pictures(annotations: Path) -> list[Path]:
    """The file may lie among private ones, so only those that it names leave the machine."""
    text = _unescaped(decode_text(annotations.read_bytes()))
    words = {
        match[0] for match in _WORD.finditer(fold(f"{text} {' '.join(pts_stems(annotations))}"))
    }
    folder = annotations.parent
    near = [
        file for each in (folder, *image_folders_near(annotations)) for file in files_under(each)
    ]
    pictures = [file for file in near if _is_picture(file) and _is_named(file, words)]
    for written in _PATH_UPWARDS.findall(text):
        file = Path(os.path.normpath(folder / re.sub(r"[\\/]+", "/", written)))
        if _is_picture(file) and os.path.isfile(file):  # noqa: PTH113 (Path's raises on a long name)
            pictures.append(file)
    if not pictures:
        raise InputError(
            f"{annotations}: names no image that is near it; "
            "upload the folder that holds both it and the images"
        )
    companions = [file for file in folder.iterdir() if _COMPANIONS.fullmatch(file.name)]
    return sorted({annotations, *pictures, *companions})


def _unescaped(text: str) -> str:
    """With the names as they are on disk, and as JSON, XML or a URL spelled them."""
    plain = _JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), text)
    plain = unquote(html.unescape(plain))
    return text if plain == text else f"{text}\n{plain}"


def _is_picture(file: Path) -> bool:
    return is_image(file) or file.suffix.lower() in VIDEO_SUFFIXES


def _is_named(file: Path, words: set[str]) -> bool:
    return any(words.issuperset(_WORD.findall(fold(name))) for name in (file.name, file.stem))
