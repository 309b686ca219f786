import shutil
import zipfile

import numpy as np
import pytest
import trustme

import scralign
from scralign._client.packing import open_as_zip
from scralign_service.learning.data import read_dataset
from tests.sdk.relay import in_turn, losing_the_answer
from tests.sdk.scenarios import page
from tests.support.server_fixtures import BRIEF_TRAINING, PATIENCE_SECONDS, unique_name


def test_upload_train_pull_align_and_report(server, admin, device_token, drawn_folder):
    name, progress = unique_name(), []
    sent = []
    assert admin.upload_dataset(name, drawn_folder, on_progress=sent.append)["faces"] == 100
    assert (sent, sent[-1]) == (sorted(sent), 1)
    assert sent[0] < 0.5
    job = admin.train(name, dataset=name, **BRIEF_TRAINING)
    job.wait(PATIENCE_SECONDS, on_progress=lambda job: progress.append(job.progress))
    assert progress == sorted(progress)
    assert (progress[-1], job.version) == (1, 1)
    assert admin.worst_fits(name).startswith(b"\xff\xd8")

    samples = read_dataset(drawn_folder).samples[:10]
    with server.client(device_token, device_type="Pi 5") as device:
        assert device.pull(f"{name}@stable") == device.pull(f"{name}@1")
        aligner = device.aligner(f"{name}@stable")
        for sample in samples:
            points = aligner.align(sample.read_image(), sample.box).points
            error = np.linalg.norm(points - sample.points, axis=1).mean()
            assert error < 0.1 * (sample.box[2] - sample.box[0])

    [group] = admin.telemetry_summary(name)
    assert (group["version"], group["device_type"], group["frames"]) == (1, "Pi 5", 10)
    assert group["kernel_targets"] == [scralign.kernel_target()]
    assert 0 < group["p50_us"] <= group["p99_us"]


def test_a_folder_its_zip_and_links_to_it_are_one_data_set(
    admin, drawn_folder, uploaded_faces, tmp_path
):
    archive = shutil.make_archive(tmp_path / "faces", "zip", drawn_folder)
    linked = tmp_path / "linked"
    (linked / ".git").mkdir(parents=True)
    (linked / ".git" / "config").write_text("private")
    (linked / "faces").symlink_to(drawn_folder)
    (linked / "loop").symlink_to(linked)
    for path in (archive, linked):
        assert admin.upload_dataset("copy", path)["sha256"] == uploaded_faces["sha256"]
    assert "copy" in [dataset["name"] for dataset in admin.datasets()]


