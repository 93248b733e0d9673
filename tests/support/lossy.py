"""The interpreter on hardware that fails once: a second opinion on `packet_faults`."""

from collections import deque

from tallyproof.machine.interpreter import Machine, Violation


class Lossy(Machine):
    """The first packet of `copy` to arrive is dropped, or lands twice."""

    def __init__(self, table, fault, copy):
        self.fault, self.victim, self.struck = fault, copy, False
        super().__init__(table)

    def _strikes(self, key):
        first = key == self.victim and not self.struck
        self.struck |= first
        return first

    def _enqueue(self, key, count):
        if self.fault != "drop" or not self._strikes(key):
            super()._enqueue(key, count)

    def _land(self, key, op, count):
        if op.posts or not self._strikes(key):
            super()._land(key, op, count)
        elif self.fault == "duplicate":
            if op.writes is not None:
                self.underway[(key[3], op.writes), op.range][key] += 1
            super()._land(key, op, 2)

    def obstacle(self, op):
        lost = self.fault == "drop" and self.struck and op.client == self.victim[0]
        return "a packet is lost" if lost and op.blocks == "arrivals" else super().obstacle(op)


def outcomes(start, steps, most_states):
    """The kinds of violation within so many `steps`, or None if there are too many states.
    "stuck" is a state without actions."""
    found, seen, frontier = set(), set(), deque([start])
    while frontier:
        machine = frontier.popleft()
        events = machine.enabled()
        found |= set() if events else {"stuck"}
        for event in (it for it in events if it.step < steps):
            after = machine.copy()
            try:
                after.apply(event)
            except Violation as violation:
                found.add(violation.kind)
                continue
            if (state := _state(after)) not in seen:
                seen.add(state)
                frontier.append(after)
        if len(seen) > most_states:
            return None
    return found


def _state(machine):
    clients = machine.position, machine.left, machine.pending
    traffic = machine.network, machine.lanes, machine.fifos
    memory = machine.newest, machine.newest_plain, machine.flags
    return machine.struck, *(frozenset(part.items()) for part in (*clients, *traffic, *memory))
