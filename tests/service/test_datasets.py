import io
import stat
import zipfile
from contextlib import suppress

import pytest

from scralign_service.datasets.archive import unpack
from scralign_service.errors import RequestError
from scralign_service.settings import Settings
from tests.server_fixtures import refusal, unique_name


@pytest.fixture
def face(faces_to_upload):
    """The files of a data set with one face."""
    image = min(faces_to_upload.glob("*.jpg"))
    return {"a.jpg": image.read_bytes(), "a.pts": image.with_suffix(".pts").read_bytes()}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(api, content, name=None):
    fields = {"name": name or unique_name()}
    return api.post("/v1/datasets", data=fields, files={"file": ("data.zip", content)})


def refused_upload(server, content, status=422):
    """The reason given, once it is clear that nothing was kept."""
    with server.http() as api:
        before = set(server.data_dir.glob("files/datasets/*")), api.get("/v1/datasets").json()
        detail = refusal(upload(api, content), status)
        after = set(server.data_dir.glob("files/datasets/*")), api.get("/v1/datasets").json()
    assert after == before
    assert str(server.data_dir) not in detail
    return detail


def test_describes_an_upload(api, face):
    response = upload(api, zipped({**face, "LICENSE": "CC0"}), "described")
    assert response.status_code == 201
    expected = {"name": "described", "images": 1, "faces": 1, "points": 68, "licence": "CC0"}
    assert expected.items() <= response.json().items()
    assert api.get("/v1/datasets/described").json() == response.json()


def test_the_hash_depends_on_the_content_alone(api, face):
    repacked = {f"wrapper/{name}": face[name] for name in reversed(face)}
    repacked |= {"__MACOSX/wrapper/._a.pts": "fork", ".DS_Store": "view"}
    plain, same, other = (
        upload(api, content).json()["sha256"]
        for content in (
            zipped(face),
            zipped(repacked, zipfile.ZIP_STORED),
            zipped({**face, "LICENSE": "CC0"}),
        )
    )
    assert plain == same != other


def test_a_name_means_its_newest_upload(api, face):
    name = unique_name()
    upload(api, zipped(face), name)
    newest = upload(api, zipped({**face, "LICENSE": "CC0"}), name).json()
    listed = api.get("/v1/datasets").json()["datasets"]
    assert [dataset for dataset in listed if dataset["name"] == name] == [newest]


def test_images_alone_are_backgrounds_only(api, face):
    dataset = upload(api, zipped({"wall.jpg": face["a.jpg"]})).json()
    assert (dataset["images"], dataset["faces"], dataset["points"]) == (1, 0, None)
    response = api.post("/v1/jobs", json={"model": "m", "dataset": dataset["name"]})
    assert "can only be `backgrounds`" in refusal(response, 422)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"a.pts": "version: 1\nn_points: 68\n{\n1 oops\n}"}, "a.pts"),
        ({"a.jpg": "no picture"}, "a.jpg: is damaged"),
        ({"boxes.csv": "image,left,top,right,bottom\nb.jpg,0,0,9,9"}, "boxes.csv"),
        ({"../escaped.txt": ""}, "'../escaped.txt': points outside"),
        ({"..\\escaped.txt": ""}, "points outside"),
        ({"/escaped.txt": ""}, "points outside"),
        ({"./a.pts": ""}, "occurs twice"),
        ({"a.pts/inner": ""}, "clashes"),
        ({"d/" * 17 + "x": ""}, "16 folders deep"),
        ({"x" * 256: ""}, "name over 255 bytes"),
    ],
)
def test_names_the_broken_file(server, face, change, cause):
    assert cause in refused_upload(server, zipped(face | change))
    assert not list(server.data_dir.rglob("escaped.txt"))


def test_refuses_what_is_no_data_set(server, face):
    assert "not a zip archive" in refused_upload(server, b"plain text")
    assert "cut short" in refused_upload(server, zipped(face)[:-30])
    assert "holds no files" in refused_upload(server, zipped({}))
    assert "no image" in refused_upload(server, zipped({"notes.txt": "hello"}))
    assert "wall.png: is damaged" in refused_upload(server, zipped({"wall.png": "hello"}))


def test_refuses_links_bombs_and_damage(server, face):
    link = zipfile.ZipInfo("b.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "'b.jpg': is a link" in refused_upload(server, zipped({**face, link: "a.jpg"}))
    assert "other than deflate" in refused_upload(server, zipped(face, zipfile.ZIP_BZIP2))
    bomb = zipped({**face, "zeros": bytes(65 * 2**20)})
    assert "100 times its size" in refused_upload(server, bomb, 413)
    damaged = zipped(face, zipfile.ZIP_STORED).replace(b"n_points", b"N_POINTS")
    assert "'a.pts': is damaged" in refused_upload(server, damaged)


def test_no_damaged_byte_raises_anything_but_a_refusal(tmp_path):
    settings = Settings()
    whole = zipped({"folder/a.txt": "text" * 10})
    for position in range(len(whole)):
        for value in (0x00, 0x01, 0x7F, 0xFF):
            file = tmp_path / f"{position}-{value}.zip"
            file.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
            with file.open("rb") as damaged, suppress(RequestError):
                unpack(damaged, file.with_suffix(""), settings)


def test_states_each_limit(start_server, face):
    server = start_server(max_upload_bytes=50_000, max_unpacked_bytes=90_000, max_archive_entries=3)
    assert "limit of 50,000 bytes" in refused_upload(server, bytes(5_000_000), 413)
    assert "limit is 90,000" in refused_upload(server, zipped({"a": bytes(90_001)}), 413)
    assert "limit is 3" in refused_upload(server, zipped(dict.fromkeys("abcd", "")), 413)
    assert not list((server.data_dir / "scralign-scratch").iterdir())


def test_names_the_bad_field(api, face):
    assert refusal(upload(api, zipped(face), "../up"), 422).startswith("name:")
    assert refusal(api.post("/v1/datasets", data={"name": "x"}), 422) == "file: Field required"
    assert "file:" in refusal(api.post("/v1/datasets", data={"name": "x", "file": "text"}), 422)
    no_boundary = {"Content-Type": "multipart/form-data"}
    assert "boundary" in refusal(api.post("/v1/datasets", content="x", headers=no_boundary), 400)
    assert "'absent'" in refusal(api.get("/v1/datasets/absent"), 404)
