"""The whole path on one machine: serve, upload, train, pull, align, report, see the FPS.

On a terminal it goes on to offer a link for a phone.
"""

import argparse
import itertools
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import segno
import skimage.data
from rich.progress import Progress

import scralign
from scralign._aligner import BUNDLED_MODEL
from scralign._media.drawing import draw_faces
from scralign._media.images import write_image
from scralign_service.learning.data import read_dataset
from scralign_service.learning.data.synthetic import write_synthetic_faces
from scralign_service.phone.addresses import network_addresses

OUTPUT = Path("demo-output")
DATA_DIR = OUTPUT / "service"
CACHE_DIR = OUTPUT / "cache"
SERVE = [
    str(Path(sysconfig.get_path("scripts")) / "scralign"),
    *("serve", "--data-dir", str(DATA_DIR.resolve()), "--port", "0"),
]
MODEL = "face"
# A phone gets the bundled model, which knows real faces and has a detector.
PHONE_MODEL = "face68"
GENERATED_FACES = 200
ALIGNED_FACES = 20
REPEATS = 100
CAMERA_FPS = 30
REPORT_SECONDS = 5


@contextmanager
def running_service() -> Iterator[str]:
    """Yields the service's address."""
    # Settings meant for another service stay out, so this one generates its own admin token.
    environment = {name: value for name, value in os.environ.items() if "SCRALIGN_" not in name}
    environment["SCRALIGN_LOG_LEVEL"] = "warning"
    with subprocess.Popen(SERVE, stdout=subprocess.PIPE, text=True, env=environment) as service:
        try:
            assert service.stdout
            announcement = service.stdout.readline()
            if not announcement:
                sys.exit("The service did not start.")
            yield announcement.removeprefix("Service:").strip()
        finally:
            service.terminate()


def generate_faces() -> Path:
    print(
        f"No data given, so the demo draws {GENERATED_FACES} synthetic faces. A model trained on "
        "them fits only such drawings;\n`make demo DATA=folder` trains on real data."
    )
    folder = OUTPUT / "synthetic-faces"
    shutil.rmtree(folder, ignore_errors=True)
    write_synthetic_faces(folder, GENERATED_FACES, seed=0)
    return folder


def train_and_release(admin: scralign.Client, data: Path, effort: float) -> None:
    dataset = admin.upload_dataset("demo", data)
    print(f"Uploaded {dataset['faces']} faces of {dataset['points']} points.")
    job = admin.train(MODEL, dataset="demo", preset="quick", settings={"effort": effort})
    with Progress(transient=True) as bar:
        task = bar.add_task("Training", total=1)
        job.wait(on_progress=lambda _: bar.update(task, completed=job.progress))
    assert job.version
    admin.promote(MODEL, job.version)
    report = admin.version(f"{MODEL}@stable")["report"]
    print(
        f"Trained {MODEL}@{job.version} in {report['training_seconds']:.0f} s: "
        f"validation error {report['nme']:.2f}%, {report['size_bytes'] / 1e6:.2f} MB."
    )


def act_as_a_device(device: scralign.Client, data: Path) -> None:
    print(f"Pulled {device.pull(f'{MODEL}@stable')}")
    aligner = device.aligner(f"{MODEL}@stable")
    for sample in read_dataset(data).samples[:ALIGNED_FACES]:
        image, box = sample.read_image(), sample.start_box
        for _ in range(REPEATS):
            face = aligner.align(image, box)
    picture = OUTPUT / "aligned.png"
    write_image(picture, draw_faces(image, [face]))
    print(f"Wrote {picture}: the new model on a face of the data set.")


def act_as_a_camera_app(device: scralign.Client, data: Path) -> None:
    """Until Ctrl-C, so that the dashboard has live timings to show."""
    aligner = device.aligner(f"{MODEL}@stable")
    samples = read_dataset(data).samples[:ALIGNED_FACES]
    for image, box in itertools.cycle((each.read_image(), each.start_box) for each in samples):
        aligner.align(image, box)
        time.sleep(-time.monotonic() % (1 / CAMERA_FPS))


