"""The inner loops that show one event to precede another, by chaining facts.

A fact says: whenever its target stamp, r rounds on, is done, so is its event of round r. Having
reached a stamp of some client, any fact whose event belongs to that client can be followed.
"""

from typing import NamedTuple

from tallyproof.base.arrays import Array
from tallyproof.prover.schedule import DONE, FETCHED, NEVER, POPPED

TIGHT, COUNT, DRAIN, CHAIN, AWAITED, QUIET, GIVEN = range(7)
MAX_PATH = 4096
OVERRUN = 512  # pairs that a search may try beyond its effort, to finish with a client
UNPROVED, BY_PROGRAM_ORDER = -1, -2


class Facts(NamedTuple):
    event: Array
    source: Array  # the operation of the event
    target: Array
    rule: Array
    first: Array  # the rule's arguments
    second: Array
    used: Array  # one number: how many rows are in use


class Graph(NamedTuple):
    """The base facts, indexed by the pair of clients that they join. For a few clients, the *hubs*,
    also the best known fact between each operation and that client."""

    client: Array  # by operation
    first_op: Array  # by client
    order: Array  # the operations in one run of a round
    rank: Array  # by operation: its place in that
    copy_op: Array
    first_pair: Array  # by client
    pair_client: Array  # the target's
    first_edge: Array  # by pair
    edge_source: Array  # rises within a pair
    edge_target: Array  # the earliest of this and all later edges, the next round's included
    edge_fact: Array  # the fact that has that target
    own_facts: Array  # by increment: the range of the facts that have its completion as event
    follower: Array  # by copy: the next packet that has such facts and cannot overtake it, or -1
    quieted: Array  # by copy: its QUIET fact, or -1
    popped: Array  # by copy: its DRAIN fact, or -1
    towards: Array  # [hub, op]
    away: Array


class Scratch(NamedTuple):
    reached: Array  # by client: the earliest stamp, or NEVER
    via: Array  # by client: the fact that led there
    queued: Array
    queue: Array
    touched: Array
    path: Array  # the facts of the route just found
    routes: Array  # hashed by pair of clients: the length of the last route, and its clients
    chains: Array  # hashed by pair of facts: their chain


class Goal(NamedTuple):
    """Where a route has to end: before `deadline`, in the client of `op`."""

    op: int
    deadline: int
    effort: int  # the most pairs of clients to try


def follow(facts: Facts, size: int, stamp: int, fact: int) -> int:
    round_ = stamp // size
    if facts.source[fact] < stamp - round_ * size:
        round_ += 1
    return int(facts.target[fact] + round_ * size)


def _add(facts: Facts, event: int, source: int, target: int, first: int, second: int) -> int:
    fact = facts.used[0]
    facts.used[0] += 1
    facts.event[fact], facts.source[fact], facts.target[fact] = event, source, target
    facts.rule[fact], facts.first[fact], facts.second[fact] = CHAIN, first, second
    return int(fact)


def _chain(facts: Facts, size: int, first: int, second: int) -> int:
    target = follow(facts, size, facts.target[first], second)
    return _add(facts, facts.event[first], facts.source[first], target, first, second)


def _shared_chain(facts: Facts, size: int, chains: Array, first: int, second: int) -> int:
    slot = (int(first) * 40_503 + int(second)) & (len(chains) - 1)
    known = chains[slot]
    if (
        known < 0
        or facts.first[known] != first
        or facts.second[known] != second
        or facts.event[known] != facts.event[first]
    ):
        known = chains[slot] = _chain(facts, size, first, second)
    return int(known)


