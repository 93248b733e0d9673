"""The page's charts: load on the links, and the timeline."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from math import prod
from operator import attrgetter

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from tallyproof.base.dot import inline_svg
from tallyproof.base.text import printable
from tallyproof.report.timings import Links, Timings
from tallyproof.table.alike import family
from tallyproof.table.torus import axis_name, port_name
from tallyproof.timing.estimate import Estimate, Stretch
from tallyproof.timing.simulation import Activity

ACTIVITIES: dict[Activity, tuple[str, str]] = {
    "compute": ("#5cb885", "arithmetic"),
    "startup": ("#c3e6cf", "starting a stage"),
    "send": ("#6fa8dc", "sending"),
    "network": ("#f3b562", "in the network"),
    "poll": ("#b49ddb", "polling"),
    "memory": ("#aab3bb", "remote memory"),
}
MOST_TICKS = 16
RESOLUTION = 2000  # gaps shorter than this part of a timeline are closed
LETTERS = 140  # that fit along a timeline
MOST_PARTS = 24  # lanes for a step's critical path
# By the square root of a link's utilisation: blue up to half, amber at 72%, and red when full.
LOAD_COLOURS = LinearSegmentedColormap.from_list(
    "load", [(0, "#f7fbff"), (0.7, "#4a90c8"), (0.85, "#f3b562"), (1, "#b3261e")]
)

_Span = tuple[float, float, Activity, str]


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
    """A strip for each direction: x across and y up, with the planes side by side. Colour is
    by a link's capacity, and not by the busiest link, unless there is no estimate."""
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
    timed = bool(links.utilisation and links.busiest.bytes)
    if timed:
        cells *= (links.utilisation or 0) / links.busiest.bytes
    norm = PowerNorm(0.5, 0, 1) if timed else Normalize(0, np.nanmax(cells))
    with _drawing("links", 1 + 0.55 * len(directions)) as figure:
        strips = figure.subplots(len(directions), sharex=True, squeeze=False)[:, 0]
        for axes, direction, grid in zip(strips, directions, cells, strict=True):
            image = axes.imshow(
                grid.reshape(height, -1)[:, :-1],
                cmap=LOAD_COLOURS if timed else "Blues",
                norm=norm,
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
        name = (
            "share of a mean step for which the link is busy" if timed else f"{unit} in a mean step"
        )
        bar = figure.colorbar(image, ax=list(strips), label=name, location="bottom", aspect=60)
        if timed:
            bar.set_ticks([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1])
            bar.formatter = PercentFormatter(1, 0)
        return _svg(figure)


def round_timeline(estimate: Estimate, timings: Timings) -> Markup:
    """The critical path above one node's units."""
    path = list(map(_span, estimate.critical_path))
    lanes = [("critical path", path), *sorted(timings.lanes.items())]
    with _drawing("round", 1.3 + 0.28 * len(lanes)) as figure:
        axes = _draw_lanes(figure, lanes, path[0][0], path[-1][1], "round")
        if 1 < len(estimate.steps) <= MOST_TICKS:
            _mark_steps(axes, estimate, path[-1][1])
        return _svg(figure)


def step_timeline(estimate: Estimate, timings: Timings, step: int) -> Markup:
    """One step's critical path, with a lane for each stage or message in the order of time, above
    the same node's units."""
    runs = [
        list(run) for at, run in groupby(estimate.critical_path, attrgetter("step")) if at == step
    ]
    window = max(runs, key=lambda run: sum(it.duration_us for it in run))  # a round may split it
    begin, end = window[0].start_us, _span(window[-1])[1]
    parts: dict[str, list[_Span]] = defaultdict(list)
    for stretch in window:
        parts[family(stretch.subject) or "(no name)"].append(_span(stretch))
    time = {name: sum(span[1] - span[0] for span in spans) for name, spans in parts.items()}
    for name in sorted(time, key=time.__getitem__)[:-MOST_PARTS]:
        parts["(the rest)"] += parts.pop(name)
    lanes = [
        *parts.items(),
        *((f"unit {name}", its) for name, its in sorted(timings.lanes.items())),
    ]
    with _drawing("step", 1.1 + 0.2 * len(lanes)) as figure:
        moved = [(n, [(a - begin, b - begin, c, d) for a, b, c, d in spans]) for n, spans in lanes]
        axes = _draw_lanes(figure, moved, 0, end - begin, f"step {step}", len(parts))
        axes.axhline(len(parts) - 0.5, color="#5a6875", linewidth=0.6)
        for row, spans in enumerate(parts.values()):
            text = f"{sum(span[1] - span[0] for span in spans):,.3f} µs"
            axes.text(1.01 * (end - begin), row, text, va="center")
        return _svg(figure)


def _span(stretch: Stretch) -> _Span:
    end = stretch.start_us + stretch.duration_us
    return stretch.start_us, end, stretch.activity, stretch.subject


def _draw_lanes(
    figure: Figure,
    lanes: Sequence[tuple[str, Sequence[_Span]]],
    begin: float,
    end: float,
    since: str,
    named: int = 0,
) -> Axes:
    """The first `named` lanes need no names on their bars."""
    axes, shown = figure.subplots(), set[Activity]()
    for row, (_, every) in enumerate(lanes):
        spans = [
            (max(a, begin), min(b, end), c, d) for a, b, c, d in every if a < end and b > begin
        ]
        shown |= {span[2] for span in spans}
        _draw_lane(axes, row, spans, end - begin)
        if row >= named:
            _name_bars(axes, row, spans, end - begin)
    axes.set_yticks(range(len(lanes)), [printable(name)[:40] for name, _ in lanes])
    axes.set(xlim=(begin, end), ylim=(len(lanes) - 0.5, -0.5))
    axes.set_xlabel(f"estimated time since the start of {'the ' * (since == 'round')}{since}, µs")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e6eaee", linewidth=0.5)
    axes.set_axisbelow(True)
    keys = [Patch(color=c, label=text) for it, (c, text) in ACTIVITIES.items() if it in shown]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(ACTIVITIES), frameon=False)
    return axes


