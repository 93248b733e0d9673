"""What each operation does, who writes each buffer, and who raises and waits on each counter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import count, groupby, repeat
from operator import attrgetter
from typing import Literal

from tallyproof.machine.writes import Site, Writes
from tallyproof.table import Client, Table
from tallyproof.table.effects import Effects, Place, all_effects
from tallyproof.table.ops import Range

INDEXED_BUFFERS = 2**14  # at a time

Route = Literal["free", "ordered", "fenced"]
Span = tuple[Place, Range | None]  # a range of a buffer, or all of it


class Wiring:
    """The fixed facts about a table that the interpreter looks up."""

    def __init__(self, table: Table, known: Iterable[Effects] | None = None) -> None:
        """`known` is `all_effects(table)`, from a caller that has them."""
        self.table, self.period = table, table.period
        self.waiters: dict[Place, list[str]] = defaultdict(list)
        self.watchers: dict[Place, list[str]] = defaultdict(list)  # by flag
        self.writers: dict[Place, list[Site]] = defaultdict(list)
        self.ranged: set[Place] = set()  # the buffers in which some write states a range
        writers, period = self.writers, self.period
        self.writes = lru_cache(INDEXED_BUFFERS)(lambda it: Writes(writers.get(it, []), period))
        self.steps: dict[str, list[list[Effects]]] = {
            name: [[]] * len(client.steps) for name, client in table.clients.items()
        }
        for name, ops in groupby(known or all_effects(table), attrgetter("client")):
            self._add_client(name, table.clients[name], {id(op.op): op for op in ops})

    def _add_client(self, name: str, client: Client, known: dict[int, Effects]) -> None:
        self.steps[name] = client.map_steps(lambda step: [known[id(op)] for op in step])
        for phases, position, op in self._sites(name):
            if op.writes is not None:
                site = Site(phases, position, op)
                for owner in op.receivers:
                    self.writers[owner, op.writes].append(site)
                if op.range is not None:
                    self.ranged.update(op.written)
            if flag := op.watched:
                _add_once(self.watchers, flag, name)
            if op.tally is not None:
                _add_once(self.waiters, (op.at, op.tally), name)

    def _sites(self, client: str) -> Iterator[tuple[list[int], int, Effects]]:
        steps, phases_of = self.steps[client], defaultdict[int, list[int]](list)
        for phase, step in enumerate(steps):
            phases_of[id(step)].append(phase)
        for phases in phases_of.values():
            yield from zip(repeat(phases), count(), steps[phases[0]])

    @cached_property
    def storers(self) -> dict[Place, list[Site]]:
        """By flag."""
        storers: dict[Place, list[Site]] = defaultdict(list)
        for site in (Site(*it) for name in self.steps for it in self._sites(name)):
            for flag in site.op.flagged:
                storers[flag].append(site)
        return storers

    def round_of(self, client: str) -> Iterator[Effects]:
        """The client's operations, once for all the steps that share them."""
        return (
            op for step in {id(step): step for step in self.steps[client]}.values() for op in step
        )

    def value(self, op: Effects, step: int, flag: Place) -> int:
        """What an operation stores in a flag, or awaits there, in some step."""
        return op.value + step // self.period * self.table.clients[flag[0]].flags[flag[1]].stride

    def helpers(self, op: Effects) -> list[str]:
        """The clients that count or store what `op` waits for."""
        feeders = self.feeders.get((op.at, op.tally or ""), ())
        stores = self.storers.get((op.at, op.flag or ""), ())
        return [client for client, _ in feeders] + [store.client for _, _, store in stores]

    @cached_property
    def feeders(self) -> dict[Place, set[tuple[str, Route]]]:
        """For each counter, the clients that raise it, and what their counts stay behind."""
        feeders: dict[Place, set[tuple[str, Route]]] = defaultdict(set)
        for op in (op for name in self.steps for op in self.round_of(name) if op.injects):
            for counter in op.counted:
                feeders[counter].add((op.client, route(op)))
            if op.done is not None:
                feeders[op.at, op.done].add((op.client, "free"))
        return feeders


def _add_once(clients: dict[Place, list[str]], place: Place, name: str) -> None:
    """Clients come one after another, so only the last can be this one."""
    if place not in clients:
        clients[place] = [name]
    elif clients[place][-1] != name:
        clients[place].append(name)


def route(op: Effects) -> Route:
    return "fenced" if op.fence else "ordered" if op.ordered else "free"
