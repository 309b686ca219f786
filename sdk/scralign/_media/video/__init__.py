"""Video, through PyAV. Import this package only where a video is read or written."""

from scralign._media.video.reader import VideoReader
from scralign._media.video.writer import VideoWriter, check_video_name

__all__ = ["VideoReader", "VideoWriter", "check_video_name"]
