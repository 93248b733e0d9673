"""The page's charts: load on the links, and the timeline."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from math import prod

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tallyproof.base.dot import inline_svg
from tallyproof.base.text import printable
from tallyproof.report.timings import Links, Timings
from tallyproof.table.torus import axis_name, port_name
from tallyproof.timing.estimate import Estimate
from tallyproof.timing.simulation import Activity

ACTIVITIES: dict[Activity, tuple[str, str]] = {
    "compute": ("#2e8b57", "arithmetic"),
    "startup": ("#a5d6b7", "starting a stage"),
    "send": ("#1f5c99", "sending"),
    "network": ("#e8912d", "in the network"),
    "poll": ("#8e6bbf", "polling"),
    "memory": ("#6b7680", "remote memory"),
}
MOST_TICKS = 16
RESOLUTION = 2000  # gaps shorter than this part of a timeline are closed

_Span = tuple[float, float, Activity]


@contextmanager
def _drawing(name: str, height: float) -> Iterator[Figure]:
    style = {"svg.fonttype": "none", "svg.hashsalt": name, "text.parse_math": False, "font.size": 8}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        yield Figure(figsize=(9, height), layout="constrained")


def _svg(figure: Figure) -> Markup:
    document = io.StringIO()
    figure.savefig(document, format="svg")
    return inline_svg(document.getvalue())


def heat_map(links: Links, shape: tuple[int, ...]) -> Markup:
    """A strip for each direction: x across and y up, with the planes side by side."""
    width, height, *rest = (*shape, 1) if len(shape) == 1 else shape
    used = {load.direction for load in links.loads}
    directions = [name for name in map(port_name, range(2 * len(shape))) if name in used]
    planes = prod(rest)
    cells = np.zeros((len(directions), height, planes, width))
    for load in links.loads:
        x, y, *plane = (*load.node, 0) if len(shape) == 1 else load.node
        index = np.ravel_multi_index(plane, rest) if rest else 0
        cells[directions.index(load.direction), y, index, x] = load.bytes or load.packets
    scale = max(12 // width, 1)  # pixels a node, against one for the gap between planes
    cells = np.insert(cells.repeat(scale, axis=3), width * scale, np.nan, axis=3)
    width *= scale
    with _drawing("links", 0.6 + 0.8 * len(directions)) as figure:
        strips = figure.subplots(len(directions), sharex=True, squeeze=False)[:, 0]
        for axes, direction, grid in zip(strips, directions, cells, strict=True):
            image = axes.imshow(
                grid.reshape(height, -1)[:, :-1],
                cmap="YlOrRd",
                vmin=0,
                vmax=np.nanmax(cells),
                origin="lower",
                aspect="auto",
                interpolation="none",
            )
            axes.set_ylabel(direction, rotation=0, ha="right", va="center", fontsize=10)
            axes.set(yticks=[], xticks=[], frame_on=False)
            axes.tick_params(length=0)
        ticked = range(0, planes if rest else 0, -(-planes // MOST_TICKS))
        names = ",".join(axis_name(d) for d in range(2, len(shape)))
        strips[-1].set_xticks(
            [k * (width + 1) + (width - 1) / 2 for k in ticked],
            [f"{names}={','.join(map(str, np.unravel_index(k, rest)))}" for k in ticked],
        )
        unit = "bytes" if links.busiest.bytes else "packets"
        figure.colorbar(image, ax=list(strips), label=f"{unit} in a mean step", aspect=30, pad=0.02)
        return _svg(figure)


def timeline(estimate: Estimate, timings: Timings, step: int | None = None) -> Markup:
    """The critical path above one node's units, for the round or for one of its steps."""
    stretches = estimate.critical_path
    path = [(s.start_us, s.start_us + s.duration_us, s.activity) for s in stretches]
    window = [span for span, s in zip(path, stretches, strict=True) if step in (None, s.step)]
    if step is not None:  # a round may end inside the step that it began in
        runs = [list(run) for shown, run in groupby(path, set(window).__contains__) if shown]
        window = max(runs, key=lambda run: run[-1][1] - run[0][0])
    begin, end = window[0][0], window[-1][1]
    lanes = [("critical path", path), *sorted(timings.lanes.items())]
    with _drawing(f"timeline {step}", 1.1 + 0.28 * len(lanes)) as figure:
        axes = figure.subplots()
        for row, (_, spans) in enumerate(lanes):
            _draw_lane(axes, row, spans, begin, end)
        axes.set_yticks(range(len(lanes)), [printable(name)[:30] for name, _ in lanes])
        axes.set(xlim=(begin, end), ylim=(len(lanes) - 0.5, -0.5), xlabel="µs (estimated)")
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
        if step is None and 1 < len(estimate.steps) <= MOST_TICKS:
            _mark_steps(axes, estimate, end)
        keys = [Patch(color=colour, label=text) for colour, text in ACTIVITIES.values()]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
        return _svg(figure)


def _draw_lane(axes: Axes, row: int, spans: list[_Span], begin: float, end: float) -> None:
    for activity, (colour, _) in ACTIVITIES.items():
        bars: list[tuple[float, float]] = []
        for since, until, what in spans:
            if what == activity and since < end and until > begin:
                if bars and since - sum(bars[-1]) < (end - begin) / RESOLUTION:
                    since = bars.pop()[0]
                bars.append((since, until - since))
        axes.broken_barh(bars, (row - 0.35, 0.7), facecolors=colour, linewidth=0)


def _mark_steps(axes: Axes, estimate: Estimate, end: float) -> None:
    for step, run in groupby(estimate.critical_path, lambda stretch: stretch.step):
        stretches = list(run)
        if sum(stretch.duration_us for stretch in stretches) > end / (1.5 * MOST_TICKS):
            axes.axvline(stretches[0].start_us, color="#9aa5b1", linewidth=0.5)
            axes.text(stretches[0].start_us, -0.55, f" step {step}", va="bottom")
