"""Time each job through the REST service, beside the same call in this process.

The clock is the wall's, since the service works in several processes. Nothing is run twice, so the
first request of a kind pays for starting its process, as a user's does.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import scralign
from benchmarks.labelled_photos import write_labels, write_photos
from benchmarks.options import make_parser
from benchmarks.report import print_table
from benchmarks.serving import serve
from benchmarks.timing import Call
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.data import check_dataset, read_dataset, write_synthetic_faces

_FEW = 20
_TUNING = {"effort": 0.25}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--photos", type=int, default=5000, help="in the larger data set")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        serve() as service,
        scralign.Client(service.url, service.token, cache_dir=folder, telemetry=False) as client,
    ):
        client.upload_model("face", BUNDLED_MODEL)
        rows = []
        for name, *calls in _jobs(client, Path(folder), options.photos):
            local, remote = map(_seconds, calls)
            rows.append((name, local, remote, remote / local))
    print_table("Seconds", ("", "in this process", "through REST", "ratio"), rows)


def _seconds(call: Call) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def _jobs(client: scralign.Client, scratch: Path, most: int) -> Iterator[tuple[str, Call, Call]]:
    write_synthetic_faces(drawn := scratch / "drawn", 100, seed=0)
    for count in (_FEW, most):
        folder = scratch / f"photos-{count}"
        write_labels(write_photos(drawn, folder, count), folder, "coco")
        yield from _dataset_jobs(client, folder, count)
    start, few = BUNDLED_MODEL.read_bytes(), f"photos-{_FEW}"
    yield (
        f"Fine-tune on {_FEW} photos, at a quarter of the effort",
        lambda: train(read_dataset(scratch / few), Recipe(settings=_TUNING), start_from=start),
        lambda: client.train("tuned", few, start_from="bundled", settings=_TUNING).wait(),
    )


def _dataset_jobs(
    client: scralign.Client, folder: Path, count: int
) -> Iterator[tuple[str, Call, Call]]:
    yield (
        f"Check {count:,} photos",
        lambda: check_dataset(folder),
        lambda: client.upload_dataset(folder.name, folder),
    )
    yield (
        f"Evaluate on {count:,} photos",
        lambda: evaluate(scralign.Aligner(), read_dataset(folder)),
        lambda: client.evaluate("face", [1], folder.name).wait(),
    )


if __name__ == "__main__":
    main()