def offer_a_phone_link(admin: scralign.Client, address: str, dashboard: str) -> None:
    """Nothing listens on the network until the user asks."""
    # Not sys.stdin, whose lock this thread would hold while the interpreter exits.
    while os.read(sys.stdin.fileno(), 1024):
        try:
            link = admin.phone_link(PHONE_MODEL, address=address)["url"]
        except scralign.ScralignError as error:
            print(f"error: {error}")
            continue
        segno.make_qr(link).terminal(compact=True, border=2)
        print(
            f"Scan this with a phone on the same network as {address}. It works for an hour.\n"
            "The browser warns of a self-signed certificate: choose to visit the page anyway.\n"
            f"Phone: {link}\nIts timings: {dashboard}&model={PHONE_MODEL}"
        )


def lead_to_a_camera(admin: scralign.Client, dashboard: str) -> None:
    admin.promote(PHONE_MODEL, admin.upload_model(PHONE_MODEL, BUNDLED_MODEL)["version"])
    print(f"\nThis computer's camera: {admin.phone_link(PHONE_MODEL)['url']}")
    if address := next(iter(network_addresses()), None):
        print(f"To try a phone, press Enter. That opens a port on {address}, for phones alone.")
        arguments = (admin, address, dashboard)
        threading.Thread(target=offer_a_phone_link, args=arguments, daemon=True).start()
    else:
        print("To try a phone, connect this computer to the phone's Wi-Fi and run the demo again.")


def keep_the_dashboard_live(admin: scralign.Client, url: str, token: str, data: Path) -> None:
    link = admin.dashboard_link()
    # Ctrl-C stops the service too, so the last report cannot be sent; that needs no warning.
    logging.getLogger("scralign").setLevel(logging.ERROR)
    with (
        suppress(KeyboardInterrupt),
        scralign.Client(
            url,
            token,
            cache_dir=CACHE_DIR,
            telemetry_interval=REPORT_SECONDS,
            update_interval=REPORT_SECONDS,
        ) as device,
    ):
        print(f"\nDashboard: {link}")
        print(f"To use its buttons, log in with the token in {DATA_DIR / 'admin-token'}.")
        print(f"This machine goes on aligning {CAMERA_FPS} faces a second. Press Ctrl-C to stop.")
        lead_to_a_camera(admin, link)
        act_as_a_camera_app(device, data)


def align_a_real_photo() -> None:
    image = np.ascontiguousarray(skimage.data.astronaut()[..., ::-1])  # RGB to BGR
    (face,) = scralign.Aligner().find(image)
    picture = OUTPUT / "astronaut.png"
    write_image(picture, draw_faces(image, [face]))
    print(f"Wrote {picture}: the bundled model on a real photo, confidence {face.confidence:.2f}.")


def print_timings(admin: scralign.Client) -> None:
    for group in admin.telemetry_summary(MODEL):
        print(
            f"{MODEL}@{group['version']} on {group['device_type']}: {group['frames']:,} frames, "
            f"{group['fps']:,.0f} FPS, p50 {group['p50_us']:.0f} us, p99 {group['p99_us']:.0f} us"
        )


def run(data: Path | None, effort: float) -> None:
    with running_service() as url:
        print(f"The service runs at {url}, with its data in {DATA_DIR}.")
        data = data or generate_faces()
        with scralign.Client(url, (DATA_DIR / "admin-token").read_text()) as admin:
            # An earlier run that was interrupted would otherwise train first.
            for job in admin.jobs(state="queued") + admin.jobs(state="running"):
                job.cancel()
            train_and_release(admin, data, effort)
            token = admin.create_device_token("demo", MODEL)["token"]
            with scralign.Client(url, token, cache_dir=CACHE_DIR) as device:
                act_as_a_device(device, data)
            align_a_real_photo()
            print_timings(admin)
            if sys.stdin.isatty() and sys.stdout.isatty():
                keep_the_dashboard_live(admin, url, token, data)
    print("\nThe service has stopped. This starts it again and prints a link to the dashboard:")
    print(f"  {shlex.join(SERVE)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="annotated images to train on")
    parser.add_argument("--effort", type=float, default=1, help="scales the training time")
    options = parser.parse_args()
    data = options.data
    if data and not data.is_dir():
        parser.error(f"--data: {data} is not a folder")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service is stopped too
    try:
        run(data, options.effort)
    except scralign.ScralignError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
