"""What requests bring is decoded in a child process, which may fail in any way."""

import signal
import sys

import cv2
import numpy as np
import pytest

from scralign_service.errors import InvalidError, TooLargeError
from scralign_service.http import decoding
from scralign_service.http.decoding import decode
from scralign_service.store.outages import describe_outage
from tests.support import child_functions
from tests.support.job_control import files_of, upload, zipped
from tests.support.repository import ROOT
from tests.support.server_fixtures import refusal

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="macOS has no limit on memory")


@pytest.fixture(autouse=True)
def children_find_the_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    if not decoding._spare.empty():
        decoding._spare.get().close()


def test_a_child_is_used_again_unless_it_has_died():
    first = decode("it", child_functions.process_id)
    assert decode("it", child_functions.process_id) == first
    with pytest.raises(InvalidError, match=r"it: the process .* signal 14 "):
        decode("it", child_functions.die, signal.SIGALRM)
    assert decode("it", child_functions.process_id) != first


def test_a_child_that_the_kernel_kills_is_an_outage():
    with pytest.raises(MemoryError) as raised:
        decode("it", child_functions.die, signal.SIGKILL)
    assert describe_outage(raised.value).status == 503


def test_a_child_that_hangs_is_ended():
    with pytest.raises(InvalidError, match=r"it: takes over 0\.5 seconds"):
        decode("it", child_functions.die, signal.SIGSTOP, max_silent_seconds=0.5)


@linux_only
def test_the_limit_on_memory_is_each_calls_own():
    assert decode("it", child_functions.allocate, 2**20, max_bytes=2**28) == 2**20
    assert decode("it", child_functions.allocate, 2**29, max_bytes=2**30) == 2**29
    with pytest.raises(TooLargeError, match="limit of 268,435,456 bytes of memory"):
        decode("it", child_functions.allocate, 2**29, max_bytes=2**28)


@linux_only
def test_an_image_past_the_memory_limit_is_not_called_damaged(start_server, drawn_folder):
    server, files = start_server(max_check_memory_bytes=250 * 2**20), files_of(drawn_folder)
    face = {"a.jpg": files["face_00000.jpg"], "a.pts": files["face_00000.pts"]}
    huge = cv2.imencode(".png", np.zeros((15_000, 15_000), np.uint8))[1].tobytes()
    with server.http() as api:
        response = upload(api, zipped(face | {"b.png": huge, "b.pts": face["a.pts"]}))
        assert "bytes of memory" in refusal(response, 413)
        assert upload(api, zipped(face)).status_code == 201
