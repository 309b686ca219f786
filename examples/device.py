"""A device: it tracks faces with a channel's model, follows updates and reports its timings."""

import argparse
import time

import cv2
import numpy as np

import scralign


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="such as face@stable")
    parser.add_argument("source", help="a video file, or a camera's number")
    options = parser.parse_args()
    video = cv2.VideoCapture(int(options.source) if options.source.isdecimal() else options.source)
    if not video.isOpened():
        parser.error(f"{options.source}: cannot be opened")
    with scralign.Client() as client:  # from SCRALIGN_URL and SCRALIGN_TOKEN
        aligner = client.aligner(options.reference)
        tracker, version = scralign.Tracker(aligner), None
        while (frame := video.read()[1]) is not None:
            faces = tracker.update(np.asarray(frame, np.uint8), time.monotonic())
            if aligner.version != version:
                version = aligner.version
                print(f"Running version {version}; faces in sight: {len(faces)}", flush=True)


if __name__ == "__main__":
    main()
