"""Fewer counters and buffers: fewer copies of those used in turn, and one for different uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from operator import or_

from msgspec.structs import replace

from tallyproof.changes.barriers import barrier_of, barriers
from tallyproof.changes.bench import Change
from tallyproof.changes.extents import partly_rewritten
from tallyproof.changes.mutations import Merge, merge_sets, merged, named_places
from tallyproof.changes.sites import instances
from tallyproof.changes.turns import Stem, in_turn
from tallyproof.errors import InputError
from tallyproof.table import Table
from tallyproof.table.edit import edit_clients
from tallyproof.table.effects import all_effects

SORTS: tuple[Merge, ...] = "counters", "buffers"
FEW_COPIES = 4  # every number up to this is tried; above it, half and one fewer
_NUMBER = re.compile(r"\d+")


def fewer_copies(table: Table) -> Iterator[Change]:
    """Copies are names that differ in one number, and of which no step fills two."""
    for sort in SORTS:
        for (pattern, field), (copies, line) in _banks(table, sort).items():
            name, stems = _with_star(pattern, field), partial(_stem, pattern, field)
            for fewer in sorted({*range(1, FEW_COPIES + 1), copies // 2, copies - 1}):
                if 0 < fewer < copies:
                    text = f"use {fewer} of the {copies} {sort} {name}" + " in turn" * (fewer > 1)
                    yield Change("copies", line, text, in_turn, (sort, stems, fewer))


def _banks(table: Table, sort: Merge) -> dict[tuple[str, int], tuple[int, str]]:
    """By the names' pattern and the place of that number: how many there are, and a line."""
    phases: dict[str, int] = defaultdict(int)
    lines: dict[str, str] = {}
    for phase, op in instances(table, lambda op: op.injects or op.writes is not None):
        own = [op.writes] * (op.sort != "zeros") if sort == "buffers" else [op.counts, op.done]
        for name in filter(None, own):
            phases[name] |= 1 << phase
            lines.setdefault(name, op.op.line or "")
    groups: dict[tuple[str, int], dict[Stem | None, list[str]]] = defaultdict(dict)
    credited = {name for client in table.clients.values() for name in client.start}
    fixed = _barrier_names(table) | (credited if sort == "counters" else set())
    for name in (name for name in phases if name not in fixed):
        pattern = _NUMBER.sub("#", name)
        for field in range(len(_NUMBER.findall(name))):
            groups[pattern, field].setdefault(_stem(pattern, field, name), []).append(name)

    def take_turns(names: list[str]) -> bool:
        sets = [phases[name] for name in names]
        return not any(a & b for a, b in zip(accumulate(sets, or_), sets[1:], strict=False))

    return {
        key: (len(most := max(own.values(), key=len)), lines[most[0]])
        for key, own in groups.items()
        if all(map(take_turns, own.values()))
    }


def _stem(pattern: str, field: int, name: str) -> Stem | None:
    numbers = [*_NUMBER.finditer(name)]
    if _NUMBER.sub("#", name) != pattern or field >= len(numbers):
        return None
    return name[: numbers[field].start()], name[numbers[field].end() :]


def _with_star(pattern: str, field: int) -> str:
    parts = pattern.split("#")
    return "#".join(parts[: field + 1]) + "*" + "#".join(parts[field + 1 :])


def _barrier_names(table: Table) -> set[str | None]:
    """A barrier stays or goes as a whole."""
    whole = barriers(table)
    return {op.writes for op in all_effects(table) if barrier_of(op) in whole} if whole else set()


def kept_apart(original: Table) -> set[str | None]:
    """Buffers that are not merged. A collective knows its input and output by their names."""
    members = (it for client in original.clients.values() for it in client.collectives)
    return {name for it in members for name in (it.input, it.output)} | partly_rewritten(original)


def merges(table: Table, apart: set[str | None]) -> Iterator[Change]:
    tokens = _barrier_names(table)
    for sort in SORTS:
        for kind, label, names in merge_sets(table, sort):
            if tokens.isdisjoint(names) and (sort == "counters" or apart.isdisjoint(names)):
                others = label if label.startswith("all ") else max(names)
                text = f"use the {sort.removesuffix('s')} {min(names)} in place of {others}"
                yield Change(sort, kind, text, _merge, (sort, label))


def _merge(table: Table, sort: Merge, label: str) -> Table:
    """The label means the same at every size, where the names may not."""
    names = next((names for _, it, names in merge_sets(table, sort) if it == label), set())
    places = {it for op in all_effects(table) for it in named_places(op, sort) if it[1] in names}
    if len(places) == len({owner for owner, _ in places}):
        raise InputError("no client has two of them")
    return edit_clients(
        merged(table, sort, names),
        lambda name, client: replace(client, collectives=table.clients[name].collectives),
    )
