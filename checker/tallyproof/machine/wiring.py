"""What each operation does, who writes each buffer, and who raises and waits on each counter."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tallyproof.table import Client, Table
from tallyproof.table.effects import Effects, Place, effects


class Site(NamedTuple):
    """An operation of a client, at one index of the given steps of the round."""

    phases: list[int]
    position: int
    op: Effects


class Wiring:
    """The fixed facts about a table that the interpreter looks up."""

    def __init__(self, table: Table) -> None:
        self.table, self.period = table, table.period
        self.steps: dict[str, list[list[Effects]]] = {}
        self.waiters: dict[Place, dict[str, None]] = defaultdict(dict)
        self.writers: dict[Place, list[Site]] = defaultdict(list)
        self._last_writes: dict[tuple[Place, int], list[tuple[str, int, int]]] = {}
        for name, client in table.clients.items():
            self._add_client(name, client)

    def _add_client(self, name: str, client: Client) -> None:
        known = {id(op): effects(op, name) for op in client.distinct_ops()}
        self.steps[name] = steps = client.map_steps(lambda step: [known[id(op)] for op in step])
        phases_of: dict[int, list[int]] = defaultdict(list)
        for phase, step in enumerate(steps):
            phases_of[id(step)].append(phase)
        for phases in phases_of.values():
            for position, op in enumerate(steps[phases[0]]):
                if op.writes is not None:
                    site = Site(phases, position, op)
                    for owner in op.receivers:
                        self.writers[owner, op.writes].append(site)
                if op.tally is not None:
                    self.waiters[op.at, op.tally][name] = None

    def round_of(self, client: str) -> Iterator[Effects]:
        """The client's operations, once for all the steps that share them."""
        return (
            op for step in {id(step): step for step in self.steps[client]}.values() for op in step
        )

    def last_writes(self, buffer: Place, version: int) -> list[tuple[str, int, int]]:
        """For each writer, its last write with a label up to `version`, as (client, step less
        `version`, index in the step). That step may lie before step 0."""
        key = (buffer, version % self.period)
        if key not in self._last_writes:
            last: dict[str, tuple[int, int]] = {}
            for phases, position, op in self.writers.get(buffer, ()):
                latest = -op.label // 2
                back = min([(version + latest - phase) % self.period for phase in phases])
                write = (latest - back, position)
                last[op.client] = max(write, last.get(op.client, write))
            self._last_writes[key] = [(client, *write) for client, write in last.items()]
        return self._last_writes[key]

    @cached_property
    def feeders(self) -> dict[Place, set[tuple[str, bool]]]:
        """For each counter, the clients that raise it, and whether through an ordered lane."""
        feeders: dict[Place, set[tuple[str, bool]]] = defaultdict(set)
        for op in (op for name in self.steps for op in self.round_of(name) if op.injects):
            for counter in op.counted:
                feeders[counter].add((op.client, op.ordered))
            if op.done is not None:
                feeders[op.at, op.done].add((op.client, False))
        return feeders
