"""Redraw the pictures in docs/pictures: all of them, or those that are named."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.chart.drawing import draw_chart
from examples.pictures import faces, pages, trained

FOLDER = Path(__file__).parents[2] / "docs/pictures"
PICTURES: dict[str, Callable[[Path], None]] = {
    "tracking.webp": faces.draw_tracking,
    "points.png": faces.draw_points,
    "pose.jpg": faces.draw_pose,
    "attention.png": faces.draw_attention,
    "crops.jpg": faces.draw_crops,
    "group-photos.jpg": faces.draw_group_photos,
    "own-object.jpg": trained.draw_own_object,
    "footage.jpg": trained.draw_footage,
    "browser-filter.jpg": pages.draw_filter,
    "phone.jpg": pages.draw_phone,
    "dashboard.png": pages.draw_dashboard,
    "error-against-time.png": draw_chart,
}


def main() -> None:
    files = {Path(file).stem: file for file in PICTURES}
    parser = argparse.ArgumentParser(prog="python -m examples.pictures", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(files))
    parser.add_argument("--folder", type=Path, default=FOLDER)
    options = parser.parse_args()
    if unknown := set(options.names) - set(files):
        parser.error(f"there is no picture {min(unknown)!r}; there are: {', '.join(files)}")
    for name in options.names or files:
        path = options.folder / files[name]
        PICTURES[path.name](path)
        print(f"{path}: {path.stat().st_size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    main()
