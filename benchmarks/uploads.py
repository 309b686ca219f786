"""How quickly the service refuses bad uploads, and the memory that requests take (Linux)."""

import argparse
import io
import re
import resource
import socket
import stat
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import cv2
import httpx
import numpy as np

from benchmarks.report import Target, print_table, print_targets
from benchmarks.serving import Service, serve
from scralign._protocol import MAX_MODEL_BYTES
from scralign_service.http.body_limit import DEFAULT_LIMIT_BYTES
from tests.support.stores import S3, PostgreSQL, running

# On top of what the idle service has mapped. Threads' stacks count too.
MEMORY_CAP_BYTES = 256 * 2**20
MODEL = Path(__file__).parents[1] / "tests/released/format-1.scrm"
PHOTO_SIZES = ((4000, 3000), (640, 480))


def _memory_bytes(service: Service, field: str) -> int:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def _zipped(
    files: Mapping[str | zipfile.ZipInfo, bytes], method: int = zipfile.ZIP_DEFLATED
) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _pts(rng: np.random.Generator) -> bytes:
    angles = np.linspace(0, 6, 68)
    points = 240 + 150 * np.stack([np.cos(angles), np.sin(angles)], 1) + rng.normal(size=(68, 2))
    return "\n".join(f"{x:.2f} {y:.2f}" for x, y in points).encode()


def _bad_archives() -> Iterator[tuple[str, bytes]]:
    link = zipfile.ZipInfo("a.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    yield "an entry outside its folder", _zipped({"../a.jpg": b""})
    yield "a link", _zipped({link: b"b.jpg"})
    yield "1 GB of zeros", _zipped({"a.jpg": bytes(10**9)})
    yield "500,000 entries", _zipped({str(number): b"" for number in range(500_000)})
    huge = cv2.imencode(".png", np.zeros((25_000, 25_000), np.uint8))[1].tobytes()
    yield (
        "a PNG of 625 megapixels",
        _zipped({"a.png": huge, "a.pts": _pts(np.random.default_rng(0))}),
    )
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    xml = (
        f'<!DOCTYPE dataset [<!ENTITY e0 "x">{entities}]><dataset><images>&e10;</images></dataset>'
    )
    yield "XML entities that expand to 10 GB", _zipped({"a.xml": xml.encode()})


def _upload(api: httpx.Client, file: bytes | IO[bytes]) -> httpx.Response:
    return api.post("/v1/datasets", data={"name": "faces"}, files={"file": ("faces.zip", file)})


def _announce_body(service: Service, size_bytes: int) -> int:
    """The status for a request that has sent only its headers, as curl's does at first."""
    url = httpx.URL(service.url)
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: {url.host}\r\nContent-Length: {size_bytes}\r\n"
            f"Authorization: Bearer {service.token}\r\n"
            "Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
        )
        return int(connection.recv(1024).split()[1])


def _refusals(service: Service, api: httpx.Client) -> Iterator[tuple[str, Callable[[], int]]]:
    for name, archive in _bad_archives():
        yield name, partial(lambda content: _upload(api, content).status_code, archive)
    yield "an upload of 5 GB", partial(_announce_body, service, 5 * 10**9)
    body = b" " * 10**8
    yield "100 MB of JSON", lambda: api.post("/v1/jobs", content=body).status_code


def measure_refusals() -> list[Target]:
    rows = []
    with serve() as service, service.http() as api:
        cap = _memory_bytes(service, "VmData") + MEMORY_CAP_BYTES
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for name, send in _refusals(service, api):
            began = time.perf_counter()
            status = send()
            rows.append((name, status, 1000 * (time.perf_counter() - began)))
        peak = _memory_bytes(service, "VmHWM") / 1e6
    print_table(f"Refusals, with {peak:.0f} MB resident at most", ("", "status", "ms"), rows)
    return [
        Target("slowest refusal, ms", max(row[2] for row in rows), "under", 1000),
        Target(
            "answers other than 413 or 422",
            sum(row[1] not in (413, 422) for row in rows),
            "at most",
            0,
        ),
    ]


def _at_once(count: int, send: Callable[[], httpx.Response]) -> list[int]:
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: send().status_code, range(count)))


