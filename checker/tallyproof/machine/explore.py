"""Breadth-first search of every interleaving. Only small tables can be exhausted."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass

from tallyproof.base.deadline import Deadline
from tallyproof.machine.interpreter import Copy, Machine, Version, Violation
from tallyproof.machine.wiring import Span
from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.effects import Place, all_effects
from tallyproof.table.events import Event

MAX_IN_FLIGHT = 12  # states with more copies in the network, or
MAX_DRIFT = 12  # more rounds between clients, are left unexplored


@dataclass(frozen=True)
class Exploration:
    """`kind` and `trace` give a violation. With none, the table is safe only if `exhausted`."""

    states: int
    exhausted: bool = False
    kind: Kind | None = None
    trace: tuple[Event, ...] = ()


def explore(table: Table, max_states: int, deadline: Deadline | None = None) -> Exploration:
    """Search up to `max_states` states, taking as one those that differ by whole rounds."""
    try:
        start = Machine(table)
    except Violation as violation:
        return Exploration(1, kind=violation.kind)
    longest_lag = max(op.lag for op in all_effects(table))
    fences = any(op.fence for op in all_effects(table))  # then the order of any packets matters
    numbers = {_signature(start, longest_lag, fences): 0}
    reached_by: list[tuple[int, Event] | None] = [None]
    sources: dict[int, list[int]] = defaultdict(list)
    can_complete: dict[str, set[int]] = {client: set() for client in start.position}
    frontier = deque([(0, start)])
    unexplored: set[int] = set()

    def path_to(number: int) -> tuple[Event, ...]:
        events = []
        while link := reached_by[number]:
            number = link[0]
            events.append(link[1])
        return tuple(reversed(events))

    while frontier and len(numbers) < max_states:
        if deadline is not None:
            deadline.remaining()
        number, machine = frontier.popleft()
        steps = [step for step, _ in machine.position.values()]
        if (
            len(machine.network) > MAX_IN_FLIGHT
            or max(steps) - min(steps) > MAX_DRIFT * table.period
        ):
            unexplored.add(number)
            continue
        for event in machine.enabled():
            after = machine.copy()
            try:
                after.apply(event)
            except Violation as violation:
                trace = (*path_to(number), event)
                return Exploration(len(numbers), kind=violation.kind, trace=trace)
            if after.position[event.client] != machine.position[event.client]:
                can_complete[event.client].add(number)
            successor = numbers.setdefault(_signature(after, longest_lag, fences), len(numbers))
            sources[successor].append(number)
            if successor == len(reached_by):
                reached_by.append((number, event))
                frontier.append((successor, after))
    unexplored.update(number for number, _ in frontier)
    for completing in can_complete.values():
        live = _ancestors(completing | unexplored, sources)
        if len(live) < len(numbers):
            doomed = min(set(range(len(numbers))) - live)
            return Exploration(len(numbers), kind="deadlock", trace=path_to(doomed))
    return Exploration(len(numbers), exhausted=not unexplored)


def _ancestors(states: set[int], sources: dict[int, list[int]]) -> set[int]:
    stack = list(states)
    while stack:
        for source in sources[stack.pop()]:
            if source not in states:
                states.add(source)
                stack.append(source)
    return states


def _signature(machine: Machine, longest_lag: int, fences: bool) -> Hashable:
    """The state, with steps counted from the start of the slowest client's round."""
    period = machine.wiring.period
    slowest = min(step for step, _ in machine.position.values())
    base = max(0, slowest - longest_lag) // period * period  # reads before step `lag` differ

    def bare(key: Copy) -> bool:
        op = machine.op_at(*key[:3])
        return op.writes is None and op.reads is None and op.flag is None

    def relative(key: Copy) -> Copy:
        return (key[0], key[1] % period if bare(key) else key[1] - base, key[2], key[3])

    def in_flight(key: Copy) -> tuple[Copy, tuple[int, int]]:
        return relative(key), machine.network[key]

    labelled = [key[1] for key in machine.network if not bare(key)]
    labelled += [key[1] for fifo in machine.fifos.values() for key, _ in fifo]
    harmless = (min([slowest, *labelled]) - longest_lag, 0)  # no later access minds such a label

    def labels(versions: dict[Span, Version]) -> frozenset[tuple[Span, int, int]]:
        return frozenset(
            [(span, it[0] - base, it[1]) for span, (it, _) in versions.items() if it > harmless]
        )

    def value(flag: Place) -> int:
        stride = machine.table.clients[flag[0]].flags[flag[1]].stride
        return machine.flags[flag] - base // period * stride

    return (
        tuple([(step - base, index) for step, index in machine.position.values()]),
        tuple(machine.pending.values()),
        frozenset(machine.left.items()),
        tuple(map(value, machine.flags)),
        tuple(
            map(in_flight, sorted(machine.network))
            if fences
            else sorted(map(in_flight, machine.network))
        ),
        frozenset([tuple(map(in_flight, lane)) for lane in machine.lanes.values()]),
        frozenset([tuple([(relative(k), n) for k, n in q]) for q in machine.fifos.values()]),
        labels(machine.newest),
        labels(machine.newest_plain),
    )
