"""A table's effects as arrays, in the numbering of docs/prover.md: the one flat form.

Python looks once at each distinct operation object; numpy spreads the result over the round.
"""

import copy
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain, compress, count, islice
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, assert_never, get_args

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, number_keys, offsets
from tallyproof.errors import InputError
from tallyproof.table.effects import Block, Effects, Place, Sort, effects
from tallyproof.table.ops import Op, op_name
from tallyproof.table.origins import is_from_model, origin_of
from tallyproof.table.schema import Client, Table

ABSENT = -1
EXTRAS = ("version", "range", "read_version", "read_range")
SORTS: tuple[Sort, ...] = get_args(Sort)
PLAIN, ACCUMULATING, MESSAGE, ZEROS = range(len(SORTS))
_NAMES = ("reads", "writes", "tally", "done", "counts", "flag")  # of the fields of `Effects`
_SHAPE: dict[str, type] = {  # the fields in which many operations agree
    **dict.fromkeys(_NAMES, np.int32),
    "lag": np.int64,
    **dict.fromkeys(("sort", "blocks"), np.int8),
    **dict.fromkeys(("resets", "polls", "ordered", "fence"), np.bool_),
}
_BATCH = 1024
_PLACES = ("read", "stored", "counter", "done", "flag")  # of the columns of `Ops`


class Ops(NamedTuple):
    """One row for each operation of the round, by client, step and position. See `Effects`."""

    client: Array
    step: Array
    at: Array
    amount: Array
    lag: Array
    sort: Array
    injects: Array
    waits: Array
    drains: Array
    awaits: Array
    quiets: Array
    resets: Array
    polls: Array
    ordered: Array
    fence: Array
    read: Array  # a buffer
    stored: Array  # the buffer that it writes at once
    counter: Array  # that it waits on or resets
    done: Array
    flag: Array  # that it awaits, or stores in at once
    first_copy: Array  # has one more row, the number of copies


class Copies(NamedTuple):
    """One row for each destination of each operation that injects."""

    op: Array
    to: Array
    buffer: Array
    counter: Array
    flag: Array


class Tallies(NamedTuple):
    """A tally is one client's account of a counter that it waits on. They are sorted by counter."""

    of_op: Array
    client: Array
    counter: Array
    first: Array  # by counter


def _holds(block: Block) -> list[bool]:
    """`injects`, `waits`, `drains`, `awaits` and `quiets`. A new way to block needs a column, and
    rules for it."""
    match block:
        case "nothing" | "network" | "counter" | "fifo" | "flag" | "arrivals":
            return [block == way for way in ("network", "counter", "fifo", "flag", "arrivals")]
        case _:
            assert_never(block)


def _look_at(table: Table, distinct: list[Effects], rows: "array[int]") -> Iterator[Effects]:
    """Each client's distinct operations, which go into `distinct` too. `rows` gets the place there
    of every operation of the round."""
    for name, program in table.clients.items():
        own = program.distinct_ops()
        row_of = dict(zip(map(id, own), count(len(distinct)))).__getitem__
        steps = {
            key: array("i", map(row_of, map(id, step)))
            for key, step in program.shared_steps().items()
        }
        for step in program.steps:
            rows += steps[id(step)]
        distinct += (seen := [effects(op, name) for op in own])
        yield from seen


