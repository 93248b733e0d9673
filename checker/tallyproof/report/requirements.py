"""What a proof asks of the hardware. A number means the same requirement in every review."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import msgspec

from tallyproof.changes import flips
from tallyproof.changes.trials import Edit, Trial
from tallyproof.table import Table
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import all_effects

MOST_LANES = 12  # kinds of ordered lane that are flipped one by one


class Requirement(msgspec.Struct, kw_only=True):
    """`flipped` holds the verdicts on hardware that does otherwise."""

    id: str
    title: str
    text: str
    applies: bool = True  # whether this design uses the feature
    flipped: list[Trial] = []


Flip = tuple[Requirement, str, Edit]  # a weakening of it, in words and as an edit


class Features:
    """Which of the machine's mechanisms a table uses."""

    def __init__(self, table: Table) -> None:
        self.counted_data = self.accumulates = self.fetches = self.done = self.polls = False
        self.fifos = self.loads = self.resets = False
        self.flags = self.flagged_data = self.fences = self.quiets = False
        self.largest_wait = 0
        self.lanes: dict[tuple[str, str], set[str]] = defaultdict(set)  # what travels in order
        kinds = client_kinds(table)
        for op in all_effects(table):
            self.polls |= op.polls and op.blocks != "fifo"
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
                self.fetches |= op.injects
                self.loads |= not op.injects and op.writes is None
            for to in op.to if op.ordered else ():
                self.lanes[kinds[op.client], kinds[to]].add(
                    family(op.writes or op.counts or op.flag or "(nothing)")
                )
        self.waits = self.largest_wait > 0
        self.starts = any(any(c.start.values()) for c in table.clients.values())
        units = [(c.node, c.unit) for c in table.clients.values() if c.active and c.unit]
        self.shares_units = len(set(units)) < len(units)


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

    def add(id_: str, title: str, text: str, applies: bool = True) -> None:
        listed.append(Requirement(id=id_, title=title, text=text, applies=applies))

    def flip(change: str, edit: Edit, possible: bool = True) -> None:
        if listed[-1].applies and possible:
            found.append((listed[-1], change, edit))

    add(
        "R1",
        "Delivery",
        "Every packet shall reach each of its destinations exactly once and intact, after any"
        " finite delay. Routing shall not deadlock.",
    )
    flip("one packet a round is not counted", flips.lossy, uses.waits)
    add(
        "R2",
        "Data before count",
        "Each packet shall raise its counter by exactly 1, and only after its data is visible to"
        " every reader. No increment shall be lost when packets arrive together.",
        uses.waits,
    )
    flip(
        "a counter may rise before the data is visible", flips.count_before_data, uses.counted_data
    )
    add(
        "R3",
        "Program order",
        "A client's operations shall take effect in order: no load before the wait ahead of it"
        " has passed, and no packet before earlier loads and stores are complete.",
    )
    flip(
        "a load may pass the wait ahead of it",
        flips.early_reads,
        (uses.waits or uses.flags) and uses.loads,
    )
    add(
        "R4",
        "In-order flag",
        "A flagged packet or message shall not overtake an earlier flagged one from the same"
        " client to the same client; a message has arrived once it can be popped. Only the pairs"
        " below use the flag. All other traffic may arrive in any order.",
        bool(uses.lanes),
    )
    for number, (lane, cargo) in enumerate(sorted(uses.lanes.items()), 1):
        add(f"R4.{number}", f"{lane[0]} → {lane[1]}", f"In order: {', '.join(sorted(cargo))}.")
        flip("the flag is ignored", partial(_unordered, lane=lane), number <= MOST_LANES)
    add(
        "R5",
        "Counter width",
        f"Counters shall have {table.counter_bits} bits. They may wrap, if a poll compares the"
        " counter with the poller's own tally modulo that width.",
        uses.waits,
    )
    add(
        "R6",
        "Counter start and reset",
        "Before any packet is sent, each counter shall hold the start value in the table, or else"
        " zero." + (" A reset shall be atomic with arrivals." if uses.resets else ""),
        uses.waits,
    )
    flip("every counter starts at zero", flips.without_start_values, uses.starts)
    add(
        "R7",
        "Accumulation",
        "An accumulating write shall be one atomic read, add and store, in any order of arrival.",
        uses.accumulates,
    )
    add(
        "R8",
        "Transfer completion",
        "A transfer may read its source at any time after it is issued. Its completion counter"
        " shall rise only after that read.",
        uses.fetches,
    )
    flip("completion may be signalled before the read", flips.done_before_fetch, uses.done)
    depths = sorted({client.fifo for client in table.clients.values() if client.fifo})
    add(
        "R9",
        "FIFO depth",
        f"FIFOs shall hold {' or '.join(map(str, depths)) or 'their'} messages, as in the table,"
        " give them up oldest first, and never drop one.",
        uses.fifos,
    )
    if table.backpressure == "network":
        reach = "A full FIFO may stall the whole network, which shall resume when it is popped."
        other = "a full FIFO stalls only its own senders (a stronger promise)"
    else:
        reach = "A full FIFO shall stall only its own messages and flagged traffic behind them."
        other = "a full FIFO may stall the whole network"
    add("R10", "Backpressure", reach, uses.fifos)
    flip(other, flips.other_backpressure)
    add(
        "R11",
        "FIFO polling",
        "A client shall be able to pop its FIFO while it is held at a wait or send that the table"
        " marks as draining.",
        uses.fifos and uses.polls,
    )
    flip("FIFOs are popped only at explicit drains", flips.without_polling)
    add(
        "R12",
        "Shared units",
        "Where clients share a unit, one that is blocked shall not hold up another that is ready.",
        uses.shares_units,
    )
    add(
        "R13",
        "Stored flags",
        "A store shall replace a flag's whole value at once, and only after the data of its own"
        " packet is visible to every reader. Values shall not wrap.",
        uses.flags,
    )
    flip("a flag may change before the data is visible", flips.flag_before_data, uses.flagged_data)
    add(
        "R14",
        "Fence",
        "A fenced packet shall not arrive before any earlier packet or message from the same client"
        " to the same client.",
        uses.fences,
    )
    flip("fences are ignored", flips.unfenced)
    add(
        "R15",
        "Quiet",
        "A quiet shall not complete until all that its client has sent has arrived, and is visible"
        " to every reader.",
        uses.quiets,
    )
    flip("a quiet does not wait", flips.without_quiets)
    limits = {(family(n), most) for c in table.clients.values() for n, most in c.limits.items()}
    add(
        "R16",
        "Limited counters",
        "These counters shall tell apart every number of pending counts up to their limit: "
        f"{', '.join(f'{name} ({most:,})' for name, most in sorted(limits)) or 'none'}.",
        bool(limits),
    )
    constants = sorted({family(name) for c in table.clients.values() for name in c.constants})
    add(
        "R17",
        "Constants",
        f"These buffers shall be loaded before the run: {', '.join(constants) or 'none'}.",
        bool(constants),
    )
    add(
        "R18",
        "Disjoint slots",
        "Plain writes of one step and version shall go to different addresses, as the proof does"
        f" not order them, in: {', '.join(shared) or 'none'}.",
        bool(shared),
    )
    return listed, found
