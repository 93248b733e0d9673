"""What happens to a proved schedule if the hardware drops or duplicates one packet, once."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from tallyproof.base.deadline import Deadline, OutOfTime
from tallyproof.base.jobs import Jobs, run_jobs
from tallyproof.changes import flips
from tallyproof.changes.sites import Lined, Site, site_of
from tallyproof.changes.trials import check_changed
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import ARRIVED, NEVER, Schedule, Unsettled
from tallyproof.table import Table
from tallyproof.table.edit import edit_client, edit_clients
from tallyproof.table.effects import Effects, Place, all_effects, overlap
from tallyproof.table.flat import Flat

# "silent": some run reads wrong data. "seen": none does, and the machine stops or can report it.
Effect = Literal["silent", "seen", "harmless", "unknown"]
Answer = tuple[Effect, str]
RACES = "premature-read", "overwrite", "stale-write"
AMPLE_BITS = 64


class Fault(msgspec.Struct, frozen=True, kw_only=True):
    fault: Literal["drop", "duplicate"]
    where: str
    packet: str
    effect: Effect
    why: str


def packet_faults(
    table: Table, timeout: float | None, parallel: bool, progress: Callable[[str], None]
) -> list[Fault]:
    """For each line that sends, the faults of its first packet in the table."""
    table = Lined(table).table
    flat = Flat(table)
    copies: dict[Site, int] = {}
    for copy in np.sort(np.unique(flat.row[flat.copies.op], return_index=True)[1]).tolist():
        copies.setdefault(site_of(flat.effects(flat.copies.op[copy])), copy)
    asked = [(site, copy, fault) for site, copy in copies.items() for fault in ANSWERS]
    jobs: Jobs = {
        f"{site.line}: {fault} a packet of {site} ({copy})": partial(
            _ask, table, copy, fault, timeout
        )
        for site, copy, fault in asked
    }
    answers = run_jobs(jobs, parallel, progress, lambda _, reason: ("unknown", reason)).values()
    faults = []
    for (site, copy, fault), (effect, why) in zip(asked, answers, strict=True):
        op, to = _ends(flat, copy)
        packet = f"{site} from {op.client} to {to}"
        faults.append(Fault(fault=fault, where=site.line, packet=packet, effect=effect, why=why))
    return faults


def _ends(flat: Flat, copy: int) -> tuple[Effects, str]:
    return flat.effects(flat.copies.op[copy]), flat.names[flat.copies.to[copy]]


def _ask(
    table: Table, copy: int, fault: Literal["drop", "duplicate"], timeout: float | None
) -> Answer:
    flat = Flat(table)
    try:
        return ANSWERS[fault](Schedule(flat, Deadline(timeout)), copy, *_ends(flat, copy))
    except (TooLarge, Unsettled, OutOfTime):
        return "unknown", "the run with the fault could not be followed to its end"


def _readers(flat: Flat, copy: int) -> dict[int, bool]:
    """The first stamp of each read that follows the copy of round 0, and whether that expects the
    copy's own label. Any other may find it replaced."""
    ops, sender, buffer = flat.ops, flat.copies.op[copy], flat.copies.buffer[copy]
    write, step, stamps = flat.effects(sender), int(ops.step[sender]), {}
    for op in np.flatnonzero((ops.read == buffer) & (buffer >= 0)).tolist():
        read = flat.effects(op)
        if read.sort != "zeros" and overlap(read.read_range, write.range):
            due = step + read.lag + (read.read_version < write.version)
            rounds = -((int(ops.step[op]) - due) // flat.period)
            expected = rounds * flat.period + int(ops.step[op]) - read.lag
            stamps[rounds * flat.size + op] = (expected, read.read_version) == (step, write.version)
    return stamps


def _dropped(schedule: Schedule, copy: int, op: Effects, to: str) -> Answer:
    """A lost packet is one that never lands, but that holds up no other. Without flags, the run in
    which all else goes as far as it can reaches whatever any run does."""
    flat, run = schedule.flat, GreedyRun(schedule)
    run.hold(4 * copy + ARRIVED)
    # Otherwise the loss is only a delay, and the proof covers every delay.
    overtaken = bool((run.withheld.blocked_from < NEVER).any())
    run.withheld.blocked_from[:] = NEVER
    reached = {stamp: own for stamp, own in _readers(flat, copy).items() if run.reach(stamp)}
    for stamp in filter(reached.get, reached):
        return "silent", f"{flat.locate(stamp % flat.size)[0]} reads {op.writes} without it"
    if reached:
        return "unknown", f"{op.writes} is read later, and may have been replaced by then"
    cycle = run.settle()
    stopped = [
        client
        for client in np.flatnonzero(schedule.active).tolist()
        if cycle is None or not cycle.rounds[client]
    ]
    flags = bool(flat.ops.awaits.any())
    if flags and (overtaken or not stopped):
        return "unknown", "one run reads nothing wrong, but with flags others may differ"
    if stopped:
        waiter = to if flat.names.index(to) in stopped else flat.names[stopped[0]]
        return "seen", f"{waiter} waits for ever, and nothing wrong is read"
    return "harmless", "nobody reads it, and all go on without its count"


def _duplicated(schedule: Schedule, copy: int, op: Effects, to: str) -> Answer:
    """The two land together, so a store is the same. What stays is one count too many: once every
    client has finished that round, the machine is at its start with a higher start value."""
    flat, table = schedule.flat, schedule.flat.table
    if not op.plain and (readers := _readers(flat, copy)):
        twice = f"it is {'delivered' if op.posts else 'added'} twice to {op.writes}"
        if any(readers.values()):
            return "silent", twice
        return "unknown", f"{twice}, which may be replaced before it is read"
    counter = to, op.counts or ""
    if op.counts is None or all(it.awaited != counter for it in all_effects(table)):
        return "harmless", "it stores the same again, and nobody waits for its count"
    start = table.clients[to].start
    surplus = edit_client(table, to, start=start | {op.counts: start.get(op.counts, 0) + 1})
    strict = check_changed(lambda: surplus, False, schedule.deadline.remaining())
    if strict.verdict == "proved":
        return "harmless", f"{op.counts} stays one count ahead, and that is safe"
    resets = any(it.resets and (it.at, it.tally) == counter for it in all_effects(table))
    repeats = GreedyRun(schedule).first_round_in_step() and schedule.balanced
    if strict.kind in RACES and repeats and not resets:
        ahead = f"{op.counts} stays one count ahead; with steps counted from the next round"
        return "silent", f"{ahead}, {strict.message}"
    if strict.kind in ("counter-overflow", "lost-count"):
        unchecked = partial(_unchecked, surplus, counter)
        if check_changed(unchecked, False, schedule.deadline.remaining()).verdict == "proved":
            return "seen", f"nothing wrong is read, and hardware can report this: {strict.message}"
    return "unknown", f"with one count too many from the start: {strict.message}"


def _unchecked(table: Table, counter: Place) -> Table:
    """With counters that do not overflow, and no reset of this one."""
    table = flips.without(table, lambda op: op.resets and (op.at, op.tally) == counter)
    table = edit_clients(table, lambda _, client: replace(client, limits={}))
    return flips.with_counter_bits(table, AMPLE_BITS)


ANSWERS: dict[Literal["drop", "duplicate"], Callable[[Schedule, int, Effects, str], Answer]] = {
    "drop": _dropped,
    "duplicate": _duplicated,
}