def test_reads_its_settings_from_the_environment(server, device_token, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRALIGN_URL", f"{server.url}/")
    monkeypatch.setenv("SCRALIGN_TOKEN", device_token)
    monkeypatch.setenv("SCRALIGN_CACHE_DIR", str(tmp_path))
    with scralign.Client() as client:
        assert client.pull(server.publish(b"first")).is_relative_to(tmp_path)
    monkeypatch.delenv("SCRALIGN_URL")
    with pytest.raises(scralign.InputError, match="SCRALIGN_URL"):
        scralign.Client()


def test_manages_channels_and_tokens(server, admin):
    model = server.publish(b"first", b"second")
    token = admin.create_device_token("kiosks", model, channels=["stable", "beta"])
    admin.promote(model, 2, "beta")
    with server.client(token["token"]) as device:
        assert device.pull(f"{model}@beta").read_bytes() == b"second"
        admin.delete_channel(model, "beta")
        with pytest.raises(scralign.NotFoundError, match="no channel 'beta'"):
            device.pull(f"{model}@beta")
        with pytest.raises(scralign.AccessError, match="may not"):
            device.promote(model, 2)
        assert device.pull(model).read_bytes() == b"first"
        admin.revoke_token(token["id"])
        with pytest.raises(scralign.AccessError, match="revoked"):
            device.pull(model)
    assert token["id"] not in [each["id"] for each in admin.tokens()]


@pytest.mark.parametrize(
    "options",
    [
        {"url": "127.0.0.1:8000"},
        {"url": "http://127.0.0.1:port"},
        {"token": "two words"},
        {"timeout": 0},
        {"telemetry_interval": float("nan")},
        {"update_interval": -1},
        {"device_type": "x" * 65},
        {"device_name": "two\nlines"},
        {"public_key": "c2hvcnQ="},
        {"ca_file": "absent.pem"},
        {"ca_file": __file__},
    ],
)
def test_names_a_bad_option(server, options):
    with pytest.raises(scralign.InputError, match=f"^{next(iter(options))}: "):
        scralign.Client(**{"url": server.url, **options})


@pytest.mark.parametrize("reference", ["", "face@", "@stable", "../face", "face@a/b", "a@1@2", 3])
def test_refuses_a_malformed_reference(admin, reference):
    with pytest.raises(scralign.InputError, match="face@stable"):
        admin.pull(reference)


def test_explains_bad_arguments(admin, tmp_path):
    with pytest.raises(scralign.InputError, match="absent: No such file"):
        admin.upload_dataset("mine", tmp_path / "absent")
    with pytest.raises(scralign.ServiceError, match="holds no files"):
        admin.upload_dataset("mine", tmp_path)
    with pytest.raises(scralign.InputError, match=r"^name: 'my data'"):
        admin.upload_dataset("my data", tmp_path)
    with pytest.raises(scralign.InputError, match="JSON"):
        admin.train("face", "mine", settings={"effort": float("inf")})
    admin.close()
    with pytest.raises(scralign.InputError, match="closed"):
        admin.models()


def test_an_annotation_file_takes_its_images_along_and_nothing_else(admin, drawn_folder, tmp_path):
    named = ["notes/My face.JPG", "notes/more/caf\u00e9.jpg", "images/IMG_1.jpg", "far/b.jpg"]
    private = ["notes/test.tps", "notes/taxes.pdf", "notes/pass\u00e9.jpg", "images/IMG_2.jpg"]
    for name in (*named, *private, "notes/LICENSE"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("other")
    written = ["my face.jpg", "more\\cafe\u0301.jpg", "C:/scans/IMG_1.jpg", "../far/b.jpg"]
    with (tmp_path / "notes/train.tps").open("w") as file:
        for sample, name, spelling in zip(
            read_dataset(drawn_folder).samples, named, written, strict=False
        ):
            shutil.copy(sample.image, tmp_path / name)
            points = "".join(f"{x} {160 - y}\n" for x, y in sample.points)
            file.write(f"LM=68\n{points}IMAGE={spelling}\n")
    with open_as_zip(tmp_path / "notes/train.tps") as archive:
        assert {*zipfile.ZipFile(archive).namelist()} == {
            *named,
            "notes/train.tps",
            "notes/LICENSE",
        }
    assert admin.upload_dataset(unique_name(), tmp_path / "notes/train.tps")["faces"] == 4
    with pytest.raises(scralign.InputError, match="names no image"):
        admin.upload_dataset("mine", tmp_path / "notes/test.tps")


def test_a_job_whose_answer_was_lost_is_queued_once(relay, uploaded_faces):
    name = unique_name()
    relay.faults["/v1/jobs"] = in_turn(losing_the_answer, None)
    with relay.client() as client:
        job = client.train(name, uploaded_faces["name"], **BRIEF_TRAINING).cancel()
        assert [each.id for each in client.jobs(model=name)] == [job.id]


def test_a_portals_page_is_no_success(relay, model, tmp_path):
    relay.faults[""] = page(200)
    with relay.client() as client:
        for ask in (
            lambda: client.revoke_token("a"),
            lambda: client.contact_sheet("a"),
            lambda: client.download_dataset("a", tmp_path / "a.zip"),
        ):
            with pytest.raises(scralign.UnreachableError, match="not a scralign service's"):
                ask()


def test_lists_are_followed_to_their_end(server, relay):
    def in_pages_of_two(request, forward):
        request.url = request.url.copy_set_param("limit", 2)
        return forward(request)

    model = server.publish(b"1", b"2", b"3", b"4", b"5")
    relay.faults[""] = in_pages_of_two
    with relay.client() as client:
        assert sorted(each["version"] for each in client.versions(model)) == [1, 2, 3, 4, 5]
    assert len(relay.requests) == 3


def test_trusts_a_private_ca_when_told_to_and_no_other(start_server, tmp_path, monkeypatch):
    ours, certificate = trustme.CA(), tmp_path / "service.pem"
    ours.cert_pem.write_to_path(tmp_path / "ours.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    server = start_server(tls_cert=certificate, tls_key=certificate, run_worker=False)
    model = server.publish(b"first")
    assert server.url.startswith("https://")
    for ca_file in (None, tmp_path / "other.pem"):
        client = server.client(ca_file=ca_file)
        with client, pytest.raises(scralign.UnreachableError, match="SCRALIGN_CA_FILE"):
            client.pull(model)
    with server.client(ca_file=tmp_path / "ours.pem") as client:
        assert client.pull(model).read_bytes() == b"first"
    monkeypatch.setenv("SCRALIGN_CA_FILE", str(tmp_path / "ours.pem"))
    with server.client() as client:
        assert client.version(model)["version"] == 1
