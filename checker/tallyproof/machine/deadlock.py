"""Shows, from one state, that some clients can never complete another operation."""

from collections import Counter, defaultdict
from typing import assert_never

from tallyproof.machine.interpreter import Machine
from tallyproof.machine.wiring import Route, route
from tallyproof.table.effects import Effects, Place


def stuck_clients(machine: Machine) -> list[str]:
    """Clients that are stuck for good. The argument is sound, and is complete once whatever can
    only run for a while has run."""
    blocked = {client: None for client in machine.position if _is_blocked(machine, client)}
    if machine.jammed_by is not None:
        stuck = _held_for_good(machine, dict(blocked), jammed=True)
        if never_pops(machine, machine.jammed_by, stuck):
            return list(stuck)
    return list(_held_for_good(machine, blocked, jammed=False))


def _held_for_good(machine: Machine, stuck: dict[str, None], jammed: bool) -> dict[str, None]:
    """Cut `stuck` down to those that hold each other up, with the network `jammed` or not."""
    helped_by: dict[str, list[str]] = defaultdict(list)
    for client in stuck:
        for helper in machine.wiring.helpers(machine.next_op(client)):
            helped_by[helper].append(client)
    before = len(stuck) + 1
    while len(stuck) < before:
        outlook, before, asked = Outlook(machine, stuck, jammed), len(stuck), list(stuck)
        for client in asked:
            if client in stuck and outlook.may_pass(machine.next_op(client)):
                del stuck[client]
                asked += helped_by[client]
    return stuck


def _is_blocked(machine: Machine, client: str) -> bool:
    op = machine.next_op(client)
    if machine.left_to_inject(op) is None:
        return False  # it may still choose to post nothing
    return op.blocks != "fifo" and machine.obstacle(op) is not None  # a drain can pop


def never_pops(machine: Machine, owner: str, stuck: dict[str, None]) -> bool:
    if owner in stuck:
        return not machine.next_op(owner).polls
    return not any(op.polls for op in machine.wiring.round_of(owner))


class Outlook:
    """What can still happen, if the `stuck` clients never move again and all others may."""

    def __init__(self, machine: Machine, stuck: dict[str, None], jammed: bool) -> None:
        self.machine, self.stuck, self.jammed = machine, stuck, jammed
        self.closed: set[tuple[str, str, Route]] = set()  # for good, by a full FIFO
        self.stranded: set[str] = set()  # clients with a packet that never arrives
        self.counts: dict[Place, int] = defaultdict(int)  # that the network may yet add
        self.values: dict[Place, list[int]] = defaultdict(list)  # that it may yet store
        in_lane: Counter[tuple[str, str]] = Counter()  # messages so far
        for key in () if jammed else sorted(machine.network):
            (client, step, _, to), (unfetched, ready) = key, machine.network[key]
            op = machine.op_at(*key[:3])
            if op.done is not None:
                self.counts[op.at, op.done] += unfetched
            in_lane[client, to] += ready if op.posts and op.ordered else 0
            no_room = op.posts and (in_lane[client, to] if op.ordered else ready) > machine.room(to)
            if (client, to, route(op)) in self.closed or (
                no_room and never_pops(machine, to, stuck)
            ):
                self.stranded.add(client)
                self.closed.add((client, to, "fenced"))
                self.closed.update([(client, to, "ordered")] if op.ordered else ())
                continue
            if op.counts is not None:
                self.counts[to, op.counts] += unfetched + ready
            if op.flag is not None:
                self.values[to, op.flag].append(machine.wiring.value(op, step, (to, op.flag)))

    def may_pass(self, op: Effects) -> bool:
        match op.blocks:
            case "counter":
                return self._may_be_counted(op, (op.at, op.tally or ""))
            case "flag":
                return self._may_be_stored(op, (op.at, op.flag or ""))
            case "arrivals":
                return not self.jammed and op.client not in self.stranded
            case "network":
                return not self.jammed
            case "nothing" | "fifo":
                return True
            case _:
                assert_never(op.blocks)

    def _gets_through(self, sender: str, to: str, way: Route) -> bool:
        return not (self.jammed or sender in self.stuck or (sender, to, way) in self.closed)

    def _may_be_counted(self, op: Effects, counter: Place) -> bool:
        feeders = self.machine.wiring.feeders.get(counter, ())
        return self.machine.pending[op.client, counter] + self.counts[counter] >= op.amount or any(
            self._gets_through(feeder, counter[0], way) for feeder, way in feeders
        )

    def _may_be_stored(self, op: Effects, flag: Place) -> bool:
        wiring, position = self.machine.wiring, self.machine.position
        wanted = wiring.value(op, position[op.client][0], flag)
        stride = self.machine.table.clients[flag[0]].flags[flag[1]].stride
        values = list(self.values[flag])
        for phases, index, store in wiring.storers[flag]:
            at_once = not store.injects and store.client not in self.stuck
            if at_once or self._gets_through(store.client, flag[0], route(store)):
                step, at = position[store.client]
                for phase in phases:
                    soonest = step + (index < at)
                    value = wiring.value(store, soonest + (phase - soonest) % wiring.period, flag)
                    # Of this and its later values, the first that reaches the awaited one.
                    values.append(
                        max(value, wanted + (value - wanted) % stride) if stride else value
                    )
        return any(op.passes(value, wanted) for value in values)
