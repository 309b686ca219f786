"""The scheme that data with the usual 68 points of a face gets by default."""

from scralign_service.learning.scheme import Anchor, Scheme

# Where recognition networks expect these points: ArcFace's in its 112 pixels, and dlib's in a unit
# square, to which its chip adds a quarter on each side.
_ARCFACE = [
    (list(range(36, 42)), 38.2946, 51.6963),
    (list(range(42, 48)), 73.5318, 51.5014),
    ([30], 56.0252, 71.7366),
    ([48], 41.5493, 92.3655),
    ([54], 70.7299, 92.2041),
]
_DLIB = [
    (45, 0.85957, 0.21350),
    (42, 0.64606, 0.22897),
    (36, 0.12058, 0.21373),
    (39, 0.33409, 0.22906),
    (33, 0.49011, 0.62780),
]


def _facing(first: int, last: int, count: int) -> list[tuple[int, int]]:
    return [(first + step, last - step) for step in range(count)]


# Left and right are the subject's. Without the jaw, the groups are the paper's five.
FACE_68 = Scheme(
    name="ibug-68",
    noun="face",
    groups={
        "jaw": list(range(17)),
        "brows": list(range(17, 27)),
        "nose": list(range(27, 36)),
        "right_eye": list(range(36, 42)),
        "left_eye": list(range(42, 48)),
        "mouth": list(range(48, 68)),
    },
    mirror_pairs=[
        *_facing(0, 16, 8),
        *_facing(17, 26, 5),
        *_facing(31, 35, 2),
        *_facing(36, 45, 4),
        *_facing(40, 47, 2),
        *_facing(48, 54, 3),
        *_facing(55, 59, 2),
        *_facing(60, 64, 2),
        (65, 67),
    ],
    normaliser=(36, 45),
    parts={
        "chin": 8,
        "right_brow": list(range(17, 22)),
        "left_brow": list(range(22, 27)),
        "nose_bridge": 27,
        "nose_tip": 30,
        "nose_base": 33,
        "right_eye_outer": 36,
        "right_eye_inner": 39,
        "left_eye_inner": 42,
        "left_eye_outer": 45,
        "mouth_right": 48,
        "mouth_left": 54,
        "upper_lip": 51,
        "lower_lip": 57,
        "outer_lips": list(range(48, 60)),
        "inner_lips": list(range(60, 68)),
    },
    crop_templates={
        "arcface": [Anchor(points=points, at=(x / 112, y / 112)) for points, x, y in _ARCFACE],
        "dlib": [Anchor(points=[n], at=((x + 0.25) / 1.5, (y + 0.25) / 1.5)) for n, x, y in _DLIB],
    },
)
FACE_49_POINTS = [point for point in range(17, 68) if point not in (60, 64)]