def _hold_bodies(service: Service, api: httpx.Client, count: int) -> list[int]:
    """With no token, each connection sends all but the last byte of the largest body."""
    url, size = httpx.URL(service.url), DEFAULT_LIMIT_BYTES
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: a\r\nContent-Length: {size}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(socket.create_connection((url.host, url.port)))
            connection.sendall(head.encode() + bytes(size - 1))
        return [api.get("/v1/models").status_code]


def _heavy_requests(
    service: Service, api: httpx.Client
) -> Iterator[tuple[str, Callable[[], list[int]]]]:
    versions, rng = "/v1/models/face/versions", np.random.default_rng(0)
    api.post(versions, content=MODEL.read_bytes()).raise_for_status()
    png = cv2.imencode(".png", np.zeros((15_000, 16_000, 4), np.uint16))[1].tobytes()
    archive = _zipped({"a.png": png, "a.pts": _pts(rng)}, zipfile.ZIP_STORED)
    yield (
        "an upload of a 240-megapixel, 16-bit PNG",
        partial(_at_once, 1, partial(_upload, api, archive)),
    )
    lost = _zipped({f"{number}.pts": _pts(rng) for number in range(20_000)})
    yield "4 uploads of 20,000 faulty faces", partial(_at_once, 4, partial(_upload, api, lost))
    send = partial(api.post, versions, content=MODEL.read_bytes().ljust(MAX_MODEL_BYTES, b"\0"))
    yield "4 model uploads of 256 MiB", partial(_at_once, 4, send)
    yield "900 unfinished bodies of 256 KiB", partial(_hold_bodies, service, api, 900)


def measure_heavy_requests() -> list[Target]:
    rows = []
    with serve() as service, service.http() as api:
        idle = _memory_bytes(service, "VmRSS") / 1e6
        for name, send in _heavy_requests(service, api):
            statuses = sorted(set(send()))
            rows.append((name, statuses, _memory_bytes(service, "VmHWM") / 1e6))
    print_table(
        f"Heavy requests in turn, from {idle:.0f} MB idle",
        ("", "statuses", "the API's peak so far, MB"),
        [(name, ", ".join(map(str, statuses)), peak) for name, statuses, peak in rows],
    )
    return [
        Target("the API's peak under heavy requests, MB", rows[-1][2], "under", 500),
        Target("kinds answered with 5xx", sum(row[1][-1] >= 500 for row in rows), "at most", 0),
    ]


def _write_large_archive(file: IO[bytes], size_bytes: int) -> None:
    """Half of it in twelve-megapixel photos and half in small ones, since each has its cost."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(file, "w") as archive:
        for width, height in PHOTO_SIZES:
            pixels = rng.integers(96, 160, (height, width, 3), np.uint8)
            photo = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
            for number in range(size_bytes // 2 // len(photo) + 1):
                # Bytes after a JPEG's end make each file another, at no cost.
                archive.writestr(f"{width}/p{number}.jpg", photo + str(number).encode())
                archive.writestr(f"{width}/p{number}.pts", _pts(rng))


def measure_large_upload(size_bytes: int, **settings: object) -> list[Target]:
    with tempfile.TemporaryFile() as file, serve(**settings) as service, service.http() as api:
        _write_large_archive(file, size_bytes)
        idle, began = _memory_bytes(service, "VmRSS") / 1e6, time.perf_counter()
        dataset = _upload(api, file).raise_for_status().json()
        seconds, peak = time.perf_counter() - began, _memory_bytes(service, "VmHWM") / 1e6
    print_table(
        "A large upload",
        ("GB", "faces", "seconds", "idle MB", "peak MB"),
        [(dataset["size_bytes"] / 1e9, dataset["faces"], seconds, idle, peak)],
    )
    return [Target("resident during the upload, MB", peak, "under", 300)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.0, help="needs 3 times that on disk")
    parser.add_argument("--cluster", action="store_true", help="upload to PostgreSQL and S3")
    options, settings = parser.parse_args(), {}
    targets = measure_refusals() + measure_heavy_requests()
    with ExitStack() as stack:
        if options.cluster:
            database, s3 = (stack.enter_context(running(store)) for store in (PostgreSQL, S3))
            settings = {"database_url": database.new_database(), **s3.settings()}
        targets += measure_large_upload(int(options.gigabytes * 2**30), **settings)
    print_targets(targets)


if __name__ == "__main__":
    main()
