import hashlib
import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

import scralign
from scralign_service.learning import TrainedModel
from scralign_service.models.publishing import add_version, store_files
from scralign_service.models.purging import purge_files
from scralign_service.models.tables import Version
from scralign_service.store.database import now
from tests.support.server_fixtures import SMALL_MODEL, refusal, unique_name

pytestmark = pytest.mark.both_layouts


@pytest.fixture
def model(server):
    return f"/v1/models/{server.publish(b'first', b'second')}"


def test_versions_count_from_one_and_carry_their_hash(api, model):
    versions = api.get(f"{model}/versions").json()["versions"]
    assert [version["version"] for version in versions] == [1, 2]
    assert api.get(f"{model}/versions/2/file").content == b"second"
    assert versions[1]["sha256"] == hashlib.sha256(b"second").hexdigest()
    for method in ("PUT", "PATCH"):
        refusal(api.request(method, f"{model}/versions/1"), 405)


def test_only_the_first_version_is_released_by_itself(api, model):
    assert api.get(model).json()["channels"] == {"stable": 1}
    assert api.get(f"{model}/channels/latest").json()["version"] == 2


def test_a_device_gets_only_what_a_channel_points_at(api, device_api, model):
    assert device_api.get(f"{model}/versions/1/file").content == b"first"
    assert set(device_api.get(f"{model}/versions/1").json()) == {
        "model",
        "version",
        "sha256",
        "size_bytes",
        "signature",
    }
    for path in ("versions/2", "versions/2/file", "channels/latest", "versions/1/worst-fits"):
        refusal(device_api.get(f"{model}/{path}"), 403)
    api.put(f"{model}/channels/beta", json={"version": 2})
    assert device_api.get(f"{model}/versions/2/file").content == b"second"
    assert api.delete(f"{model}/channels/beta").status_code == 204
    refusal(device_api.get(f"{model}/versions/2/file"), 403)


def test_says_which_part_is_missing(api, model):
    assert "no model named 'absent'" in refusal(api.get("/v1/models/absent/versions/1"), 404)
    assert "no channel 'beta'" in refusal(api.get(f"{model}/channels/beta"), 404)
    assert "path.number" in refusal(api.get(f"{model}/versions/{10**30}"), 422)


def add(server, name, stored, job_id):
    with server.backend.sessions.begin() as session:
        return add_version(session, name, stored, {}, job_id=job_id).version


def test_ten_jobs_that_finish_together_get_ten_numbers_and_repeats_get_none(server, api):
    name, stored = unique_name(), server.store(b"model")
    jobs = [unique_name() for _ in range(10)]
    with ThreadPoolExecutor(20) as pool:
        numbers = list(pool.map(lambda job: add(server, name, stored, job), jobs * 2))
    assert sorted(numbers[:10]) == list(range(1, 11))
    assert numbers[10:] == numbers[:10]
    assert api.get(f"/v1/models/{name}").json()["latest"] == 10


def with_metadata(text=None, **fields):
    """The small model with other metadata, which is its last section."""
    text = text or json.dumps(scralign.Aligner(SMALL_MODEL).metadata | fields).encode()
    file = bytearray(SMALL_MODEL.read_bytes())
    entry = file.index(b"META")
    (offset,) = struct.unpack_from("<i", file, entry + 4)
    file[offset:] = text + bytes(-len(text) % 64)
    struct.pack_into("<i", file, entry + 8, len(text))
    struct.pack_into("<i", file, 8, len(file))
    struct.pack_into("<I", file, 12, zlib.crc32(file[16:]))
    return bytes(file)


