import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from scralign_service.learning import Recipe
from scralign_service.learning.augment.sampling import Sampler
from scralign_service.learning.cascade.layout import Block, lay_out_cascade
from scralign_service.learning.cascade.stage_samples import Moves
from scralign_service.learning.export.model_file import Model, Stage
from scralign_service.learning.network.descent import descend, predict
from scralign_service.learning.network.layers import Network
from scralign_service.learning.network.quantisation import quantise
from scralign_service.learning.network.ridge import NormalEquations, fit_ridge, golden_section
from scralign_service.learning.progress import Step
from scralign_service.learning.scheme import Scheme

MEAN = np.array([-0.3 - 0.3j, 0.3 - 0.3j, 0, 0.3j], np.complex64)
SCHEME = Scheme(groups={"top": [0, 1], "rest": [2, 3]})


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """As in training. On matrices this small, a second thread only spins."""
    with threadpool_limits(1):
        yield


def layout(linear=False, **stage):
    settings = {"stages": [{"box_pixels": 32}, {"box_pixels": 32, **stage}], "linear": linear}
    return lay_out_cascade(Recipe(settings=settings).resolved_settings(), SCHEME, MEAN)[1]


def random_network(wiring, activations, rng, linear=False):
    network = Network(wiring, activations, rng, linear=linear)
    network.parameters += rng.normal(0, 0.05, len(network.parameters))
    return network


@pytest.mark.parametrize(
    "options",
    [
        {"linear": True},
        {"global_width": 16},
        {"global_width": 16, "shortcut": False, "group_width": 0},
    ],
)
def test_gradients_match_finite_differences(options):
    rng, wiring = np.random.default_rng(0), layout(**options).wiring
    activations = rng.integers(128, size=(8, wiring.activation_count), dtype=np.uint8)
    network = random_network(wiring, activations, rng, options.get("linear", False))
    pull = rng.normal(size=network.forward(activations).shape).astype(np.float32)
    network.backward(pull)
    start = network.parameters.copy()
    for part in [
        *np.array_split(np.arange(len(start)), 20),
        np.arange(network.weight_count, len(start)),
    ]:
        step = np.zeros_like(start)
        step[part] = 1e-4 * np.sign(network.gradient[part])
        losses = []
        for sign in (1, -1):
            network.parameters[:] = start + sign * step
            losses.append((network.forward(activations) * pull).sum())
        assert (losses[0] - losses[1]) / 2 == pytest.approx(network.gradient @ step, rel=0.05)


@pytest.mark.parametrize("options", [{"linear": True}, {"global_width": 32}])
def test_the_runtime_computes_what_the_float_network_does(portrait, options):
    rng, stage = np.random.default_rng(1), layout(**options)
    centres = rng.uniform(60, 200, (1, 300, 1, 1)) + 1j * rng.uniform(60, 200, (1, 300, 1, 1))
    states = (centres + 70 * MEAN + rng.normal(0, 3, (1, 300, 2, 4))).astype(np.complex64)
    model = Model("gradient", MEAN)
    before = Sampler(model.followed_by(Stage(stage))).observe(portrait[None], states)
    network = random_network(stage.wiring, before.activations[0], rng, options.get("linear", False))
    blocks = network.quantised(before.activations[0], 2.0)
    after = Sampler(model.followed_by(Stage(stage, blocks))).observe(portrait[None], states)

    expected = 2 * network.forward(before.activations[0]).view(np.complex64)[:, :4]
    moves = ((after.shapes - before.shapes) / after.steps)[0]
    assert np.abs(moves - expected).mean() < 0.04 * np.abs(expected).mean()


