"""Write the guides' sample input into a folder. What is there already stays."""

import argparse
from pathlib import Path

from examples.samples.writing import write_samples

parser = argparse.ArgumentParser(prog="python -m examples.samples", description=__doc__)
parser.add_argument("folder", type=Path)
write_samples(parser.parse_args().folder)
