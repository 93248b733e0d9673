"""The streaming validator's last state, as a state of the interpreter."""

from collections import defaultdict

from tallyproof.base.memory import without_cycle_collection
from tallyproof.machine.interpreter import Copy, Machine
from tallyproof.machine.wiring import Wiring
from tallyproof.verified.validator import LastState, Validator


@without_cycle_collection()
def last_state(wiring: Wiring, validator: Validator, state: LastState) -> Machine:
    """All that decides who can go on. The buffers' labels do not, and are left out."""
    clients, names, machine = validator.clients, validator.names, Machine(wiring.table, wiring)
    for client, step, index, left in state.positions:
        machine.position[clients[client]] = (step, index)
        if left:
            machine.left[clients[client]] = left
    for owner, name, waiter, count in state.backlogs:
        machine.pending[clients[waiter], (clients[owner], names[name])] = count
    for owner, name, value in state.flags:
        machine.flags[clients[owner], names[name]] = value

    lanes: dict[tuple[str, str], list[Copy]] = defaultdict(list)
    for client, step, index, to, unfetched, ready in sorted(state.flights):
        key = (clients[client], step, index, clients[to])
        machine.network[key] = (unfetched, ready)
        if machine.op_at(*key[:3]).ordered:
            lanes[key[0], key[3]].append(key)
    machine.lanes = {lane: tuple(keys) for lane, keys in lanes.items()}

    fifos: dict[str, list[tuple[Copy, int]]] = defaultdict(list)
    for client, step, index, to, count in state.batches:
        fifos[clients[to]].append(((clients[client], step, index, clients[to]), count))
    machine.fifos = {owner: tuple(batches) for owner, batches in fifos.items()}
    machine.jammed_by = None if state.jammed_by is None else clients[state.jammed_by]
    return machine
