"""Landmark alignment for small devices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scralign._errors import (
    AccessError,
    InputError,
    IntegrityError,
    JobError,
    ModelError,
    NotFoundError,
    ScralignError,
    ServiceError,
    UnreachableError,
)

if TYPE_CHECKING:
    from scralign._aligner import Aligner
    from scralign._client import Client, Job
    from scralign._crop import crop
    from scralign._face import Face, Pose
    from scralign._media.images import read_image
    from scralign._runtime import kernel_target
    from scralign._tracker import Tracker

__version__ = "0.3.0"

__all__ = [
    "AccessError",
    "Aligner",
    "Client",
    "Face",
    "InputError",
    "IntegrityError",
    "Job",
    "JobError",
    "ModelError",
    "NotFoundError",
    "Pose",
    "ScralignError",
    "ServiceError",
    "Tracker",
    "UnreachableError",
    "crop",
    "kernel_target",
    "read_image",
]

# Loaded on first use: aligning should not wait for httpx, nor `scralign --help` for NumPy.
_MODULES = {
    "Aligner": "_aligner",
    "Face": "_face",
    "Pose": "_face",
    "crop": "_crop",
    "Tracker": "_tracker",
    "Client": "_client",
    "Job": "_client",
    "kernel_target": "_runtime",
    "read_image": "_media.images",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'scralign' has no attribute {name!r}")
        return getattr(import_module(f"scralign.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
