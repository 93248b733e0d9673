"""A table as arrays, in the numbering of docs/certificate.md.

Python looks once at each distinct operation object; numpy spreads the result over the round.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, expand, number_keys, offsets
from tallyproof.table.ops import Clear, Compute, Drain, Op, Post, Read, Reset, Send, Wait, Write
from tallyproof.table.schema import Table

OP_TYPES = (Send, Wait, Read, Write, Clear, Reset, Post, Drain, Compute)
SEND, WAIT, READ, WRITE, CLEAR, RESET, POST, DRAIN, COMPUTE = range(len(OP_TYPES))
ABSENT = -1
UNKNOWN_CLIENT = -2


class Ops(NamedTuple):
    """One row for each operation of the round, by client, step and position."""

    kind: Array
    client: Array
    step: Array
    amount: Array  # packets, count or max
    lag: Array
    polls: Array
    ordered: Array
    accumulate: Array
    buffer: Array  # of a read, write or clear, or a send's source
    counter: Array  # of a wait or reset, or a send's `done`
    first_copy: Array  # has one more row, the number of copies


class Copies(NamedTuple):
    """One row for each destination of each send and post."""

    op: Array
    to: Array
    buffer: Array
    counter: Array


@dataclass(frozen=True)
class Flat:
    """A table's arrays. Buffers and counters are numbered over the whole machine."""

    table: Table
    names: list[str]  # of clients
    period: int
    first_op: Array  # of each client, and then the number of operations
    ops: Ops
    copies: Copies
    words: list[str]  # names of buffers and counters
    buffer_keys: Array  # client * len(words) + word
    counter_keys: Array
    at: Array  # the client that an operation's `at` or `from` names
    stray_keys: Array  # the sends that have `from`, `lag` or `done` but no `source`

    def locate(self, op: int) -> tuple[str, int, int]:
        """The operation's client, step and index in the step."""
        client, step = self.ops.client[op], self.ops.step[op]
        first = int(self.first_op[client])
        first += int(np.searchsorted(self.ops.step[first : self.first_op[client + 1]], step))
        return self.names[client], int(step), int(op) - first

    def op(self, op: int) -> Op:
        client, step, index = self.locate(op)
        return self.table.clients[client].steps[step][index]

    def buffer_name(self, buffer: int) -> tuple[str, str]:
        client, word = divmod(int(self.buffer_keys[buffer]), len(self.words))
        return self.names[client], self.words[word]

    def counter_name(self, counter: int) -> tuple[str, str]:
        client, word = divmod(int(self.counter_keys[counter]), len(self.words))
        return self.names[client], self.words[word]


class _Columns:
    """The fields of distinct operations, as arrays."""

    def __init__(self, ops: Sequence[Op]) -> None:
        kind_of: dict[type, int] = {op_type: kind for kind, op_type in enumerate(OP_TYPES)}
        self.kind = np.fromiter(map(kind_of.__getitem__, map(type, ops)), np.int8, len(ops))
        self.rows = [np.flatnonzero(self.kind == kind) for kind in range(len(OP_TYPES))]
        self.of_kind: list[list[Any]] = [[ops[i] for i in rows.tolist()] for rows in self.rows]

    def gather(
        self, fields: dict[int, str], dtype: type, numbers: dict[Any, int] | None = None
    ) -> Array:
        """One field from each given kind of operation, looked up in `numbers` if given."""
        column: Array = np.full(len(self.kind), 0 if numbers is None else ABSENT, dtype)
        for kind, field in fields.items():
            values: Iterable[Any] = map(attrgetter(field), self.of_kind[kind])
            if numbers is not None:
                values = map(numbers.__getitem__, values)
            column[self.rows[kind]] = np.fromiter(values, dtype, len(self.rows[kind]))
        return column


def _distinct_ops(table: Table) -> tuple[list[Op], Array, Array]:
    """The distinct operation objects, which of them each operation is, and each step's length."""
    steps = [step for client in table.clients.values() if client.active for step in client.steps]
    step_numbers: dict[int, int] = defaultdict(count().__next__)
    step_of = np.array([step_numbers[id(step)] for step in steps], np.int64)
    distinct_steps = list({id(step): step for step in steps}.values())
    listed = list(chain.from_iterable(distinct_steps))
    ids = np.fromiter(map(id, listed), np.int64, len(listed))
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    lengths = np.fromiter(map(len, distinct_steps), np.int64, len(distinct_steps))
    _, listed_at = expand(offsets(lengths), step_of)
    return list(map(listed.__getitem__, first.tolist())), inverse[listed_at], lengths[step_of]


