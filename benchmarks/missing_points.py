"""Measure what missing labels cost: train with some hidden, and score on all of held-out faces'."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import scralign
from benchmarks.faces import TRAIN
from benchmarks.options import make_parser
from benchmarks.report import Target, print_table, print_targets
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.data import Dataset, read_dataset
from scralign_service.learning.face_scheme import FACE_68
from scralign_service.learning.samples.splitting import hold_out

_HELD_OUT_SHARE = 0.15
_HIDDEN_AT_RANDOM, _FACES_WITH_A_HIDDEN_SIDE = 0.2, 0.25


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--effort", type=float, default=0.5, help="of the `quick` preset")
    options = parser.parse_args()

    rng, dataset = np.random.default_rng(0), read_dataset(options.data / TRAIN)
    is_held_out, _ = hold_out(dataset.samples, _HELD_OUT_SHARE, rng)
    training, held_out = _part(dataset, ~is_held_out), _part(dataset, is_held_out)
    is_hidden = _points_to_hide(len(training.samples), rng)
    recipe = Recipe(preset="quick", settings={"effort": options.effort})

    rows = []
    for data, share in ((training, 0.0), (_hiding(training, is_hidden), float(is_hidden.mean()))):
        summary = evaluate(scralign.Aligner(train(data, recipe).model), held_out).summary()
        rows.append((100 * share, summary["nme"], 100 * summary["failure_rate"]))
    print_table(
        f"Trained on {len(training.samples)} faces, and scored on {len(held_out.samples)} others",
        ("% of training points hidden", "NME", "% failures"),
        rows,
    )
    print_targets([Target("NME, hidden over whole", rows[1][1] / rows[0][1], "at most", 1.05)])


def _part(dataset: Dataset, is_in: NDArray[np.bool_]) -> Dataset:
    return replace(dataset, samples=tuple(dataset.samples[row] for row in np.flatnonzero(is_in)))


def _points_to_hide(count: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    is_hidden = rng.random((count, 68)) < _HIDDEN_AT_RANDOM
    sides = np.array(FACE_68.mirror_pairs).T
    for row in np.flatnonzero(rng.random(count) < _FACES_WITH_A_HIDDEN_SIDE):
        is_hidden[row, rng.choice(sides)] = True
    return is_hidden


def _hiding(dataset: Dataset, is_hidden: NDArray[np.bool_]) -> Dataset:
    samples = (
        replace(each, points=np.where(hidden[:, None], np.float32(np.nan), each.points))
        for each, hidden in zip(dataset.samples, is_hidden, strict=True)
    )
    return replace(dataset, samples=tuple(samples))


if __name__ == "__main__":
    main()
