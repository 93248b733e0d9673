"""Skips the middle of a loop, such as the 2^32 rounds before a counter overflows.

Passes are skipped only when each provably does what the last one did, some whole rounds later,
with counters that move by a constant and neither run dry nor overflow.
"""

from dataclasses import dataclass, field

from tallyproof.machine.interpreter import Machine, Tally, Version
from tallyproof.table.effects import Place


@dataclass
class Pass:
    """The state before one pass of a loop, and the extremes of each tally during it."""

    before: Machine
    lowest: dict[Tally, int] = field(default_factory=dict)
    highest: dict[Tally, int] = field(default_factory=dict)

    def observe(self, tally: Tally, pending: int) -> None:
        self.lowest[tally] = min(pending, self.lowest.get(tally, pending))
        self.highest[tally] = max(pending, self.highest.get(tally, pending))


def skip_passes(machine: Machine, last: Pass, most: int) -> int:
    """Move `machine` on by up to `most` passes like the `last`. Returns how many."""
    before = last.before
    advance = {c: at[0] - before.position[c][0] for c, at in machine.position.items()}
    if (
        any(steps % machine.wiring.period for steps in advance.values())
        or any(at[1] != before.position[c][1] for c, at in machine.position.items())
        or (machine.left, machine.network, machine.fifos)
        != (before.left, before.network, before.fifos)
        or not _accesses_repeat(machine, before, advance)
        or not _flags_repeat(machine, before, advance)
    ):
        return 0
    passes = most
    drift = {tally: pending - before.pending[tally] for tally, pending in machine.pending.items()}
    for tally, change in drift.items():
        if change > 0:
            passes = min(passes, (machine.table.capacity(tally[1]) - last.highest[tally]) // change)
        elif change < 0:
            passes = min(passes, last.lowest[tally] // -change)
    for tally, change in drift.items():
        machine.pending[tally] += passes * change
    for client, (step, index) in machine.position.items():
        machine.position[client] = (step + passes * advance[client], index)
    for flag, value in machine.flags.items():
        machine.flags[flag] += passes * (value - before.flags[flag])
    for now, then in ((machine.newest, before.newest), (machine.newest_plain, before.newest_plain)):
        for buffer, (label, (writer, step, index)) in now.items():
            if label != then[buffer].label:
                steps = passes * advance[writer]
                now[buffer] = Version((label[0] + steps, label[1]), (writer, step + steps, index))
    return passes


def _flags_repeat(machine: Machine, before: Machine, advance: dict[str, int]) -> bool:
    """Whether each flag has risen by as much as all the values that are stored or awaited there."""
    wiring = machine.wiring
    moving = (op for client, steps in advance.items() if steps for op in wiring.round_of(client))
    return all(
        machine.flags[flag] - before.flags[flag]
        == wiring.value(op, advance[op.client], flag) - op.value
        for op in moving
        for flag in ([op.watched] if op.watched else op.flagged)
    )


def _accesses_repeat(machine: Machine, before: Machine, advance: dict[str, int]) -> bool:
    """Whether every read, write and reset of the next pass will find what this pass's did."""
    paces: dict[Place, set[int]] = {}
    underway = {buffer for buffer, _ in machine.underway}
    for client, steps in advance.items():
        for op in machine.wiring.round_of(client) if steps else ():
            tally = (client, (op.at, op.tally or ""))
            if op.resets and machine.pending[tally] != before.pending[tally]:
                return False
            for buffer in op.written:
                paces.setdefault(buffer, set()).add(steps)
            if read := op.read:
                if read in underway or before.position[client][0] < op.lag:
                    return False
                writers = machine.wiring.writers[read]
                paces.setdefault(read, set()).update(
                    {steps}, (advance[w.op.client] for w in writers)
                )
    if any(len(steps) > 1 for steps in paces.values()):
        return False
    # A label that stands still only falls further behind the accesses that have just passed it.
    for now, then in ((machine.newest, before.newest), (machine.newest_plain, before.newest_plain)):
        for span, (label, writer) in now.items():
            earlier = label, (label[0] - advance[writer[0]], label[1])
            if span not in then or then[span].label not in earlier:
                return False
    return True
