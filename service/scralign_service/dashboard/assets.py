"""Scripts, styles and what pages need to run models, served from the installed packages."""

import gzip
import mimetypes
import re
import zlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request, Response

from scralign._aligner import BUNDLED_MODEL
from scralign._bench.scene import built_in_pictures, film
from scralign._media.images import encode_image
from scralign_service.dashboard.service import PAGE_PATH
from scralign_service.errors import MissingError

STATIC_PATH = f"{PAGE_PATH}/static"

router = APIRouter()

_WEB_MODULE = BUNDLED_MODEL.with_name("_web")
_FILES = {
    "plotly.min.js": files("plotly") / "package_data" / "plotly.min.js",
    "bundled.scrm": BUNDLED_MODEL,
    **{file.name: file for file in Path(__file__).with_name("static").iterdir()},
    **{
        f"scralign/{file.relative_to(_WEB_MODULE).as_posix()}": file
        for file in _WEB_MODULE.rglob("*.*")
    },
}
_TEST_PICTURE = "test-picture.jpg"


@cache
def _edition() -> str:
    """One for all files, since modules name each other by relative addresses."""
    checksum = 0
    for name in sorted(_FILES):
        checksum = zlib.crc32(_FILES[name].read_bytes(), checksum)
    return f"{checksum:x}"


def asset_url(name: str) -> str:
    """It changes with the files, so browsers may keep what it names."""
    return f"{STATIC_PATH}/{_edition()}/{name}"


@cache
def map_style_ids() -> list[str]:
    """Plotly adds inline styles for its maps, which pages forbid, unless it finds these ids."""
    return re.findall(
        r'getElementById\("([0-9a-f]{64})"\)', _FILES["plotly.min.js"].read_text("utf-8")
    )


def _read(name: str) -> bytes:
    return _test_picture() if name == _TEST_PICTURE else _FILES[name].read_bytes()


@cache
def _test_picture() -> bytes:
    return encode_image(_TEST_PICTURE, film(built_in_pictures()["photo"], 1)[0])


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_read(name), compresslevel=4)


@router.get("/static/{edition}/{name:path}")
def get_asset(request: Request, edition: str, name: str) -> Response:
    if name not in _FILES and name != _TEST_PICTURE:
        raise MissingError(f"the dashboard has no file named {name!r}")
    # During an upgrade, a page may come from one release and its request go to another.
    keeping = "max-age=31536000, immutable" if edition == _edition() else "no-store"
    headers = {"Cache-Control": keeping, "Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        content, headers["Content-Encoding"] = _compressed(name), "gzip"
    else:
        content = _read(name)
    return Response(content, headers=headers, media_type=mimetypes.guess_type(name)[0])
