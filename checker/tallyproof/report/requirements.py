"""What a proof asks of the hardware. A number means the same requirement in every review."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tallyproof.changes import flips
from tallyproof.changes.trials import Edit, Trial
from tallyproof.sequencer.assertions import assertions
from tallyproof.table import Table
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects

MOST_LANES = 12  # kinds of ordered lane that are flipped one by one
BACKPRESSURE = {
    "network": {
        "reach": "A full FIFO may stall the whole network, which shall resume when it is popped.",
        "traffic": "Other traffic may stop.",
    },
    "pair": {
        "reach": "A full FIFO shall stall only its own messages and in-order traffic behind them.",
        "traffic": "Other packets still arrive, at its owner too.",
    },
}


class Requirement(msgspec.Struct, kw_only=True):
    """`flipped` holds the verdicts on hardware that does otherwise."""

    id: str
    title: str
    text: str
    test: str = ""  # stimulus and check, for a verification plan
    if_broken: str = ""  # by reasoning; a counterexample in `flipped` was replayed
    assertions: Sequence[str] = ()  # in SystemVerilog, on the reference sequencer
    applies: bool = True  # whether this design relies on it
    spared: str | None = None  # why it does not, although it uses the feature
    kept: str | None = None  # why it does, although its flip is proved
    flipped: list[Trial] = []


class Flip(NamedTuple):
    """A weakening of a requirement, in words and as an edit."""

    requirement: Requirement
    change: str
    edit: Edit
    whole: bool  # whether the edit leaves nothing of the requirement


class Features:
    """Which of the machine's mechanisms a table uses."""

    def __init__(self, table: Table, ops: Iterable[Effects]) -> None:
        self.counted_data = self.accumulates = self.sends = self.done = self.polls = False
        self.fifos = self.loads = self.resets = False
        self.flags = self.flagged_data = self.fences = self.quiets = False
        self.largest_wait = 0
        self.lanes: dict[tuple[str, str], set[str]] = defaultdict(set)  # what travels in order
        kinds = client_kinds(table)
        for op in ops:
            self.polls |= op.polls and op.blocks != "fifo"
            self.sends |= op.injects
            self.resets |= op.resets
            self.fifos |= op.posts
            self.flags |= op.watched is not None
            self.fences |= op.fence
            self.quiets |= op.blocks == "arrivals"
            self.done |= op.done is not None
            if op.awaited:
                self.largest_wait = max(self.largest_wait, op.amount)
            if op.writes is not None:
                self.accumulates |= op.sort == "accumulating"
                self.counted_data |= op.counts is not None
                self.flagged_data |= op.flag is not None
            if op.reads is not None:
                self.loads |= not op.injects and op.writes is None
            for to in op.to if op.ordered else ():
                self.lanes[kinds[op.client], kinds[to]].add(
                    family(op.writes or op.counts or op.flag or "(nothing)")
                )
        self.waits = self.largest_wait > 0
        self.starts = any(any(c.start.values()) for c in table.clients.values())
        units = Counter((c.node, c.unit) for c in table.clients.values() if c.active and c.unit)
        self.shared_units = {family(unit) for (_, unit), clients in units.items() if clients > 1}


def _unordered(table: Table, lane: tuple[str, str]) -> Table:
    kinds = client_kinds(table)
    return flips.unordered(
        table, lambda op: lane in {(kinds[op.client], kinds[to]) for to in op.to}
    )


def requirements(
    table: Table, uses: Features, shared: Sequence[str] = ()
) -> tuple[list[Requirement], list[Flip]]:
    """The requirements, and the weakenings of them that a table can express. The `shared` buffers
    have several plain writers at once."""
    listed: list[Requirement] = []
    found: list[Flip] = []
    checked = assertions()

    def add(id_: str, applies: object, **details: object) -> None:
        words, checks = worded(id_, **details), checked.get(id_, ())
        listed.append(Requirement(id=id_, applies=bool(applies), assertions=checks, **words))

    def flip(change: str, edit: Edit, possible: bool = True, whole: bool = False) -> None:
        if listed[-1].applies and possible:
            found.append(Flip(listed[-1], change, edit, whole))

    counting = " It shall raise its counter by exactly 1, also when packets arrive together."
    add("R1", uses.sends, counting=counting * uses.waits)
    flip("one packet a round is not counted", flips.lossy, uses.waits)
    add("R2", uses.counted_data and uses.waits)
    flip("a counter may rise before the data is visible", flips.count_before_data, whole=True)
    add("R3", True)
    waits_to_load = (uses.waits or uses.flags) and uses.loads
    flip("a load may pass the wait ahead of it", flips.early_reads, waits_to_load)
    add("R4", uses.lanes)
    for number, (lane, cargo) in enumerate(sorted(uses.lanes.items()), 1):
        text = f"In order: {', '.join(sorted(cargo))}."
        listed.append(Requirement(id=f"R4.{number}", title=" → ".join(lane), text=text))
        flip("the flag is ignored", partial(_unordered, lane=lane), number <= MOST_LANES, True)
    add("R5", uses.waits, bits=table.counter_bits)
    add("R6", uses.waits, resetting=" A reset shall be atomic with arrivals." * uses.resets)
    if uses.starts:
        flip("every counter starts at zero", flips.without_start_values)
    else:
        flip("counters start too high", flips.with_stray_counts)
    add("R7", uses.accumulates, sums="")
    add("R8", uses.done)
    flip("completion may be signalled before the read", flips.done_before_fetch, whole=True)
    depths = sorted({client.fifo for client in table.clients.values() if client.fifo})
    add("R9", uses.fifos, depths=" or ".join(map(str, depths)) or "their")
    add("R10", uses.fifos, **BACKPRESSURE[table.backpressure])
    if table.backpressure == "network":
        flip(
            "a full FIFO stalls only its own senders (a stronger promise)", flips.other_backpressure
        )
    else:
        flip("a full FIFO may stall the whole network", flips.other_backpressure, whole=True)
    add("R11", uses.fifos and uses.polls)
    flip("FIFOs are popped only at explicit drains", flips.without_polling, whole=True)
    add("R12", uses.shared_units, units=_listed(uses.shared_units))
    data = ", and only after the data of its own packet is visible to every reader"
    test = " Stall the write of a packet's data: its flag does not change until that is visible."
    add(
        "R13",
        uses.flags,
        flagged_data=data * uses.flagged_data,
        flagged_test=test * uses.flagged_data,
    )
    flip("a flag may change before the data is visible", flips.flag_before_data, uses.flagged_data)
    add("R14", uses.fences)
    flip("fences are ignored", flips.unfenced, whole=True)
    add("R15", uses.quiets)
    flip("a quiet does not wait", flips.without_quiets, whole=True)
    limits = {
        f"{family(n)} ({most:,})" for c in table.clients.values() for n, most in c.limits.items()
    }
    add("R16", limits, limits=_listed(limits))
    constants = {family(name) for c in table.clients.values() for name in c.constants}
    add("R17", constants, constants=_listed(constants))
    add("R18", shared, shared=_listed(shared))
    return listed, found


def worded(id_: str, **details: object) -> dict[str, Any]:
    """A requirement's title and sentences, with a design's details in them."""
    return {key: text.format(**details) for key, text in _wording()[id_].items()}


@cache
def _wording() -> dict[str, dict[str, str]]:
    source = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(source, type=dict[str, dict[str, str]])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"
