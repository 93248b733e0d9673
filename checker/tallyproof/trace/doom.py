"""The clients that can never complete another operation, from the state in which a trace ends."""

from tallyproof.machine.deadlock import stuck_clients
from tallyproof.machine.interpreter import Instance, Machine
from tallyproof.table.effects import Effects, Place

LOOK_AHEAD = 100_000  # operations, beyond two rounds of the table


def doomed_clients(machine: Machine) -> list[str]:
    """Those that are stuck now, or else those whose wait or await is not met once all that feeds
    it has run out. A client that can go on, and would be stuck only later, is not among them."""
    if stuck := stuck_clients(machine):
        return stuck
    ahead, steps = _Unhindered(machine), 1
    while ahead.run(steps):
        if doomed := [client for client in stuck_clients(ahead) if client in ahead.held]:
            return doomed
        steps *= 2
    return []


class _Unhindered(Machine):
    """A copy of a state in which only counters and flags hold anyone up: packets land at once, a
    flag keeps every value that it gets, and there are no FIFOs or violations. No continuation of
    the real state takes a client further than this."""

    def __init__(self, now: Machine) -> None:
        vars(self).update(vars(now.copy()))
        self.network, self.lanes, self.fifos, self.jammed_by = {}, {}, {}, None
        self._ready = list(self.position)
        self._values = {flag: {value} for flag, value in self.flags.items()}  # `flags` has the most
        for key, (unfetched, ready) in now.network.items():
            op = self.op_at(*key[:3])
            if op.done is not None:
                self._count((op.at, op.done), unfetched)
            if op.counts is not None:
                self._count((key[3], op.counts), unfetched + ready)
            if op.flag is not None:
                self._store((key[3], op.flag), op, key[:3])
        # Those that have yet to pass the operation at which they stood.
        self.held = {client for client in self.position if self.obstacle(self.next_op(client))}
        self._budget = LOOK_AHEAD + 2 * self.table.operations

    def obstacle(self, op: Effects) -> str | None:
        if flag := op.watched:
            wanted = self.wiring.value(op, self.position[op.client][0], flag)
            return None if wanted in self._values[flag] else super().obstacle(op)
        return super().obstacle(op) if op.awaited else None

    def run(self, steps: int) -> bool:
        """Let each client do up to `steps` more. Returns whether the state is worth a look."""
        ends = {client: step + steps for client, (step, _) in self.position.items()}
        self._ready, budget = list(self.position), self._budget
        while self._ready and self.held:
            client = self._ready.pop()
            while self._budget and self.position[client][0] < ends[client] and self._pass(client):
                self.held.discard(client)
                self._budget -= 1
        return bool(self.held) and self._budget < budget

    def _pass(self, client: str) -> bool:
        step, index = self.position[client]
        op = self.op_at(client, step, index)
        if counter := op.awaited:
            if self.pending[client, counter] < op.amount:
                return False
            self.pending[client, counter] -= op.amount
        elif op.watched and self.obstacle(op):
            return False
        elif op.injects:
            packets = self.left.pop(client, op.amount)
            for counter in op.counted:
                self._count(counter, packets)
            if op.done is not None:
                self._count((op.at, op.done), packets * len(op.to))
        for flag in op.flagged:
            self._store(flag, op, (client, step, index))
        self._move_to(client, step, index + 1)
        return True

    def _count(self, counter: Place, count: int) -> None:
        for waiter in self.wiring.waiters.get(counter, ()):
            self.pending[waiter, counter] += count
            self._ready.append(waiter)

    def _store(self, flag: Place, op: Effects, storer: Instance) -> None:
        self._values[flag].add(value := self.wiring.value(op, storer[1], flag))
        self.flags[flag] = max(self.flags[flag], value)
        self._ready += self.wiring.watchers.get(flag, ())
