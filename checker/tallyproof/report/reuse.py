"""Why each buffer is safe to write again. These are explanations of a proof, not part of it."""

from collections import defaultdict
from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.prover.awaits import awaited_stores
from tallyproof.prover.runs import TESTING
from tallyproof.prover.schedule import Schedule
from tallyproof.report.guards import Guards, Hop
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Label, overlap
from tallyproof.table.flat import MESSAGE, ZEROS
from tallyproof.table.origins import origin_of

MOST_CASES = 240  # each costs a run of the whole machine
MOST_ROUNDS = 16  # a longer lag is not followed

Guard = Literal["messages", "program order", "fifo", "other"]


class Access(msgspec.Struct, frozen=True):
    client: str
    step: int
    verb: str
    line: str | None


class Reuse(msgspec.Struct, kw_only=True):
    """One buffer's last read and next write, standing for `instances` like cases."""

    owner: str
    kind: str  # of client that the owner is
    buffer: str
    name: str  # of the buffers that it stands for, folded if they differ
    instances: int
    read: Access
    write: Access
    writers: int  # clients that write the next version; the chain is the longest of theirs
    guard: Guard
    chain: list[Hop]
    sentence: str = ""


class Reuses(msgspec.Struct, frozen=True):
    buffers: list[Reuse]
    left_out: int  # cases past the limit


def explain_reuse(schedule: Schedule) -> Reuses:
    """For a proved table. Cases with the same kinds of client and counter are given once."""
    explainer = _Explainer(schedule)
    cases = explainer.cases(fold=False)
    if len(cases) > MOST_CASES:
        cases = explainer.cases(fold=True)
    merged: dict[object, Reuse] = {}
    for case in cases[:MOST_CASES]:
        reuse = explainer.explain(case)
        clients = reuse.owner, reuse.read.client, *(h.waiter for h in reuse.chain)
        shape = (
            *(family(explainer.kinds[client]) for client in (*clients, reuse.write.client)),
            *map(family, (reuse.buffer, *(hop.counter for hop in reuse.chain))),
            reuse.guard,
        )
        first = merged.setdefault(shape, reuse)
        if first is not reuse:
            first.instances += reuse.instances
            first.name = first.name if first.name == reuse.name else family(first.name)
    commonest = sorted(merged.values(), key=lambda reuse: (-reuse.instances, reuse.buffer))
    return Reuses(commonest, sum(map(len, cases[MOST_CASES:])))


