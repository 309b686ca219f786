"""The recipe's changes, on a made-up mesh: half an egg, with bright spots at some vertices."""

import numpy as np
import pytest

from models.recipe import coverings, eyes, mouths, movements, sources
from models.recipe.head import LOWER_LID, UPPER_LID, Head
from models.recipe.portrait import SCALE, SIDE, Portrait, filled
from scralign import InputError

PIXELS = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]
SPOTS = [(0, 0.3), (-0.35, 0), (-0.3, 0.7), (0.15, 0.75)]


@pytest.fixture(scope="module")
def head():
    radii, angles = np.sqrt(np.linspace(0, 0.98, 468)), 2.39996 * np.arange(468)
    x, y = 0.8 * radii * np.cos(angles), 0.3 + 0.95 * radii * np.sin(angles)
    return Head(np.column_stack([x, y, 0.6 - np.sqrt(1 - radii**2)]), np.arange(468))


@pytest.fixture
def spots(head):
    return [np.linalg.norm(head.neutral[:, :2] - spot, axis=1).argmin() for spot in SPOTS]


@pytest.fixture
def portrait(head, spots):
    mesh = head.neutral * SCALE + (144, 120, 0)
    gaps = np.abs(PIXELS[..., None] - (mesh[spots, 0] + 1j * mesh[spots, 1]))
    return Portrait((250 * np.exp(-(gaps**2) / 10).sum(-1)).astype(np.uint8), mesh, head)


@pytest.mark.parametrize(
    ("move", "degrees", "pose"),
    [
        (movements.turn_right, 40, (40, 0)),
        (movements.lift, 25, (0, 25)),
        (movements.lift, -20, (0, -20)),
    ],
)
def test_the_mesh_moves_with_the_pixels(portrait, spots, move, degrees, pose):
    move(portrait, degrees, np.random.default_rng(0))
    assert portrait.head.pose(portrait.mesh).yaw_and_pitch == pytest.approx(pose, abs=0.01)
    for x, y, _ in portrait.mesh[spots]:
        weights = (portrait.image / 255) ** 4 * (np.abs(PIXELS - complex(x, y)) < 10)
        assert abs((weights * PIXELS).sum() / weights.sum() - complex(x, y)) < 1


def along(mesh, vertices, left, right, y, bulge):
    across = np.linspace(-1, 1, len(vertices))
    mesh[vertices, 0] = np.interp(across, (-1, 1), (left, right))
    mesh[vertices, 1] = y + bulge * (1 - across**2)


def with_mouth(head, gap):
    """Dark between its lips, with a bright spot on its chin."""
    mesh = head.neutral * SCALE + (144, 120, 0)
    mesh[[33, 263, 2, 152], :2] = (104, 100), (184, 100), (144, 140), (144, 205)
    along(mesh, mouths.UPPER_LIP, 120, 168, 160, -0.2 * gap * SCALE)
    along(mesh, mouths.LOWER_LIP, 120, 168, 160, 0.8 * gap * SCALE)
    mesh[[*mouths.UPPER_LIP, *mouths.LOWER_LIP, 33, 263], 2] = 0
    inside = filled(mesh[mouths.UPPER_LIP + mouths.LOWER_LIP[::-1]]) * (gap > 0)
    image = 150 - 140 * inside + 100 * np.exp(-(np.abs(PIXELS - 144 - 205j) ** 2) / 10)
    return Portrait(image.astype(np.uint8), mesh, head)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gap", [0, 0.25])
def test_the_lips_and_chin_move_with_an_opened_mouth(head, gap, seed):
    portrait, rng = with_mouth(head, gap), np.random.default_rng(seed)
    if gap:
        mouths.widen(portrait, 0.5, rng)
    else:
        mouths.open_onto(portrait, 0.5, np.zeros((40, 48), np.float32), rng)
    column = portrait.image[:, 144]
    dark = np.flatnonzero(column < 80)
    assert portrait.mesh[[13, 14], 1] == pytest.approx(dark[[0, -1]], abs=2)
    assert portrait.mesh[152, 1] == pytest.approx(column.argmax(), abs=1.5)
    assert mouths.gaps(portrait.mesh) == pytest.approx(0.5, abs=0.08)


def test_an_eye_that_the_teacher_doubts_is_shut_if_it_has_no_iris():
    rng, order = np.random.default_rng(0), np.arange(468)
    ratios = np.repeat([0.08, 0.25, 0.16, 0.13], [60, 60, 5, 5])
    has_iris = np.repeat([False, True, False, True], [60, 60, 5, 5])
    meshes, photos = np.zeros((len(ratios), 468, 3)), []
    for mesh, ratio, is_open in zip(meshes, ratios, has_iris, strict=True):
        along(mesh, UPPER_LID, 20, 50, 30, -16 * ratio)
        along(mesh, LOWER_LID, 20, 50, 30, 16 * ratio)
        photo = rng.normal(150, 5, (60, 70)).astype(np.uint8)
        photo[29:32, 20:50] = 220 if is_open else 40
        photo[28:33, 31:39][:, : 8 * is_open] = 20
        photos.append(photo)
    is_shut = eyes.find_shut_eyes(photos.__getitem__, meshes, order, rng)
    assert (is_shut == ~has_iris[:, None]).all()
    closed = eyes.with_lids_closed(meshes, is_shut & [True, False], order)
    gaps = closed[:, LOWER_LID[4], 1] - closed[:, UPPER_LID[4], 1]
    assert gaps / 32 == pytest.approx(np.where(has_iris, ratios, 0.04), abs=0.003)


def test_a_turned_head_hides_its_far_side(portrait, head):
    def hidden():
        return head.hides(portrait.mesh, portrait.mesh, SIDE, np.zeros(468, bool))

    inner = np.abs(head.neutral[:, 1] - 0.3) < 0.4
    far, near = (inner & (np.abs(head.neutral[:, 0] - x) < 0.1) for x in (0.55, -0.4))
    assert not hidden()[far | near].any()
    movements.turn_right(portrait, 80, np.random.default_rng(0))
    assert hidden()[far].all()
    assert not hidden()[near].any()


@pytest.mark.parametrize(
    ("wear", "covered"), [(coverings.wear_mask, [2, 3]), (coverings.wear_sunglasses, [1])]
)
def test_a_covering_says_what_it_covers(portrait, spots, wear, covered):
    wear(portrait, np.full((SIDE, SIDE), 80, np.uint8), np.random.default_rng(1))
    x, y = np.rint(portrait.mesh[spots, :2]).astype(int).T
    assert (np.flatnonzero(portrait.covered[y, x][1:] > 0.9) + 1).tolist() == covered
    assert (portrait.image[y, x][covered] != 250).all()


def test_the_part_for_reporting_is_never_listed(tmp_path):
    names = [f"{sources.HEADS}/{number}.jpg" for number in range(1, 12)]
    names += [f"{sources.LONDON}/a.jpg", f"{sources.POINTING}/Personne14/personne14146+0-15.jpg"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / names[-1]).with_suffix(".txt").write_text("name\n\nFace\n170\n80\n112\n94\n")
    photos = []
    with pytest.raises(InputError, match="margin025-trainval/train: holds no"):
        photos.extend(sources.face_photos(tmp_path))
    heads = {int(each.path.stem): each.held_out for each in photos if each.source == sources.HEADS}
    assert heads == {number: number in (1, 11) for number in (1, 2, 3, 4, 6, 7, 8, 9, 11)}
    assert (photos[-1].held_out, sources.pointing_pose(photos[-1].path)) == (True, (1, 0, -15))
