import shutil

import numpy as np
import pytest

import scralign
from scralign_service.learning.data import read_dataset
from tests.server_fixtures import BRIEF_TRAINING, PATIENCE_SECONDS, unique_name


def test_upload_train_pull_align_and_report(server, admin, device_token, faces_to_upload):
    name, progress = unique_name(), []
    assert admin.upload_dataset(name, faces_to_upload)["faces"] == 60
    job = admin.train(name, dataset=name, **BRIEF_TRAINING)
    job.wait(PATIENCE_SECONDS, on_progress=lambda job: progress.append(job.progress))
    assert progress == sorted(progress)
    assert (progress[-1], job.version) == (1, 1)
    assert admin.worst_fits(name).startswith(b"\xff\xd8")

    samples = read_dataset(faces_to_upload).samples[:10]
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
    admin, faces_to_upload, uploaded_faces, tmp_path
):
    archive = shutil.make_archive(tmp_path / "faces", "zip", faces_to_upload)
    linked = tmp_path / "linked"
    (linked / ".git").mkdir(parents=True)
    (linked / ".git" / "config").write_text("private")
    (linked / "faces").symlink_to(faces_to_upload)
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
    token = admin.create_device_token("kiosks")
    admin.promote(model, 2, "beta")
    with server.client(token["token"]) as device:
        assert device.pull(f"{model}@beta").read_bytes() == b"second"
        admin.delete_channel(model, "beta")
        with pytest.raises(scralign.NotFoundError, match="no channel 'beta'"):
            device.pull(f"{model}@beta")
        with pytest.raises(scralign.AccessError, match="device token may not"):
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
        {"device_type": "x" * 65},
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
