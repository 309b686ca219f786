"""Cut the faces that are fit for a recognition network out of photos, as one ArcFace batch."""

import argparse
from pathlib import Path

import numpy as np

import scralign

SIDE = 112


def is_fit(face: scralign.Face) -> bool:
    """Sure of its points, turned by under 45 degrees, and mostly in sight."""
    if face.pose is None or face.visibility is None:
        raise SystemExit("This needs a model with pose and visibility.")
    return face.confidence > 0.9 and abs(face.pose.yaw) < 45 and face.visibility.mean() > 0.7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .npy file")
    options = parser.parse_args()
    aligner, crops = scralign.Aligner(), []
    for photo in options.photos:
        image = scralign.read_image(photo)
        crops += [scralign.crop(image, face, SIDE) for face in aligner.find(image) if is_fit(face)]
    rgb = np.array(crops, np.float32).reshape(-1, SIDE, SIDE, 3)[..., ::-1]
    batch = rgb.transpose(0, 3, 1, 2) / 127.5 - 1
    np.save(options.output, batch)
    print(f"Wrote {options.output}: {batch.shape}")


if __name__ == "__main__":
    main()
