"""The verdict on a trace all of whose events were accepted, from the state in which it ends."""

from functools import partial

from tallyproof.base.text import plural
from tallyproof.machine.interpreter import Machine
from tallyproof.result import Evidence
from tallyproof.trace.doom import doomed_clients
from tallyproof.trace.verdict import Engine, Validation, describe

_EVIDENCE: dict[Engine, tuple[Evidence, ...]] = {
    "tlc": ("tlc",),
    "stream": ("coq",),
    "interpreter": (),
}


def conclude(
    engine: Engine, machine: Machine, events: int, line: int, in_flight: int | None, steps: int
) -> Validation:
    """`line` is the last, `in_flight` is from the end record, and `steps` are those expected."""
    rejected = partial(Validation, verdict="rejected", engine=engine, events=events, line=line)
    in_network = sum(map(sum, machine.network.values()))
    if in_flight not in (None, in_network):
        return rejected(
            message=f"the end record counts {in_flight:,} packets in flight, "
            f"but the events leave {in_network:,}"
        )
    if doomed := doomed_clients(machine):
        return rejected(message=_deadlock(machine, doomed), kind="deadlock")
    slowest = min(machine.position, key=lambda client: machine.position[client][0])
    done = machine.position[slowest][0]
    if done < steps:
        next_op = describe(machine.table, slowest, *machine.position[slowest])
        message = f"the trace ends short of {plural(steps, 'step')}: {next_op} is still to come"
        return rejected(message=message, steps=done)
    return Validation(
        verdict="valid",
        engine=engine,
        message="the trace is an execution of the machine, with no violation",
        evidence=_EVIDENCE[engine],
        events=events,
        steps=done,
        notes=("it has no end record, so it may have been cut short",) * (in_flight is None),
    )


def _deadlock(machine: Machine, doomed: list[str]) -> str:
    first = min(doomed, key=lambda client: machine.position[client][0])
    if machine.next_op(first).awaited:
        cause = f"{first!r} waiting for a count that can never come"
    else:
        cause = f"{first!r} held up for good"
    if machine.jammed_by is not None:
        cause = f"the FIFO of {machine.jammed_by!r} jamming the network, and {cause}"
    where = describe(machine.table, first, *machine.position[first])
    return (
        f"the trace ends with {cause}, at {where}; {plural(len(doomed), 'client')} can never go on"
    )
