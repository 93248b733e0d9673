"""Gives a collective that was declared by a block the ranges and versions of the block's reads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tallyproof.errors import InputError
from tallyproof.table import Client, Op, Read, Table
from tallyproof.table.origins import is_mark, origin_of
from tallyproof.table.schema import Membership


def with_spans(table: Table) -> Table:
    """For a model's table whose versions are final."""
    changed = {
        name: replace(client, collectives=tuple(_pinned(client)))
        for name, client in table.clients.items()
        if any(is_mark(member.line) for member in client.collectives)
    }
    return replace(table, clients=table.clients | changed) if changed else table


def _pinned(client: Client) -> Iterator[Membership]:
    marks = client.map_steps(_marked_reads) or [{}]
    for member in client.collectives:
        steps: dict[Membership, list[int]] = defaultdict(list)
        for step in member.steps if is_mark(member.line) else ():
            steps[_between(member, marks[step % len(marks)].get(id(member.line), []))].append(step)
        yield from [replace(it, steps=tuple(its)) for it, its in steps.items()] or [member]


def _marked_reads(step: list[Op]) -> dict[int, list[Read]]:
    reads = defaultdict(list)
    for op in step:
        if isinstance(op, Read) and is_mark(op.line):
            reads[id(op.line)].append(op)
    return reads


def _between(member: Membership, reads: list[Read]) -> Membership:
    sides = [side for side in ("input", "output") if getattr(member, side) is not None]
    if len(reads) != len(sides):
        raise InputError(
            f"{origin_of(member.line)}: collective {member.name} lacks the reads of its block; "
            "open it in a `with` statement, and keep them in `amend`"
        )
    keys: dict[str, Any] = {}
    for side, read in zip(sides, reads, strict=True):
        keys |= {f"{side}_range": read.range, f"{side}_version": read.version}
    if member.input is not None:
        keys["input_lag"] = reads[0].lag or None
    return replace(member, **keys)
