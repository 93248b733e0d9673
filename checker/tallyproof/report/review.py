"""All the facts of a design review, and the order in which they are found."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec

from tallyproof.base.jobs import run_jobs
from tallyproof.changes import flips
from tallyproof.changes.shrink import Shrunk, shrink
from tallyproof.changes.sizes import Size
from tallyproof.changes.trials import Choice, Planned, Trials
from tallyproof.check import SEARCHABLE_OPS, check
from tallyproof.load import load
from tallyproof.prover.contributions.arrivals import UnorderedSum, unordered_sums
from tallyproof.report.dataflow import Flow, dataflow
from tallyproof.report.inventory import Inventory, take_inventory
from tallyproof.report.requirements import Features, Requirement, requirements
from tallyproof.report.reuse import Reuses, explain_reuse
from tallyproof.report.sizes import least_depth, least_width, state_size
from tallyproof.report.timings import Links, Timings, find_timings
from tallyproof.report.versions import tool_versions
from tallyproof.result import Evidence, Kind, Link, Verdict
from tallyproof.routing.scheme import Routing
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.schema import Margin
from tallyproof.table.torus import torus_of
from tallyproof.timing.estimate import Estimate
from tallyproof.timing.machine_file import machine_for

PARALLEL_FROM = 20_000  # operations; for fewer, workers cost more than they save
SHRINK_FROM = 250_000  # operations; a larger model's flips are tried on a smaller torus
SEARCH_SECONDS = 20  # for TLC, on a changed copy that the static rules leave open


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What to review, and how."""

    path: Path
    settings: Sequence[str] = ()
    machine: str | None = None
    full_size: bool = False
    savings: bool = False
    timeout: float | None = None  # of each check
    command: str = ""  # that repeats the review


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


def build_review(
    request: Request, progress: Callable[[str], None] = lambda stage: None
) -> tuple[Review, Timings]:
    """The review, and the timing's detail for the page's charts."""
    progress("building the table")
    table = load(request.path, request.settings)
    machine = machine_for(table, request.machine) if request.machine else None
    design = _design(request, table)
    run = partial(run_jobs, parallel=design.operations >= PARALLEL_FROM, progress=progress)
    patience = request.timeout
    if patience is None and design.operations <= SEARCHABLE_OPS:
        patience = SEARCH_SECONDS
    trials = Trials(table, request.path, request.settings, patience)
    shrink = design.operations >= SHRINK_FROM and not request.full_size
    small = trials.on_smaller_torus() if shrink else None
    result, timings, (inventory, flows, uses), trial = run(
        {
            "proving": lambda: check(table, timeout=request.timeout).without_trace(),
            "simulating": lambda: find_timings(table, machine),
            "laying out": lambda: (take_inventory(table), dataflow(table), Features(table)),
            "trying a smaller torus": lambda: small and small.edited("nothing", lambda same: same),
        }
    ).values()
    smaller = (
        small if small and (trial.verdict, trial.kind) == (result.verdict, result.kind) else trials
    )
    listed, weakenings = requirements(table, uses, result.disjoint_slots)
    planned: list[Planned] = [
        (requirement.flipped, change, partial(trials.weakened, change, edit, smaller))
        for requirement, change, edit in weakenings
        if result.verdict == "proved" or edit is flips.other_backpressure
    ]
    choices = []
    for number, a in enumerate(table.assumptions, 1):
        choices.append(Choice(id=f"A{number}", name=a.name, value=a.value, reason=a.reason))
        planned += smaller.alternatives(choices[-1], a)
    jobs: dict[str, Callable[[], Any]] = {
        "finding the least width": lambda: least_width(trials, result, uses),
        "finding the least depth": lambda: least_depth(trials, result, uses),
        "explaining buffers": lambda: explain_reuse(table) if result.verdict == "proved" else None,
        "ordering sums": lambda: unordered_sums(table) if result.verdict == "proved" else None,
    }
    jobs |= {f"flip {n}: {change}": job for n, (_, change, job) in enumerate(planned, 1)}
    width, depth, reuse, sums, *outcomes = run(jobs).values()
    for (flipped, _, _), outcome in zip(planned, outcomes, strict=True):
        flipped.append(outcome)
    by_id = {requirement.id: requirement for requirement in listed}
    state_size(by_id["R5"], width, "a width of")
    state_size(by_id["R9"], depth, "a depth of")
    review = Review(
        verdict=result.verdict,
        kind=result.kind,
        message=result.message,
        evidence=result.evidence,
        digest=result.digest or digest(table),
        warnings=result.warnings,
        notes=(*result.notes, *filter(None, [timings.obstacle])),
        command=request.command,
        tools=tool_versions(result.evidence),
        design=design,
        counterexample=result.chain,
        requirements=listed,
        routing=timings.routing,
        assumptions=choices,
        reuse=reuse,
        dataflow=flows,
        sizing=Sizing(
            counter_bits=width,
            fifo_depth=depth,
            inventory=inventory,
            headroom=table.margins,
            links=timings.links,
            savings=_savings(request, table, progress) if result.verdict == "proved" else None,
        ),
        timing=timings.estimate,
        unordered_sums=sums,
    )
    return review, timings


def _savings(request: Request, table: Table, progress: Callable[[str], None]) -> Shrunk | None:
    """Only on request, as the search takes several times as long as the rest of the review."""
    if not request.savings:
        return None
    path = None if request.full_size else request.path
    return shrink(table, path, request.settings, timeout=request.timeout, progress=progress)[0]


def _design(request: Request, table: Table) -> Design:
    torus = torus_of(table)
    return Design(
        file=str(request.path),
        description=table.description,
        torus=torus.shape if torus else (),
        clients=len(table.clients),
        period=table.period,
        operations=table.operations,
        parameters=table.parameters,
    )