def flatten(table: Table) -> Flat:
    """The arrays of a table whose active clients have equal periods."""
    names, period = list(table.clients), table.period
    distinct, row, step_lengths = _distinct_ops(table)
    active = np.flatnonzero([client.active for client in table.clients.values()])
    client = np.repeat(np.repeat(active, period).astype(np.int32), step_lengths)
    step = np.repeat(np.tile(np.arange(period, dtype=np.int32), len(active)), step_lengths)

    clients: dict[str | None, int] = defaultdict(lambda: UNKNOWN_CLIENT)
    clients[None] = ABSENT
    clients.update(zip(names, count()))
    words: dict[str | None, int] = defaultdict(count().__next__, {None: ABSENT})
    columns = _Columns(distinct)

    def named(fields: dict[int, str]) -> Array:
        return columns.gather(fields, np.int32, words)

    def flag(field: str, *kinds: int) -> Array:
        return columns.gather(dict.fromkeys(kinds, field), np.bool_)[row]

    named_to = map(attrgetter("to"), chain(columns.of_kind[SEND], columns.of_kind[POST]))
    targets = [(to,) if type(to) is str else to for to in named_to]
    target_of = np.full(len(distinct), len(targets))  # the last, empty list
    target_of[np.concatenate([columns.rows[SEND], columns.rows[POST]])] = np.arange(len(targets))
    fan_out = np.array([*map(len, targets), 0], np.int64)
    to = np.fromiter(map(clients.__getitem__, chain.from_iterable(targets)), np.int32)
    copy_op, copy_target = expand(offsets(fan_out), target_of[row])
    to, copy_row = to[copy_target], row[copy_op]

    at_fields = {SEND: "from_", **dict.fromkeys((WAIT, READ, WRITE, CLEAR, RESET), "at")}
    at = columns.gather(at_fields, np.int32, clients)[row]
    at = np.where(at == ABSENT, client, at)
    buffer_words = (
        named({SEND: "source", READ: "buffer", WRITE: "buffer", CLEAR: "buffer"})[row],
        named({SEND: "buffer", POST: "buffer"})[copy_row],
    )
    counter_words = (
        named({SEND: "done", WAIT: "counter", RESET: "counter"})[row],
        named({SEND: "counter"})[copy_row],
    )
    word_list = [word for word in words if word is not None] or [""]
    owner = np.concatenate([at, to])

    def number_places(word_columns: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        word = np.concatenate(word_columns)
        used = (word >= 0) & (owner >= 0)
        keys, numbers = number_keys(owner[used].astype(np.int64) * len(word_list) + word[used])
        word[:] = ABSENT
        word[used] = numbers
        return keys, word[: len(at)], word[len(at) :]

    buffer_keys, op_buffer, copy_buffer = number_places(buffer_words)
    counter_keys, op_counter, copy_counter = number_places(counter_words)
    lag = columns.gather({READ: "lag", CLEAR: "lag"}, np.int64)
    lag[columns.rows[SEND]] = [op.lag or 0 for op in columns.of_kind[SEND]]
    kind = columns.kind[row]
    ops = Ops(
        kind=kind,
        client=client,
        step=step,
        amount=columns.gather({SEND: "packets", WAIT: "count", POST: "max"}, np.int64)[row],
        lag=lag[row],
        polls=flag("drain", SEND, POST, WAIT) | (kind == DRAIN),
        ordered=flag("ordered", SEND, POST),
        accumulate=flag("accumulate", SEND, WRITE),
        buffer=op_buffer,
        counter=op_counter,
        first_copy=offsets(fan_out[target_of[row]]),
    )
    copies = Copies(op=copy_op, to=to, buffer=copy_buffer, counter=copy_counter)
    first_op = offsets(np.bincount(client, minlength=len(names)))
    stray = np.zeros(len(distinct), np.bool_)
    stray[columns.rows[SEND]] = [
        op.source is None and not (op.from_ is op.lag is op.done is None)
        for op in columns.of_kind[SEND]
    ]
    keys = buffer_keys, counter_keys
    return Flat(table, names, period, first_op, ops, copies, word_list, *keys, at, stray[row])
