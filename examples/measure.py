"""Print the distance between two named points of each object that a model finds in photos."""

import argparse
import math
from pathlib import Path

import scralign


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("start", help="a point's name")
    parser.add_argument("end", help="another")
    parser.add_argument("photos", nargs="+", type=Path)
    options = parser.parse_args()
    aligner = scralign.Aligner(options.model)
    for photo in options.photos:
        found = aligner.find(scralign.read_image(photo))
        lengths = [f"{math.dist(each[options.start], each[options.end]):.0f} px" for each in found]
        print(f"{photo}: {', '.join(lengths) or 'nothing found'}")


if __name__ == "__main__":
    main()
