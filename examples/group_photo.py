"""Choose the shot of a group in which the most people look at the camera with open eyes."""

import argparse
from pathlib import Path

import scralign

CLOSED, AWAY_DEGREES = 0.3, 20


def fault_of(face: scralign.Face) -> str | None:
    # Eyes behind sunglasses are NaN, so they do not count as closed.
    if face.measures["left_eye_open"] < CLOSED or face.measures["right_eye_open"] < CLOSED:
        return "blinks"
    if face.pose and abs(face.pose.yaw) > AWAY_DEGREES:
        return "looks away"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    photos = parser.parse_args().photos
    shots = scralign.Aligner().find_many([scralign.read_image(photo) for photo in photos])
    good = {}
    for photo, faces in zip(photos, shots, strict=True):
        faults = [fault_of(face) for face in sorted(faces, key=lambda face: face.box[0])]
        good[photo] = faults.count(None)
        remarks = [f"number {place} {fault}" for place, fault in enumerate(faults, 1) if fault]
        print(f"{photo}: {', '.join([f'{good[photo]} of {len(faces)} good', *remarks])}")
    print("Best:", max(good, key=lambda photo: good[photo]))


if __name__ == "__main__":
    main()
