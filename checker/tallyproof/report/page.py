"""The review as one HTML page that needs no network, and can be read without its script."""

from base64 import b64encode
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from tallyproof.base import dot
from tallyproof.base.text import plural
from tallyproof.changes.diff_words import HEADINGS, change_words
from tallyproof.changes.shrink.words import claim, figure_rows
from tallyproof.counterexample.diagram import space_time
from tallyproof.report import charts, figures
from tallyproof.report.facts import Review
from tallyproof.report.lifetimes import lanes
from tallyproof.report.reuse import Reuse
from tallyproof.report.sequence import MOST_CLIENTS
from tallyproof.report.time_tables import time_tables
from tallyproof.report.timings import Timings
from tallyproof.result import Result
from tallyproof.routing.figure import cycle_figure
from tallyproof.table.alike import family
from tallyproof.timing.machine_file import MEANINGS

MOST_CHANNELS = 40
MOST_LANES = 24  # buffers in a dataflow
MOST_EVENTS_DRAWN = 20  # of a counterexample
MOST_COLUMNS = 7  # its clients
MOST_EVENTS_LISTED = 200
MOST_TREE_LINKS = 600

EVIDENCE = {
    "static": "the static prover, which follows cause and effect at the design's full size",
    "coq": "a separate checker, itself proved correct in Coq, which accepted the proof",
    "tlc": "the TLC model checker, which searched the states of the specification",
    "apalache": "the Apalache model checker, which searched to a bounded depth",
}
GUARDS = {"program order": "its own read", "fifo": "a pop", "other": "no chain was found"}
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
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(number=_number, percent=_percent, plural=plural, value=_value)
    environment.filters.update(exact=_exact)
    environment.globals.update(
        EVIDENCE=EVIDENCE, KINDS=KINDS, MEANINGS=MEANINGS, ACTIVITIES=charts.ACTIVITIES
    )
    environment.globals.update(figure_rows=figure_rows, claim=claim)
    environment.globals.update(HEADINGS=HEADINGS, change_words=change_words, lanes=lanes)
    script = (Path(__file__).parent / "templates" / "page.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        review=review,
        node=timings.node,
        most_events=MOST_EVENTS_LISTED,
        most_clients=MOST_CLIENTS,
        most_lanes=MOST_LANES,
        figures=_figures(review),
        charts=_charts(review, timings),
        times=review.timing and time_tables(review.timing),
        anchors=Anchors(review),
        pickable=msgspec.to_builtins(review.sequences.nodes if review.sequences else []),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


class Anchors:
    """Where a buffer's chains and a counter's row are on the page."""

    def __init__(self, review: Review) -> None:
        self.chains: dict[tuple[str, str], list[Reuse]] = defaultdict(list)
        for reuse in review.reuse.buffers if review.reuse else ():
            self.chains[family(reuse.kind), family(reuse.buffer)].append(reuse)
        self._chains = {key: f"chain-{number}" for number, key in enumerate(self.chains)}
        self._signals: dict[str, list[str]] = defaultdict(list)
        for number, signal in enumerate(review.signals[:MOST_EVENTS_LISTED]):
            self._signals[signal.name].append(f"signal-{number}")

    def chain(self, kind: str, buffer: str) -> str | None:
        return self._chains.get((family(kind), family(buffer)))

    def guard(self, kind: str, buffer: str) -> str:
        """In a few words, what its next write comes after."""
        reuses = self.chains[family(kind), family(buffer)]
        last = dict.fromkeys(family(it.chain[-1].counter) for it in reuses if it.chain)
        waits = ["a wait on " + " or ".join([*last][:2] + ["…"] * (len(last) > 2))] if last else []
        return "; ".join(dict.fromkeys(waits + [GUARDS[it.guard] for it in reuses if not it.chain]))

    def signal(self, name: str) -> str | None:
        """None if the name alone does not settle the row."""
        rows = self._signals.get(name) or self._signals.get(family(name), [])
        return rows[0] if len(rows) == 1 else None


def _figures(review: Review) -> dict[str, Any]:
    """Figures that would be too large to read are left out."""
    chain, multicast = review.counterexample, review.sizing.inventory.multicast
    drawn: dict[str, Any] = dict.fromkeys(("counterexample", "cycle", "tree"))
    if 0 < len(chain) <= MOST_EVENTS_DRAWN and len({e.client for e in chain}) <= MOST_COLUMNS:
        diagram = space_time(Result(verdict=review.verdict, message="", chain=chain))
        diagram.graph_attr["label"] = ""  # the banner has the message
        drawn["counterexample"] = dot.render(diagram)
    if review.routing and 0 < len(review.routing.cycle) <= MOST_CHANNELS:
        drawn["cycle"] = dot.render(cycle_figure(review.routing))
    if multicast and 0 < len(multicast.busiest.links) <= MOST_TREE_LINKS:
        drawn["tree"] = dot.render(figures.tree_figure(multicast.busiest))
    return drawn


def _charts(review: Review, timings: Timings) -> dict[str, Any]:
    drawn: dict[str, Any] = dict.fromkeys(("links", "round", "step", "longest_step"))
    if review.sizing.links:
        drawn["links"] = charts.heat_map(review.sizing.links, review.design.torus)
    if (estimate := review.timing) and estimate.critical_path:
        drawn["round"] = charts.round_timeline(estimate, timings) if estimate.steps[1:] else None
        on_path = sorted({stretch.step for stretch in estimate.critical_path})
        step = drawn["longest_step"] = max(on_path, key=lambda s: estimate.steps[s].total_us)
        drawn["step"] = charts.step_timeline(estimate, timings, step)
    return drawn


def _number(value: float) -> str:
    """Whole numbers in full, and others to three figures."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def _value(value: object) -> str:
    return value if isinstance(value, str) and value else msgspec.json.encode(value).decode()


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or not share else f"{100 * share:.2g}%"


def _exact(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").removesuffix(".")
