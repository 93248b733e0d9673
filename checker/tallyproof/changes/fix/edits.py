"""Repairs that change keys and declarations. Each leaves alone what is already as it asks, so a
slip at one node is mended at that node only."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container
from functools import partial
from itertools import count
from typing import Any

from msgspec.structs import replace

from tallyproof.changes.sites import Site, edit_phases, instances, site_of
from tallyproof.changes.turns import Stem, in_turn
from tallyproof.errors import InputError
from tallyproof.layout.memory import Layout
from tallyproof.table import Client, Drain, Op, Table, Wait
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.edit import edit_clients, edit_ops, edit_steps
from tallyproof.table.effects import Effects, Place, all_effects, effects


def with_keys(table: Table, sites: tuple[Site, ...], keys: dict[str, Any]) -> Table:
    return edit_ops(
        table, lambda op: [replace(op.op, **keys)] if any(site(op) for site in sites) else None
    )


def in_format_2(table: Table, edit: Callable[..., Table], *arguments: Any) -> Table:
    return replace(edit(table, *arguments), format=2)


def recounted(table: Table, site: Site, by_step: bool) -> Table:
    """The site's waits make up the difference between what is sent and what is waited for: that of
    their own step, or else that of the round in equal parts."""
    counters = Layout(table).counters
    waits: dict[str, dict[Place, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    for phase, op in instances(table, site):
        waits[op.client][op.at, op.tally or ""][phase] += 1
    extra: dict[tuple[str, Place | None, int], int] = {}
    for client, own in waits.items():
        for place, times in own.items():
            counter = counters[place[0]][place[1]]
            short = [counter.sent(p) - counter.expected(client, p) for p in range(table.period)]
            for phase, n in times.items():
                share = (short[phase], n) if by_step else (sum(short), times.total())
                extra[client, place, phase] = share[0] // share[1]

    def recount(client: str, phase: int, step: list[Op]) -> list[Op]:
        return [
            new
            for op in (effects(op, client) for op in step)
            for new in (
                _for_counts(op, op.amount + extra[client, op.awaited, phase])
                if site(op)
                else [op.op]
            )
        ]

    return edit_phases(table, {key[0] for key, more in extra.items() if more}, recount)


def _for_counts(wait: Effects, counts: int) -> list[Op]:
    return [replace(wait.op, count=counts)] if counts else []


def with_credit(table: Table, site: Site, waits: int, more: bool) -> Table:
    """The site's counters start with enough for so many `waits`, or for so many `more`."""
    starts: dict[str, dict[str, int]] = defaultdict(dict)
    for op in filter(site, all_effects(table)):
        start = table.clients[op.at].start.get(op.tally or "", 0)
        starts[op.at][op.tally or ""] = max(0, start * more + waits * op.amount)

    def edit(name: str, client: Client) -> Client:
        start = {k: n for k, n in (client.start | starts[name]).items() if n or k in client.start}
        return replace(client, start=start)

    return edit_clients(table, edit)


def fresh_names(table: Table) -> Callable[[str], str]:
    """For each name, that or the like, such that no counter has it."""
    used = {name for op in all_effects(table) for name in (op.counts, op.done, op.tally)}
    used |= {name for client in table.clients.values() for name in client.start}
    return lambda name: next(
        it for k in count(1) if (it := f"{name}.{k}" if k > 1 else name) not in used
    )


def counted_apart(table: Table, site: Site) -> Table:
    """Where a counter has others too, the site's packets get one for their buffer. In each step the
    wait on it takes its counts from the last on the old one before that buffer is read."""
    users: dict[Place, set[object]] = defaultdict(set)
    for op in all_effects(table):
        for place in op.raised:
            users[place].add(site(op) and (op.writes,))

    def shares(op: Effects) -> bool:
        return site(op) and any(len(users[place]) > 1 for place in op.counted)

    sends, fresh = list(instances(table, shares)), fresh_names(table)
    clashes = any((to, op.writes) in users for _, op in sends for to in op.to)

    def name(op: Effects) -> str:
        if op.writes and not clashes:
            return op.writes
        return fresh(f"{op.counts}.{op.writes or 'apart'}")

    moved: dict[tuple[Place, int], Counter[tuple[str, str | None]]] = defaultdict(Counter)
    limits: dict[str, dict[str, int]] = defaultdict(dict)
    for phase, op in sends:
        for owner, counter in op.counted:
            moved[(owner, counter), phase][name(op), op.writes] += op.amount
            if limit := table.clients[owner].limits.get(counter):
                limits[owner][name(op)] = limit

    def split(client: str, phase: int, step: list[Op]) -> list[Op]:
        for place in filter(None, {effects(op, client).awaited: None for op in step}):
            for (counter, buffer), counts in moved.get((place, phase), {}).items():
                _split_wait(client, step, place, (place[0], buffer), counter, counts)
        return step

    places = {place for place, _ in moved}
    waiters = {op.client for op in all_effects(table) if op.awaited in places}
    table = edit_ops(table, lambda op: [replace(op.op, counter=name(op))] if shares(op) else None)
    table = edit_clients(table, lambda owner, c: replace(c, limits=c.limits | limits[owner]))
    return edit_phases(table, waiters, split)