def _columns(
    distinct: Iterator[Effects], clients: dict[str, int]
) -> tuple[dict[str, Array], list[str], set[str]]:
    """The fields of `distinct` as numbers, the names by their numbers, and those of `EXTRAS` that
    are set. A batch stays in the processor's cache while its fields are read."""
    parts, extras = defaultdict[str, list[Array]](list), set[str]()
    shapes, shape_of = defaultdict[tuple[Any, ...], int](count().__next__), attrgetter(*_SHAPE)
    for batch in chain(iter(lambda: [*islice(distinct, _BATCH)], []), [[]]):
        targets = [effect.to for effect in batch]
        for field, values in {
            "shape": map(shapes.__getitem__, map(shape_of, batch)),
            "client": [clients[effect.client] for effect in batch],
            "at": [clients[effect.at] for effect in batch],
            "fan_out": map(len, targets),
            "to": map(clients.__getitem__, chain(*targets)),
        }.items():
            parts[field].append(np.fromiter(values, np.int32))
        parts["amount"].append(np.fromiter([effect.amount for effect in batch], np.int64))
        extras.update(key for key in EXTRAS if any(map(attrgetter(key), batch)))
    found = {field: np.concatenate(part) for field, part in parts.items()}
    words: dict[str | None, int] = defaultdict(count().__next__, {None: ABSENT})
    numbers: dict[str, Mapping[Any, int]] = dict.fromkeys(_NAMES, words)
    numbers |= {"sort": dict(zip(SORTS, count())), "blocks": dict(zip(get_args(Block), count()))}
    shape = found.pop("shape")
    for place, (field, dtype) in enumerate(_SHAPE.items()):
        values = map(itemgetter(place), shapes)
        if field in numbers:
            values = map(numbers[field].__getitem__, values)
        found[field] = np.fromiter(values, dtype, len(shapes))[shape]
    return found, [word for word in words if word is not None] or [""], extras


