"""Changed copies of a table that share, as the original does, equal steps and operations."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from tallyproof.table.effects import Effects, all_effects
from tallyproof.table.ops import Op, Send
from tallyproof.table.schema import Client, Table


def read_keys(op: Op, **values: Any) -> dict[str, Any]:
    """The keys that give an operation's read a `version`, `range` or `lag`."""
    if not isinstance(op, Send):
        return values
    keys = {f"source_{key}": value for key, value in values.items() if key != "lag"}
    return keys | ({"lag": values["lag"] or None} if "lag" in values else {})


def renamed(op: Op, keys: Iterable[str], names: Collection[str]) -> Op:
    """The operation with the least of `names` for each of them, in those of `keys` that it has."""
    least = min(names)

    def rename(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(rename, value))
        return least if value in names else value

    return replace(op, **{key: rename(getattr(op, key)) for key in keys if hasattr(op, key)})


def edit_client(table: Table, name: str, **changes: Any) -> Table:
    return replace(table, clients=table.clients | {name: replace(table.clients[name], **changes)})


def edit_clients(table: Table, edit: Callable[[str, Client], Client]) -> Table:
    return replace(table, clients={name: edit(name, c) for name, c in table.clients.items()})


def edit_steps(table: Table, edit: Callable[[str, list[Op]], list[Op]]) -> Table:
    """The table with `edit` applied to each client's name and each of its distinct steps."""
    return edit_clients(table, lambda name, c: replace(c, steps=c.map_steps(partial(edit, name))))


def edit_ops(table: Table, edit: Callable[[Effects], list[Op] | None]) -> Table:
    """The table with each operation replaced by what `edit` makes of it; None keeps it."""

    edited = {
        (op.client, id(op.op)): new for op in all_effects(table) if (new := edit(op)) is not None
    }
    return edit_steps(
        table, lambda name, step: [new for op in step for new in edited.get((name, id(op)), (op,))]
    )


def rewrite(table: Table, client: str, edit: Callable[[list[Op]], list[Op]]) -> Table:
    """A table in which `edit` has been applied to a copy of each distinct step of `client`."""
    steps = table.clients[client].map_steps(lambda step: edit(list(step)))
    return edit_client(table, client, steps=steps)
