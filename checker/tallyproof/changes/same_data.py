"""Whether two tables move the same data. No search is trusted with that.

If both are safe, labels alone decide what a read gets. So the tables are compared as they stand.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import lcm
from typing import NamedTuple

from msgspec.structs import replace

from tallyproof.changes.barriers import barriers, without_barrier
from tallyproof.changes.extents import WHOLE, extent
from tallyproof.table import Compute, Op, Table
from tallyproof.table.bindings import bind
from tallyproof.table.effects import Effects, Label, Place, effects
from tallyproof.table.ops import Range
from tallyproof.table.words import describe_op

# The keys that may differ. Any other, one that is added later too, has to stay.
SYNCHRONISING = "line", "counter", "done", "ordered", "drain", "fence", "flag", "value"
NAMING = "buffer", "source", "version", "source_version", "lag", "inputs", "outputs"

Pair = tuple[Effects, Effects]  # an operation before and after


class _Differs(Exception):
    def __init__(self, op: Effects, how: str) -> None:
        super().__init__(f"where {op.client} {describe_op(op)}, {how}")


def is_data(op: Effects) -> bool:
    """Whether it reads, writes, carries or computes data, rather than only synchronises."""
    return bool(op.reads or op.writes or op.bytes) or isinstance(op.op, Compute)


def is_signal(op: Effects) -> bool:
    """Whether all that it does is to count or to store in a flag."""
    return not is_data(op) and (op.injects or bool(op.flagged))


def data_difference(before: Table, after: Table) -> str | None:
    """How the data of two well-formed tables differs, or None if all of this holds:

    - Each client has the same data operations and collectives in each step.
    - What makes data still follows each read and stage that it followed.
    - Each hook's inputs and outputs are the same reads and writes.
    - Each read gets the same bytes of the same writes, whatever the buffers are called.
    """
    for name in barriers(before).keys() - barriers(after).keys():
        before = without_barrier(before, name)
    if before.clients.keys() != after.clients.keys():
        return "the clients differ"
    period = lcm(before.period or 1, after.period or 1)
    steps: dict[tuple[str, int], tuple[list[Op], list[Op]]] = {}
    for name in before.clients:
        if _collectives(before, name, period) != _collectives(after, name, period):
            return f"the collectives of {name} differ"
        for phase in range(period):
            steps[name, phase] = _step(before, name, phase), _step(after, name, phase)
    try:
        _Comparison((before, after), steps, period).run()
    except _Differs as difference:
        return str(difference)
    return None


def _step(table: Table, name: str, phase: int) -> list[Op]:
    client = table.clients[name]
    return client.steps[phase % table.period] if client.active else []


def _collectives(table: Table, name: str, period: int) -> set[object]:
    """`check` follows their inputs and outputs."""
    return {
        replace(it, steps=(step,), line=None, input=it.input and "", output=it.output and "")
        for it in table.clients[name].collectives
        for first in it.steps
        for step in range(first, period, table.period)
    }


def _blanked(op: Op, keys: tuple[str, ...]) -> Op:
    """With only whether it has each name."""
    values = {key: getattr(op, key) for key in keys if hasattr(op, key)}
    blank = {key: key in ("buffer", "source") and bool(it) for key, it in values.items()}
    return replace(op, **blank)


def _pair_up(client: str, old: list[Op], new: list[Op]) -> list[Pair]:
    """The data operations of a step. Unless names have changed, their order may have."""
    steps = [[effects(op, client) for op in step] for step in (old, new)]
    places = [[k for k, op in enumerate(step) if is_data(op)] for step in steps]
    keys = [
        [_blanked(step[k], SYNCHRONISING) for k in own]
        for step, own in zip((old, new), places, strict=True)
    ]
    if Counter(keys[0]) != Counter(keys[1]):
        keys = [[_blanked(key, NAMING) for key in own] for own in keys]
    unpaired: dict[Op, list[int]] = defaultdict(list)
    for key, k in zip(reversed(keys[1]), reversed(places[1]), strict=True):
        unpaired[key].append(k)
    moved: dict[int, int] = {}
    for key, k in zip(keys[0], places[0], strict=True):
        if not unpaired[key]:
            raise _Differs(steps[0][k], "that is gone")
        moved[k] = unpaired[key].pop()
    for left in filter(None, unpaired.values()):
        raise _Differs(steps[1][left[0]], "that is new")
    _compare_order(steps[0], steps[1], moved)
    return [(steps[0][k], steps[1][to]) for k, to in moved.items()]


def _compare_order(old: list[Effects], new: list[Effects], moved: dict[int, int]) -> None:
    """A client keeps what it has read and computed, so any later payload may depend on it."""
    bindings, known_from = (bind(old), bind(new)), -1
    for k, to in moved.items():
        op = old[k]
        if op.reads is None and to < known_from:
            raise _Differs(op, "that has moved ahead of what it may depend on")
        if op.writes is None and not op.injects:
            known_from = max(known_from, to)
        if k in bindings[0]:
            was, now = bindings[0][k], bindings[1][to]
            if [moved.get(it, it) for it in was.reads + was.writes] != now.reads + now.writes:
                raise _Differs(op, "its inputs or outputs are others")


class _Write(NamedTuple):
    label: Label  # within the common round
    who: tuple[str, int, int]  # its client, its step in that round and its place among the pairs
    op: Effects


class _Comparison:
    def __init__(
        self,
        tables: tuple[Table, Table],
        steps: dict[tuple[str, int], tuple[list[Op], list[Op]]],
        period: int,
    ) -> None:
        self.tables, self.steps, self.period = tables, steps, period
        self._pairs: dict[tuple[str, int, int], list[Pair]] = {}

    def run(self) -> None:
        """Only where an access has another name or label can a read get something else."""
        changed: set[Place] = set()
        for (client, _), (old, new) in self.steps.items():
            if (client, id(old), id(new)) not in self._pairs and old != new:
                for pair in self._paired(client, old, new):
                    if _access(pair[0]) != _access(pair[1]):
                        changed.update(it for op in pair for it in (*op.written, op.read) if it)
        for name in self.tables[0].clients:
            was, now = (table.clients[name].types for table in self.tables)
            types = was.items() ^ now.items()
            changed.update((name, buffer) for buffer, _ in types)
        if changed:
            self._compare_reads({owner for owner, _ in changed}, changed)

    def _paired(self, client: str, old: list[Op], new: list[Op]) -> list[Pair]:
        if (key := (client, id(old), id(new))) not in self._pairs:
            own = (effects(op, client) for op in old)
            same = ((op, op) for op in own if is_data(op))
            self._pairs[key] = [*same] if old == new else _pair_up(client, old, new)
        return self._pairs[key]

    def _compare_reads(self, owners: set[str], changed: set[Place]) -> None:
        writes: list[dict[Place, list[_Write]]] = [defaultdict(list), defaultdict(list)]
        reads: list[tuple[Pair, int]] = []
        for (client, phase), (old, new) in self.steps.items():
            for number, pair in enumerate(self._paired(client, old, new)):
                if pair[0].writes is not None and not owners.isdisjoint(pair[0].receivers):
                    for side, op in zip(writes, pair, strict=True):
                        step, version = op.label(phase)
                        write = _Write((step % self.period, version), (client, phase, number), op)
                        for place in changed.intersection(op.written):
                            side[place].append(write)
                if pair[0].read in changed and pair[0].sort != "zeros":
                    reads.append((pair, phase))
        for own in (own for side in writes for own in side.values()):
            own.sort(key=lambda write: write.label)
        for pair, phase in reads:
            read = [side[op.at, op.reads or ""] for side, op in zip(writes, pair, strict=True)]
            self._compare_read(pair, phase, read)

    def _compare_read(self, pair: Pair, phase: int, writes: list[list[_Write]]) -> None:
        if not writes[0] and (writes[1] or pair[0].read != pair[1].read):
            raise _Differs(pair[0], "it no longer gets that constant")
        spans = [pair[0].read_range or WHOLE, *(extent(it.op) for own in writes for it in own)]
        cuts = {cut: 1 << k for k, cut in enumerate(sorted({c for span in spans for c in span}))}
        filled = 0  # sets of bytes are masks, with a bit from each cut to the next
        for write in writes[0]:
            filled |= _mask(extent(write.op), cuts) if write.op.sort != "zeros" else 0
        # A whole buffer ends with its writes, but a range also has the zeros that nothing fills.
        wanted = _mask(spans[0], cuts) if pair[0].read_range else filled
        was, now = (
            set(self._seen(op, phase, table, own, wanted, cuts))
            for op, table, own in zip(pair, self.tables, writes, strict=True)
        )
        if was != now:
            raise _Differs(pair[0], f"it gets other data in step {phase}")

    def _seen(
        self,
        read: Effects,
        phase: int,
        table: Table,
        writes: list[_Write],
        wanted: int,
        cuts: dict[int, int],
    ) -> Iterator[object]:
        """The writes that show in the `wanted` bytes, newest first and for a whole round. Messages
        replace those of earlier labels. Memory starts as zeros, so one clear is as good as any."""
        step, version = read.expects(phase)
        rounds, step = divmod(step, self.period)
        newer = bisect_right(writes, (step, version), key=lambda write: write.label)
        history = [(rounds - 1, it) for it in writes[newer:]] + [
            (rounds, it) for it in writes[:newer]
        ]
        element = table.clients[read.at].types.get(read.reads or "", "int32")
        for _, group in groupby(reversed(history), lambda it: it[1].label):
            replaced = 0
            for round_, (_, who, op) in group:
                shown, adds = wanted & _mask(extent(op), cuts), op.sort == "accumulating"
                replaced |= 0 if adds else shown
                if shown and op.sort != "zeros":
                    yield who, round_, shown, adds and element
            wanted &= ~replaced
        yield "and all earlier rounds", wanted


def _access(op: Effects) -> object:
    return op.reads, op.read_version, op.lag, op.writes, op.version


def _mask(span: Range, cuts: dict[int, int]) -> int:
    return cuts[span[1]] - cuts[span[0]]
