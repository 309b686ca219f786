"""Trained models are kept between runs, since a peer can take an hour."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def cached(path: Path, train: Callable[[Path], object]) -> Path:
    """Return `path`, first having `train` write the model if it is absent."""
    if not path.exists():
        print(f"Training {path.name}, once", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"part-{path.name}")  # OpenCV picks a format by the extension
        started = time.process_time()
        train(partial)
        record = {"cpu_seconds": time.process_time() - started}
        path.with_suffix(".json").write_text(json.dumps(record))
        partial.replace(path)
    return path


def training_cpu_seconds(path: Path) -> float | None:
    record = path.with_suffix(".json")
    return float(json.loads(record.read_text())["cpu_seconds"]) if record.exists() else None
