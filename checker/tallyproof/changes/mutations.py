"""Small weakenings of a table, each made wherever one source line applies."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tallyproof.changes import flips
from tallyproof.changes.extents import partly_rewritten
from tallyproof.changes.flips import Chosen, with_fifo_depth
from tallyproof.changes.sharing import shared
from tallyproof.changes.sites import MOST_NAMES, listed
from tallyproof.table import Client, Op, Table, op_name
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.edit import edit_clients, edit_ops, renamed
from tallyproof.table.effects import Effects, Place, all_effects, effects
from tallyproof.table.origins import origin_of

Sort = Literal["wait", "order", "poll", "fifo", "counters", "buffers"]
Merge = Literal["counters", "buffers"]


@dataclass(frozen=True)
class Mutation:
    sort: Sort
    where: str  # a source line, or a kind of client
    change: str
    apply: Callable[[], Table]  # may raise `NotShared`


def mutations(table: Table, merge: Collection[Merge] = ()) -> list[Mutation]:
    """Every wait, ordering, poll and FIFO to try without, and the merges asked for."""
    table = edit_clients(table, _with_lines)
    groups: dict[tuple[_Weakening, str], dict[str, None]] = defaultdict(dict)
    for op in all_effects(table):
        for weakening in WEAKENINGS:
            if (name := weakening.name(op)) is not None:
                groups[weakening, origin_of(op.op.line).line or ""][name] = None
    found = []
    for (weakening, line), names in sorted(
        groups.items(), key=lambda it: WEAKENINGS.index(it[0][0])
    ):
        sort, change, edit, _ = weakening
        text = change.format(listed(names))
        text = "drop the drain" if list(names) == ["drain"] and sort == "poll" else text
        found.append(Mutation(sort, line, text, partial(edit, table, _on(line))))
        for name in names if sort == "wait" and len(names) > 1 else ():
            apply = partial(edit, table, _on(line, name))
            found.append(Mutation(sort, line, f"{change.format(name)} alone", apply))
    found += _smaller_fifos(table)
    for sort in dict.fromkeys(merge):
        apart = partly_rewritten(table) if sort == "buffers" else set()
        for kind, label, together in merge_sets(table, sort):
            if apart.isdisjoint(together):
                apply = partial(merged, table, sort, together)
                found.append(Mutation(sort, kind, f"merge the {sort} {label}", apply))
    return found


def _with_lines(name: str, client: Client) -> Client:
    """The client, with its place in the JSON as the line of any operation that has none."""
    if all(op.line is not None for op in client.distinct_ops()):
        return client
    steps = [
        [
            op if op.line else replace(op, line=f"{name}.steps[{phase}][{index}]")
            for index, op in enumerate(step)
        ]
        for phase, step in enumerate(client.steps)
    ]
    return replace(client, steps=steps)


def _on(line: str, counters: str | None = None) -> Chosen:
    """The operations of a line, or those of them that name one family of `counters` or flags."""
    return lambda op: (
        origin_of(op.op.line).line == line and counters in (None, family(op.tally or op.flag or ""))
    )


def _without_wait(table: Table, chosen: Chosen) -> Table:
    """Drop the chosen waits. The client's next wait on the counter takes over their counts."""
    clients = dict(table.clients)
    dropped: dict[str, set[Place]] = defaultdict(set)
    for op in all_effects(table):
        if op.awaited and chosen(op):
            dropped[op.client].add(op.awaited)
    credits: dict[Place, int] = {}
    for name, counters in dropped.items():
        steps = [list(step) for step in clients[name].steps]
        for counter in counters:
            credits[counter] = max(credits.get(counter, 0), _defer(name, steps, counter, chosen))
        clients[name] = replace(clients[name], steps=steps)
    for (owner, counter_name), credit in credits.items():
        if credit:
            start = clients[owner].start
            start = {**start, counter_name: start.get(counter_name, 0) + credit}
            clients[owner] = replace(clients[owner], start=start)
    return replace(table, clients=clients)


def _defer(client: str, steps: list[list[Op]], counter: Place, chosen: Chosen) -> int:
    """Edit `steps` in place. Returns the counts that pass to the next round's first wait."""
    owed, marks = 0, []
    kept: list[tuple[list[Op], int]] = []
    for step, index in [(ops, index) for ops in steps for index in range(len(ops))]:
        op = effects(step[index], client)
        if (op.at, op.tally) == counter:
            marks.append((step, index, op.awaited and chosen(op)))
            owed += op.amount
            if op.awaited and not chosen(op):
                step[index], owed = replace(op.op, count=owed), 0
                kept.append((step, index))
    for step, index in kept[:1]:
        step[index] = replace(step[index], count=effects(step[index], client).amount + owed)
    for step, index, dropped in reversed(marks):
        if dropped or not kept:
            del step[index]
    return owed if kept else 0


