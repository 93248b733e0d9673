"""What a simulated run says about a table's time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

import msgspec

from tallyproof.table import Table
from tallyproof.table.alike import family
from tallyproof.table.origins import origin_of
from tallyproof.table.words import subject
from tallyproof.timing.machine_file import MachineFile, Parameter, machine_for, matches_any
from tallyproof.timing.simulation import Activity, Simulation, Span
from tallyproof.timing.workload import Workload

CAVEAT = "An estimate from one simulated execution, not a proof."


class Share(msgspec.Struct, frozen=True):
    """Time on the critical path. Communication is all of it but the arithmetic."""

    total_us: float
    communication_us: float


class Stretch(msgspec.Struct, frozen=True, kw_only=True):
    """Consecutive time on the critical path that one client spends in one way."""

    start_us: float
    duration_us: float
    activity: Activity
    subject: str  # a hook, counter or buffer
    client: str
    step: int
    line: str | None


class Part(msgspec.Struct, frozen=True):
    """All of a mean step's critical path that goes one way on one family of names."""

    duration_us: float
    activity: Activity
    subject: str


class Estimate(msgspec.Struct, frozen=True, kw_only=True):
    """Times of a mean step, unless a field says otherwise."""

    format: Literal[1] = 1
    estimate: Literal[True] = True
    caveat: str = CAVEAT
    machine: str
    latency_us: float
    communication_us: float
    communication_share: float
    activities_us: dict[Activity, float]
    steps: list[Share]  # each step of the round
    phases: dict[str, Share]  # the mean over the steps in which the phase is on the path
    parts: list[Part]  # the largest first
    critical_path: list[Stretch]  # of one round
    parameters: dict[str, Parameter]
    notes: list[str]


def run_table(table: Table, machine: MachineFile | None = None) -> Simulation:
    """Simulate a table, by default on the machine that it names."""
    machine = machine or machine_for(table)
    return Simulation(Workload(table, machine), machine)


def estimate(table: Table, machine: MachineFile | None = None) -> Estimate:
    return summarise(run_table(table, machine))


def summarise(run: Simulation) -> Estimate:
    machine, period = run.machine, run.workload.table.period
    steps = run.measured * period
    whole = _share(run.path, steps)
    by_step: list[list[Span]] = [[] for _ in range(period)]
    activities: dict[Activity, float] = defaultdict(float)
    parts: dict[tuple[Activity, str], float] = defaultdict(float)
    for span in run.path:
        by_step[run.step(span.instance)].append(span)
        activities[span.activity] += span.end - span.begin
        parts[span.activity, family(subject(run.op(span.instance)))] += span.end - span.begin
    phases = {}
    for name, patterns in machine.phases.items():
        spans = [s for s in run.path if matches_any(subject(run.op(s.instance)), patterns)]
        if spans:
            phases[name] = _share(spans, run.measured * len({run.step(s.instance) for s in spans}))
    return Estimate(
        machine=machine.name,
        latency_us=whole.total_us,
        communication_us=whole.communication_us,
        communication_share=round(whole.communication_us / (whole.total_us or 1), 4),
        activities_us={name: _us(time / steps) for name, time in sorted(activities.items())},
        steps=[_share(spans, run.measured) for spans in by_step],
        phases=phases,
        parts=[Part(_us(parts[k] / steps), *k) for k in sorted(parts, key=lambda k: -parts[k])],
        critical_path=list(_stretches(run)),
        parameters=machine.parameters(),
        notes=_notes(run),
    )


def _us(ns: float) -> float:
    return round(ns / 1000, 7)


def _share(spans: Iterable[Span], occurrences: int) -> Share:
    total = communication = 0.0
    for span in spans:
        total += span.end - span.begin
        communication += 0 if span.activity == "compute" else span.end - span.begin
    return Share(_us(total / occurrences), _us(communication / occurrences))


def _stretches(run: Simulation) -> Iterator[Stretch]:
    def kind(span: Span) -> tuple[Activity, str, str, int]:
        op = run.op(span.instance)
        return span.activity, subject(op), op.client, run.step(span.instance)

    for (activity, name, client, step), group in groupby(run.last_round_path(), kind):
        spans = list(group)
        yield Stretch(
            start_us=_us(spans[0].begin - run.last_round),
            duration_us=_us(spans[-1].end - spans[0].begin),
            activity=activity,
            subject=name,
            client=client,
            step=step,
            line=origin_of(run.op(spans[0].instance).op.line).line,
        )


def _notes(run: Simulation) -> list[str]:
    notes = []
    costs = run.machine.parameters().values()
    if assumed := sum(cost.source == "assumed" for cost in costs):
        notes.append(f"{assumed} of the machine's {len(costs)} parameters are only assumed.")
    if run.machine.topology == "torus" and run.workload.network.torus is None:
        notes.append("The table does not place every client on a node, so one switch joins them.")
    if unpriced := [hook for hook in run.workload.hooks if run.machine.item_ns(hook) is None]:
        names = ", ".join(hook or "(no hook)" for hook in unpriced)
        notes.append(f"The machine file gives no time for the work of: {names}.")
    return notes
