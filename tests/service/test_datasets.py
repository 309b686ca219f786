import io
import json
import stat
import struct
import subprocess
import sys
import zipfile
import zlib
from hashlib import sha256

import cv2
import numpy as np
import pytest
from starlette.datastructures import UploadFile

from scralign_service.datasets.deletion import purge_files
from scralign_service.datasets.schemas import UploadForm
from scralign_service.datasets.service import get_dataset
from scralign_service.datasets.tables import Snapshot
from scralign_service.datasets.uploads import add_snapshot
from scralign_service.store.database import now
from tests.support.job_control import answer, files_of, upload, zipped
from tests.support.model_fixtures import run_scralign
from tests.support.server_fixtures import refusal
from tests.support.stores import unique_name


@pytest.fixture
def face(drawn_folder):
    """The files of a data set with one face, which no other test uploads."""
    files = files_of(drawn_folder)
    photo = files["face_00000.jpg"] + unique_name().encode()  # decoders stop at the image's end
    return {"a.jpg": photo, "a.pts": files["face_00000.pts"]}


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def is_stored(server, dataset):
    return server.backend.storage.exists("datasets", dataset["sha256"])


def refused_upload(server, content, status=422, **fields):
    """The reason given, once it is clear that nothing was kept."""
    with server.http() as api:
        before = server.backend.storage.keys("datasets"), api.get("/v1/datasets").json()
        detail = refusal(upload(api, content, **fields), status)
        after = server.backend.storage.keys("datasets"), api.get("/v1/datasets").json()
    assert after == before
    assert str(server.data_dir) not in detail
    return detail


@pytest.mark.both_layouts
def test_describes_an_upload_and_gives_it_back(api, face):
    archive, name = zipped({**face, "LICENSE": "CC0"}), unique_name()
    response = upload(api, archive, name)
    assert response.status_code == 201
    described = response.json()
    expected = {"name": name, "images": 1, "faces": 1, "points": 68, "licence": "CC0", "errors": 0}
    assert expected.items() <= described.items()
    assert api.get(f"/v1/datasets/{name}/report").json() == described.pop("report")
    for reference in (name, described["sha256"]):
        assert api.get(f"/v1/datasets/{reference}").json() == described
    assert unzipped(api.get(f"/v1/datasets/{name}/file").content) == unzipped(archive)


STRAYS = {".env": "SECRET=1", ".git/config": "remote", "notes.txt": "mine", "keys.json": "{}"}


@pytest.mark.both_layouts
def test_a_snapshot_never_changes_and_holds_only_what_it_uses(api, face):
    first = answer(upload(api, zipped(face)))
    routes = [f"/v1/datasets/{first['name']}{end}" for end in ("/file", "/report", "")]
    before = [api.get(route).content for route in routes]
    beside = face | STRAYS | {"family.jpg": face["a.jpg"]}
    above = STRAYS | {f"faces/{name}": content for name, content in face.items()}
    for files, name in ((beside, first["name"]), (above, None)):
        second = answer(upload(api, zipped(files), name))
        assert second["sha256"] == first["sha256"]
        assert api.get(f"/v1/datasets/{second['name']}/file").content == before[0]
    assert [api.get(route).content for route in routes] == before
    assert unzipped(before[0]) == face


def test_the_hash_is_of_a_listing_as_in_earlier_releases(api, face):
    listing = "".join(f"{sha256(face[name]).hexdigest()}  {name}\n" for name in sorted(face))
    assert answer(upload(api, zipped(face)))["sha256"] == sha256(listing.encode()).hexdigest()


@pytest.mark.both_layouts
def test_an_earlier_releases_zip_loses_its_hidden_files_and_no_others(server, api, face):
    def download_as_stored_earlier(archive):
        name = unique_name()
        server.backend.storage.put("datasets", name, archive)
        with server.backend.sessions.begin() as session:
            sizes = {"size_bytes": 1, "images": 1, "faces": 1}
            session.add(Snapshot(name=name, sha256=name, may_hold_hidden_files=True, **sizes))
        content = api.get(f"/v1/datasets/{name}/file").content
        assert server.backend.storage.read("datasets", name) == content
        assert api.get(f"/v1/datasets/{name}/report").json()["faces"] == 1
        api.delete(f"/v1/datasets/{name}")
        return content

    visible = face | {"notes.txt": b"mine", "keys.json": b"{}"}
    assert unzipped(download_as_stored_earlier(zipped(face | STRAYS))) == visible
    assert download_as_stored_earlier(clean := zipped(visible)) == clean