class _Explainer:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.flat = schedule, (flat := schedule.flat)
        self.kinds = client_kinds(flat.table)
        self.edges = awaited_stores(self.schedule) if flat.ops.awaits.any() else TESTING
        reads = np.flatnonzero(flat.ops.read >= 0)
        self.reads = self._by_buffer(reads, flat.ops.read[reads])
        self.writes = self._by_buffer(*flat.writes())

    def _by_buffer(self, ops: Array, buffers: Array) -> list[Array]:
        starts = group_starts(buffers, len(self.flat.buffer_keys))
        return np.split(ops[sort_order(buffers)], starts[1:-1])[: len(starts) - 1]

    def cases(self, fold: bool) -> list[list[tuple[int, int]]]:
        """Pairs of buffer and reader, grouped by their names and by who writes the buffer."""
        flat, table = self.flat, self.flat.table
        kinds = [family(kind) for kind in self.kinds.values()]
        roles = self.kinds if fold else {n: c.role or n for n, c in table.clients.items()}
        groups = defaultdict(list)
        for buffer, (reads, writes) in enumerate(zip(self.reads, self.writes, strict=True)):
            owner, name = flat.buffer_name(buffer)
            if not len(writes):
                continue  # a constant
            writers = frozenset(kinds[c] for c in set(flat.ops.client[writes].tolist()))
            for reader in sorted(set(flat.ops.client[reads].tolist())):
                key = roles[owner], family(name) if fold else name, roles[flat.names[reader]]
                groups[key, writers].append((buffer, reader))
        return list(groups.values())

    def explain(self, case: list[tuple[int, int]]) -> Reuse:
        flat, ops = self.flat, self.flat.ops
        buffer, reader = case[0]
        read, read_round, writes = self._closest(buffer, reader)
        write, write_round = writes[0]
        guard: Guard = "other"
        chain: list[Hop] = []
        last_round = max(read_round, *(round_ for _, round_ in writes))
        if last_round < MOST_ROUNDS:
            still = Guards(self.schedule, self.edges, read, read_round, last_round + 2)
            early = [
                (op, round_)
                for op, round_ in writes
                if still.has_done(round_ * flat.size + op) or still.distance(ops.client[op]) < 0
            ]
            if early:
                write, write_round = early[0]
                popped_by_reader = flat.buffer_name(buffer)[0] == flat.names[reader]
                if ops.sort[write] == MESSAGE and popped_by_reader and not ops.injects[read]:
                    guard = "fifo"
            else:
                write, write_round = max(writes, key=lambda w: still.distance(ops.client[w[0]]))
                chain = still.chain(int(ops.client[write]))
                guard = "messages" if chain else "program order"
        owner, name = flat.buffer_name(buffer)
        reuse = Reuse(
            owner=owner,
            kind=self.kinds[owner],
            buffer=name,
            name=name if all(flat.buffer_name(b)[1] == name for b, _ in case) else family(name),
            instances=len(case),
            read=self._access(read, read_round, "fetches" if ops.injects[read] else "reads"),
            write=self._access(
                write, write_round, "posts to" if ops.sort[write] == MESSAGE else "writes"
            ),
            writers=len({int(ops.client[op]) for op, _ in writes}),
            guard=guard,
            chain=chain,
        )
        reuse.sentence = _sentence(reuse)
        return reuse

    def _closest(self, buffer: int, reader: int) -> tuple[int, int, list[tuple[int, int]]]:
        """The reader's read that a write follows most closely, with its round, and those writes."""
        flat, ops, period = self.flat, self.flat.ops, self.flat.period
        writes = [(op, flat.effects(op)) for op in self.writes[buffer].tolist()]
        options = []
        for read in self.reads[buffer][ops.client[self.reads[buffer]] == reader].tolist():
            use = flat.effects(read)
            round_ = max(0, -((int(ops.step[read]) - use.lag) // period))
            expected = use.expects(int(ops.step[read]) + round_ * period)
            later: dict[Label, list[tuple[int, int]]] = defaultdict(list)
            for op, write in writes:
                step, version = write.label(int(ops.step[op]))
                rounds = max((expected[0] - step - (version > expected[1])) // period + 1, 0)
                # A clear is this reader's last use, so the write that matters is the one after it.
                rounds += write.sort == "zeros" and write.client == use.client
                if overlap(write.range, use.read_range):
                    later[step + rounds * period, version].append((op, rounds))
            step, version = min(later)
            gap = step - expected[0], version - expected[1]
            options.append((gap, expected, -read, round_, later[step, version]))
        _, _, read, round_, following = min(options)
        return -read, round_, following

    def _access(self, op: int, round_: int, verb: str) -> Access:
        client, step, _ = self.flat.locate(op, round_)
        verb = "clears" if self.flat.ops.sort[op] == ZEROS else verb
        return Access(client, step, verb, origin_of(self.flat.op(op).line).line)


def _sentence(reuse: Reuse) -> str:
    read, write = reuse.read, reuse.write
    use = f"{read.client} {read.verb} {reuse.buffer} in step {read.step}"
    again = f"{write.verb} {reuse.buffer} in step {write.step}"
    if reuse.guard == "program order":
        return f"{use} before it {again}. No message is needed."
    if reuse.guard == "fifo":
        return (
            f"{use}. {write.client} may post step {write.step}'s messages before then, but they"
            f" stay in the FIFO: {read.client} does not pop them until it has read."
        )
    if reuse.guard == "other":
        return (
            f"{use}, and {write.client} {again}. The proof shows that the write lands later, but"
            " no chain of counts was found to show why."
        )
    relays = " ".join(
        f"{hop.waiter} waits for that before it signals {following.signal}."
        for hop, following in pairwise(reuse.chain)
    )
    first = f"{use} before it signals {reuse.chain[0].signal}."
    return " ".join(
        filter(None, [first, relays, f"{write.client} waits for that before it {again}."])
    )