class Flat:
    """The arrays of a table whose active clients have equal periods. Buffers and counters are
    numbered over the whole machine."""

    def __init__(self, table: Table) -> None:
        self.table, self.names, self.period = table, list(table.clients), table.period
        self.distinct_effects, rows = list[Effects](), array("i")
        clients = defaultdict(lambda: ABSENT, zip(self.names, count()))
        distinct = _look_at(table, self.distinct_effects, rows)
        found, self.words, self.extras = _columns(distinct, clients)
        self.distinct = [effect.op for effect in self.distinct_effects]
        self.row = np.frombuffer(rows, np.int32)  # by operation: its place in `distinct`
        # By distinct operation: its names of buffers and counters.
        self.distinct_words = np.stack([found[key] for key in _NAMES if key != "flag"])
        at, to, fan_out = found["at"], found["to"], found["fan_out"]
        ways = np.array([*map(_holds, get_args(Block))])
        injects, waits, drains, awaits, quiets = ways.T[:, found["blocks"]]

        def number_places(first: Array, second: Array, carried: Array) -> list[Array]:
            """The keys, and the numbers of two names at `at` and of one at each destination."""
            word = np.concatenate([first, second, np.repeat(carried, fan_out)])
            owner = np.concatenate([at, at, to]).astype(np.int64)
            used = (word >= 0) & (owner >= 0)
            keys, word[used] = number_keys(owner[used] * len(self.words) + word[used])
            return [keys, *np.split(word, [len(at), 2 * len(at)])]

        stores = np.where(injects, ABSENT, found["writes"])
        # A key is client * len(words) + word.
        self.buffer_keys, read, stored, buffer = number_places(
            found["reads"], stores, found["writes"]
        )
        self.counter_keys, counter, done, counted = number_places(
            found["tally"], found["done"], found["counts"]
        )
        own_flag = np.where(injects, ABSENT, found["flag"])
        self.flag_keys, flag, _, flagged = number_places(own_flag, own_flag, found["flag"])
        row = self.row.astype(np.intp)  # which `take` is quickest with
        client = found["client"].take(row)
        lengths = [len(step) for c in table.clients.values() if c.active for step in c.steps]
        self.ops = Ops(
            client=client,
            step=np.repeat(np.arange(len(lengths), dtype=np.int32) % max(self.period, 1), lengths),
            at=at.take(row),
            amount=found["amount"].take(row),
            lag=found["lag"].take(row),
            sort=found["sort"].take(row),
            injects=injects.take(row),
            waits=waits.take(row),
            drains=drains.take(row),
            awaits=awaits.take(row),
            quiets=quiets.take(row),
            resets=found["resets"].take(row),
            polls=found["polls"].take(row),
            ordered=found["ordered"].take(row),
            fence=found["fence"].take(row),
            read=read.take(row),
            stored=stored.take(row),
            counter=counter.take(row),
            done=done.take(row),
            flag=flag.take(row),
            first_copy=offsets(fan_out.take(row)),
        )
        op, target = expand(offsets(fan_out), row)
        self.copies = Copies(op, *(it.take(target) for it in (to, buffer, counted, flagged)))
        self.size = len(row)
        self.first_op = group_starts(client, len(self.names))  # of each client, and then `size`

    def suits(self, table: Table) -> bool:
        """Whether a table has the very same steps, and so differs at most in what it declares."""
        pairs = zip(table.clients.values(), self.table.clients.values(), strict=True)
        return list(table.clients) == self.names and all(a.steps is b.steps for a, b in pairs)

    def of(self, table: Table) -> "Flat":
        """The arrays of a table that these suit."""
        other = copy.copy(self)
        other.table = table
        for declared in "starts", "capacities", "depths":
            vars(other).pop(declared, None)
        return other

    def part(self, kept: Array, period: int, idle: Array | None = None) -> "Flat":
        """The arrays of some operations, in order, as a round of their own. Those in the mask
        `idle` only poll. Places keep their numbers, and `table` is still the whole."""
        part, columns = copy.copy(self), [column.take(kept) for column in self.ops]
        ops, fan_out = Ops._make(columns), np.diff(self.ops.first_copy)[kept]
        if idle is not None:
            for name, column in zip(Ops._fields[3:], columns[3:], strict=True):
                column[idle] = ABSENT if name in _PLACES else name == "polls"
            fan_out[idle] = 0
        op, of_kept = expand(first_copy := offsets(fan_out), np.arange(len(kept)))
        of_whole = of_kept + (ops.first_copy - first_copy[:-1])[op]
        part.ops = ops._replace(first_copy=first_copy)
        part.copies = Copies(op, *(column[of_whole] for column in self.copies[1:]))
        part.row, part.size, part.period = self.row[kept], len(kept), period
        part.first_op = group_starts(ops.client, len(self.names))
        for numbered_by_op in "tallies", "lane":
            vars(part).pop(numbered_by_op, None)
        return part

    def column(self, value: Callable[[Op], object], dtype: type) -> Array:
        """Anything else about each operation."""
        return np.asarray(np.fromiter(map(value, self.distinct), dtype)[self.row])

    def effect_column(self, ops: Array, value: Callable[[Effects], Any], dtype: Any) -> Array:
        """Any effect that has no column, of some operations."""
        if not len(ops):
            return np.zeros(0, dtype)
        used = np.zeros(len(self.distinct), np.bool_)
        used[rows := self.row[ops]] = True
        values = np.fromiter(map(value, compress(self.distinct_effects, used.tolist())), dtype)
        return np.asarray(values[(np.cumsum(used, dtype=np.int32) - 1)[rows]])

    def locate(self, op: int, round_: int = 0) -> tuple[str, int, int]:
        """The operation's client, its step in that round, and its index in the step."""
        client, step = self.ops.client[op], self.ops.step[op]
        first = int(self.first_op[client])
        first += int(np.searchsorted(self.ops.step[first : self.first_op[client + 1]], step))
        return self.names[client], round_ * self.period + int(step), int(op) - first

    def op(self, op: int) -> Op:
        return self.distinct[int(self.row[op])]

    def effects(self, op: int) -> Effects:
        return self.distinct_effects[int(self.row[op])]

    def describe(self, op: int) -> str:
        """Where an operation stands, in its model, or else in the table's JSON."""
        client, step, index = self.locate(op)
        if is_from_model(line := self.op(op).line):
            return f"{origin_of(line)} ({op_name(self.op(op))} by {client} in step {step})"
        source = f", {line}" if line else ""
        return f"clients.{client}.steps[{step}][{index}] ({op_name(self.op(op))}{source})"

    def refuse(self, ops: Array, cause: str | Callable[[int], str]) -> None:
        """Fail at the first of `ops`, if there is one. They are numbers, or a mask."""
        for op in (np.flatnonzero(ops) if ops.dtype == np.bool_ else ops)[:1].tolist():
            raise InputError(
                f"{self.describe(op)}: {cause if isinstance(cause, str) else cause(op)}"
            )

    def _place(self, key: int) -> Place:
        client, word = divmod(int(key), len(self.words))
        return self.names[client], self.words[word]

    def buffer_name(self, buffer: int) -> Place:
        return self._place(self.buffer_keys[buffer])

    def counter_name(self, counter: int) -> Place:
        return self._place(self.counter_keys[counter])

    def flag_name(self, flag: int) -> Place:
        return self._place(self.flag_keys[flag])

    def declared(
        self, keys: Array, values: Callable[[Client], Mapping[str, int]], default: int
    ) -> Array:
        """For each of the buffers', counters' or flags' `keys`, what its client says of it."""
        if not len(keys):
            return np.zeros(0, np.int64)
        said = [values(client) for client in self.table.clients.values()]
        found, owners = np.full(len(keys), default, np.int64), keys // len(self.words)
        for place in np.flatnonzero(np.array([*map(bool, said)])[owners]).tolist():
            found[place] = said[owners[place]].get(self._place(keys[place])[1], default)
        return found

    def writes(self) -> tuple[Array, Array]:
        """The operation and the buffer of each write: first the stores, then the copies."""
        stores, carried = np.flatnonzero(self.ops.stored >= 0), self.copies.buffer >= 0
        op = np.concatenate([stores, self.copies.op[carried]])
        return op, np.concatenate([self.ops.stored[stores], self.copies.buffer[carried]])

    def increments(self) -> Array:
        """The counter that each copy c raises, at 2c for its landing and 2c + 1 for its fetch."""
        return np.stack([self.copies.counter, self.ops.done[self.copies.op]], axis=1).ravel()

    @property
    def is_original(self) -> Array:
        """By operation of the whole table: whether its client has no earlier step that is the
        same list as its own."""
        steps = [client.steps for client in self.table.clients.values() if client.active]
        first = [
            seen.setdefault(id(step), number) == number
            for own, seen in ((own, dict[int, int]()) for own in steps)
            for number, step in enumerate(own)
        ]
        return np.repeat(first, [*map(len, chain.from_iterable(steps))])

    @cached_property
    def tallies(self) -> Tallies:
        ops, clients = self.ops, len(self.names)
        marks, of_op = np.flatnonzero(ops.counter >= 0), np.full(self.size, ABSENT, np.int32)
        keys, of_op[marks] = number_keys(
            ops.counter[marks].astype(np.int64) * clients + ops.client[marks]
        )
        counter, client = np.divmod(keys, clients)
        return Tallies(of_op, client, counter, group_starts(counter, len(self.counter_keys)))

    @cached_property
    def lane(self) -> Array:
        """For each copy, the number of its ordered lane, or -1 if it is not ordered."""
        op, to = self.copies.op, self.copies.to
        ordered, lane = self.ops.ordered[op], np.full(len(op), ABSENT, np.int32)
        senders = self.ops.client[op[ordered]].astype(np.int64)
        _, lane[ordered] = number_keys(senders * len(self.names) + to[ordered])
        return lane

    @cached_property
    def starts(self) -> Array:
        """Each counter's value at the start."""
        return self.declared(self.counter_keys, attrgetter("start"), 0)

    @cached_property
    def capacities(self) -> Array:
        """The most that each counter holds, up to 2^61."""
        widest = min(self.table.counter_capacity, 2**61)
        return self.declared(self.counter_keys, attrgetter("limits"), widest)

    @cached_property
    def depths(self) -> Array:
        """Of each client's FIFO; 0 if it has none."""
        return np.array([client.fifo or 0 for client in self.table.clients.values()])
