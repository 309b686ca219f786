"""Which images were cut from one photo, judged by their names."""

import re
from collections import Counter
from pathlib import Path

from scralign_service.learning.data.folder import Folder

# HELEN and AFW: the photo's number, then the face's. A word or a padded counter (IMG_0001,
# frame_12, 2024_001) numbers separate photos instead.
_FACE_OF_PHOTO = re.compile(r"(\d+)_[1-9]\d?")
# A longer run is a series such as 20240131_1 to 20240131_80.
_MAX_FACES_OF_PHOTO = 24


def photo_keys(folder: Folder, images: set[Path]) -> dict[Path, str]:
    shared = {
        image: folder.name(image.with_name(match[1]))
        for image in images
        if (match := _FACE_OF_PHOTO.fullmatch(image.stem))
    }
    sizes = Counter(shared.values())
    return {image: folder.name(image.with_suffix("")) for image in images} | {
        image: key for image, key in shared.items() if sizes[key] <= _MAX_FACES_OF_PHOTO
    }