def _lower_bound(values: Array, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


def _cross(graph: Graph, pair: int, op: int) -> tuple[int, int]:
    """The earliest stamp that `op` of round 0 reaches over a pair's edges, and by which fact."""
    first, end = graph.first_edge[pair], graph.first_edge[pair + 1]
    edge = _lower_bound(graph.edge_source, first, end, op)
    if edge == end:
        return graph.edge_target[first] + len(graph.client), int(graph.edge_fact[first])
    return graph.edge_target[edge], int(graph.edge_fact[edge])


def _hop(graph: Graph, stamp: int, client: int) -> tuple[int, int]:
    """The earliest stamp of `client` that `stamp` reaches in one edge, and by which fact."""
    op = stamp % len(graph.client)
    first, end = graph.first_pair[graph.client[op]], graph.first_pair[graph.client[op] + 1]
    pair = _lower_bound(graph.pair_client, first, end, client)
    if pair == end or graph.pair_client[pair] != client:
        return NEVER, UNPROVED
    target, fact = _cross(graph, pair, op)
    return target + stamp - op, fact


def _time(graph: Graph, stamp: int) -> int:
    op = stamp % len(graph.client)
    return stamp - op + int(graph.rank[op])


def _through_hub(graph: Graph, facts: Facts, path: Array, stamp: int, goal: Goal) -> bool:
    size = len(graph.client)
    for hub in range(len(graph.towards)):
        path[0], path[1] = graph.towards[hub, stamp % size], graph.away[hub, goal.op]
        if path[0] < 0 or path[1] < 0:
            continue
        if follow(facts, size, follow(facts, size, stamp, path[0]), path[1]) < goal.deadline:
            return True
    return False


def _retrace(graph: Graph, route: Array, path: Array, stamp: int, goal: Goal) -> int:
    """Try the clients of an earlier route. Returns the length of the path, or 0."""
    length = route[0]
    for hop in range(length):
        client = route[hop + 1] if hop + 1 < length else graph.client[goal.op]
        stamp, path[hop] = _hop(graph, stamp, client)
        if stamp == NEVER:
            return 0
    return int(length) if stamp < goal.deadline else 0


def _explore(graph: Graph, facts: Facts, scratch: Scratch, stamp: int, goal: Goal) -> int:
    """Breadth-first search over clients for a route. Returns the length of the path, or 0."""
    size, clients, effort = len(graph.client), len(scratch.reached), goal.effort
    origin, destination = graph.client[stamp % size], graph.client[goal.op]
    horizon = NEVER if goal.deadline == NEVER else _time(graph, goal.deadline)
    reached, queue = scratch.reached, scratch.queue
    reached[origin], queue[0], scratch.touched[0] = stamp, origin, origin
    head, waiting, touched, last, last_fact = 0, 1, 1, -1, UNPROVED
    while waiting and last < 0 and effort > 0:
        client = queue[head]
        head, waiting, scratch.queued[client] = (head + 1) % clients, waiting - 1, False
        op = reached[client] % size
        first = int(graph.first_pair[client])
        for pair in range(first, min(int(graph.first_pair[client + 1]), first + effort + OVERRUN)):
            effort -= 1
            other = graph.pair_client[pair]
            target, fact = _cross(graph, pair, op)
            target += reached[client] - op
            if other == destination or target >= reached[other] or _time(graph, target) >= horizon:
                continue
            if reached[other] == NEVER:
                scratch.touched[touched] = other
                touched += 1
            reached[other], scratch.via[other] = target, fact
            arrival, last_fact = _hop(graph, target, destination)
            if arrival < goal.deadline:
                last = other
                break
            if not scratch.queued[other]:
                queue[(head + waiting) % clients], scratch.queued[other] = other, True
                waiting += 1
    for index in range(touched):
        reached[scratch.touched[index]], scratch.queued[scratch.touched[index]] = NEVER, False
    if last < 0:
        return 0
    path, length = scratch.path, 1
    path[0] = last_fact
    while last != origin:
        if length == MAX_PATH:
            return 0
        path[length] = scratch.via[last]
        last, length = graph.client[facts.source[path[length]]], length + 1
    for index in range(length // 2):
        path[index], path[length - 1 - index] = path[length - 1 - index], path[index]
    return length


def _route(
    graph: Graph, facts: Facts, scratch: Scratch, stamp: int, goal: Goal
) -> tuple[int, bool]:
    """Find facts that lead from `stamp` to the goal. Returns how many are in `scratch.path`, or 0,
    and whether the checker joins them by itself."""
    size, path = len(graph.client), scratch.path
    arrival, path[0] = _hop(graph, stamp, graph.client[goal.op])
    if arrival < goal.deadline:
        return 1, True
    if goal.deadline != NEVER and _time(graph, stamp) >= _time(graph, goal.deadline):
        return 0, False
    if _through_hub(graph, facts, path, stamp, goal):
        return 2, True
    pair = int(graph.client[stamp % size]) * 40_503 + int(graph.client[goal.op])
    route = scratch.routes[pair & (len(scratch.routes) - 1)]
    length = _retrace(graph, route, path, stamp, goal)
    if length == 0:
        length = _explore(graph, facts, scratch, stamp, goal)
        if 0 < length <= len(route):
            route[0] = length
            for hop in range(1, length):
                route[hop] = graph.client[facts.source[path[hop]]]
    return length, False


def _first_facts(graph: Graph, event: int, choice: int) -> tuple[int, int, int]:
    """Facts whose event implies a copy's `event`, as a range, and how many rounds on they are."""
    copy, tag = event >> 2, event & 3
    if tag == POPPED:
        fact = int(graph.popped[copy])
        return fact, fact + (1 if choice == 0 and fact >= 0 else 0), 0
    if choice == 3:
        fact = int(graph.quieted[copy])
        return fact, fact + (1 if fact >= 0 else 0), 0
    increment, rounds = 2 * copy, 0
    if choice == 1 and tag == FETCHED:
        increment += 1
    elif choice == 2 and graph.follower[copy] >= 0:
        increment, rounds = 2 * graph.follower[copy], 1 if graph.follower[copy] <= copy else 0
    elif choice != 0:
        return 0, 0, 0
    return int(graph.own_facts[increment, 0]), int(graph.own_facts[increment, 1]), rounds


def _derive(
    graph: Graph, facts: Facts, scratch: Scratch, event: int, goal: Goal
) -> tuple[int, int]:
    """A stamp at the goal that follows `event` of round 0, and the last fact that shows it. Without
    one, NEVER and UNPROVED."""
    size, path, index = len(graph.client), scratch.path, event >> 2
    if event & 3 == DONE:
        if graph.client[index] == graph.client[goal.op]:
            return (index, BY_PROGRAM_ORDER) if index < goal.deadline else (NEVER, UNPROVED)
        length, joined = _route(graph, facts, scratch, index, goal)
        if length == 0:
            return NEVER, UNPROVED
        fact, stamp = int(path[0]), follow(facts, size, index, path[0])
        for hop in range(1, length):
            stamp = follow(facts, size, stamp, path[hop])
            fact = (
                path[hop] if joined else _shared_chain(facts, size, scratch.chains, fact, path[hop])
            )
        return (stamp, fact) if stamp < goal.deadline else (NEVER, UNPROVED)
    for attempt in range(8):  # first the facts that end in the right client, then the others
        first, end, rounds = _first_facts(graph, event, attempt % 4)
        for fact in range(first, end):
            stamp, length = facts.target[fact] + rounds * size, 0
            if (graph.client[stamp % size] == graph.client[goal.op]) != (attempt < 4):
                continue
            if attempt >= 4:
                length, _ = _route(graph, facts, scratch, stamp, goal)
            if length == 0 and (attempt >= 4 or stamp >= goal.deadline):
                continue
            if facts.event[fact] != event or rounds:
                fact = _add(facts, event, graph.copy_op[index], stamp, fact, -1)
            for hop in range(length):
                fact = _shared_chain(facts, size, scratch.chains, fact, path[hop])
            if facts.target[fact] < goal.deadline:
                return facts.target[fact], fact
    return NEVER, UNPROVED


def answer(
    graph: Graph, facts: Facts, scratch: Scratch, queries: Array, effort: int, found: Array
) -> int:
    """`_derive` each row of `queries` (event, operation, deadline) into a row of `found`, until the
    facts' arrays are nearly full. Returns how many are done."""
    for row in range(len(queries)):
        if facts.used[0] + 2 * MAX_PATH > len(facts.event):
            return row
        goal = Goal(queries[row, 1], queries[row, 2], effort)
        found[row, 0], found[row, 1] = _derive(graph, facts, scratch, queries[row, 0], goal)
    return len(queries)


def cyclic_minimum(values: Array, starts: Array, lap: int, least: Array, where: Array) -> None:
    """For each row, the least value from there to its group's end, or in the group's next lap."""
    for group in range(len(starts) - 1):
        best, best_row = NEVER, -1
        for extra in (lap, 0):
            for row in range(starts[group + 1] - 1, starts[group] - 1, -1):
                if values[row] + extra <= best:
                    best, best_row = values[row] + extra, row
                least[row], where[row] = best, best_row


def sweep_hub(graph: Graph, facts: Facts, first_in: Array, incoming: Array, hub: int) -> None:
    """Fill in the last hub's facts. `away[op]` is of the latest hub operation known to precede
    `op`, and `towards[op]` of the earliest known to follow it. `incoming` has the base facts by
    target."""
    size, first_op = len(graph.client), graph.first_op
    towards, away = graph.towards[-1], graph.away[-1]
    for _ in range(2):  # the second time brings in the round before
        for op in graph.order:
            client = graph.client[op]
            best, extend, through = away[op], -1, -1
            latest = -NEVER if best < 0 else _departure(facts, size, best, op)
            for edge in incoming[first_in[op] : first_in[op + 1]]:
                source, rounds = facts.source[edge], facts.target[edge] // size
                if graph.client[source] == hub:
                    if source - rounds * size > latest:
                        latest, best, extend = source - rounds * size, edge, -1
                elif away[source] >= 0:
                    departure = _departure(facts, size, away[source], source) - rounds * size
                    if departure > latest:
                        latest, extend, through = departure, away[source], edge
            if extend >= 0 and facts.used[0] < len(facts.event):
                best = _chain(facts, size, extend, through)
            away[op + 1 if op + 1 < first_op[client + 1] else first_op[client]] = best
    for _ in range(2):
        for op in graph.order[::-1]:
            client = graph.client[op]
            later = towards[op + 1 if op + 1 < first_op[client + 1] else first_op[client]]
            if later >= 0 and (
                towards[op] < 0
                or follow(facts, size, op, later) < follow(facts, size, op, towards[op])
            ):
                towards[op] = later
            if client != hub and towards[op] < 0:
                continue
            for edge in incoming[first_in[op] : first_in[op + 1]]:
                source, arrival = facts.source[edge], facts.target[edge]
                if client != hub:
                    arrival = follow(facts, size, arrival, towards[op])
                known = towards[source]
                if known < 0 or arrival < follow(facts, size, source, known):
                    if client == hub:
                        towards[source] = edge
                    elif facts.used[0] < len(facts.event):
                        towards[source] = _chain(facts, size, edge, towards[op])


def _departure(facts: Facts, size: int, fact: int, op: int) -> int:
    """The latest instance of a fact's source that it shows to precede `op` of round 0."""
    rounds = (facts.target[fact] - op) // size + 1
    return int(facts.source[fact] - rounds * size)
