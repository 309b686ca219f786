"""The bundled model on the moving portrait."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import scralign
from examples import attention
from examples.group_photo import fault_of
from examples.pictures.layout import captioned, resized, save_figure, save_tiles
from examples.samples import scenes
from examples.samples.portrait import Look, portrait
from scralign._crop import Template
from scralign._media.drawing import draw_faces

_ANIMATION_FPS, _ANIMATION_SECONDS = 12, 4
# Each is an open line or a closed loop.
_LINES = ("jaw", "right_brow", "left_brow", "nose")
_LOOPS = ("right_eye", "left_eye", "outer_lips", "inner_lips")
# Where a number goes that would otherwise lie on a line or on its neighbour.
_NUMBER_OFFSETS = {
    **dict.fromkeys((*range(8), 36, 42, 48), (-12, 0)),
    **dict.fromkeys((*range(9, 17), *range(27, 31), 39, 45, 54), (12, 0)),
    **dict.fromkeys((8, *range(31, 36), 40, 41, 46, 47, *range(55, 60), *range(65, 68)), (0, -11)),
    **dict.fromkeys((61, 62, 63), (9, -7)),
}


def _angles(face: scralign.Face) -> str:
    assert face.pose
    pose = {"yaw": face.pose.yaw, "pitch": face.pose.pitch, "roll": face.pose.roll}
    return "   ".join(f"{name} {round(degrees):+}°" for name, degrees in pose.items())


def draw_tracking(path: Path) -> None:
    tracker, frames = scralign.Tracker(scralign.Aligner()), []
    for seconds in np.arange(_ANIMATION_SECONDS * _ANIMATION_FPS) / _ANIMATION_FPS:
        phase = 2 * np.pi * seconds / _ANIMATION_SECONDS
        blink = float(1.9 < seconds < 2.15)
        look = Look(25 * np.sin(phase), 6 + 7 * np.sin(2 * phase), -9 * np.cos(phase), blink)
        image = portrait(look)[15:300, 40:-30]
        (face,) = tracker.update(image, seconds)
        eyes = "shut" if face.measures["left_eye_open"] < attention.CLOSED else "open"
        frames.append(captioned(draw_faces(image, [face]), f"{_angles(face)}   eyes {eyes}"))
    first, *rest = frames
    first.save(path, save_all=True, append_images=rest, duration=1000 // _ANIMATION_FPS, quality=45)


def draw_points(path: Path) -> None:
    aligner = scralign.Aligner()
    (face,) = aligner.find(portrait(Look(pitch=8, roll=-3)))
    figure = Figure((7.5, 7))
    axes = figure.subplots()
    for number, name in enumerate(_LINES + _LOOPS):
        line = np.vstack([face[name], face[name][:1]]) if name in _LOOPS else face[name]
        axes.plot(*line.T, "o-", color=f"C{number}", markersize=5, linewidth=1, label=name)
    for number, point in enumerate(face.points):
        offset = _NUMBER_OFFSETS.get(number, (0, 8))
        axes.annotate(
            str(number), point, offset, textcoords="offset points", ha="center", va="center", size=9
        )
    parts = aligner.metadata["scheme"]["parts"]
    named = {number: name for name, number in parts.items() if isinstance(number, int)}
    x, y = face.points[list(named)].T
    axes.scatter(x, y, s=70, c="none", edgecolors="black", zorder=3)
    key = "\n".join(f"{number:2} {named[number]}" for number in sorted(named))
    axes.text(1.03, 0.5, key, transform=axes.transAxes, va="center", family="monospace")
    axes.set(aspect="equal", yinverted=True)
    axes.axis("off")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False)
    save_figure(path, figure)


def draw_pose(path: Path) -> None:
    aligner, tiles = scralign.Aligner(), []
    for look in (Look(yaw=30), Look(pitch=-14), Look(roll=18)):
        image = portrait(look)[20:300, 55:-45]
        (face,) = aligner.find(image)
        tiles.append(captioned(draw_faces(image, [face]), _angles(face)))
    save_tiles(path, tiles)


def draw_attention(path: Path) -> None:
    tracker = scralign.Tracker(scralign.Aligner(), max_faces=1)
    frames = list(scenes.clip())
    times = np.arange(len(frames)) / scenes.FPS
    faces = [tracker.update(frame, now)[0] for now, frame in zip(times, frames, strict=True)]
    figure = Figure((8, 4.6))
    film, *charts = figure.subplots(4, sharex=True, height_ratios=(1.3, 1, 1, 1))
    for second in range(scenes.CLIP_SECONDS):
        still = frames[round((second + 0.05) * scenes.FPS)][40:300, 65:-55, ::-1]
        film.imshow(still, extent=(second - 0.45, second + 0.55, 0, 1), aspect="auto")
    film.axis("off")
    curves = {
        "left_eye_open": ([face.measures["left_eye_open"] for face in faces], attention.CLOSED),
        "mouth_open": ([face.measures["mouth_open"] for face in faces], attention.WIDE_OPEN),
        "yaw": ([face.pose.yaw for face in faces if face.pose], -attention.AWAY_DEGREES),
    }
    for axes, (name, (values, threshold)) in zip(charts, curves.items(), strict=True):
        axes.plot(times, values)
        axes.axhline(threshold, color="0.6", linestyle="--", linewidth=1)
        axes.set_ylabel(name, rotation=0, ha="right")
        axes.spines[["top", "right"]].set_visible(False)
    timeline = zip(times, (attention.states_of([face]) for face in faces), strict=True)
    for seconds, event in attention.events(timeline):
        axes = charts[{"yawn": 1, "looking away": 2}.get(event, 0)]
        place = {"transform": axes.get_xaxis_transform(), "va": "center"}
        axes.text(seconds + 0.25, 0.5, event, color="C3", **place)
    charts[-1].set(xlabel="seconds", xlim=(-0.45, scenes.CLIP_SECONDS))
    save_figure(path, figure)


def draw_crops(path: Path) -> None:
    image = portrait(Look(yaw=-12, roll=-22))
    (face,) = scralign.Aligner().find(image)
    eyes: Template = {"right_eye": (45, 30), "left_eye": (115, 30)}
    strip = scralign.crop(image, face, (160, 60), template=eyes)
    tiles = {
        "the photo": resized(image, 180),
        "arcface": scralign.crop(image, face, 180),
        "dlib": scralign.crop(image, face, 180, template="dlib"),
        "your own": np.pad(strip, ((60, 60), (0, 0), (0, 0)), constant_values=255),
    }
    save_tiles(path, [captioned(tile, name) for name, tile in tiles.items()])


def draw_group_photos(path: Path) -> None:
    aligner, rows = scralign.Aligner(), []
    for number, looks in enumerate(scenes.SHOTS, 1):
        image = scenes.group_photo(looks)
        faulty = [face for face in aligner.find(image) if fault_of(face)]
        faults = ", ".join(f"one {fault_of(face)}" for face in faulty) or "all good"
        rows.append([captioned(draw_faces(image, faulty)[5:200], f"shot-{number}.jpg: {faults}")])
    save_tiles(path, *rows)
