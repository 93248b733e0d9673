"""Answers "does this event precede that operation?", and keeps the facts that say so."""

from collections.abc import Iterator

import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.prover import search_loops
from tallyproof.prover.counting import BaseFacts
from tallyproof.prover.schedule import ARRIVED, DONE, NEVER, Schedule
from tallyproof.prover.search_loops import (
    CHAIN,
    COUNT,
    MAX_PATH,
    QUIET,
    TIGHT,
    UNPROVED,
    Facts,
    Graph,
    Scratch,
)

NEARBY = 150  # the effort, in pairs of clients tried, of a first look
FAR_BATCH = 16
MAX_HUBS = 4
WORTH_A_HUB = 500  # queries that a first look leaves open
HUB_SAMPLE = 400
ROUTE_LENGTH = 12


def cyclic_minimum(schedule: Schedule, values: Array, starts: Array) -> tuple[Array, Array]:
    """For each row, the earliest stamp from there on in its group, and the row that has it. A
    group goes round: its rows come again, a round later."""
    least, where = np.empty(len(values), np.int64), np.empty(len(values), np.int32)
    loop = schedule.fast(search_loops.cyclic_minimum)
    loop(np.ascontiguousarray(values), starts.astype(np.int32), schedule.size, least, where)
    return least, where


