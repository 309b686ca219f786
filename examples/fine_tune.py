"""Fine-tune a model on corrected labels, and keep it only if held-out photos show a gain."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", help="a .scrm file, or bundled")
    parser.add_argument("corrected", help="labelled photos to train on")
    parser.add_argument("held_out", help="labelled photos of other people or days")
    parser.add_argument("output", type=Path)
    parser.epilog = "Further options go to scralign train."
    options, further = parser.parse_known_args()
    if options.output.exists():
        parser.error(f"{options.output} exists")
    with TemporaryDirectory(dir=options.output.parent) as folder:
        tuned = Path(folder, "tuned.scrm")
        scralign("train", options.corrected, "--from", options.start, "-o", tuned, *further)
        compare = ("evaluate", tuned, options.held_out, "--against", options.start, "--json")
        report = json.loads(scralign(*compare))
        print(f"Error: {report['baseline']['nme']:.1f}% before, {report['nme']:.1f}% after")
        interval = report["comparison"]["nme_change_interval"]
        if interval is None or interval[1] >= 0:
            sys.exit("The held-out photos show no clear gain, so nothing was written.")
        tuned.rename(options.output)
    print(f"Wrote {options.output}")


def scralign(*arguments: str | Path) -> bytes:
    done = subprocess.run(["scralign", *arguments], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


if __name__ == "__main__":
    main()
