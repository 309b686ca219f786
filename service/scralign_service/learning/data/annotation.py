"""One face on its way from an annotation file to a Sample."""

from dataclasses import dataclass, field
from pathlib import Path

from scralign._media.orientation import Size
from scralign_service.learning.data.dataset import Box, Points
from scralign_service.learning.data.problems import Place


@dataclass(frozen=True, slots=True)
class Picture:
    stored_size: Size
    orientation: int
    identity: object
    """Equal for copies of one file."""


@dataclass(eq=False, slots=True)
class Annotation:
    format: str
    file: Path
    place: Place
    image_name: str
    """As the file gives it."""
    points: Points
    box: Box | None = None
    names: tuple[str, ...] | None = None
    stated_size: Size | None = None
    on_stored_pixels: bool = False
    """The format's tool ignores the EXIF orientation."""
    y_up: bool = False
    frame: int | None = None
    group: str = ""
    part: str = ""
    licence: str = ""

    # Later steps fill these in.
    image: Path = Path()
    picture: Picture = field(init=False)
    upright: bool = True
    oddity: str = ""

    @property
    def picture_path(self) -> Path:
        return self.image if self.frame is None else self.image / str(self.frame)
