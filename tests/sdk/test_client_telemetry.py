import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import scralign
from scralign._connection import Connection
from tests.server_fixtures import PATIENCE_SECONDS, wait_until


@pytest.fixture
def model(server, served_model_bytes):
    return server.publish(served_model_bytes, served_model_bytes)


def run_frames(aligner, count):
    for _ in range(count):
        aligner.align(np.zeros((64, 64), np.uint8), (8, 8, 56, 56))


def frames(client, model):
    return {group["version"]: group["frames"] for group in client.telemetry_summary(model)}


def test_a_flush_counts_each_frame_once_under_its_version(admin, model):
    run_frames(admin.aligner(f"{model}@stable"), 2)
    run_frames(admin.aligner(f"{model}@1"), 1)
    run_frames(admin.aligner(f"{model}@2"), 4)
    for _ in range(2):
        admin.flush()
        assert frames(admin, model) == {1: 3, 2: 4}


def test_reports_by_itself_while_threads_align(server, model):
    with server.client(telemetry_interval=0.01) as client, ThreadPoolExecutor(3) as pool:
        list(pool.map(run_frames, [client.aligner(model)] * 3, [300] * 3))
        wait_until(lambda: frames(client, model) == {1: 900})


def test_a_batch_whose_answer_was_lost_is_not_counted_twice(admin, model, monkeypatch):
    send = Connection.send

    def lose_the_answer(*arguments):
        send(*arguments)
        raise scralign.UnreachableError("lost")

    run_frames(admin.aligner(model), 3)
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "send", lose_the_answer)
        with pytest.raises(scralign.UnreachableError):
            admin.flush()
    run_frames(admin.aligner(model), 2)
    admin.flush()
    assert frames(admin, model) == {1: 5}


def test_an_outage_loses_no_frames_and_closing_in_one_is_quiet(
    start_server, served_model_bytes, caplog
):
    server = start_server()
    model = server.publish(served_model_bytes)
    with server.client() as client:
        client.pull(model)
        server.stop()
        aligner = client.aligner(model)
        for _ in range(2):
            run_frames(aligner, 3)
            with pytest.raises(scralign.UnreachableError):
                client.flush()
        server.start()
        client.flush()
        assert frames(client, model) == {1: 6}
        run_frames(aligner, 1)
        server.stop()
    assert "timings were not sent" in caplog.text
    run_frames(aligner, 1)


def test_a_program_that_never_closes_reports_at_exit(server, admin, device_token, model):
    program = (
        "import sys, numpy, scralign\n"
        "url, token, cache, model = sys.argv[1:]\n"
        "aligner = scralign.Client(url, token, cache_dir=cache).aligner(model)\n"
        "aligner.align(numpy.zeros((64, 64), numpy.uint8), (8, 8, 56, 56))\n"
        "assert not {'fastapi', 'pydantic', 'cv2', 'scralign_service'} & set(sys.modules)"
    )
    arguments = [server.url, device_token, server.cache_dir, model]
    subprocess.run(
        [sys.executable, "-c", program, *arguments], check=True, timeout=PATIENCE_SECONDS
    )
    assert frames(admin, model) == {1: 1}
