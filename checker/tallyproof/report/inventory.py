"""What a table takes of the hardware: counters, memory, multicast entries and link bandwidth."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from tallyproof.layout.memory import Layout
from tallyproof.layout.multicast import Multicast, Pattern
from tallyproof.report.memory import MemoryMap, memory_map
from tallyproof.table import Hardware, Table
from tallyproof.table.alike import client_kinds
from tallyproof.table.effects import Effects, all_effects
from tallyproof.table.torus import Node, Torus, torus_of


class Usage(msgspec.Struct, frozen=True, kw_only=True):
    """The most that any of some like clients or units takes."""

    name: str
    instances: int
    counters: int
    memory_bytes: int


class Tree(msgspec.Struct, frozen=True, kw_only=True):
    """One multicast pattern. Nodes are given by their offset from the source."""

    sender: str
    cargo: str
    source: Node
    links: list[tuple[Node, Node]]
    destinations: list[Node]


class MulticastUse(msgspec.Struct, frozen=True, kw_only=True):
    patterns: int  # in the whole machine
    entries_per_node: int  # at the fullest node, transit entries included
    fullest_node: Node
    numbers: int  # pattern numbers in use: the table size that a node needs
    limit: int | None
    busiest: Tree


class Inventory(msgspec.Struct, frozen=True, kw_only=True):
    clients: list[Usage]
    units: list[Usage]
    memory: list[MemoryMap]  # for each of `units`
    multicast: MulticastUse | None
    largest_payload: int
    limits: Hardware
    over_limit: list[str]


def take_inventory(table: Table, ops: Iterable[Effects] | None = None) -> Inventory:
    """`ops` are the table's effects in order, if they are at hand."""
    layout, limits = Layout(table), table.hardware or Hardware()
    kinds = client_kinds(table)
    sizes = {name: sum(it.size for it in own.values()) for name, own in layout.buffers.items()}
    clients = _most(
        (kinds[name], len(layout.counters[name]), sizes[name]) for name in table.clients
    )
    alike = defaultdict(list)
    for it in layout.units:
        alike[table.clients[it.clients[0]].unit or kinds[it.clients[0]]].append(it)
    units = _most((name, u.counters, u.memory) for name, group in alike.items() for u in group)
    torus = torus_of(table)
    sends = [op for op in ops or all_effects(table) if op.injects]
    multicast = _multicast(table, torus, sends, limits.max_patterns) if torus else None
    payload = max((op.bytes for op in sends), default=0)
    needs = [("bytes in a packet", payload, limits.max_payload)]
    needs += [("multicast patterns", multicast.numbers, limits.max_patterns)] if multicast else []
    for unit in units:
        needs.append((f"counters in {unit.name}", unit.counters, limits.max_counters))
        needs.append((f"bytes of memory in {unit.name}", unit.memory_bytes, limits.max_memory))
    return Inventory(
        clients=clients,
        units=units,
        memory=[memory_map(name, group, layout, kinds) for name, group in alike.items()],
        multicast=multicast,
        largest_payload=payload,
        limits=limits,
        over_limit=[
            f"{need:,} {what}, where the limit is {limit:,}"
            for what, need, limit in needs
            if limit is not None and need > limit
        ],
    )


def _most(rows: Iterable[tuple[str, int, int]]) -> list[Usage]:
    groups = defaultdict(list)
    for name, counters, memory in rows:
        groups[name].append((counters, memory))
    return [
        Usage(
            name=name,
            instances=len(group),
            counters=max(counters for counters, _ in group),
            memory_bytes=max(memory for _, memory in group),
        )
        for name, group in groups.items()
    ]


def _multicast(
    table: Table, torus: Torus, sends: list[Effects], limit: int | None
) -> MulticastUse | None:
    multicast = Multicast(table, torus, sends)
    traffic: Counter[int] = Counter()
    users: dict[int, tuple[Effects, Pattern]] = {}
    for op in sends:
        if pattern := multicast.pattern(op):
            traffic[id(pattern)] += op.amount * (op.bytes + 1) * (len(pattern.entries) - 1)
            users.setdefault(id(pattern), (op, pattern))
    if not users:
        return None
    fullest = max(multicast.tables, key=lambda node: len(multicast.tables[node]))
    return MulticastUse(
        patterns=len(multicast.patterns),
        entries_per_node=len(multicast.tables[fullest]),
        fullest_node=fullest,
        numbers=multicast.numbers,
        limit=limit,
        busiest=_tree(torus, *users[traffic.most_common(1)[0][0]]),
    )


def _tree(torus: Torus, op: Effects, pattern: Pattern) -> Tree:
    def offset(node: Node) -> Node:
        return torus.offset(pattern.source, node)

    entries = pattern.entries.items()
    return Tree(
        sender=op.client,
        cargo=op.writes or op.counts or "",
        source=pattern.source,
        links=[(offset(n), offset(torus.neighbour(n, p))) for n, e in entries for p in e.ports],
        destinations=[offset(node) for node, entry in entries if entry.clients],
    )
