"""Annotation files. Reading needs nothing beyond a bare install."""

from typing import Literal

FormatName = Literal["pts", "imglab", "coco", "csv"]
