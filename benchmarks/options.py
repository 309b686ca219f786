"""The command-line options that all benchmarks share."""

import argparse
from pathlib import Path

from platformdirs import user_cache_path

_DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data",
        nargs="?",
        type=_existing_folder,
        default=str(_DEFAULT_DATA),
        help="holds faces/, backgrounds/ and wings/ (default: ../shared/data)",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache_path("scralign-benchmarks"),
        help="keeps trained models; delete one to train it again (default: %(default)s)",
    )
    parser.add_argument(
        "--limit", type=int, metavar="N", help="test on only N shapes of each set, for a trial run"
    )
    return parser


def _existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {text}")
    return Path(text)
