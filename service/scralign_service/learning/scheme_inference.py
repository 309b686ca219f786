"""Fills in what the user's scheme leaves out, from the shapes themselves."""

import math

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.optimize import linear_sum_assignment

from scralign_service.learning.arrays import Indices, Shapes, as_points
from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_68
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.shapes import aligned_to, bounds, fit_similarity

_POINTS_IN_A_GROUP = 10
_MAX_GROUPS = 8
_FACES_TO_CLUSTER = 500


def complete_scheme(given: Scheme | None, shapes: Shapes, mean: Shapes) -> Scheme:
    """`shapes` and `mean` are NaN at points that no face has."""
    scheme, known = given or Scheme(), np.flatnonzero(~np.isnan(mean))
    check_fits(scheme, len(mean))
    if _is_face_68(mean):
        scheme = FACE_68.model_copy(
            update={key: getattr(scheme, key) for key in scheme.model_fields_set}
        )
    groups = dict(scheme.groups or _cluster(shapes[:_FACES_TO_CLUSTER, known], mean[known], known))
    ungrouped = sorted(set(range(len(mean))).difference(*groups.values()))
    if ungrouped:
        groups["other"] = groups.get("other", []) + ungrouped
    pairs = (
        _mirror_pairs(mean[known], known) if scheme.mirror_pairs is None else scheme.mirror_pairs
    )
    return scheme.model_copy(update={"groups": groups, "mirror_pairs": pairs})


def check_fits(scheme: Scheme, count: int) -> None:
    for field, points in scheme.point_fields().items():
        if points and max(points) >= count:
            raise DataError(
                f"scheme.{field} names point {max(points)}, "
                f"but the data has points 0 to {count - 1}"
            )
    if scheme.neutral_shape is not None and len(scheme.neutral_shape) != count:
        raise DataError(f"scheme.neutral_shape has {len(scheme.neutral_shape)} points, not {count}")
    if scheme.point_names is not None and len(scheme.point_names) != count:
        raise DataError(
            f"scheme.point_names has {len(scheme.point_names)} names for {count} points"
        )


def _is_face_68(mean: Shapes) -> bool:
    """Other schemes have 68 points too, but not in an order with this symmetry."""
    if len(mean) != 68:
        return False
    mirrored = -mean.conj()[FACE_68.mirror_order(68)]
    in_both = ~np.isnan(mean + mirrored)
    if in_both.sum() < len(mean) / 2:
        return False
    mean, mirrored = mean[in_both], mirrored[in_both]
    turn, shift = fit_similarity(mirrored, mean)
    return bool(np.abs(turn * mirrored + shift - mean).mean() < 0.08 * abs(bounds(mean)[1]))


def _cluster(shapes: Shapes, mean: Shapes, numbers: Indices) -> dict[str, list[int]]:
    """Points that lie together and move together."""
    motion = (aligned_to(mean, shapes) - mean).T
    traits = np.column_stack([mean, 3 * motion / math.sqrt(motion.shape[1])])
    count = min(math.ceil(len(mean) / _POINTS_IN_A_GROUP), _MAX_GROUPS)
    labels = cut_tree(linkage(as_points(traits).reshape(len(mean), -1), "ward"), count).ravel()
    return {f"group_{n}": numbers[labels == n].tolist() for n in range(count)}


def _mirror_pairs(mean: Shapes, numbers: Indices) -> list[tuple[int, int]]:
    """Only if every point's reflection lands on one point, and clearly on no other."""
    centred = mean - mean.mean()
    distances = np.abs(-centred.conj()[:, None] - centred)
    points, partners = linear_sum_assignment(distances)
    misses = distances[points, partners]
    distances[points, partners] = np.inf
    is_clear = (misses < 0.5 * distances.min(1)).all()
    is_close = misses.max() < 0.04 * abs(bounds(mean)[1])
    pairs = [(int(a), int(b)) for a, b in zip(numbers, numbers[partners], strict=True) if a < b]
    # Any near-isosceles triangle has one pair.
    is_mutual = (partners[partners] == points).all() and len(pairs) >= 2
    return pairs if is_clear and is_close and is_mutual else []
