"""The order in which the facts of a design review are found."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from tallyproof.base.beside import beside
from tallyproof.base.deadline import Deadline
from tallyproof.base.jobs import run_jobs
from tallyproof.changes import flips
from tallyproof.changes.diff import diff
from tallyproof.changes.shrink import Shrunk, shrink
from tallyproof.changes.trials import Choice, Planned, Trials
from tallyproof.check import DEFAULT_DEPTH, SEARCHABLE_OPS, Check
from tallyproof.check.files import check_source
from tallyproof.check.options import Options, Progress
from tallyproof.errors import blaming
from tallyproof.load import load_unchecked, open_source
from tallyproof.prover.contributions.arrivals import unordered_sums
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.schedule import Schedule
from tallyproof.report.against import compare
from tallyproof.report.counters import Signal, list_signals
from tallyproof.report.dataflow import Flow, dataflow
from tallyproof.report.facts import Design, Review, Sizing
from tallyproof.report.inventory import Inventory, take_inventory
from tallyproof.report.lifetimes import StepFlow, step_flows
from tallyproof.report.order import ticks
from tallyproof.report.published import Subject, beside_published
from tallyproof.report.requirements import Features, requirements
from tallyproof.report.reuse import Reuses, explain_reuse
from tallyproof.report.sequence import Sequences, message_sequences
from tallyproof.report.sizes import least_depth, least_width, state_size
from tallyproof.report.spare import spare
from tallyproof.report.timings import Timings, find_timings
from tallyproof.report.versions import tool_versions
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.flat import Flat
from tallyproof.table.rules import checked_flat
from tallyproof.table.torus import torus_of
from tallyproof.table.warnings import shared_buffers
from tallyproof.timing.machine_file import machine_for

PARALLEL_FROM = 20_000  # operations; for fewer, workers cost more than they save
SHRINK_FROM = 250_000  # operations; a larger model's flips are tried on a smaller torus
SEARCH_SECONDS = 20  # for TLC, on a changed copy that the static rules leave open

_Measured = tuple[Timings, Inventory, list[Flow]]  # what does not depend on the verdict


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What to review, and how."""

    path: Path
    settings: Sequence[str] = ()
    machine: str | None = None
    full_size: bool = False
    savings: bool = False
    published: bool = False  # estimate the machine's figures of other designs too
    against: Path | None = None  # an older design
    old_settings: Sequence[str] = ()
    timeout: float | None = None  # of each check
    command: str = ""  # that repeats the review


def build_review(
    request: Request, progress: Progress = lambda stage: None
) -> tuple[Review, Timings]:
    """The review, and the timing's detail for the page's charts."""
    progress("building the table")
    flat, doubt = _load(request, progress)
    table = flat.table
    if request.machine:
        machine_for(table, request.machine)  # a bad name or file is an error, not a note
    if request.against is None:
        return _review(request, flat, doubt, progress)[:2]
    older = Request(
        path=request.against,
        settings=request.old_settings,
        machine=request.machine,
        full_size=request.full_size,
        timeout=request.timeout,
    )
    old_flat, old_doubt = _load(older, progress)
    old, _, old_result = _review(
        older, old_flat, old_doubt, lambda it: progress(f"old: {it}"), brief=True
    )
    review, timings, result = _review(request, flat, doubt, progress)
    difference = diff(old_flat.table, table, progress=progress, known=(old_result, result))
    return replace(review, against=compare(old, review, difference)), timings


def _load(request: Request, progress: Progress) -> tuple[Flat, str | None]:
    """`load`, with the arrays that it makes on the way. Of a plan it takes a violated table if
    there is one, and says why the plan as a whole is not proved."""
    source, doubt = open_source(request.path, request.settings), None
    if not isinstance(source, Table):
        whole = check_source(
            source, request.path, Options(timeout=request.timeout), progress
        ).result
        failing = whole.plan.settings if whole.plan and whole.verdict == "violated" else ()
        source = load_unchecked(request.path, [*request.settings, *failing])
        doubt = None if whole.verdict == "proved" else whole.message
    with blaming(request.path):
        return checked_flat(source), doubt


def _review(
    request: Request, flat: Flat, doubt: str | None, progress: Progress, brief: bool = False
) -> tuple[Review, Timings, Result]:
    """A `brief` one has only what a comparison takes."""
    table = flat.table

    def measure() -> _Measured:
        timings = find_timings(flat, request.machine)
        return (
            timings,
            take_inventory(table, flat.distinct_effects),
            [] if brief else dataflow(table),
        )

    with beside(measure, flat.size >= PARALLEL_FROM) as measured:
        return _reason(request, flat, doubt, progress, brief, measured)


