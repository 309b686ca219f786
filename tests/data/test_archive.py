import gc
import io
import zipfile
from contextlib import suppress

import pytest

from scralign_service.learning.data import read_dataset
from scralign_service.learning.data.archive import ArchiveTooLargeError, unpack
from scralign_service.learning.errors import DataError
from tests.data.exports import SHAPE, imglab, pts

LIMITS = {"max_bytes": 10**6, "max_entries": 100}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_zips_files_last_as_long_as_its_samples(make_folder):
    root = make_folder({"a.jpg": None})
    (root / "a.zip").write_bytes(
        zipped({"a.jpg": (root / "a.jpg").read_bytes(), "a.pts": pts(SHAPE)})
    )
    [sample] = read_dataset(root / "a.zip").samples
    gc.collect()
    assert sample.read_image(grey=True).shape == (100, 120)
    image = sample.image
    del sample
    gc.collect()
    assert not image.parent.exists()


def test_names_from_macos_are_utf8_without_saying_so(make_folder, tmp_path):
    photo = (make_folder({"a.jpg": None}) / "a.jpg").read_bytes()
    labels = imglab([("Zoë.jpg", SHAPE)]).encode()
    content = zipped({"Zo__.jpg": photo, "a.xml": labels}).replace(b"Zo__", "Zoë".encode())
    unpack(io.BytesIO(content), tmp_path, **LIMITS)
    assert read_dataset(tmp_path).samples[0].image.name == "Zoë.jpg"


def test_a_long_directory_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    content = zipped(dict.fromkeys(map(str, range(3000)), ""))
    monkeypatch.delattr(zipfile, "ZipInfo")
    with pytest.raises(ArchiveTooLargeError, match="3,000 entries; the limit is 100"):
        unpack(io.BytesIO(content), tmp_path, **LIMITS)


def test_a_local_zip_is_as_confined_as_an_upload(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"../a.pts": ""}))
    with pytest.raises(DataError, match=r"^a\.zip: '\.\./a\.pts': points outside"):
        read_dataset(tmp_path / "a.zip")


def test_no_damaged_byte_raises_anything_but_a_refusal(tmp_path):
    whole = zipped({"folder/a.txt": "text" * 10})
    for position in range(len(whole)):
        for value in (0x00, 0x01, 0x7F, 0xFF):
            file = tmp_path / f"{position}-{value}.zip"
            file.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
            with file.open("rb") as damaged, suppress(DataError):
                unpack(damaged, file.with_suffix(""), **LIMITS)
