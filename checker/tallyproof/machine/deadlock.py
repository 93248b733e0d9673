"""Shows, from one state, that some clients can never complete another operation."""

from collections import defaultdict

from tallyproof.machine.interpreter import Machine
from tallyproof.table.effects import Place


def stuck_clients(machine: Machine) -> list[str]:
    """Clients that are stuck for good. The argument is sound, and is complete once whatever can
    only run for a while has run."""
    blocked = {client: None for client in machine.position if _is_blocked(machine, client)}
    if machine.jammed_by is not None and never_pops(machine, machine.jammed_by, blocked):
        return list(blocked)
    awaited = {c: counter for c in blocked if (counter := machine.next_op(c).awaited)}
    stuck = dict.fromkeys(awaited)
    fed_by: dict[str, list[str]] = defaultdict(list)
    for client, counter in awaited.items():
        for feeder, _ in machine.wiring.feeders.get(counter, ()):
            fed_by[feeder].append(client)
    while stuck:
        dead_lanes, arriving = _still_deliverable(machine, stuck)
        before, asked = len(stuck), list(stuck)
        for client in asked:
            if client in stuck and _may_pass(machine, client, stuck, dead_lanes, arriving):
                del stuck[client]
                asked += fed_by[client]
        if len(stuck) == before:
            break
    return list(stuck)


def _is_blocked(machine: Machine, client: str) -> bool:
    op = machine.next_op(client)
    if machine.left_to_inject(op) is None:
        return False  # it may still choose to post nothing
    return op.blocks != "fifo" and machine.obstacle(op) is not None  # a drain can pop


def never_pops(machine: Machine, owner: str, stuck: dict[str, None]) -> bool:
    if owner in stuck:
        return not machine.next_op(owner).polls
    return not any(op.polls for op in machine.wiring.round_of(owner))


def _still_deliverable(
    machine: Machine, stuck: dict[str, None]
) -> tuple[set[tuple[str, str]], dict[Place, int]]:
    """The lanes that a full FIFO closes for good, and the counts that the network may yet add."""
    dead_lanes: set[tuple[str, str]] = set()
    held_up = set()
    for (client, owner), lane in machine.lanes.items():
        room = machine.room(owner)
        for key in lane:
            if machine.op_at(*key[:3]).posts:
                room -= machine.network[key][1]
            if room < 0 and never_pops(machine, owner, stuck):
                dead_lanes.add((client, owner))
                held_up.add(key)
    arriving: dict[Place, int] = defaultdict(int)
    for key, (unfetched, ready) in machine.network.items():
        op = machine.op_at(*key[:3])
        if op.done is not None:
            arriving[op.at, op.done] += unfetched
        if op.counts is not None and key not in held_up:
            arriving[key[3], op.counts] += unfetched + ready
    return dead_lanes, arriving


def _may_pass(
    machine: Machine,
    client: str,
    stuck: dict[str, None],
    dead_lanes: set[tuple[str, str]],
    arriving: dict[Place, int],
) -> bool:
    op = machine.next_op(client)
    counter = op.awaited
    assert counter is not None
    return machine.pending[client, counter] + arriving[counter] >= op.amount or any(
        feeder not in stuck and not (ordered and (feeder, counter[0]) in dead_lanes)
        for feeder, ordered in machine.wiring.feeders.get(counter, ())
    )