def test_an_uploaded_model_becomes_one_version_however_often_it_is_sent(api):
    versions, file = f"/v1/models/{unique_name()}/versions", SMALL_MODEL.read_bytes()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.post(versions, content=file), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
    (version,) = api.get(versions).json()["versions"]
    metadata = scralign.Aligner(file).metadata
    assert version["sha256"] == hashlib.sha256(file).hexdigest()
    assert version["needed_runtime"] == "0.1.0"
    assert version["report"].items() >= metadata["report"].items()
    assert version["lineage"]["recipe"]["seed"] == metadata["provenance"]["seed"]
    assert version["lineage"]["uploaded_by"] == "admin"
    assert api.get(f"{versions}/1/file").content == file
    assert "was uploaded" in refusal(api.get(f"{versions}/1/worst-fits"), 404)
    second = api.post(versions, content=with_metadata(licence="CC0-1.0")).json()
    assert (second["version"], second["licence"]) == (2, "CC0-1.0")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "not a usable model"),
        (SMALL_MODEL.read_bytes()[:-64], "not a usable model"),
        (SMALL_MODEL.read_bytes().replace(b"provenance", b"Provenance"), "checksum"),
        (with_metadata(b"{"), "metadata is corrupt"),
        (with_metadata(report=3), "metadata.report"),
        (with_metadata(b"{}"), "metadata.scheme: Field required"),
        (with_metadata(scheme=scralign.Aligner().metadata["scheme"]), "the model's 5 points"),
        (with_metadata(b'{"report": {"a": "\\ud800"}}'), "not valid text"),
        (with_metadata(b'{"report": {"a": %s}}' % (b"[" * 300 + b"]" * 300)), "32 levels"),
        (with_metadata(b"[" * 100_000), "not a usable model"),
    ],
    ids=[
        "empty",
        "cut",
        "changed",
        "json",
        "report",
        "bare",
        "scheme",
        "surrogate",
        "deep",
        "deeper",
    ],
)
def test_a_bad_upload_is_refused_and_adds_nothing(api, file, cause):
    model = f"/v1/models/{unique_name()}"
    assert cause in refusal(api.post(f"{model}/versions", content=file), 422)
    refusal(api.get(model), 404)


def test_a_page_of_versions_is_shorter_if_their_metadata_is_large(api):
    versions = f"/v1/models/{unique_name()}/versions"
    for letter in "abc":
        api.post(versions, content=with_metadata(report={"notes": letter * 3_000_000}))
    first = api.get(versions).json()
    rest = api.get(versions, params={"cursor": first["next_cursor"]}).json()
    assert [[each["version"] for each in page["versions"]] for page in (first, rest)] == [
        [1, 2],
        [3],
    ]


@pytest.mark.both_layouts
def test_the_dashboards_pages_stay_small_if_metadata_is_large(server, admin, api):
    loss = {"fraction": 0.5, "training_loss": 1, "validation_loss": 1}
    curve = {"errors": [0.25] * 250_000, "shares": [0.5] * 250_000}
    words = dict.fromkeys(("preset", "seed", "settings", "scralign"), "x" * 500_000)
    files = [
        with_metadata(report={"nme": 1, "align_us": 1e308}, provenance=words, licence="x" * 10**6),
        with_metadata(report={"curves": [loss | {"step": f"{n:0200}"} for n in range(10_000)]}),
        with_metadata(report={"nme": 3.25, "curve": curve}),
    ]
    model = unique_name()
    for file in files:
        api.post(f"/v1/models/{model}/versions", content=file).raise_for_status()
    with server.http(None) as viewer:
        viewer.get(admin.dashboard_link())
        paths = [f"?model={model}", f"?model={model}&before=3", *(f"/{model}/{n}" for n in "123")]
        pages = [viewer.get(f"/dashboard/models{path}").raise_for_status().text for path in paths]
    assert max(map(len, pages)) < 150_000
    assert all(words in pages[0] for words in ("Version 3", "3.25%", "Older versions"))
    assert f"/{model}/1" not in pages[0]


def test_a_report_may_hold_what_is_not_a_number(api):
    file = with_metadata(report={"nme": float("nan")})
    versions = f"/v1/models/{unique_name()}/versions"
    assert api.post(versions, content=file).status_code == 201
    assert api.get(f"{versions}/1").json()["report"]["nme"] is None


def test_an_upload_as_a_form_is_told_the_right_way(api):
    answer = api.post("/v1/models/a/versions", files={"file": b"SCRM"})
    assert "--data-binary" in refusal(answer, 422)


@pytest.mark.parametrize(
    ("headers", "status", "content", "content_range"),
    [
        ({"Range": "bytes=2-"}, 206, b"cond", "bytes 2-5/6"),
        ({"Range": "bytes=1-2", "If-Range": "TAG"}, 206, b"ec", "bytes 1-2/6"),
        ({"Range": "bytes=4-99"}, 206, b"nd", "bytes 4-5/6"),
        ({"Range": "bytes=-1"}, 206, b"d", "bytes 5-5/6"),
        ({"Range": "bytes=-99"}, 206, b"second", "bytes 0-5/6"),
        ({"Range": "bytes=2-", "If-Range": '"other"'}, 200, b"second", None),
        ({"Range": "bytes=0-1,3-4"}, 200, b"second", None),
        ({"Range": "bytes=3-1"}, 200, b"second", None),
        ({"If-None-Match": '"other", W/TAG'}, 304, b"", None),
        ({"If-None-Match": '"other"'}, 200, b"second", None),
    ],
)
def test_downloads_are_conditional_and_partial(api, model, headers, status, content, content_range):
    tag = f'"{hashlib.sha256(b"second").hexdigest()}"'
    headers = {name: value.replace("TAG", tag) for name, value in headers.items()}
    answer = api.get(f"{model}/versions/2/file", headers=headers)
    assert (answer.status_code, answer.content) == (status, content)
    assert (answer.headers["ETag"], answer.headers.get("Content-Range")) == (tag, content_range)


