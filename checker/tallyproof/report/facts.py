"""All the facts of a design review."""

from typing import Any, Literal

import msgspec

from tallyproof.changes.diff import Difference
from tallyproof.changes.shrink import Shrunk
from tallyproof.changes.sizes import Size
from tallyproof.changes.trials import Choice, Trial
from tallyproof.prover.contributions.arrivals import UnorderedSum
from tallyproof.report.counters import Signal
from tallyproof.report.dataflow import Flow
from tallyproof.report.inventory import Inventory
from tallyproof.report.lifetimes import StepFlow
from tallyproof.report.published import Published
from tallyproof.report.requirements import Requirement
from tallyproof.report.reuse import Reuses
from tallyproof.report.sequence import Sequences
from tallyproof.report.timings import Links
from tallyproof.result import Evidence, Kind, Link, Verdict
from tallyproof.routing.scheme import Routing
from tallyproof.table.schema import Margin
from tallyproof.timing.estimate import Estimate


class Design(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    description: str
    torus: tuple[int, ...]
    clients: int
    period: int
    operations: int  # a round
    parameters: dict[str, Any]


class Sizing(msgspec.Struct, frozen=True, kw_only=True):
    counter_bits: Size | None
    fifo_depth: Size | None
    inventory: Inventory
    headroom: tuple[Margin, ...]
    links: Links | None
    savings: Shrunk | None


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """What changed since an older design. Each pair is old and new; None is absent or not known."""

    file: str
    difference: Difference
    figures: dict[str, tuple[float | None, float | None]]  # sizes and times that differ
    requirements: list[tuple[Requirement | None, Requirement | None]]
    signals: list[tuple[Signal | None, Signal | None]]


class Review(msgspec.Struct, frozen=True, kw_only=True):
    """What `report --json` prints, and the page shows."""

    format: Literal[1] = 1
    verdict: Verdict
    kind: Kind | None
    message: str
    evidence: tuple[Evidence, ...]
    digest: str
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    command: str
    tools: dict[str, str]
    design: Design
    counterexample: tuple[Link, ...]
    requirements: list[Requirement]
    routing: Routing | None
    assumptions: list[Choice]
    reuse: Reuses | None
    dataflow: list[Flow]
    sizing: Sizing
    timing: Estimate | None
    unordered_sums: list[UnorderedSum] | None = None
    proof_without: Trial | None = None  # of the design without the requirements that it is spared
    sequences: Sequences | None = None
    signals: list[Signal] = []
    step_flows: list[StepFlow] = []
    published: list[Published] = []
    against: Comparison | None = None