class Search:
    def __init__(self, schedule: Schedule, order: Array, rank: Array, base: BaseFacts) -> None:
        self.schedule = schedule
        dtypes = np.int32, np.int32, np.int64, np.int8, np.int32, np.int32
        self.facts = Facts(*(np.empty(0, dtype) for dtype in dtypes), np.zeros(1, np.int64))  # type: ignore[call-arg]
        self.add_facts(base.event, base.target, base.rule, base.increment)
        self.base_count = len(base.event)
        self.graph = self._index(order, rank, base)
        self.hub_clients: list[int] = []
        if schedule.ops.quiets.any():
            copies = np.flatnonzero(
                (quiets := schedule.next_quiet(np.arange(len(schedule.copies.op)))) < NEVER
            )
            self.graph.quieted[copies] = self.add_facts(
                4 * copies + ARRIVED, quiets[copies], QUIET, -1
            )
        clients = len(schedule.active)
        slots = 1 << (schedule.size // 8).bit_length()
        self.scratch = Scratch(
            reached=np.full(clients, NEVER),
            via=np.empty(clients, np.int32),
            queued=np.zeros(clients, np.bool_),
            queue=np.empty(clients, np.int32),
            touched=np.empty(clients, np.int32),
            path=np.empty(MAX_PATH, np.int32),
            routes=np.zeros((slots, ROUTE_LENGTH), np.int32),
            chains=np.full(slots, -1, np.int32),
        )

    def add_facts(
        self, event: Array, target: Array, rule: Array | int, first: Array | int, second: int = -1
    ) -> Array:
        """Record facts that the caller has justified. Returns their numbers."""
        self._reserve(len(event))
        start = int(self.facts.used[0])
        columns = event, self.schedule.op_of(event), target, rule, first, second
        for column, values in zip(self.facts, columns, strict=False):
            column[start : start + len(event)] = values
        self.facts.used[0] += len(event)
        return np.arange(start, start + len(event))

    def add_chain(self, first: int, second: int) -> None:
        facts = self.facts
        target = search_loops.follow(facts, self.schedule.size, facts.target[first], second)
        self.add_facts(facts.event[[first]], np.array([target]), CHAIN, first, second)

    def call_tight(self, counters: Array) -> None:
        """Give the base facts of the counters in this mask the rule that is quicker to check."""
        rule, waits = self.facts.rule[: self.base_count], self.facts.target[: self.base_count]
        counted = np.flatnonzero(rule == COUNT)
        rule[counted[counters[self.schedule.ops.counter[waits[counted] % self.schedule.size]]]] = (
            TIGHT
        )

    def _reserve(self, more: int) -> None:
        used = int(self.facts.used[0])
        if used + more + 2 * MAX_PATH > len(self.facts.event):
            grown = [np.empty(3 * (used + more + MAX_PATH), c.dtype) for c in self.facts[:-1]]
            for new, old in zip(grown, self.facts, strict=False):
                new[:used] = old[:used]
            self.facts = Facts._make([*grown, self.facts.used])

    def _index(self, order: Array, rank: Array, base: BaseFacts) -> Graph:
        schedule, first_op = self.schedule, self.schedule.flat.first_op
        client, clients = schedule.ops.client, len(schedule.active)
        source = self.facts.source[: self.base_count]
        origin, destination = client[source], client[base.target % schedule.size]
        key = first_op[origin].astype(np.int64) * (clients - 1) + source
        key += destination * np.diff(first_op).astype(np.int64)[origin]
        edges = sort_order(key)  # by origin, destination and source
        origin, destination = origin[edges], destination[edges]
        begins = (np.diff(origin, prepend=-1) != 0) | (np.diff(destination, prepend=-1) != 0)
        first_edge = np.append(np.flatnonzero(begins), len(edges)).astype(np.int32)
        target, best = cyclic_minimum(schedule, base.target[edges], first_edge)

        own = np.zeros((2 * len(schedule.copies.op), 2), np.int32)
        increment = np.where(base.event & 3 == DONE, -1, base.increment)
        runs = np.flatnonzero(np.diff(increment, prepend=-2, append=-2))
        of_copy = increment[runs[:-1]] >= 0
        own[increment[runs[:-1][of_copy]]] = np.stack([runs[:-1], runs[1:]], axis=1)[of_copy]
        return Graph(
            client=client,
            first_op=first_op,
            order=order,
            rank=rank,
            copy_op=schedule.copies.op,
            first_pair=group_starts(origin[begins], clients),
            pair_client=destination[begins],
            first_edge=first_edge,
            edge_source=source[edges],
            edge_target=target,
            edge_fact=edges[best],
            own_facts=own,
            follower=self._followers(own[0::2, 1] > 0),
            quieted=np.full(len(schedule.copies.op), UNPROVED, np.int32),
            popped=np.full(len(schedule.copies.op), UNPROVED, np.int32),
            towards=np.empty((0, schedule.size), np.int32),
            away=np.empty((0, schedule.size), np.int32),
        )

    def _followers(self, counted: Array) -> Array:
        """For each copy, the next `counted` one that is fenced, or like it ordered."""
        schedule, op = self.schedule, self.schedule.copies.op
        ordered, fence = schedule.ops.ordered[op], schedule.ops.fence[op]
        copies = np.flatnonzero(ordered | fence.any())
        follower = np.full(len(op), -1, np.int32)
        follower[copies] = schedule.next_of_pair(copies, counted & fence)
        copies = np.flatnonzero(ordered)
        follower[copies] = schedule.next_of_pair(copies, counted & (fence | ordered))
        return follower

    def ask(
        self, events: Array, goals: Array, deadlines: Array, effort: int = NEARBY
    ) -> tuple[Array, Array]:
        """For each event of round 0, a stamp that follows it in the client of operation `goal`,
        before `deadline`, with its fact. NEVER where `effort` finds none."""
        found = np.empty((len(events), 2), np.int64)
        done = 0
        while done < len(events):
            self._reserve(0)
            batch = slice(done, done + 200_000)
            queries = np.stack([events[batch], goals[batch], deadlines[batch]], 1, dtype=np.int64)
            answer = self.schedule.fast(search_loops.answer)
            done += answer(self.graph, self.facts, self.scratch, queries, effort, found[batch])
        return found[:, 0], found[:, 1]

    def shows(self, events: Array, deadlines: Array, effort: int = NEARBY) -> Array:
        """Whether each event is found to precede the start of the stamp `deadline`."""
        stamps, _ = self.ask(events, deadlines % self.schedule.size, deadlines, effort)
        return stamps < NEVER

    def failures(self, events: Array, deadlines: Array) -> Iterator[int]:
        """The queries that no route in the graph shows, earliest first, as they come to light."""
        open_ = np.flatnonzero(~self.shows(events, deadlines, effort=0))
        while len(open_) > WORTH_A_HUB and self._add_hub(events[open_], deadlines[open_]):
            open_ = open_[~self.shows(events[open_], deadlines[open_], effort=0)]
        open_ = open_[~self.shows(events[open_], deadlines[open_])]
        rounds, op = np.divmod(deadlines[open_], self.schedule.size)
        open_ = open_[np.lexsort((self.graph.rank[op], np.maximum(rounds, 0)))]
        start, size = 0, FAR_BATCH
        while start < len(open_):
            batch = open_[start : start + size]
            failed = batch[~self.shows(events[batch], deadlines[batch], NEVER)]
            yield from failed.tolist()
            start, size = start + size, FAR_BATCH if len(failed) else min(2 * size, 16 * FAR_BATCH)

    def _add_hub(self, events: Array, deadlines: Array) -> bool:
        """Look for a client that many of the distant queries can be routed through."""
        sample = np.linspace(0, len(events) - 1, HUB_SAMPLE).astype(int)
        distant = sample[~self.shows(events[sample], deadlines[sample])]
        if (
            len(self.hub_clients) == MAX_HUBS
            or len(distant) * len(events) < HUB_SAMPLE * WORTH_A_HUB
        ):
            return False
        events, deadlines = events[distant], deadlines[distant]
        for candidate in self._hub_candidates(events, deadlines):
            before, used = self.graph, int(self.facts.used[0])
            self._sweep(candidate)
            if self.shows(events, deadlines, effort=0).mean() > 0.25:
                self.hub_clients.append(candidate)
                return True
            self.graph, self.facts.used[0] = before, used
            self.scratch.chains[self.scratch.chains >= used] = -1
        return False

    def _hub_candidates(self, events: Array, deadlines: Array) -> list[int]:
        """The clients at the middle of a few routes."""
        middles = []
        for query in np.linspace(0, len(events) - 1, 3).astype(int):
            goal = deadlines[[query]] % self.schedule.size
            _, (fact,) = self.ask(events[[query]], goal, deadlines[[query]], NEVER)
            route = []
            while fact >= self.base_count and self.facts.rule[fact] == CHAIN:
                fact = self.facts.first[fact]
                route.append(self.schedule.client_at(self.facts.target[fact]))
            middles += route[len(route) // 2 :][:1]
        return [client for client in dict.fromkeys(middles) if client not in self.hub_clients]

    def _sweep(self, hub: int) -> None:
        """Give the graph one more hub."""
        size = self.schedule.size
        self._reserve(2 * self.base_count)
        waits = self.facts.target[: self.base_count] % size
        incoming = group_starts(waits, size), sort_order(waits)
        blank = np.full(size, UNPROVED, np.int32)
        towards, away = np.vstack([self.graph.towards, blank]), np.vstack([self.graph.away, blank])
        self.graph = self.graph._replace(towards=towards, away=away)
        self.schedule.fast(search_loops.sweep_hub)(self.graph, self.facts, *incoming, hub)
