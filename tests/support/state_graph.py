"""The reachable states and transitions of a table, in a form that every statement of the machine
can be put in, so that two of them can be compared with `==`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from tallyproof.table.effects import all_effects, effects


class Snapshot(NamedTuple):
    """A state, in the table's names. Each field is a dict, or its items once canonical."""

    position: dict  # client: (step, index)
    left: dict  # client: packets, if it has begun to inject
    unfetched: dict  # (client, step, index, to): packets
    ready: dict
    fifos: dict  # owner: the (client, step, index, to) of each message
    backlog: dict  # (waiter, counter): counts
    flags: dict  # flag: value
    newest: dict  # span: label
    newest_plain: dict


@dataclass
class Graph:
    """`moves` gives, for each state that was expanded, its (event, next state) pairs. In place of
    a state there may be the kind of a violation."""

    start: object = None
    moves: dict = field(default_factory=dict)


class Canon:
    """Counts rounds from the oldest in play, and forgets what nothing can look at. If `grouped`,
    clients have one origin of time only where buffers or striding flags connect them."""

    def __init__(self, table, grouped):
        self.table, self.period = table, table.period
        ops = list(all_effects(table))
        self.lag = max(op.lag for op in ops)
        self.stored = {flag for op in ops for flag in op.flagged}
        fenced = {(op.client, to) for op in ops if op.fence for to in op.to}
        self.idle = {  # operations whose packets' rounds do not matter
            (name, phase, index)
            for name, client in table.clients.items()
            for phase, step in enumerate(client.steps)
            for index, op in enumerate(effects(op, name) for op in step)
            if not (op.ordered or op.reads is not None or op.writes is not None)
            and not any(self.stride(flag) for flag in op.flagged)
            and not any((name, to) in fenced for to in op.to)
        }
        written, groups = {it for op in ops for it in op.written}, DisjointSet()
        for op in ops:
            shared = [("buffer", it) for it in (*op.written, op.read) if it in written]
            shared += [("flag", it) for it in (*op.flagged, op.watched) if it and self.stride(it)]
            for member in op.client, *shared, *["everybody"] * (not grouped):
                groups.add(member)
                groups.merge(op.client, member)
        self.group = {member: groups[member] for member in groups}
        self.group_count = groups.n_subsets

    def stride(self, flag):
        return self.table.clients[flag[0]].flags[flag[1]].stride

    def is_idle(self, client, step, index, to):
        return to is not None and (client, step % self.period, index) in self.idle

    def origins(self, it):
        """The oldest round in play in the group of each client, buffer and striding flag."""
        packets = [*it.unfetched, *it.ready, *(key for fifo in it.fifos.values() for key in fifo)]
        steps = [key[:2] for key in packets if not self.is_idle(*key)]
        steps += [(client, step) for client, (step, _) in it.position.items()]
        oldest = {self.group[client]: step for client, step in sorted(steps, key=lambda s: -s[1])}
        return {member: oldest[group] // self.period for member, group in self.group.items()}

    def packet(self, origins, client, step, index, to):
        idle = self.is_idle(client, step, index, to)
        return (
            client,
            step % self.period if idle else step - origins[client] * self.period,
            index,
            to,
        )

    def event(self, origins, event):
        """`origins` are those of the state that it leaves."""
        place = self.packet(origins, event.client, event.step, event.op, event.to)
        return event.event, *place, event.count

    def state(self, it):
        origins = self.origins(it)

        def bag(packets):
            merged = defaultdict(int)
            for key, count in packets.items():
                merged[self.packet(origins, *key)] += count
            return merged

        def labels(landed):
            shifted = {
                span: (step - origins["buffer", span[0]] * self.period, version)
                for span, (step, version) in landed.items()
            }
            return {span: label for span, label in shifted.items() if label > (-self.lag, 0)}

        canonical = Snapshot(
            {c: self.packet(origins, c, *place, None)[1:3] for c, place in it.position.items()},
            it.left,
            bag(it.unfetched),
            bag(it.ready),
            {
                owner: tuple(self.packet(origins, *key) for key in fifo)
                for owner, fifo in it.fifos.items()
                if fifo
            },
            it.backlog,
            {f: it.flags[f] - origins.get(("flag", f), 0) * self.stride(f) for f in self.stored},
            labels(it.newest),
            labels(it.newest_plain),
        )
        warm_up = frozenset((c, min(origins[c], -(-self.lag // self.period))) for c in it.position)
        return warm_up, Snapshot(*(frozenset(part.items()) for part in canonical))


def leading_to(graph, states):
    """These states, and all from which one of them can be reached."""
    sources = defaultdict(list)
    for state, moves in graph.moves.items():
        for _, target in moves:
            sources[target].append(state)
    found, pending = set(states), list(states)
    while pending:
        new = set(sources[pending.pop()]) - found
        found |= new
        pending += new
    return found


def deadlocked(graph, surely):
    """By the definition: the states from which, for some client, no path leads to an operation of
    its being completed. If `surely`, a path that leaves the graph or ends in a violation counts as
    one that does."""
    doomed = set()
    for client, _ in graph.start[1].position if graph.moves else ():
        hopeful = {
            state
            for state, moves in graph.moves.items()
            for event, target in moves
            if (surely and target not in graph.moves) or _completes(client, event, target)
        }
        doomed |= graph.moves.keys() - leading_to(graph, hopeful)
    return doomed


def _completes(client, event, target):
    _, actor, _, _, to, _ = event
    unfinished = not isinstance(target, str) and client in dict(target[1].left)
    return (actor, to) == (client, None) and not unfinished


def difference(ours, theirs):
    """The first thing that tells two graphs apart, or None."""
    if ours.start != theirs.start:
        return f"one starts at {ours.start}, the other at {theirs.start}"
    for state, moves in ours.moves.items():
        if (others := theirs.moves.get(state)) != moves:
            return f"at {state}, {'only one goes on' if others is None else moves ^ others}"
    extra = theirs.moves.keys() - ours.moves.keys()
    return f"only one reaches {extra.pop()}" if extra else None
