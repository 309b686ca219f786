"""Measure each model's mapped NME and its time for one face, and save them for the chart.

scralign starts from the supplied boxes. dlib's stock model and MediaPipe start from their own
detectors', and are scored only on the faces that those find, which flatters them. No time includes
a detector, and MediaPipe's leaves out making the crop too. MediaPipe has colour, the others grey.
"""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.cases import Case, load_cases, place
from benchmarks.chart.drawing import draw_chart
from benchmarks.chart.table import TABLE, Point, write_points
from benchmarks.face_model import _accuracy
from benchmarks.faces import TRAIN, load_test_sets, mean_error
from benchmarks.methods.catalogue import load_method
from benchmarks.methods.dlib_trees import Dlib, with_own_boxes
from benchmarks.methods.mediapipe_mesh import MediaPipeMesh, bind_attention_mesh
from benchmarks.methods.mediapipe_networks import LANDMARKS, bind_network
from benchmarks.methods.method import Method
from benchmarks.methods.ours import Ours
from benchmarks.options import make_parser
from benchmarks.report import print_table
from benchmarks.timing import microseconds, time_rounds

_PRESETS = ("fast", "default", "accurate")
_MESHES = {"mesh": False, "attention mesh": True}
_MESH_SIDE, _MESH_CALLS = 192, 40


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--presets", nargs="+", choices=_PRESETS, default=_PRESETS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--plot", type=Path, help="also draw the chart to this file")
    options = parser.parse_args()
    data, limit = options.data, options.limit
    methods: dict[tuple[str, str], Method] = {
        (name, "scralign, trained on 300-W"): load_method(name, data, options.cache)
        for name in options.presets
    }
    methods["bundled", "scralign, bundled"] = Ours()

    train, tests = load_cases(data / TRAIN, limit), load_test_sets(data, limit)
    errors = {key: _accuracy(method.align, train, tests) for key, method in methods.items()}
    calls = {name: method.calls(tests["common"]) for (name, _), method in methods.items()}

    stock, train = Dlib(), with_own_boxes(train)
    tests = {name: with_own_boxes(cases) for name, cases in tests.items()}
    errors["stock model", "dlib"] = _accuracy(stock.align, train, tests)
    calls["stock model"] = stock.calls(tests["common"])
    _print_what_dlib_has_seen(stock, {"train": train, **tests})

    train = load_cases(data / TRAIN, limit, grey=False)
    tests = load_test_sets(data, limit, grey=False)
    portraits = [case.image for case in train[:: 1 + len(train) // 100]]
    for name, has_attention in _MESHES.items():
        peer = MediaPipeMesh(portraits, has_attention=has_attention)
        errors[name, "MediaPipe"] = _accuracy(peer.fit, train, tests)
    case = tests["common"][0]
    crop = place(case, (_MESH_SIDE, _MESH_SIDE), scale=_MESH_SIDE / 1.5 / case.size.mean()).image
    calls["mesh"] = [bind_network(LANDMARKS)] * _MESH_CALLS
    calls["attention mesh"] = [bind_attention_mesh(crop)] * _MESH_CALLS

    # MediaPipe's graph runs on a thread of its own.
    seconds = time_rounds(calls, options.rounds, time.process_time)
    points = [
        Point(*key, microseconds(seconds[key[0]]), *(own[f"Mapped NME, {each}"] for each in tests))
        for key, own in errors.items()
    ]
    print_table("Mapped NME against time", Point._fields, points)
    if not limit:
        write_points(points)
        print(f"\nSaved in {TABLE}")
    if options.plot:
        draw_chart(options.plot)


def _print_what_dlib_has_seen(stock: Dlib, sets: Mapping[str, Sequence[Case]]) -> None:
    title = "dlib's stock model, plain NME: a test set that scores like train was trained on"
    rows = [(name, len(cases), mean_error(stock, cases)) for name, cases in sets.items()]
    print_table(title, ("", "faces found", "NME"), rows)


if __name__ == "__main__":
    main()
