"""The picture, from the table alone."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.chart.table import read_points

_STYLES = {
    "scralign, trained on 300-W": {"color": "#1f77b4", "marker": "o"},
    "scralign, bundled": {"color": "#2ca02c", "marker": "D", "linestyle": ""},
    "dlib": {"color": "#d62728", "marker": "s", "linestyle": ""},
    "MediaPipe": {"color": "#ff7f0e", "marker": "^", "linestyle": ""},
}
_TEST_SETS = {"common": "300-W, common faces", "hard": "300-W, hard faces"}
_TICKS = (10, 30, 100, 300, 1000, 3000, 10_000)


def draw_chart(output: Path) -> None:
    points = read_points()
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (test_set, title) in zip(figure.subplots(1, 2), _TEST_SETS.items(), strict=True):
        for family, style in _STYLES.items():
            members = [point for point in points if point.family == family]
            places = [(point.microseconds, getattr(point, test_set)) for point in members]
            axes.plot(*zip(*places, strict=True), label=family, linewidth=1, **style)
            for point, place in zip(members, places, strict=True):
                # dlib's stock model errs no more on these than on 300-W's training faces.
                has_seen = family == "dlib" and test_set == "common"
                text = f"{point.name}\n(seems trained on these)" if has_seen else point.name
                # The presets lie close to the bundled model, so their names go on the other side.
                side, x = ("right", -6) if family.endswith("300-W") else ("left", 6)
                axes.annotate(text, place, (x, 3), textcoords="offset points", fontsize=8, ha=side)
        axes.set(title=title, xscale="log", xlabel="CPU microseconds for one face")
        axes.set_xticks(_TICKS, [f"{tick:,}" for tick in _TICKS])
        axes.set_xlim(_TICKS[0], 3 * _TICKS[-1])
        axes.margins(y=0.15)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    first = figure.axes[0]
    first.set_ylabel("Mapped NME, % (lower is better)")
    handles = first.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(_STYLES), frameon=False)
    figure.savefig(output, dpi=110)
