"""Chromium, with a camera that plays a face."""

import cv2
import numpy as np
import skimage.data

from tests.support.programs import needs

WIDTH, HEIGHT = 640, 480


def write_swaying_face(file, frames=30):
    """A video that loops, in the Y4M format that Chromium reads."""
    scene = cv2.resize(skimage.data.astronaut()[:290, 30:420], None, fx=1.8, fy=1.8)
    with file.open("wb") as video:
        video.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F15:1 Ip A1:1 C420jpeg\n".encode())
        for angle in np.linspace(0, 2 * np.pi, frames, endpoint=False):
            left, top = (round(15 * (1 + wave(angle))) for wave in (np.sin, np.cos))
            view = scene[top : top + HEIGHT, left : left + WIDTH]
            video.write(b"FRAME\n" + cv2.cvtColor(view, cv2.COLOR_RGB2YUV_I420).tobytes())
    return file


def launch_with_camera(playwright, folder, *more_arguments):
    """A context of this browser still needs the permission "camera"."""
    video = write_swaying_face(folder / "face.y4m")
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    return playwright.chromium.launch(
        executable_path=needs("chromium"), args=[*camera, *more_arguments]
    )
