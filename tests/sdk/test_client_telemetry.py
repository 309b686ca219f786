import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import scralign
from scralign._device import description as device
from scralign._device import reporter, spool
from tests.sdk import model_variants
from tests.sdk.devices import frames, run_frames, run_program
from tests.sdk.relay import TELEMETRY, down, in_turn, losing_the_answer
from tests.support.server_fixtures import wait_until


def posted(relay):
    return [json.loads(request.content) for request in relay.seen(TELEMETRY)]


def spooled(relay):
    return [path for path in relay.cache_dir.glob("spool/*/*/*") if path.name != "lock"]


def spool_frames(client, model, *counts):
    """One batch for each count, which the service must not be taking."""
    aligner = client.aligner(model)
    for count in counts:
        run_frames(aligner, count)
        with pytest.raises(scralign.ServiceError):
            client.flush()


def test_a_flush_counts_each_frame_once_under_its_version(admin, model):
    run_frames(admin.aligner(f"{model}@stable"), 2)
    run_frames(admin.aligner(f"{model}@1"), 1)
    run_frames(admin.aligner(f"{model}@2"), 4)
    for _ in range(2):
        admin.flush()
        assert frames(admin, model) == {1: 3, 2: 4}


def test_a_batch_names_the_device_and_keeps_its_id_across_restarts(relay, model):
    for _ in range(2):
        with relay.client(device_type='Kiosk "7" é') as client:
            run_frames(client.aligner(model), 1)
    for batch in posted(relay):
        assert batch["installation"] == client.installation
        assert (batch["device_type"], batch["os"]) == ('Kiosk "7" é', device.operating_system())
    assert int(relay.seen(TELEMETRY)[1].headers["Scralign-Sent-At"]) >= batch["recorded_at"]


def test_clients_that_share_a_spool_report_by_themselves_while_threads_align(relay, admin, model):
    one, other = (relay.client(telemetry_interval=0.02) for _ in range(2))
    with one, other, ThreadPoolExecutor(4) as pool:
        list(pool.map(run_frames, [one.aligner(model), other.aligner(model)] * 2, [300] * 4))
        wait_until(lambda: frames(admin, model) == {1: 1200})
    ids = [batch["id"] for batch in posted(relay)]
    assert len(ids) == len(set(ids))


def test_a_batch_whose_answer_was_lost_goes_first_and_counts_once(relay, admin, model, monkeypatch):
    relay.faults[TELEMETRY] = in_turn(losing_the_answer, down)
    with relay.client() as client:
        spool_frames(client, model, 3)
        monkeypatch.setattr(time, "time_ns", lambda: 0)  # a board without a clock has restarted
        spool_frames(client, model, 2)
        monkeypatch.undo()
    relay.faults.clear()
    with relay.client() as restarted:
        restarted.flush()
    *repeats, last = posted(relay)
    assert all(batch == repeats[0] != last for batch in repeats)
    assert (frames(admin, model), spooled(relay)) == ({1: 5}, [])


def test_closing_in_an_outage_is_quiet(relay, admin, model, caplog):
    relay.faults[TELEMETRY] = down
    with relay.client() as client:
        spool_frames(client, model, 1, 2)
        run_frames(client.aligner(model), 4)
    assert "timings were not sent" in caplog.text
    relay.faults.clear()
    relay.client().close()
    assert frames(admin, model) == {1: 7}


def test_a_full_spool_drops_its_oldest(relay, admin, model, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BATCHES", 2)
    relay.faults[TELEMETRY] = down
    with relay.client() as client:
        spool_frames(client, model, 1, 2, 4, 8, 16)
        assert len(spooled(relay)) == 3
        relay.faults.clear()
    assert frames(admin, model) == {1: 1 + 8 + 16}


def test_a_damaged_batch_does_not_hold_up_the_rest(relay, admin, model, caplog):
    relay.faults[TELEMETRY] = down
    with relay.client() as client:
        spool_frames(client, model, 1, 2)
        next(relay.cache_dir.rglob("sending")).write_bytes(b'{"id": "cut sho')
        relay.faults.clear()
    assert (frames(admin, model), spooled(relay)) == ({1: 2}, [])
    assert "will not be sent again" in caplog.text


def test_another_models_batches_are_left_for_its_own_token(server, relay, admin, model):
    other = server.publish(model_variants.good())
    relay.faults[TELEMETRY] = down
    with relay.client() as client:
        spool_frames(client, other, 1)
    relay.faults.clear()
    with relay.client(admin.create_device_token("kiosks", model)["token"]) as client:
        run_frames(client.aligner(model), 2)
        client.flush()
    assert (frames(admin, model), len(spooled(relay))) == ({1: 2}, 1)


def test_closing_spools_and_returns_while_the_service_hangs(relay, model, monkeypatch):
    monkeypatch.setattr(reporter, "CLOSE_SECONDS", 0.05)
    relay.faults[TELEMETRY] = relay.hanging
    with relay.client(telemetry_interval=0.02) as client:
        aligner = client.aligner(model)
        run_frames(aligner, 1)
        wait_until(lambda: relay.seen(TELEMETRY))
        run_frames(aligner, 1)
    assert len(spooled(relay)) == 2


def test_a_replaced_model_is_let_go(relay, admin, model, monkeypatch):
    monkeypatch.setattr(reporter, "RETIREMENT_SECONDS", -1)
    with relay.client() as client:
        run_frames(client.aligner(model), 1)
        admin.promote(model, 2)
        client.aligner(model)
        client.flush()
        assert [watched.release.version for watched in client._reporter._watched] == [2]
    assert frames(admin, model) == {1: 1}


@pytest.mark.parametrize(("argument", "variable"), [(False, "1"), (True, "0"), (True, "Off")])
def test_the_off_switch(relay, model, monkeypatch, argument, variable):
    monkeypatch.setenv("SCRALIGN_TELEMETRY", variable)
    with relay.client(telemetry=argument) as client:
        run_frames(client.aligner(model), 1)
        client.flush()
    assert client.installation is None
    assert {request.method for request in relay.requests} == {"GET"}
    assert not any("installation" in request.url.params for request in relay.requests)
    assert not {"spool", "installation"} & {path.name for path in relay.cache_dir.iterdir()}


def test_a_mistyped_off_switch_is_not_taken_for_on(relay, monkeypatch):
    monkeypatch.setenv("SCRALIGN_TELEMETRY", "disabled")
    with pytest.raises(scralign.InputError, match="SCRALIGN_TELEMETRY"):
        relay.client()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"Raspberry Pi 5 Model B Rev 1.0\0", "Raspberry Pi 5 Model B"),
        (b"NUC13ANKi7\n", "NUC13ANKi7"),
        (b"x" * 99, "x" * 64),
        (b"To Be Filled By O.E.M.\n", None),
        (b"\0", None),
    ],
)
def test_a_board_is_called_by_its_own_name(tmp_path, monkeypatch, content, expected):
    monkeypatch.setattr(device, "MODEL_FILES", (tmp_path / "absent", tmp_path / "model"))
    nameless = device.default_device_type()
    (tmp_path / "model").write_bytes(content)
    assert device.default_device_type() == (expected or nameless)


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("69999\n", "nominal"),
        ("70000", "fair"),
        ("80000", "serious"),
        ("85000", "critical"),
        ("", None),
        ("-273000", None),
    ],
)
def test_a_board_sends_its_heat(relay, model, tmp_path, monkeypatch, text, state):
    monkeypatch.setattr(device, "THERMAL_FILE", tmp_path / "temp")
    device.THERMAL_FILE.write_text(text)
    with relay.client() as client:
        run_frames(client.aligner(model), 1)
    assert posted(relay)[0].get("thermal_state") == state