def _split_wait(
    client: str, step: list[Op], old: Place, buffer: object, new: str, counts: int
) -> None:
    ops = [effects(op, client) for op in step]
    read = next((k for k, op in enumerate(ops) if op.read == buffer), len(ops))
    waits = [k for k, op in enumerate(ops[:read]) if op.awaited == old and op.amount >= counts]
    if not waits:
        raise InputError("no one wait is for these packets")
    wait = ops[waits[-1]]
    assert isinstance(wait.op, Wait)
    own = replace(wait.op, counter=new, count=counts)
    step[waits[-1] : waits[-1] + 1] = [*_for_counts(wait, wait.amount - counts), own]


def suffixed(families: Container[str], name: str) -> Stem | None:
    """Each name of the `families` gets copies of its own."""
    return (f"{name}.", "") if family(name) in families else None


def double_buffered(table: Table, buffers: tuple[str, ...]) -> Table:
    """Two copies of these families of buffers, and of the counters that their packets raise."""
    sends = (op for op in all_effects(table) if op.writes and family(op.writes) in buffers)
    counters = {family(op.counts) for op in sends if op.counts}
    table = in_turn(table, "buffers", partial(suffixed, buffers), 2)
    return in_turn(table, "counters", partial(suffixed, counters), 2)


def with_value(table: Table, site: Site, more: int) -> Table:
    return edit_ops(table, lambda op: [replace(op.op, value=op.value + more)] if site(op) else None)


def with_flags(table: Table, flags: str, keys: dict[str, int]) -> Table:
    def edit(_: str, client: Client) -> Client:
        own = {k: replace(it, **keys) for k, it in client.flags.items() if family(k) == flags}
        return replace(client, flags=client.flags | own)

    return edit_clients(table, edit)


def polling(table: Table, site: Site | None) -> Table:
    """Clients with a FIFO pop it at the site, or wherever they can be held up."""

    def edit(op: Effects) -> list[Op] | None:
        deaf = op.blocks != "nothing" and not op.polls and table.clients[op.client].fifo
        return [replace(op.op, drain=True)] if deaf and site in (None, site_of(op)) else None

    return edit_ops(table, edit)


def draining(table: Table) -> Table:
    """A client that never pops its FIFO drains it at the end of each step."""
    deaf = {name for name, client in table.clients.items() if client.fifo}
    deaf -= {op.client for op in all_effects(table) if op.polls}
    idle: list[list[Op]] = [[]] * table.period
    table = edit_clients(
        table, lambda name, c: replace(c, steps=idle) if name in deaf and not c.active else c
    )
    drain = Drain(line="the new drain")
    return edit_steps(table, lambda name, step: [*step, drain] if name in deaf else step)


def with_depth(table: Table, kind: str | None, depth: int) -> Table:
    """The FIFOs of one kind of client, or all, are at least so deep."""
    kinds = client_kinds(table)
    return edit_clients(
        table,
        lambda name, c: (
            replace(c, fifo=max(c.fifo, depth)) if c.fifo and kind in (None, kinds[name]) else c
        ),
    )


def with_width(table: Table, bits: int) -> Table:
    return replace(table, counter_bits=max(table.counter_bits, bits))


def with_limit(table: Table, counters: str, most: int) -> Table:
    def edit(_: str, client: Client) -> Client:
        own = {k: max(n, most) for k, n in client.limits.items() if family(k) == counters}
        return replace(client, limits=client.limits | own)

    return edit_clients(table, edit)