def test_pictures_of_people_need_an_admin(server, api, face):
    dataset, model = answer(upload(api, zipped(face)))["name"], server.publish(b"model")
    token = answer(api.post("/v1/tokens", json={"name": "reader", "scope": "read"}))["token"]
    with server.http(token) as reader:
        assert reader.get(f"/v1/datasets/{dataset}/report").status_code == 200
        for route in (
            f"/v1/datasets/{dataset}/contact-sheet",
            f"/v1/datasets/{dataset}/file",
            f"/v1/models/{model}/versions/1/worst-fits",
        ):
            refusal(reader.get(route), 403)
            assert api.get(route).status_code == 200


@pytest.mark.both_layouts
def test_keeps_the_usable_faces_and_reports_as_the_command_does(server, api, face, tmp_path):
    flawed = face | {"b.pts": face["a.pts"], "ü.jpg": "no picture", "ü.pts": face["a.pts"]}
    (tmp_path / "data.zip").write_bytes(archive := zipped(flawed))
    command = ("dataset", "check", "data.zip", "--json", "--sheet", "sheet.jpg")
    local = json.loads(run_scralign(*command, cwd=tmp_path).stdout)
    local_sheet = cv2.imread(tmp_path / local.pop("sheet"))
    assert "strict" in refused_upload(server, archive, strict="true")
    assert upload(api, archive, strict="true").json()["report"] == local
    dataset = answer(upload(api, archive))
    assert (dataset["faces"], dataset["errors"], dataset["report"]) == (1, 2, local)
    sheet = api.get(f"/v1/datasets/{dataset['name']}/contact-sheet")
    assert sheet.headers["content-type"] == "image/jpeg"
    pixels = cv2.imdecode(np.frombuffer(sheet.content, np.uint8), cv2.IMREAD_COLOR)
    assert cv2.absdiff(pixels, local_sheet).mean() < 1


def test_takes_the_formats_that_the_readers_do(api, face):
    points = [(40, 40), (80, 42), (60, 70), (62, 90)]
    parts = "".join(f"<part name='{i}' x='{x}' y='{y}'/>" for i, (x, y) in enumerate(points))
    box = f"<box left='30' top='30' width='70' height='70'>{parts}</box>"
    keypoints = [value for point in points for value in (*point, 2)]
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "keypoints": keypoints}],
        "categories": [{"id": 1, "name": "face", "keypoints": list("abcd")}],
    }
    for name, text in {
        "a.xml": f"<dataset><images><image file='a.jpg'>{box}</image></images></dataset>",
        "a.json": json.dumps(coco),
        "a.csv": "image,x0,y0,x1,y1,x2,y2,x3,y3\na.jpg,40,40,80,42,60,70,62,90",
        "a.tps": "LM=4\n40 40\n80 42\n60 70\n62 90\nIMAGE=a.jpg",
    }.items():
        dataset = answer(upload(api, zipped({"a.jpg": face["a.jpg"], name: text})))
        assert (dataset["faces"], dataset["points"]) == (1, 4), name


def test_a_stated_licence_joins_the_archives_own_and_is_part_of_the_hash(api, face):
    archive = zipped({**face, "LICENSE": "CC0"})
    plain, repeated, blank, stated = (
        answer(upload(api, archive, **fields))
        for fields in ({}, {"licence": "CC0"}, {"licence": " "}, {"licence": "Ask\r\nfirst\n"})
    )
    assert plain["sha256"] == repeated["sha256"] == blank["sha256"] != stated["sha256"]
    assert (repeated["licence"], stated["licence"]) == ("CC0", "Ask\nfirst\n\nCC0")


