"""The review as one HTML page that needs no network, script or font."""

from typing import Any

import jinja2
import msgspec

from tallyproof.base import dot
from tallyproof.base.text import plural
from tallyproof.changes.shrink.words import claim, figure_rows
from tallyproof.counterexample.diagram import space_time
from tallyproof.report import charts, figures
from tallyproof.report.review import Review
from tallyproof.report.timings import Timings
from tallyproof.result import Result
from tallyproof.routing.figure import cycle_figure
from tallyproof.timing.machine_file import MEANINGS

MOST_CHAIN_FIGURES = 60
MOST_CHANNELS = 40
MOST_FLOWS = 200
MOST_EVENTS_DRAWN = 20  # of a counterexample
MOST_COLUMNS = 7  # its clients
MOST_EVENTS_LISTED = 200
MOST_TREE_LINKS = 600
MOST_STEPS = 16

EVIDENCE = {
    "static": "the static prover, which follows cause and effect at the design's full size",
    "coq": "a separate checker, itself proved correct in Coq, which accepted the proof",
    "tlc": "the TLC model checker, which searched the states of the specification",
    "apalache": "the Apalache model checker, which searched to a bounded depth",
}
KINDS = {
    "premature-read": "a buffer is read before all of its data has arrived",
    "overwrite": "a buffer is overwritten before its last use",
    "stale-write": "old data lands on top of newer data",
    "lost-count": "a counter is reset while it holds counts that nobody waited for",
    "counter-overflow": "a counter overflows",
    "deadlock": "a client is stuck for ever",
    "wrong-result": "a contribution misses a node, reaches it twice, or lands in the wrong place",
}


def render_page(review: Review, timings: Timings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tallyproof.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, percent="{:.0%}".format, plural=plural, value=_value)
    environment.globals.update(
        EVIDENCE=EVIDENCE, KINDS=KINDS, MEANINGS=MEANINGS, ACTIVITIES=charts.ACTIVITIES
    )
    environment.globals.update(figure_rows=figure_rows, claim=claim)
    return environment.get_template("page.html").render(
        review=review,
        node=timings.node,
        most_events=MOST_EVENTS_LISTED,
        most_steps=MOST_STEPS,
        figures=_figures(review),
        charts=_charts(review, timings),
    )


def _figures(review: Review) -> dict[str, Any]:
    """Figures that would be too large to read are left out."""
    chain, multicast = review.counterexample, review.sizing.inventory.multicast
    reuses = review.reuse.buffers if review.reuse else []
    drawn: dict[str, Any] = dict.fromkeys(("counterexample", "cycle", "dataflow", "tree"))
    drawn["chains"] = [dot.render(figures.chain_figure(r)) for r in reuses[:MOST_CHAIN_FIGURES]]
    if 0 < len(chain) <= MOST_EVENTS_DRAWN and len({e.client for e in chain}) <= MOST_COLUMNS:
        diagram = space_time(Result(verdict=review.verdict, message="", chain=chain))
        diagram.graph_attr["label"] = ""  # the banner has the message
        drawn["counterexample"] = dot.render(diagram)
    if review.routing and 0 < len(review.routing.cycle) <= MOST_CHANNELS:
        drawn["cycle"] = dot.render(cycle_figure(review.routing))
    if 0 < len(review.dataflow) <= MOST_FLOWS:
        drawn["dataflow"] = dot.render(figures.dataflow_figure(review.dataflow))
    if multicast and 0 < len(multicast.busiest.links) <= MOST_TREE_LINKS:
        drawn["tree"] = dot.render(figures.tree_figure(multicast.busiest))
    return drawn


def _charts(review: Review, timings: Timings) -> dict[str, Any]:
    drawn: dict[str, Any] = dict.fromkeys(("links", "round", "step", "longest_step"))
    if review.sizing.links:
        drawn["links"] = charts.heat_map(review.sizing.links, review.design.torus)
    if (estimate := review.timing) and estimate.critical_path:
        drawn["round"] = charts.timeline(estimate, timings)
        on_path = sorted({stretch.step for stretch in estimate.critical_path})
        if len(on_path) > 2:
            step = drawn["longest_step"] = max(on_path, key=lambda s: estimate.steps[s].total_us)
            drawn["step"] = charts.timeline(estimate, timings, step)
    return drawn


def _number(value: float) -> str:
    """Whole numbers in full, and others to three figures."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def _value(value: object) -> str:
    return value if isinstance(value, str) and value else msgspec.json.encode(value).decode()