def test_4_bit_weights_make_up_for_each_others_rounding():
    rng = np.random.default_rng(4)
    inputs = 64 + rng.normal(size=(4000, 12)) @ rng.normal(0, 5, (12, 64))
    inputs += rng.normal(size=inputs.shape)
    weights, block = rng.normal(size=(64, 16)), Block(slice(0, 64), slice(0, 16))
    rounded = quantise(block, weights, np.zeros(16), inputs[:2000], is_final=True, bits=4)
    assert (rounded.weights.min(), rounded.weights.max()) == (-8, 7)

    unseen, step = inputs[2000:], np.abs(weights).max(0) / 7
    ours = unseen @ (rounded.weights * rounded.scales - weights) + rounded.biases
    nearest = unseen @ (np.rint(weights / step) * step - weights)
    assert np.sqrt((ours**2).mean()) < 0.5 * nearest.std(0).mean()


def linear_chunks(wiring, rng, count, sign=1):
    def chunk():
        activations = rng.integers(128, size=(1024, wiring.activation_count), dtype=np.uint8)
        moves = (
            sign * (activations[:, 0:512:128] - 64.0 + 1j * (activations[:, 1:512:128] - 64.0)) / 40
        )
        return Moves(activations, moves.astype(np.complex64), np.ones((1024, 4)))

    return [chunk() for _ in range(count)]


def test_descent_inverts_a_known_function():
    rng, wiring = np.random.default_rng(2), layout(linear=True).wiring
    validation, *chunks = linear_chunks(wiring, rng, 60)
    network = Network(wiring, validation.activations, rng, linear=True)
    assert descend(network, chunks, len(chunks), validation, 1e-2, Step()) < 0.05


def test_descent_stops_early_and_keeps_its_best_parameters():
    rng, wiring = np.random.default_rng(3), layout(linear=True).wiring
    validation, *chunks = linear_chunks(wiring, rng, 7)
    chunks += linear_chunks(wiring, rng, 30, sign=-1)
    network, seen = Network(wiring, validation.activations, rng, linear=True), []
    best = descend(network, chunks, len(chunks), validation, 1e-2, Step(seen.append))
    assert seen[-1] < 0.8
    assert validation.loss(predict(network, validation), slice(None))[0] == best < 0.7


def with_wrong_guesses(chunks, rng):
    """Learning these zeros would shrink each move by 30%, which is a loss of 0.37."""
    for chunk in chunks:
        is_missing = rng.random(chunk.moves.shape) < 0.3
        chunk.percent[is_missing], chunk.moves[is_missing] = 0, 0
    return chunks


def test_the_loss_and_its_gradient_ignore_missing_points():
    rng = np.random.default_rng(2)
    (chunk,) = with_wrong_guesses(linear_chunks(layout().wiring, rng, 1), rng)
    results = rng.normal(size=(1024, 16))
    loss, gradient = chunk.loss(results, slice(None))
    chunk.moves[chunk.percent == 0] = 1000
    assert chunk.loss(results, slice(None))[0] == loss
    assert ((gradient[:, :8:2] == 0) == (chunk.percent == 0)).all()


def test_ridge_regression_ignores_missing_points():
    rng, wiring = np.random.default_rng(5), layout(linear=True).wiring
    block = Block(slice(0, 512), slice(0, 16))
    validation, *chunks = linear_chunks(wiring, rng, 13)
    chunks = iter(with_wrong_guesses(chunks, rng))
    assert fit_ridge(block, chunks, 12, validation, 1, Step())[1] < 0.15


def test_golden_section_finds_a_minimum():
    for minimum in (-4.2, 0.3, 3.5):
        found = golden_section(lambda x, minimum=minimum: abs(x - minimum), -5, 4, 12)
        assert found == pytest.approx(minimum, abs=0.02)


def test_normal_equations_in_parts_match_least_squares():
    inputs, targets = np.hsplit(
        np.random.default_rng(4).standard_normal((3000, 1103), np.float32), [1100]
    )
    equations = NormalEquations(1100, 3)
    for rows in (slice(0, 50), slice(50, None)):
        equations.add(inputs[rows], targets[rows], Step())
    assert equations.solve(1e-7, Step()) == pytest.approx(
        np.linalg.lstsq(inputs, targets)[0], abs=1e-4
    )
