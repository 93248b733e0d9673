"""The barriers of the collectives' library. Their buffers have no bytes, and hold no data."""

import re

from msgspec.structs import replace

from tallyproof.changes import flips
from tallyproof.table import Compute, Table
from tallyproof.table.edit import edit_clients
from tallyproof.table.effects import Effects, all_effects

_PART = re.compile(r"(.*)\.(?:here|(?:sum)?\d+)", re.DOTALL)


def barriers(table: Table) -> dict[str, str]:
    """Each barrier's name, with the line at which it begins."""
    members = {it.name: it.input for c in table.clients.values() for it in c.collectives}
    names = {name for name, value in members.items() if value == f"{name}.here"}
    lines: dict[str, str] = {}
    for op in all_effects(table) if names else ():
        if (name := barrier_of(op)) in names:
            lines.setdefault(name, op.op.line or "")
            names -= {name} if op.bytes else set()
    return {name: line for name, line in lines.items() if name in names}


def barrier_of(op: Effects) -> str | None:
    """The name of the barrier that the operation is part of, if there is one of that name."""
    outputs = op.op.outputs if isinstance(op.op, Compute) else ()
    places = filter(None, (op.reads, op.writes, op.tally, *outputs))
    names = {(part := _PART.fullmatch(place)) and part[1] for place in places}
    return names.pop() if len(names) == 1 else None


def without_barrier(table: Table, name: str) -> Table:
    return edit_clients(
        flips.without(table, lambda op: barrier_of(op) == name),
        lambda _, c: replace(c, collectives=tuple(it for it in c.collectives if it.name != name)),
    )