def _draw_lane(axes: Axes, row: int, spans: Sequence[_Span], length: float) -> None:
    for activity, (colour, _) in ACTIVITIES.items():
        bars: list[tuple[float, float]] = []
        for since, until, what, _ in spans:
            if what == activity:
                if bars and 0 <= since - sum(bars[-1]) < length / RESOLUTION:
                    since = bars.pop()[0]
                bars.append((since, until - since))
        if bars:
            axes.broken_barh(bars, (row - 0.38, 0.76), facecolors=colour, linewidth=0)


def _name_bars(axes: Axes, row: int, spans: Sequence[_Span], length: float) -> None:
    """Bars that touch and have one subject share its name, if it fits."""
    bars: list[tuple[float, float, str]] = []
    for since, until, _, subject in spans:
        name = printable(family(subject))
        if bars and bars[-1][2] == name and since - bars[-1][1] < length / RESOLUTION:
            since = bars.pop()[0]
        bars.append((since, until, name))
    for since, until, name in bars:
        if name and (until - since) / length * LETTERS > len(name):
            axes.text((since + until) / 2, row, name, ha="center", va="center", fontsize=6.5)


def _mark_steps(axes: Axes, estimate: Estimate, end: float) -> None:
    for step, run in groupby(estimate.critical_path, lambda stretch: stretch.step):
        stretches = list(run)
        if (time := sum(stretch.duration_us for stretch in stretches)) > end / (1.2 * MOST_TICKS):
            axes.axvline(stretches[0].start_us, color="#5a6875", linewidth=0.5)
            text = f"step {step}\n{time:.3g} µs"
            axes.text(stretches[0].start_us, -0.55, text, va="bottom", fontsize=7)
