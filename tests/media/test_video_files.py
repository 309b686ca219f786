import base64
from contextlib import closing

import av
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from scralign import InputError
from scralign._media.video import VideoReader, VideoWriter
from tests.media.clips import beep_time, number_of, numbered_frames, write_clip
from tests.support.programs import needs

FRAMES = numbered_frames(60)
EVEN = np.arange(60) / 30
UNEVEN = np.r_[np.arange(30) / 30, 1 + np.arange(30) / 10]
FAST_START = {"movflags": "+faststart"}


def read(path):
    with closing(VideoReader(str(path))) as video:
        frames = list(video)
    return [seconds for seconds, _ in frames], [number_of(pixels) for _, pixels in frames]


def copy(source, target):
    with (
        closing(VideoReader(str(source), with_sound=True)) as video,
        closing(VideoWriter(target, video.fps, video)) as writer,
    ):
        for seconds, pixels in video:
            writer.write(pixels, seconds)
    return target


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv", "a.h264", "a:b é.mov"]
)
def test_every_frame_comes_at_its_time(tmp_path, name):
    times, numbers = read(write_clip(tmp_path / name, FRAMES))
    assert numbers == list(range(60))
    assert times == pytest.approx(EVEN, abs=0.001)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_longer_sound_and_a_late_start_are_no_break(tmp_path, name):
    clip = write_clip(tmp_path / name, FRAMES, EVEN + 1, sound="aac", sound_seconds=6)
    assert len(read(clip)[0]) == 60


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_slide_show_is_no_break(tmp_path, name):
    times, _ = read(write_clip(tmp_path / name, FRAMES[:12], np.arange(12) * 2))
    assert times == pytest.approx(np.arange(12) * 2)


@pytest.mark.parametrize("hidden", [10, 40])
def test_an_edit_list_hides_frames(tmp_path, hidden):
    times, numbers = read(write_clip(tmp_path / "a.mp4", FRAMES, EVEN - hidden / 30))
    assert numbers == list(range(hidden, 60))
    assert times == pytest.approx(EVEN[: 60 - hidden])


def test_times_rise_across_joined_recordings(tmp_path):
    (tmp_path / "b.ts").write_bytes(2 * write_clip(tmp_path / "a.ts", FRAMES).read_bytes())
    assert read(tmp_path / "b.ts")[0] == pytest.approx(np.arange(120) / 30)


@pytest.mark.parametrize("share", [0.3, 0.8])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_file_that_is_cut_short_says_so(tmp_path, name, share):
    clip = write_clip(
        tmp_path / name,
        FRAMES,
        sound="aac",
        sound_seconds=2,
        options=FAST_START if name == "a.mp4" else None,
    )
    clip.write_bytes(clip.read_bytes()[: int(share * clip.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name}: ends unexpectedly after \d\d? frames"):
        read(clip)


@pytest.mark.parametrize("name", ["notes.txt", "empty.mp4", "song.m4a"])
def test_what_is_no_video_is_refused(tmp_path, name):
    (tmp_path / "notes.txt").write_text("Dear diary,\n" * 200)
    (tmp_path / "empty.mp4").touch()
    with av.open(str(tmp_path / "song.m4a"), "w") as song:
        song.add_stream("aac")
        song.start_encoding()
    with pytest.raises(InputError, match=f"{name}: is damaged, or is not a video"):
        read(tmp_path / name)


MATRICES = [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)]
MATRICES += [(0, b, c, 0) for b in (1, -1) for c in (1, -1)]
MATRICES += [(0.8, 0.6, -0.6, 0.8), (0.8, 0.6, 0.6, -0.8)]


@pytest.mark.parametrize("matrix", MATRICES)
def test_a_spot_is_where_the_display_matrix_puts_it(tmp_path, matrix):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[14:18, 44:48] = 255  # 14 right of the centre, and 8 above
    with closing(
        VideoReader(str(write_clip(tmp_path / "a.mp4", [stored], matrix=matrix)))
    ) as video:
        [(_, frame)] = video.frames()
        for shown in (video.luma(frame), video.bgr(frame)[..., 1]):
            spot = np.argwhere(shown > 128).mean(0) - np.subtract(shown.shape, 1) / 2
            assert spot[::-1] == pytest.approx((14, -8) @ np.reshape(matrix, (2, 2)), abs=0.5)


@pytest.mark.parametrize(
    ("codec", "pixel_format"),
    [("libx264", "yuv420p10le"), ("rawvideo", "yuyv422"), ("rawvideo", "bgr24"), ("ffv1", "gray")],
)
def test_luma_comes_from_any_pixel_format(tmp_path, codec, pixel_format):
    ramp = np.broadcast_to(np.arange(50, 200, 5, np.uint8)[:, None, None], (30, 50, 3))
    name = "a.avi" if codec == "rawvideo" else "a.mkv"
    clip = write_clip(tmp_path / name, [ramp], codec=codec, pixel_format=pixel_format)
    with closing(VideoReader(str(clip))) as video:
        [(_, frame)] = video.frames()
        np.testing.assert_allclose(video.luma(frame).astype(int), ramp[..., 0], atol=12)


@pytest.mark.parametrize("target", ["b.mp4", "b.mkv", "b.webm", "b.avi"])
@pytest.mark.parametrize(("source", "sound"), [("a.ts", "aac"), ("a.mov", "pcm_s16le")])
def test_a_written_video_keeps_times_and_sound(tmp_path, source, sound, target):
    clip = write_clip(tmp_path / source, FRAMES, UNEVEN, sound=sound, sound_seconds=5)
    times, numbers = read(copy(clip, tmp_path / target))
    assert numbers == list(range(60))
    assert times == pytest.approx(UNEVEN, abs=0.002)
    assert beep_time(tmp_path / target) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.avi"])
def test_colours_and_odd_sizes_survive(tmp_path, name):
    with closing(VideoWriter(tmp_path / name, 25)) as writer:
        writer.write(np.full((33, 51, 3), (40, 200, 90), np.uint8))
    with closing(VideoReader(str(tmp_path / name))) as video:
        [(_, pixels)] = video
    assert pixels.shape == (34, 52, 3)
    assert pixels.mean((0, 1)) == pytest.approx((40, 200, 90), abs=4)


def test_a_browser_plays_a_written_video(tmp_path):
    clip = write_clip(tmp_path / "a.mov", FRAMES, UNEVEN, sound="pcm_s16le", sound_seconds=4)
    script = """async (url) => {
      const video = Object.assign(document.createElement("video"), {src: url, muted: true});
      await video.play();
      video.pause();
      video.currentTime = 2.05;
      await new Promise((resolve) => (video.onseeked = resolve));
      const canvas = new OffscreenCanvas(64, 48).getContext("2d");
      canvas.drawImage(video, 0, 0);
      return [[...canvas.getImageData(0, 0, 64, 8).data], video.webkitAudioDecodedByteCount];
    }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs("chromium")).new_page()
        for kind in ("mp4", "webm"):
            encoded = base64.b64encode(copy(clip, tmp_path / f"b.{kind}").read_bytes()).decode()
            rgba, sound_bytes = page.evaluate(script, f"data:video/{kind};base64,{encoded}")
            assert (number_of(np.reshape(rgba, (8, 64, 4))), sound_bytes > 0) == (40, True)