def test_a_frame_with_two_faces_counts_once_and_one_with_none_not_at_all(relay, model, portrait):
    with relay.client() as client:
        aligner = client.aligner(model)
        for frame in (np.hstack([portrait, portrait]), np.zeros_like(portrait)):
            aligner.find(frame)
    assert [(batch["faces"], batch["frames_with_face"]) for batch in posted(relay)] == [(2, 1)]


def test_a_cache_that_cannot_be_written_stops_nothing(relay, admin, model):
    relay.cache_dir.touch()
    relay.faults[TELEMETRY] = in_turn(losing_the_answer, None)
    with relay.client(public_key=admin.signing_key()) as client:
        spool_frames(client, model, 1)
        admin.promote(model, 2)
        run_frames(client.aligner(model), 2)
    assert frames(admin, model) == {1: 1, 2: 2}


def test_a_disk_that_fills_up_stops_nothing(relay, admin, model):
    program = """
import resource
with scralign.Client() as client:
    run_frames(client.aligner(model), 1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    run_frames(client.aligner(f"{model}@2"), 2)
"""
    assert "cannot be written" in run_program(relay, model, program).stderr
    assert frames(admin, model) == {1: 1, 2: 2}
    assert [path.suffix for path in (relay.cache_dir / "partial").iterdir()] == [".lock"] * 2


def test_a_program_that_never_closes_reports_at_exit(relay, admin, model):
    program = """
run_frames(scralign.Client().aligner(model), 1)
assert not {"fastapi", "pydantic", "cv2", "scralign_service"} & set(sys.modules)
"""
    assert run_program(relay, model, program).returncode == 0
    assert frames(admin, model) == {1: 1}


def test_what_a_killed_program_was_sending_is_sent_by_the_next(relay, admin, model):
    relay.faults[TELEMETRY] = relay.hanging
    program = """
import pathlib, time
run_frames(scralign.Client(telemetry_interval=0.02).aligner(model), 1)
while not list(pathlib.Path(os.environ["SCRALIGN_CACHE_DIR"]).rglob("sending")):
    time.sleep(0.01)
os.kill(os.getpid(), 9)
"""
    assert run_program(relay, model, program).returncode == -signal.SIGKILL
    relay.unblocked.set()
    relay.client().close()
    assert frames(admin, model) == {1: 1}


def test_forked_children_report_their_own_frames_and_get_updates(server, admin, model):
    program = """
import multiprocessing, time
client = scralign.Client(update_interval=0.02)
aligner = client.aligner(model)
run_frames(aligner, 1)
if os.fork() == 0:
    run_frames(aligner, 10)
    sys.exit()
assert os.wait()[1] == 0

def work():
    run_frames(aligner, 100)
    client.promote(model, 2)
    while aligner.version != 2:
        time.sleep(0.01)
    run_frames(aligner, 5)

worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
"""
    assert run_program(server, model, program).returncode == 0
    assert frames(admin, model) == {1: 111, 2: 5}


def test_a_child_forked_during_another_threads_update_can_track(server, model):
    program = """
import signal, threading
tracker = scralign.Tracker(scralign.Aligner())
frame = numpy.random.default_rng(0).integers(0, 255, (720, 1280), numpy.uint8)

def track():
    while True:
        tracker.update(frame, 0)

threading.Thread(target=track, daemon=True).start()
for _ in range(5):
    while not tracker._one_at_a_time.locked():
        pass
    if os.fork() == 0:
        signal.alarm(20)
        tracker.update(frame, 0)
        os._exit(0)
    assert os.wait()[1] == 0
"""
    assert run_program(server, model, program).returncode == 0
