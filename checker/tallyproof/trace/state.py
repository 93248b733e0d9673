"""The streaming validator's last state, as a state of the interpreter."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from tallyproof.base.memory import without_cycle_collection
from tallyproof.machine.interpreter import Copy, Machine
from tallyproof.table.flat import ABSENT, Flat
from tallyproof.trace.library import library


@without_cycle_collection()
def last_state(flat: Flat, native_machine: int) -> Machine:
    """All that decides who can go on. The buffers' labels do not, and are left out."""
    native, names, machine = library(), flat.names, Machine(flat.table)

    def rows(fill: Callable[[int, int | None], int], width: int) -> list[list[int]]:
        """Those of a function in native/state.c."""
        found = np.empty((fill(native_machine, None), width), np.int64)
        fill(native_machine, found.ctypes.data)
        return found.tolist()

    for client, step, index, left in rows(native.machine_positions, 4):
        machine.position[names[client]] = (step, index)
        if left != ABSENT:
            machine.left[names[client]] = left
    tallies = zip(flat.tallies.client.tolist(), flat.tallies.counter.tolist(), strict=True)
    for (client, counter), [backlog] in zip(tallies, rows(native.machine_backlogs, 1), strict=True):
        machine.pending[names[client], flat.counter_name(counter)] = backlog

    lanes: dict[tuple[str, str], list[Copy]] = defaultdict(list)
    for client, step, index, to, unfetched, ready in sorted(rows(native.machine_flights, 6)):
        key = (names[client], step, index, names[to])
        machine.network[key] = (unfetched, ready)
        if machine.op_at(*key[:3]).ordered:
            lanes[key[0], key[3]].append(key)
    machine.lanes = {lane: tuple(keys) for lane, keys in lanes.items()}

    fifos: dict[str, list[tuple[Copy, int]]] = defaultdict(list)
    for client, step, index, to, count in rows(native.machine_batches, 5):
        fifos[names[to]].append(((names[client], step, index, names[to]), count))
    machine.fifos = {owner: tuple(batches) for owner, batches in fifos.items()}
    if flat.table.backpressure == "network":
        machine.jammed_by = next((owner for owner in fifos if not machine.room(owner)), None)
    return machine