def _without_await(table: Table, chosen: Chosen) -> Table:
    return flips.without(table, lambda op: bool(op.watched) and chosen(op))


class _Weakening(NamedTuple):
    sort: Sort
    change: str
    edit: Callable[[Table, Chosen], Table]
    name: Callable[[Effects], str | None]  # for `change`, of each operation that it applies to


def _kind_if(applies: Callable[[Effects], bool]) -> Callable[[Effects], str | None]:
    return lambda op: op_name(op.op) if applies(op) else None


def _family_of(place: Callable[[Effects], Place | None]) -> Callable[[Effects], str | None]:
    return lambda op: family(found[1]) if (found := place(op)) else None


WEAKENINGS = (
    _Weakening("wait", "drop the wait on {}", _without_wait, _family_of(lambda op: op.awaited)),
    _Weakening("wait", "drop the await of {}", _without_await, _family_of(lambda op: op.watched)),
    _Weakening(
        "wait", "drop the {}", flips.without_quiets, _kind_if(lambda op: op.blocks == "arrivals")
    ),
    _Weakening(
        "order",
        "drop the in-order flag of the {}",
        flips.unordered,
        _kind_if(lambda op: op.ordered),
    ),
    _Weakening("order", "drop the fence of the {}", flips.unfenced, _kind_if(lambda op: op.fence)),
    _Weakening(
        "poll", "stop polling at the {}", flips.without_polling, _kind_if(lambda op: op.polls)
    ),
)


def _smaller_fifos(table: Table) -> Iterator[Mutation]:
    kinds = client_kinds(table)
    owners: dict[tuple[str, int], set[str]] = defaultdict(set)
    for name, client in table.clients.items():
        if client.fifo is not None:
            owners[kinds[name], client.fifo].add(name)

    for (kind, depth), names in owners.items():
        for smaller in sorted({depth // 2, 1} - {0, depth}, reverse=True):
            change = f"shrink the FIFO from {depth} to {smaller}"
            yield Mutation("fifo", kind, change, partial(with_fifo_depth, table, smaller, names))


def named_places(op: Effects, sort: Merge) -> list[Place]:
    if sort == "buffers":
        return op.written + ([op.read] if op.read else [])
    return op.raised + ([] if op.tally is None else [(op.at, op.tally)])


def merge_sets(table: Table, sort: Merge) -> Iterator[tuple[str, str, set[str]]]:
    """Each kind of client, with a label and a set of its names: those that differ only in numbers,
    and each two."""
    kinds = client_kinds(table)
    families: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    constants = {name for client in table.clients.values() for name in client.constants}
    for op in all_effects(table):
        for owner, name in named_places(op, sort):
            if sort == "counters" or name not in constants:  # which are always live
                families[kinds[owner]][family(name)].add(name)
    offered = set()
    for kind, named in families.items():
        sets = [(f"all {label}", names) for label, names in named.items() if len(names) > 1]
        few = sorted(name for names in named.values() if len(names) <= MOST_NAMES for name in names)
        sets += [(f"{one} and {other}", {one, other}) for one, other in combinations(few, 2)]
        for label, names in sets:
            if frozenset(names) not in offered:
                offered.add(frozenset(names))
                yield kind, label, names


def merged(table: Table, sort: Merge, names: set[str]) -> Table:
    return shared(table, names) if sort == "buffers" else _merged_counters(table, names)


def _merged_counters(table: Table, names: set[str]) -> Table:
    """The table with one name for all of `names`, on every client that has them."""
    least = min(names)

    def declarations(_: str, client: Client) -> Client:
        credit = sum(value for counter, value in client.start.items() if counter in names)
        others = {c: value for c, value in client.start.items() if c not in names}
        limits = {c: most for c, most in client.limits.items() if c not in names}
        if tightest := min((client.limits[c] for c in names & client.limits.keys()), default=0):
            client = replace(client, limits={**limits, least: tightest})
        return replace(client, start={**others, least: credit}) if credit else client

    return edit_clients(
        edit_ops(table, lambda op: [renamed(op.op, ("counter", "done"), names)]), declarations
    )
