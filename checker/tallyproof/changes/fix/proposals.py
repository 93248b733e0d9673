"""The changes that a counterexample suggests. They are guesses, and the search checks each."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

from tallyproof.base.limits import MAX_COUNT
from tallyproof.changes.bench import Change
from tallyproof.changes.fix import edits
from tallyproof.changes.fix.blocks import Which, blocks, find, inserted, moved
from tallyproof.changes.fix.links import Order, Signal, linked
from tallyproof.changes.same_data import is_signal
from tallyproof.changes.sites import Site, site_of
from tallyproof.changes.turns import in_turn
from tallyproof.result import Link, Result
from tallyproof.table import Drain, Quiet, Table
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects, all_effects, effects

# Changes to a size end in one that is ample. The search then finds the least, and appends it.
AMPLE = {"fifo": 2**20, "width": 64, "limit": MAX_COUNT}

SIGNALS: dict[Signal, str] = {
    "signal": "send a signal",
    "ordered": "send an ordered signal",
    "fence": "send a fenced signal",
    "quiet": "add a quiet, and send a signal",
}

Proposal = tuple[str, str, Callable[..., Table], tuple[Any, ...]]  # a `Change` without its kind


class Event(NamedTuple):
    """A link of the causal chain, with its operation."""

    link: Link
    op: Effects
    site: Site


class Clues:
    """In a race, `first` should have come before `second`."""

    def __init__(self, table: Table, result: Result) -> None:
        self.table, self.kind = table, result.kind
        self.events = events = [self._event(link) for link in result.chain]
        self.race: list[tuple[Event, Event]] = []  # that pair, if there is one
        if self.kind in ("premature-read", "counter-overflow") and events:
            self.race = [(events[0], events[-1])]
        elif self.kind in ("overwrite", "stale-write"):
            self.race = [(events[-1], events[-2])]
        elif self.kind == "lost-count":
            self.race = [(events[-1], it) for it in events if it.op.injects][-1:]

    def _event(self, link: Link) -> Event:
        op = self.step(link)[link.op]
        return Event(link, op, site_of(op))

    def step(self, link: Link) -> list[Effects]:
        steps = self.table.clients[link.client].steps
        return [effects(op, link.client) for op in steps[link.step % len(steps)]]

    def sites(self, chosen: Callable[[Effects], object]) -> list[Site]:
        """Of the chosen operations of the chain."""
        return list({event.site: None for event in self.events if chosen(event.op)})

    def all_sites(self, chosen: Callable[[Effects], object]) -> list[Site]:
        return list({site_of(op): None for op in all_effects(self.table) if chosen(op)})

    @property
    def complaint(self) -> object:
        """Equal for two counterexamples that show the same mistake."""
        culprits = self.race[0] if self.race else self.events
        return self.kind, frozenset((event.site.line, event.site.kind) for event in culprits)


def _counts(clues: Clues) -> Iterator[Proposal]:
    counters = {place for it in clues.events for place in (*it.op.raised, it.op.awaited) if place}
    for site in clues.all_sites(lambda op: op.awaited in counters):
        for by_step, span in (True, "its step"), (False, "a round"):
            text = f"make {site} count what {span} sends there"
            yield site.line, text, edits.recounted, (site, by_step)


def _starts(clues: Clues) -> Iterator[Proposal]:
    start = {name: client.start for name, client in clues.table.clients.items()}
    stuck, full = clues.kind == "deadlock", not clues.events
    fewer = [(-1, True, "one wait's counts fewer"), (1, False, "one wait's counts")]
    options = [(1, True, "one wait's counts more")] if stuck else [*fewer, (0, False, "0")]
    for site in (clues.all_sites if full else clues.sites)(
        lambda op: op.awaited and (stuck or start[op.at].get(op.awaited[1]))
    ):
        for waits, more, words in options:
            text = f"start the counter {site.signal} with {words}"
            yield site.line, text, edits.with_credit, (site, waits, more)


def _flags(clues: Clues) -> Iterator[Proposal]:
    flags = {place for it in clues.events for place in (*it.op.flagged, it.op.watched) if place}
    users = [op for op in all_effects(clues.table) if flags & {*op.flagged, op.watched}]
    for site in clues.sites(lambda op: op.watched):
        for test in ">=", "==":
            yield (
                site.line,
                f"test with {test} in {site}",
                edits.with_keys,
                ((site,), {"test": test}),
            )
    for op in users:
        site = site_of(op)
        for more in sorted({1, -1} | {it.value - op.value for it in users} - {0}, key=abs)[:4]:
            words = f"raise by {more}" if more > 0 else f"lower by {-more}"
            yield site.line, f"{words} the value in {site}", edits.with_value, (site, more)
    for site in clues.sites(lambda op: op.watched):
        values = {op.value for op in users if family(op.flag or "") == site.signal}
        strides = [max(values) - min(values) + 1] + [0] * (len(values) > 1)  # 0 if it is re-armed
        for key, value in [("start", min(values) - 1), *(("stride", it) for it in strides)]:
            text = f"give the flag {site.signal} the {key} {value}"
            yield site.line, text, edits.with_flags, (site.signal, {key: value})


def _orders(clues: Clues) -> Iterator[Proposal]:
    packets = [it for it in clues.events if it.op.injects]
    flags = {place for it in clues.events for place in it.op.flagged}
    for one, other in combinations(packets, 2):
        if one.op.client == other.op.client and not {*one.op.to}.isdisjoint(other.op.to):
            loose = tuple({it.site: None for it in (one, other) if not it.op.ordered})
            for site in loose[:1]:
                text = f"make {site} ordered" + "".join(
                    f", and {it} at {it.line}" for it in loose[1:]
                )
                yield site.line, text, edits.with_keys, (loose, {"ordered": True})
    if stores := clues.all_sites(lambda op: op.injects and flags & {*op.flagged}):
        text = f"make all sends that store in {stores[0].signal} ordered"
        yield stores[0].line, text, edits.with_keys, (tuple(stores), {"ordered": True})


def _moves(clues: Clues) -> Iterator[Proposal]:
    """Two operations of one step swap: both of the chain, or one of it and a wait or a signal."""
    pairs = [
        (one.link, one.link.op, other.link.op)
        for one, other in permutations(clues.events, 2)
        if one.link.client == other.link.client
        and (one.link.step - other.link.step) % clues.table.period == 0
        and one.link.op < other.link.op
    ]
    for first, second in clues.race:
        earlier, later = clues.step(first.link)[: first.link.op], clues.step(second.link)
        pairs += [(first.link, k, first.link.op) for k, op in enumerate(earlier) if is_signal(op)]
        pairs += [
            (second.link, second.link.op, k)
            for k, op in enumerate(later)
            if k > second.link.op and (op.waits_on or op.blocks in ("fifo", "arrivals"))
        ]
    wanted = {it.op.waits_on for it in clues.events if it.link.role == "stuck"}
    for link in (it.link for it in clues.events if it.link.role == "stuck"):
        step = clues.step(link)
        feeds = (k for k, op in enumerate(step) if wanted & {*op.raised, *op.flagged})
        pairs += [(link, link.op, k) for k in feeds if k > link.op]
    for event in clues.events if clues.kind == "deadlock" else ():
        if event.op.flagged:  # it overwrote a value too soon, or was too late to
            step, at = clues.step(event.link), event.link.op
            others = (k for k, op in enumerate(step) if op.injects or op.waits_on)
            pairs += [(event.link, min(k, at), max(k, at)) for k in others if k != at]
    for link, early, late in pairs:
        yield from _swaps(clues.step(link), early, late)


def _swaps(step: list[Effects], early: int, late: int) -> Iterator[Proposal]:
    own = blocks(step[0].client, [op.op for op in step])
    block_of = [k for k, block in enumerate(own) for _ in block]
    for mover, side, anchor in (early, "after", late), (late, "before", early):
        site, other = site_of(step[mover]), site_of(step[anchor])
        movers, anchors = find(own, site), find(own, other)
        which: Which = "last" if side == "after" else "first"
        if len(movers) == len(anchors) and (
            movers.index(block_of[mover]) == anchors.index(block_of[anchor])
        ):
            which = "each"
        name = str(other) if which == "each" else str(other).replace("the", f"the {which}", 1)
        text = f"move {site} to just {side} {name} at {other.line}"
        yield site.line, text, moved, (site, side, other, which)


def _polls(clues: Clues) -> Iterator[Proposal]:
    clients = clues.table.clients
    if clues.kind == "deadlock" and any(client.fifo for client in clients.values()):
        for site in clues.sites(lambda op: clients[op.client].fifo and not op.polls):
            yield site.line, f"poll the FIFO at {site}", edits.polling, (site,)
        yield "every FIFO", "poll it wherever its client can be held up", edits.polling, (None,)
        yield "every FIFO that is never popped", "drain it after each step", edits.draining, ()
    for first, second in clues.race:
        if first.op.posts and second.op.client in first.op.to:
            site, drain = second.site, Drain(line=f"before {second.site.line}")
            yield site.line, f"drain the FIFO before {site}", inserted, (site, drain)


def _fences(clues: Clues) -> Iterator[Proposal]:
    """What a client does after it has sent the late packet is held back until that has landed."""
    for first, _ in clues.race:
        for _, op, site in clues.events if first.op.injects else ():
            if op.client != first.op.client or op.op is first.op.op:
                continue
            if op.injects and not op.posts and not {*op.to}.isdisjoint(first.op.to):
                arguments = edits.with_keys, (site,), {"fence": True}
                yield site.line, f"give {site} a fence", edits.in_format_2, arguments
            if not op.waits_on:
                quiet = Quiet(op.polls, line=f"before {site.line}")
                text = f"add a quiet before {site}"
                yield site.line, text, edits.in_format_2, (inserted, site, quiet)


def _splits(clues: Clues) -> Iterator[Proposal]:
    awaited = {event.op.awaited for event in clues.events}
    if clues.kind == "deadlock":
        return
    for site in clues.sites(lambda op: awaited.intersection(op.counted)):
        text = f"split the counter {site.signal}: give {site} its own, and wait on that"
        yield site.line, text, edits.counted_apart, (site,)
    for site in clues.sites(lambda op: op.awaited):
        text = f"use two counters in turn for {site.signal}"
        yield site.line, text, in_turn, ("counters", partial(edits.suffixed, {site.signal}), 2)


def _orders_wanted(clues: Clues) -> Iterator[tuple[Event, Event, Order]]:
    on_counters = clues.kind in ("counter-overflow", "lost-count")
    for first, second in clues.race:
        names = [
            {op.counts, op.done, op.tally} if on_counters else {op.reads, op.writes}
            for op in (first.op, second.op)
        ]
        for name in sorted(filter(None, names[0] & names[1])):
            later = second.link.step > first.link.step
            yield first, second, Order(first.site, second.site, family(name), on_counters, later)


def _completions(clues: Clues) -> Iterator[Proposal]:
    """A client may wait on a counter of its own node, or of a memory that it uses anyway."""
    node = {name: client.node or name for name, client in clues.table.clients.items()}
    for first, second, order in _orders_wanted(clues):
        near, where = {node[second.op.client], node[second.op.at]}, order.second.line
        wait = f"before {order.second}, wait until {order.first} at {order.first.line}"
        wait += " of an earlier step" * order.back
        if first.op.injects and not first.op.posts and not order.on_counters:
            if family(first.op.reads or "") == order.shared and node[first.op.at] in near:
                yield where, f"{wait} has fetched, by its `done`", linked, (order, "fetch")
            if first.site.buffer == order.shared and node[first.link.to or first.op.at] in near:
                yield where, f"{wait} has landed, by its counter", linked, (order, "landing")


def _acknowledgements(clues: Clues) -> Iterator[Proposal]:
    for first, second, order in _orders_wanted(clues):
        ways: list[tuple[Order, Signal]] = [(order, "signal")]
        if first.op.injects:
            direct = first.link.to == second.op.client and first.site.buffer == order.shared
            ways = [(order, "quiet" if not direct else "ordered" if first.op.ordered else "fence")]
        if first.op.injects and clues.kind == "stale-write":  # whoever reads it knows it has landed
            readers = (op for op in all_effects(clues.table) if op.read in first.op.written)
            ways += [(order._replace(first=site_of(op)), "signal") for op in readers]
        for it, means in ways:
            step = "the latest earlier step" if it.back else "that step"
            text = (
                f"after {it.first}, {SIGNALS[means]} on a new counter to the clients that run "
                f"{it.second.line} on the same {it.shared}; before {it.second} there, wait for the "
                f"signals of {step}{', and drain' * (it.first.kind == 'post')}"
            )
            yield it.first.line, text, linked, (it, means)


def _copies(clues: Clues) -> Iterator[Proposal]:
    for first, second, order in _orders_wanted(clues):
        overwritten = clues.kind in ("overwrite", "stale-write")
        if overwritten:
            text = f"use two copies of the buffer {order.shared} in turn"
            stems = partial(edits.suffixed, {order.shared})
            yield second.site.line, text, in_turn, ("buffers", stems, 2)
        steps = {it.link.step for it in clues.events if it.site == first.site}
        if overwritten or (len(steps) > 1 and not order.on_counters):  # or a later step's counted
            reader = first if first.op.reads else second
            for buffers in _received_with(clues, reader, order.shared):
                names = f"buffer{'s' * (len(buffers) > 1)} {', '.join(buffers)}"
                text = f"use two copies of the {names} in turn, each with its own counter"
                yield reader.site.line, text, edits.double_buffered, (buffers,)


def _received_with(clues: Clues, reader: Event, buffer: str) -> list[tuple[str, ...]]:
    """Of the buffers that counted packets fill: those that the reader's statement reads, and those
    that its step does. Neighbours that send both ways overtake each other in all of them."""
    counted = {place for op in all_effects(clues.table) if op.counts for place in op.written}
    reads = [op for op in clues.step(reader.link) if op.read in counted]
    groups = [op for op in reads if op.op.line == reader.op.op.line], reads
    names = (tuple(sorted({family(op.reads or "") for op in group})) for group in groups)
    return [it for it in names if buffer in it]


def _depths(clues: Clues) -> Iterator[Proposal]:
    kinds = client_kinds(clues.table)
    full = {kinds[it.op.to[0]]: None for it in clues.events if it.op.posts}
    for kind in [*full, None] if full and clues.kind == "deadlock" else ():
        yield kind or "every FIFO", "deepen the FIFO to", edits.with_depth, (kind, AMPLE["fifo"])


def _widths(clues: Clues) -> Iterator[Proposal]:
    if clues.kind == "counter-overflow":
        yield "every counter", "raise counter_bits to", edits.with_width, (AMPLE["width"],)


def _limits(clues: Clues) -> Iterator[Proposal]:
    limits = {name: client.limits for name, client in clues.table.clients.items()}
    if clues.kind == "counter-overflow":
        for site in clues.all_sites(lambda op: op.awaited and op.tally in limits[op.at]):
            text = f"raise the limit of the counter {site.signal} to"
            yield site.line, text, edits.with_limit, (site.signal, AMPLE["limit"])


# Of repairs that cost the same, those of an earlier kind come first.
KINDS: dict[str, Callable[[Clues], Iterator[Proposal]]] = {
    "count": _counts,
    "flag": _flags,
    "order": _orders,
    "poll": _polls,
    "move": _moves,
    "start": _starts,
    "fence": _fences,
    "split": _splits,
    "completion": _completions,
    "fifo": _depths,
    "width": _widths,
    "limit": _limits,
    "copy": _copies,
    "acknowledgement": _acknowledgements,
}


def proposals(clues: Clues) -> list[Change]:
    found = (Change(kind, *it) for kind, propose in KINDS.items() for it in propose(clues))
    return list({(change.where, change.text): change for change in found}.values())
