"""Pipes, and RTSP and HTTP servers on loopback."""

import io
import os
import re
import signal
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import parse_headers

import numpy as np
import pytest
import trustme
from PIL import Image

from scralign import InputError
from scralign._media.video import VideoReader, reader
from tests.media.clips import number_of, numbered_frames, write_clip
from tests.support.model_fixtures import run_scralign
from tests.support.server_fixtures import SCRALIGN
from tests.support.stores import PATIENCE_SECONDS

FRAMES = numbered_frames(40)
SDP = b"v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


@contextmanager
def serving(answer, tls=None):
    """`answer(method, headers, send)` returns True to keep the connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while line := self.rfile.readline():
                    if not answer(line.split()[0], parse_headers(self.rfile), self.wfile.write):
                        break

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def http(body, headers="", status="200 OK"):
    def answer(method, request_headers, send):
        send(f"HTTP/1.1 {status}\r\nConnection: close\r\n{headers}\r\n".encode() + body)

    return answer


def read(address):
    with closing(VideoReader(address)) as video:
        return [(seconds, number_of(pixels)) for seconds, pixels in video]


def assert_whole(frames, rate=30):
    times, numbers = np.transpose(frames)
    assert numbers.tolist() == list(range(40))
    assert times == pytest.approx(np.arange(40) / rate, abs=0.001)


@pytest.fixture
def stream(tmp_path):
    return write_clip(tmp_path / "a.ts", FRAMES).read_bytes()


def test_a_named_pipe(stream, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(stream,), daemon=True).start()
    assert_whole(read(str(tmp_path / "pipe")))


def test_standard_input(stream, tmp_path):
    whole = run_scralign("track", "-", "-o", tmp_path / "a.csv", stdin=open_pipe(stream))
    assert "40 frames" in whole.stderr
    large = write_clip(tmp_path / "a.mp4", numbered_frames(40, (240, 320))).read_bytes()
    assert "cannot be piped" in run_scralign("track", "-", stdin=open_pipe(large)).stderr


def test_ctrl_c_ends_a_silent_pipe_and_keeps_the_drawn_video(stream, tmp_path):
    command = [SCRALIGN, "track", "-", "-o", tmp_path / "a.jsonl", "--draw", tmp_path / "a.mp4"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as tracking:
        tracking.stdin.write(8 * stream)
        tracking.stdin.flush()
        deadline, lines = time.monotonic() + PATIENCE_SECONDS, 0
        while lines < 310 and time.monotonic() < deadline:
            time.sleep(0.3)
            lines = sum(file.read_text().count("\n") for file in tmp_path.glob("a.jsonl"))
        tracking.send_signal(signal.SIGINT)
        assert tracking.wait(PATIENCE_SECONDS) == 0
    assert len(read(str(tmp_path / "a.mp4"))) >= lines >= 310


def test_a_piped_playlist_is_not_followed(stream, tmp_path):
    playlist = b"ffconcat version 1.0\nfile a.ts\n"
    result = run_scralign("track", "-", stdin=open_pipe(playlist), cwd=tmp_path)
    assert "is not a video" in result.stderr


def open_pipe(content):
    reading, writing = os.pipe()

    def feed():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=feed, daemon=True).start()
    return os.fdopen(reading, "rb")


def test_http(stream):
    with serving(http(stream)) as host:
        assert_whole(read(f"http://{host}/live"))


def test_a_broken_download_says_so(stream):
    with (
        serving(http(stream, f"Content-Length: {2 * len(stream)}\r\n")) as host,
        pytest.raises(InputError, match="ends unexpectedly after"),
    ):
        read(f"http://{host}/a.ts")


def test_motion_jpeg_is_timed_by_its_arrival(monkeypatch):
    body = b""
    for pixels in FRAMES:
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG")
        body += b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % jpeg.tell()
        body += jpeg.getvalue() + b"\r\n"
    monkeypatch.setattr(reader, "monotonic", iter(100 + np.arange(40) / 7).__next__)
    kind = "Content-Type: multipart/x-mixed-replace; boundary=frame\r\n"
    with serving(http(body, kind)) as host:
        assert_whole(read(f"http://{host}/video"), rate=7)


def test_https_checks_the_certificate(stream, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(http(stream), tls) as host:
        with pytest.raises(InputError, match="cannot be opened"):
            read(f"https://{host}/live")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert_whole(read(f"https://{host}/live"))


def test_a_refusal_is_told_without_the_password():
    with serving(http(b"", status="404 Not Found")) as host, pytest.raises(InputError) as refusal:
        read(f"http://me:secret@{host}/live?password=secret")
    assert "404" in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setattr(reader, "STREAM_TIMEOUT_SECONDS", 0.3)
    with serving(lambda *_: True) as host, pytest.raises(InputError, match="no answer in"):
        read(f"http://{host}/live")


def test_rtsp(tmp_path):
    raw = write_clip(tmp_path / "a.h264", FRAMES, preset="ultrafast").read_bytes()

    def answer(method, headers, send):
        body = SDP if method == b"DESCRIBE" else b""
        send(
            f"RTSP/1.0 200 OK\r\nCSeq: {headers['CSeq']}\r\nSession: 1\r\n"
            "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            f"Content-Length: {len(body)}\r\n\r\n".encode()
            + body
        )
        frame = 0
        for number, unit in enumerate(re.split(b"\0?\0\0\1", raw)[1:] if method == b"PLAY" else ()):
            is_picture = unit[0] & 31 in (1, 5)
            header = struct.pack(">BBHII", 128, 96 + 128 * is_picture, number, 1 + 6000 * frame, 1)
            send(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)
            frame += is_picture
        return method != b"PLAY"

    with serving(answer) as host:
        assert_whole(read(f"rtsp://{host}/camera"), rate=15)