def _reason(
    request: Request,
    flat: Flat,
    doubt: str | None,
    progress: Progress,
    brief: bool,
    measured: Callable[[], _Measured],
) -> tuple[Review, Timings, Result]:
    design = _design(request, table := flat.table)
    patience = request.timeout
    if patience is None and design.operations <= SEARCHABLE_OPS:
        patience = SEARCH_SECONDS
    trials = Trials(table, request.path, request.settings, patience, flat=flat)
    shrink = design.operations >= SHRINK_FROM and not request.full_size
    progress("proving")  # in this process, so that the later jobs inherit the compiled loops
    job = Check(table, request.timeout, None, like=flat)
    result = job.run("auto", True, DEFAULT_DEPTH).without_trace()
    if doubt and result.verdict == "proved":
        result = replace(result, verdict="unknown", message=doubt, evidence=())
    proved = result.verdict == "proved"
    uses = Features(table, flat.distinct_effects)
    smaller = trials
    if shrink and (small := trials.on_smaller_torus()):
        progress("trying a smaller torus")
        trial = small.edited("nothing", lambda same: same)
        smaller = small if (trial.verdict, trial.kind) == (result.verdict, result.kind) else trials
    listed, weakenings = requirements(
        table, uses, result.disjoint_slots if proved else shared_buffers(flat)
    )
    planned: list[Planned] = []
    for requirement, change, edit, whole in weakenings:
        mends = edit is flips.other_backpressure
        checker = smaller if proved and mends and not whole else trials  # which spares nothing
        if proved or mends:
            planned.append(
                (requirement.flipped, change, partial(checker.weakened, change, edit, smaller))
            )
    choices = []
    for number, a in enumerate(() if brief else table.assumptions, 1):
        choices.append(Choice(id=f"A{number}", name=a.name, value=a.value, reason=a.reason))
        planned += smaller.alternatives(choices[-1], a)
    jobs: dict[str, Callable[[], Any]] = {
        "explaining the protocol": lambda: _explain(flat, proved, brief),
        "finding the least width": lambda: least_width(trials, result, uses),
        "finding the least depth": lambda: least_depth(trials, result, uses),
        "ordering sums": lambda: unordered_sums(table) if proved else None,
    }
    jobs |= {f"flip {n}: {change}": job for n, (_, change, job) in enumerate(planned, 1)}
    parallel = design.operations >= PARALLEL_FROM
    explained, width, depth, sums, *outcomes = run_jobs(jobs, parallel, progress).values()
    for (flipped, _, _), outcome in zip(planned, outcomes, strict=True):
        flipped.append(outcome)
    by_id = {requirement.id: requirement for requirement in listed}
    state_size(by_id["R5"], width, "a width of")
    state_size(by_id["R9"], depth, "a depth of")
    without, signals = None, explained.signals
    if proved:
        progress("leaving out the requirements that are not needed")
        if spared := spare(trials, listed, weakenings, width, depth, sums):
            without = spared.proof  # more may be pending on hardware that promises less
            signals = _explain(Flat(spared.table), proved, brief=True).signals
    progress("simulating and laying out")
    timings, inventory, flows = measured()
    published = []
    if timings.estimate and not brief:
        progress("estimating the published figures")
        subject = Subject(request.path, request.settings, table.parameters, timings.estimate)
        published = beside_published(timings.machine, subject, request.published)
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
        reuse=explained.reuse,
        dataflow=flows,
        sizing=Sizing(
            counter_bits=width,
            fifo_depth=depth,
            inventory=inventory,
            headroom=table.margins,
            links=timings.links,
            savings=_savings(request, table, progress) if proved else None,
        ),
        timing=timings.estimate,
        unordered_sums=sums,
        proof_without=without,
        sequences=explained.sequences,
        signals=signals,
        step_flows=explained.flows,
        published=published,
    )
    return review, timings, result


class _Explained(msgspec.Struct, frozen=True):
    signals: list[Signal] = []
    sequences: Sequences | None = None
    flows: list[StepFlow] = []
    reuse: Reuses | None = None


def _explain(flat: Flat, proved: bool, brief: bool) -> _Explained:
    try:
        schedule = Schedule(flat, Deadline(None))
    except TooLarge:  # for the prover's arithmetic, and so for its runs
        return _Explained()
    signals = list_signals(schedule, proved)
    if brief:
        return _Explained(signals)
    order, reuse = ticks(schedule), explain_reuse(schedule) if proved else None
    return _Explained(signals, message_sequences(flat, order), step_flows(flat, order), reuse)


def _savings(request: Request, table: Table, progress: Progress) -> Shrunk | None:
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
