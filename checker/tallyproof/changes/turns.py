"""Copies of a buffer or a counter that are used in turn."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from math import gcd, lcm
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from tallyproof.base.limits import MAX_OPERATIONS, MAX_PERIOD
from tallyproof.changes.extents import partly_rewritten
from tallyproof.changes.mutations import Merge
from tallyproof.errors import InputError
from tallyproof.table import Client, Op, Send, Table
from tallyproof.table.bindings import UNBOUND, bind
from tallyproof.table.edit import edit_clients
from tallyproof.table.effects import Effects, Label, all_effects, effects
from tallyproof.table.phases import distinct_steps, phases_in

T = TypeVar("T")
Stem = tuple[str, str]  # what stands before and after the number of a copy
Stems = Callable[[str], Stem | None]  # by name; names with one stem are pooled, and None stays
LAST = 2**62  # as a version: the end of the step


def in_turn(table: Table, sort: Merge, stems: Stems, copies: int) -> Table:
    """Each use takes the next of `copies`. A use is a label that is written in a buffer, or a step
    that raises a counter. The round grows to fit a whole number of turns."""
    if sort == "buffers" and any(map(stems, partly_rewritten(table))):
        raise InputError("a write may leave a part of the buffer as it was")
    uses = _uses(table, sort, stems)
    rounds = lcm(*(copies // gcd(copies, len(labels)) for labels in uses.values()))
    if rounds * table.period > MAX_PERIOD or rounds * table.operations > MAX_OPERATIONS:
        raise InputError("the round would be too long")
    turns = _Turns(stems, uses, copies, table.period)
    rename = _with_buffers if sort == "buffers" else _with_counters
    return edit_clients(_unrolled(table, rounds), lambda name, it: rename(name, it, turns))


def _uses(table: Table, sort: Merge, stems: Stems) -> dict[Stem, list[Label]]:
    uses: dict[Stem, set[Label]] = defaultdict(set)
    for name, client in table.clients.items():
        for step, phases in distinct_steps(client):
            for op in (effects(op, name) for op in step):
                version = 2 * op.version if sort == "buffers" else 0
                names = [op.writes] if sort == "buffers" else [op.counts, op.done]
                for stem in map(stems, filter(None, names)):
                    if stem and op.sort != "zeros":
                        uses[stem].update((phase, version) for phase in phases_in(phases))
    return {stem: sorted(labels) for stem, labels in uses.items()}


class _Turns(NamedTuple):
    stems: Stems
    uses: dict[Stem, list[Label]]  # in the first round
    copies: int
    period: int

    def name(self, name: str | None, label: Label) -> str | None:
        """The copy that the latest use up to `label` took."""
        if name is None or (stem := self.stems(name)) is None or stem not in self.uses:
            return name
        rounds, step = divmod(label[0], self.period)
        use = rounds * len(self.uses[stem]) + bisect_right(self.uses[stem], (step, label[1])) - 1
        return f"{stem[0]}{use % self.copies}{stem[1]}"

    def declared(self, values: dict[str, T]) -> dict[str, T]:
        """Each copy gets what was said of its name."""
        steps = range(self.period * self.copies)
        return {
            self.name(name, (step, version)) or name: value
            for name, value in values.items()
            for step in steps
            for _, version in self.uses.get(self.stems(name) or ("", ""), [(0, 0)])
        }


def _unrolled(table: Table, rounds: int) -> Table:
    """The same executions, with `rounds` rounds as one."""
    flagged = {op.client for op in all_effects(table) if op.flag is not None}

    def later(op: Effects, round_: int) -> Op:
        owners = op.flagged or filter(None, [op.watched])
        strides = {table.clients[owner].flags[flag].stride for owner, flag in owners}
        if len(strides) > 1:
            raise InputError("one send stores in flags of different strides")
        return replace(op.op, value=op.value + round_ * strides.pop()) if strides else op.op

    def unroll(name: str, client: Client) -> Client:
        steps = [
            [later(effects(op, name), round_) for op in step] if name in flagged else step
            for round_ in range(rounds)
            for step in client.steps
        ]
        shifts = range(0, rounds * table.period, table.period)
        return replace(
            client,
            steps=steps,
            flags={key: replace(it, stride=rounds * it.stride) for key, it in client.flags.items()},
            collectives=tuple(
                replace(it, steps=tuple(shift + step for shift in shifts for step in it.steps))
                for it in client.collectives
            ),
        )

    return edit_clients(table, unroll) if rounds > 1 else table


def _each_step(
    name: str, client: Client, keys: Callable[[list[Effects], int], list[dict[str, Any]]]
) -> list[list[Op]]:
    """The steps with new `keys` for each operation. Equal ones stay shared."""
    known = client.map_steps(lambda step: [effects(op, name) for op in step])
    ops: dict[Op, Op] = {}
    steps: dict[tuple[int, ...], list[Op]] = {}

    def edit(op: Op, new: dict[str, Any]) -> Op:
        if all(getattr(op, key) == value for key, value in new.items()):
            return op
        op = replace(op, **new)
        return ops.setdefault(op, op)

    edited = (
        [*map(edit, step, keys(known[phase], phase))] for phase, step in enumerate(client.steps)
    )
    return [steps.setdefault(tuple(map(id, step)), step) for step in edited]


def _with_buffers(name: str, client: Client, turns: _Turns) -> Client:
    def keys(step: list[Effects], phase: int) -> list[dict[str, Any]]:
        reads = [turns.name(op.reads, op.expects(phase)) for op in step]
        writes = [turns.name(op.writes, op.label(phase)) for op in step]
        new: list[dict[str, Any]] = [
            {"source": read, "buffer": write}
            if isinstance(op.op, Send)
            else dict.fromkeys(["buffer"] if write or read else [], write or read)
            for op, read, write in zip(step, reads, writes, strict=True)
        ]
        for k, binding in bind(step).items():
            if min(binding.reads, default=UNBOUND) != UNBOUND:
                new[k]["inputs"] = tuple(reads[at] for at in binding.reads)
            if min(binding.writes, default=UNBOUND) != UNBOUND:
                new[k]["outputs"] = tuple(writes[at] for at in binding.writes)
        return new

    members = defaultdict(list)
    for it in client.collectives:
        for step in it.steps:
            given, got = (turns.name(buffer, (step, LAST)) for buffer in (it.input, it.output))
            members[replace(it, steps=(), input=given, output=got)].append(step)
    return replace(
        client,
        steps=_each_step(name, client, keys),
        types=turns.declared(client.types),
        collectives=tuple(replace(it, steps=tuple(steps)) for it, steps in members.items()),
    )


def _with_counters(name: str, client: Client, turns: _Turns) -> Client:
    def keys(step: list[Effects], phase: int) -> list[dict[str, Any]]:
        named = ({"counter": op.counts or op.tally, "done": op.done} for op in step)
        return [{key: turns.name(n, (phase, 0)) for key, n in it.items() if n} for it in named]

    if any(count and turns.stems(counter) for counter, count in client.start.items()):
        raise InputError("a counter with a start value cannot be used in turn")
    return replace(
        client, steps=_each_step(name, client, keys), limits=turns.declared(client.limits)
    )