@pytest.mark.both_layouts
def test_a_name_means_its_newest_upload_and_a_repeat_adds_none(api, face):
    name = unique_name()
    old, new, repeated = (
        answer(upload(api, zipped(face | change), name))["sha256"]
        for change in ({}, {"LICENSE": "CC0"}, {"LICENSE": "CC0"})
    )
    listed = api.get("/v1/datasets").json()["datasets"]
    assert [each["sha256"] for each in listed if each["name"] == name] == [new] == [repeated]
    snapshots = api.get(f"/v1/datasets/{name}/snapshots").json()["datasets"]
    assert [each["sha256"] for each in snapshots] == [new, old]
    answer(upload(api, zipped(face | {"LICENSE": "named like a hash"}), old))
    assert api.get(f"/v1/datasets/{old}").json()["name"] == name
    assert api.delete(f"/v1/datasets/{new}").status_code == 204
    assert api.get(f"/v1/datasets/{name}").json()["sha256"] == old


@pytest.mark.both_layouts
def test_files_go_with_the_last_name_that_has_them(server, api, face):
    one, other = (answer(upload(api, zipped(face))) for _ in range(2))
    assert api.delete(f"/v1/datasets/{one['name']}").status_code == 204
    assert is_stored(server, other)
    assert api.delete(f"/v1/datasets/{other['name']}").status_code == 204
    assert not is_stored(server, other)
    for route in ("", "/report", "/contact-sheet", "/file", "/snapshots"):
        refusal(api.get(f"/v1/datasets/{one['name']}{route}"), 404)


@pytest.mark.both_layouts
def test_a_deletion_never_takes_the_files_of_an_equal_upload(
    server, api, face, monkeypatch, tmp_path
):
    doomed, storage = answer(upload(api, zipped(face))), server.backend.storage

    def put_then_delete(*arguments):
        monkeypatch.undo()
        storage.put(*arguments)
        assert api.delete(f"/v1/datasets/{doomed['name']}").status_code == 204

    monkeypatch.setattr(storage, "put", put_then_delete)
    (tmp_path / "data.zip").write_bytes(zipped(face))
    with (tmp_path / "data.zip").open("r+b") as file:
        form = UploadForm(name=unique_name(), file=UploadFile(file))
        assert add_snapshot(server.backend, form).sha256 == doomed["sha256"]
    assert api.get(f"/v1/datasets/{form.name}/file").status_code == 200


def test_a_deletion_that_a_crash_cut_short_is_completed(server, api, face):
    dataset = answer(upload(api, zipped(face)))
    with server.backend.sessions.begin() as session:
        get_dataset(session, dataset["name"]).deleted_at = now()
    purge_files(server.backend)
    assert not is_stored(server, dataset)


def test_refuses_a_huge_image_among_sound_ones(server, face):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(bytes(60_001)), b"IEND")
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    detail = refused_upload(server, zipped(face | {"b.png": png, "b.pts": face["a.pts"]}))
    assert "b.png" in detail
    assert "limit" in detail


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


def test_states_each_limit(start_server, face):
    server = start_server(max_upload_bytes=50_000, max_unpacked_bytes=90_000, max_archive_entries=3)
    assert "limit of 50,000 bytes" in refused_upload(server, bytes(5_000_000), 413)
    assert "limit is 90,000" in refused_upload(server, zipped({"a": bytes(90_001)}), 413)
    assert "limit is 3" in refused_upload(server, zipped(dict.fromkeys("abcd", "")), 413)
    assert not list((server.data_dir / "scralign-scratch").glob("*/*/*"))


def test_the_api_leaves_scipys_memory_to_uploads():
    code = "import sys, scralign_service.http.server; print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_names_the_bad_field(api, face):
    assert refusal(upload(api, zipped(face), "../up"), 422).startswith("name:")
    assert refusal(api.post("/v1/datasets", data={"name": "x"}), 422) == "file: Field required"
    assert "file:" in refusal(api.post("/v1/datasets", data={"name": "x", "file": "text"}), 422)
    no_boundary = {"Content-Type": "multipart/form-data"}
    assert "boundary" in refusal(api.post("/v1/datasets", content="x", headers=no_boundary), 400)
    assert "'absent'" in refusal(api.get("/v1/datasets/absent"), 404)