def test_a_download_states_its_size(api, model):
    assert api.head(f"{model}/versions/2/file").headers["Content-Length"] == "6"
    answer = api.get(f"{model}/versions/2/file", headers={"Range": "bytes=6-"})
    assert "6 bytes" in refusal(answer, 416)
    assert answer.headers["Content-Range"] == "bytes */6"


def test_what_a_channel_points_at_cannot_be_deleted(api, model):
    api.put(f"{model}/channels/stable", json={"version": 2, "percent": 5})
    for path in ("", "/versions/1", "/versions/2"):
        assert "stable" in refusal(api.delete(model + path), 409)
    assert api.delete(f"{model}/channels/stable").status_code == 204
    assert api.delete(model).status_code == 204
    refusal(api.get(model), 404)
    assert model.rpartition("/")[2] not in api.get("/v1/models").text


def test_a_deleted_version_is_gone_and_its_number_with_it(server, api, model):
    assert api.delete(f"{model}/versions/2").status_code == 204
    for path in ("versions/2", "versions/2/file"):
        refusal(api.get(f"{model}/{path}"), 404)
    refusal(api.put(f"{model}/channels/stable", json={"version": 2}), 404)
    assert api.get(f"{model}/channels/latest").json()["version"] == 1
    server.publish(b"third", name=model.rpartition("/")[2])
    assert [each["version"] for each in api.get(f"{model}/versions").json()["versions"]] == [1, 3]


def test_a_promotion_and_a_deletion_never_both_succeed(server, api):
    model = f"/v1/models/{server.publish(*[b'model'] * 9)}"
    with ThreadPoolExecutor(2) as pool:
        for number in range(2, 10):
            promotion = pool.submit(api.put, f"{model}/channels/beta", json={"version": number})
            deletion = pool.submit(api.delete, f"{model}/versions/{number}")
            statuses = (promotion.result().status_code, deletion.result().status_code)
            assert statuses in {(200, 409), (404, 204)}


def test_the_files_of_deleted_versions_go_unless_they_are_wanted(server, api):
    shared, alone = unique_name().encode(), unique_name().encode()
    returning = with_metadata(licence=unique_name())
    name, backend = server.publish(shared, shared, alone, returning), server.backend

    def stored():
        hashes = (hashlib.sha256(file).hexdigest() for file in (shared, alone, returning))
        return [backend.storage.exists("models", sha256) for sha256 in hashes]

    for number in (2, 3, 4):
        api.delete(f"/v1/models/{name}/versions/{number}")
    purge_files(backend)
    assert stored() == [True, True, True]
    with backend.sessions.begin() as session:
        deleted = update(Version).where(Version.model == name, Version.version > 1)
        session.execute(deleted.values(purge_at=now()))
    store_files(backend, TrainedModel(model=returning, report={}, worst_fits=b""))
    purge_files(backend)
    assert stored() == [True, False, True]
    assert api.get(f"/v1/models/{name}/versions/1/worst-fits").content == b"picture"


def test_pages_neither_skip_nor_repeat_when_the_list_changes(server, api):
    versions = f"/v1/models/{server.publish(*[b'model'] * 6)}/versions"
    pages = [api.get(versions, params={"limit": 2}).json()]
    api.delete(f"{versions}/2")
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.get(versions, params={"limit": 2, "cursor": cursor}).json())
    assert [[each["version"] for each in page["versions"]] for page in pages] == [
        [1, 2],
        [3, 4],
        [5, 6],
    ]


@pytest.mark.parametrize("kind", ["models", "tokens"])
def test_pages_add_up_to_the_list(server, api, kind):
    for _ in range(3):
        server.publish(b"model")
        api.post("/v1/tokens", json={"name": "paged", "scope": "read"})
    whole = api.get(f"/v1/{kind}").json()[kind]
    first = api.get(f"/v1/{kind}", params={"limit": 2}).json()
    rest = api.get(f"/v1/{kind}", params={"cursor": first["next_cursor"]}).json()
    assert (len(first[kind]), first[kind] + rest[kind]) == (2, whole)
    for cursor in ("nonsense", "WzEsMl0=", "é"):
        assert "query.cursor" in refusal(api.get(f"/v1/{kind}", params={"cursor": cursor}), 422)
