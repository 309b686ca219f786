"""Annotation files. Reading them needs nothing beyond a bare install."""

from typing import Literal

FormatName = Literal[
    "csv", "coco", "imglab", "tps", "pts", "cvat", "deeplabcut", "label-studio", "labelme", "yolo",
    "wflw",
]  # fmt: skip
"""The formats that can be written."""
