"""What a device says about itself."""

import platform
import re
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from scralign._errors import InputError
from scralign._protocol import INSTALLATION_PATTERN, MAX_LABEL_LENGTH, protocol
from scralign._whole_files import write_whole

# Boards with a device tree name themselves in the first; PCs and mini PCs in the second.
MODEL_FILES = (Path("/proc/device-tree/model"), Path("/sys/class/dmi/id/product_name"))
THERMAL_FILE = Path(protocol.THERMAL_FILE)
# What makers of mainboards leave in the firmware's field.
_PLACEHOLDER = re.compile(r"to be filled|default string|system product name|^none$", re.IGNORECASE)


def default_device_type() -> str:
    for file in MODEL_FILES:
        with suppress(OSError):
            name = _as_label(file.read_text(errors="replace"))
            if name and not _PLACEHOLDER.search(name):
                # Revisions of a board run alike, and would only split its figures.
                return re.sub(r" Rev [\d.]+$", "", name)
    return f"{platform.system()} {platform.machine()}"


def checked_label(argument: str, label: str) -> str:
    if not (isinstance(label, str) and 0 < len(label) <= MAX_LABEL_LENGTH and label.isprintable()):
        raise InputError(
            f"{argument}: {label!r} must be 1 to {MAX_LABEL_LENGTH} printable characters"
        )
    return label


def thermal_state() -> str | None:
    with suppress(OSError):
        return protocol.thermal_state(THERMAL_FILE.read_bytes()) or None
    return None


def operating_system() -> str:
    """Such as "Linux 6.6": a kernel's full name can tell one machine from the rest."""
    macos = platform.mac_ver()[0]
    numbers = re.findall(r"\d+", macos or platform.release())[:2]
    return _as_label(f"{'macOS' if macos else platform.system()} {'.'.join(numbers)}")


class Installation:
    """A random id, made on first use. Without a disk to keep it on, it lasts for this process."""

    def __init__(self, cache_folder: Path) -> None:
        self._path = cache_folder / "installation"
        self._fresh = uuid.uuid4().hex
        self._id: str | None = None

    def id(self) -> str:
        self._id = self._id or self._read() or self._create()
        return self._id

    def _read(self) -> str | None:
        with suppress(OSError):
            text = self._path.read_text(errors="replace").strip()
            return text if re.fullmatch(INSTALLATION_PATTERN, text) else None
        return None

    def _create(self) -> str:
        with suppress(OSError), FileLock(self._path.with_suffix(".lock"), timeout=5):
            if made_meanwhile := self._read():
                return made_meanwhile
            write_whole(self._path, [self._fresh.encode()])
        return self._fresh


def _as_label(text: str) -> str:
    return "".join(filter(str.isprintable, text)).strip()[:MAX_LABEL_LENGTH]
