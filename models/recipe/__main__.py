"""Labels the photos, synthesises more faces from them, and trains the bundled model."""

import argparse
from pathlib import Path

from models.recipe.steps import Workshop


def main() -> None:
    parser = argparse.ArgumentParser("python -m models.recipe", description=__doc__)
    parser.add_argument("photos", type=Path, help="holds the folders in models/README.md")
    parser.add_argument("work", type=Path, help="keeps each step's results; it needs 30 GB")
    options = parser.parse_args()
    print(f"Wrote {Workshop(options.photos, options.work).final_model()}")


if __name__ == "__main__":
    main()
