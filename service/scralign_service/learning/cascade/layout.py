"""A stage's canvas, probes and wiring: everything about it but its weights.

Activations lie as in the runtime: descriptors, then each layer's outputs, with the shape code just
before the global layer's. A layer is a list of dense blocks, each from one span of them to another.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scralign._runtime import DESCRIPTOR_SIZE, MAX_CANVAS_SIDE, PANEL_WIDTH, SIFT_WINDOW
from scralign_service.learning.arrays import Shapes
from scralign_service.learning.errors import DataError
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings, StageSettings
from scralign_service.learning.shapes import bounds, spread_points

# A dense regressor's training holds two square matrices of its inputs: 2 GB at this many.
_MAX_DENSE_PROBES = 128
# These two keep the training of any stage under 4 GB.
_MAX_STAGE_WEIGHTS = 16_000_000
_MAX_ACTIVATIONS = 80_000
# Offsets from the mean shape of up to this many box sides fit the shape code.
_SHAPE_CODE_RANGE = 0.2


def padded(count: int, step: int = PANEL_WIDTH) -> int:
    return math.ceil(count / step) * step


@dataclass(frozen=True)
class View:
    width: int
    height: int
    box_pixels: int
    origin: complex
    """Where the box frame's origin lies on the canvas."""


@dataclass(frozen=True)
class Block:
    inputs: slice
    outputs: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs.stop - self.inputs.start, self.outputs.stop - self.outputs.start


@dataclass(frozen=True)
class Wiring:
    """Hidden layers, which write activations, then one block that writes the results."""

    hidden: list[list[Block]]
    final: Block
    activation_count: int
    given: list[slice]
    """The spans that are filled before the first block runs."""

    @property
    def blocks(self) -> list[Block]:
        return [*(block for layer in self.hidden for block in layer), self.final]

    @property
    def features(self) -> slice:
        """All that the hidden layers make of the descriptors, and the shape code."""
        return (
            slice(self.given[0].stop, self.activation_count) if self.hidden else self.final.inputs
        )


def head_wiring(
    inputs: Sequence[tuple[slice, int]], first_hidden: int, first_result: int, count: int
) -> Wiring:
    """A hidden layer and `count` results, after those that a stage has already.

    `inputs` has each span that it reads, the latest first, and the width that it gives that span.
    """
    hidden, end = [], first_hidden
    for span, width in inputs:
        hidden.append(Block(span, slice(end, end := end + width)))
    final = Block(slice(first_hidden, end), slice(first_result, first_result + padded(count)))
    return Wiring([hidden], final, end, [span for span, _ in inputs])


@dataclass(frozen=True)
class StageLayout:
    view: View
    reuses_canvas: bool
    probes: list[tuple[int, int]]
    """Each descriptor's point and level."""
    shape_code: slice
    wiring: Wiring

    @property
    def shape_gain(self) -> float:
        return 63 / (_SHAPE_CODE_RANGE * self.view.box_pixels)


def lay_out_cascade(settings: Settings, scheme: Scheme, mean: Shapes) -> list[StageLayout]:
    layouts: list[StageLayout] = []
    for index, stage in enumerate(settings.stages):
        box_pixels = stage.box_pixels
        view = (
            layouts[-1].view if box_pixels is None else view_around(box_pixels, stage.margin, mean)
        )
        groups = _grouped_probes(stage, scheme, mean)
        is_sparse = settings.regressor == "scr"
        # The first stage always starts from the mean shape, so its shape code says nothing.
        reads_shape = is_sparse and not settings.linear and index > 0
        sizes = [len(group) for group in groups]
        wiring, shape_code = wire(
            stage, sizes, len(mean), is_sparse=is_sparse, reads_shape=reads_shape
        )
        probes = [probe for group in groups for probe in group]
        layout = StageLayout(view, box_pixels is None, probes, shape_code, wiring)
        if problem := _problem(layout, settings):
            raise DataError(f"settings.stages.{index}: {problem}")
        layouts.append(layout)
    return layouts


def view_around(box_pixels: int, margin: int, mean: Shapes) -> View:
    centre, size = bounds(mean * box_pixels)
    # Kernels work on 32 pixels across and transpose 16 rows at a time.
    width = padded(round(size.real) + 2 * margin, 16)
    height = padded(round(size.imag) + 2 * margin, 16)
    return View(width, height, box_pixels, complex(width - 1, height - 1) / 2 - centre)


def _grouped_probes(
    stage: StageSettings, scheme: Scheme, mean: Shapes
) -> list[list[tuple[int, int]]]:
    probes = [
        (int(point), level)
        for level, count in enumerate(stage.probes)
        if count
        for point in spread_points(mean, count)
    ]
    groups = [[p for p in probes if p[0] in group] for group in (scheme.groups or {}).values()]
    return [group for group in groups if group]


def wire(
    stage: StageSettings,
    group_sizes: list[int],
    point_count: int,
    *,
    is_sparse: bool,
    reads_shape: bool,
) -> tuple[Wiring, slice]:
    """The wiring for groups of this many descriptors, and where its shape code goes."""
    hidden: list[list[Block]] = []
    descriptors = slice(0, DESCRIPTOR_SIZE * sum(group_sizes))
    newest, code_size = descriptors, padded(2 * point_count)

    def add_layer(first_input: int, sizes: list[tuple[int, int]]) -> slice:
        start = end = newest.stop
        hidden.append([])
        for inputs, outputs in sizes:
            hidden[-1].append(
                Block(slice(first_input, first_input + inputs), slice(end, end + outputs))
            )
            first_input, end = first_input + inputs, end + outputs
        return slice(start, end)

    if is_sparse:
        newest = add_layer(0, [(DESCRIPTOR_SIZE, stage.local_width)] * sum(group_sizes))
    if is_sparse and stage.group_width:
        sizes = [(n * stage.local_width, padded(n * stage.group_width)) for n in group_sizes]
        newest = add_layer(newest.start, sizes)
    if reads_shape:
        newest = slice(newest.start, newest.stop + code_size)
    shape_end = newest.stop
    if is_sparse and stage.global_width:
        top = add_layer(newest.start, [(newest.stop - newest.start, stage.global_width)])
        newest = slice(newest.start, top.stop) if stage.shortcut else top
    if not reads_shape:
        shape_end = newest.stop + code_size
    shape_code = slice(shape_end - code_size, shape_end)
    final = Block(newest, slice(0, code_size))
    return Wiring(hidden, final, max(newest.stop, shape_end), [descriptors, shape_code]), shape_code


def _problem(layout: StageLayout, settings: Settings) -> str | None:
    view, wiring = layout.view, layout.wiring
    coarsest = min(view.width, view.height) >> max(level for _, level in layout.probes)
    if settings.feature != "gradient" and coarsest < SIFT_WINDOW:
        return f"{settings.feature} needs {SIFT_WINDOW} pixels; its coarsest probes get {coarsest}"
    if settings.regressor == "dense" and len(layout.probes) > _MAX_DENSE_PROBES:
        return f"a dense regressor takes at most {_MAX_DENSE_PROBES} probes"
    sizes = (
        ("pixels on a side of its canvas", max(view.width, view.height), MAX_CANVAS_SIDE),
        ("activations", wiring.activation_count, _MAX_ACTIVATIONS),
        ("weights", sum(math.prod(block.shape) for block in wiring.blocks), _MAX_STAGE_WEIGHTS),
    )
    for name, size, limit in sizes:
        if size > limit:
            return f"it would have {size:,} {name}, past the limit of {limit:,}"
    return None
