"""Plays a trace on the interpreter, shorthand included, and remembers what led to what."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tallyproof.base.deadline import Deadline
from tallyproof.base.memory import release_freed_arrays
from tallyproof.counterexample.loops import Pass, skip_passes
from tallyproof.machine.deadlock import stuck_clients
from tallyproof.machine.interpreter import Copy, Instance, Machine, NotEnabled, Tally
from tallyproof.machine.wiring import Wiring
from tallyproof.table import Table
from tallyproof.table.effects import Effects, Place
from tallyproof.table.events import Event, Move, Repeat, Run

MAX_PLAIN_PASSES = 20_000  # of a loop that cannot be skipped through
MAX_SETTLING_ROUNDS = 200
MAX_SETTLING_OPS = 400_000


class PassedWait(NamedTuple):
    """A completed wait, and which of its counter's landings were new to it. A flag is here a
    counter whose landings are its stores, of which an await has the last."""

    instance: Instance
    counter: Place
    landings: range


class Replay(Machine):
    """A machine that keeps its history."""

    def __init__(self, table: Table, deadline: Deadline, wiring: Wiring | None = None) -> None:
        self.deadline = deadline
        self.played: list[Move] = []
        self.waits: dict[str, list[PassedWait]] = defaultdict(list)
        self.landings: dict[Place, list[Copy]] = defaultdict(list)
        self.acting: Instance | Copy | None = None  # what last read, wrote or counted
        # Each client's turns, with the first operation that each can begin.
        self.turns: dict[str, list[tuple[Instance, int]]] = defaultdict(list)
        self.last_injected: dict[str, Instance] = {}
        self._turn, self._running = 0, ""
        self._seen: dict[Tally, int] = {}
        self._passes: list[Pass] = []
        super().__init__(table, wiring)

    def play(self, moves: Sequence[Move]) -> None:
        for move in moves:
            self.played.append(move)
            self._play(move, {})

    def _play(self, move: Move, shift: dict[str, int]) -> None:
        if isinstance(move, Repeat):
            self._repeat(move, shift)
        elif isinstance(move, Run):
            self.deadline.remaining()
            if move.client not in self.position:
                raise NotEnabled(f"there is no active client {move.client!r}")
            for done in range(move.ops):
                self._run_one(move.client)
                if done % 4096 == 4095:
                    self.deadline.remaining()
        else:
            step = move.step + shift.get(move.client, 0)
            self.apply(Event(move.event, move.client, step, move.op, move.to, move.count))

    def _run_one(self, client: str) -> None:
        step, index = self.position[client]
        op = self.op_at(client, step, index)
        while client in self.fifos and op.polls:
            self.pop(*self.fifos[client][0])
        if op.posts:
            self.choose(op, 0)
        elif op.injects:
            packets = self.left.get(client, op.amount)
            self.inject(op, packets)
            for to in op.to if op.reads is not None else ():
                self.fetch((client, step, index, to), packets)
            for to in op.to:
                self.deliver((client, step, index, to), packets)
        else:
            self.complete(op)

    def _repeat(self, loop: Repeat, outer_shift: dict[str, int]) -> None:
        origin = dict(self.position)
        left, plain_passes = loop.times, 0
        previous: Pass | None = None
        while left > 0:
            plain_passes += 1
            if plain_passes > MAX_PLAIN_PASSES:
                raise NotEnabled("its loop is too long to replay")
            shift = {
                client: step - origin[client][0] + outer_shift.get(client, 0)
                for client, (step, _) in self.position.items()
            }
            self._passes.append(Pass(self.copy()))
            for move in loop.body:
                self._play(move, shift)
            current = self._passes.pop()
            left -= 1
            if previous is not None and not self._passes:
                left -= skip_passes(self, current, left)
            previous = current

    def run_until_stuck(self) -> list[str]:
        """Let everything run for a while; return the clients that are then stuck for good."""
        for _ in range(min(MAX_SETTLING_ROUNDS, 2 + MAX_SETTLING_OPS // self.table.operations)):
            if stuck := stuck_clients(self):
                return stuck
            played = len(self.played)
            for key in list(self.network):
                self._flush(key)
            for client in self.position:
                self._finish_round(client)
            if len(self.played) == played:
                break
        return []

    def forget_buffers(self) -> None:
        """Makes room for explaining an execution that has ended, which needs only its history."""
        del self.underway, self.newest, self.newest_plain
        release_freed_arrays()

    def _flush(self, key: Copy) -> None:
        while key in self.network and (actions := self.network_actions(key)):
            action, (unfetched, ready) = actions[0].event, self.network[key]
            most = {"fetch": unfetched, "enqueue": min(ready, self.room(key[3]))}
            self.play([Event(action, *key, count=most.get(action, ready))])

    def _finish_round(self, client: str) -> None:
        end = self.position[client][0] + self.wiring.period
        while self.position[client][0] < end:
            self.deadline.remaining()
            op, here = self.next_op(client), self.position[client]
            if client in self.fifos and op.polls:
                key, count = self.fifos[client][0]
                self.play([Event("pop", *key, count=count)])
            elif (left := self.left_to_inject(op)) is None:
                self.play([Event("choose", client, *here, count=0)])
            elif self.obstacle(op) is not None:
                return
            elif op.injects:
                self.play([Event("inject", client, *here, count=left)])
            else:
                self.play(self.client_actions(client))

    # The interpreter's actions, with a record kept.

    def _begin(self, client: str) -> None:
        if client != self._running:
            self._turn, self._running = self._turn + 1, client
            step, index = self.position[client]
            resumes = self.last_injected.get(client) == (client, step, index)
            self.turns[client].append(((client, step, index + resumes), self._turn))

    def inject(self, op: Effects, count: int) -> None:
        self._begin(op.client)
        self.last_injected[op.client] = (op.client, *self.position[op.client])
        super().inject(op, count)

    def complete(self, op: Effects) -> None:
        self._begin(client := op.client)
        self.acting = instance = (client, *self.position[client])
        super().complete(op)
        if flag := op.watched:
            stored = len(self.landings[flag])
            self.waits[client].append(PassedWait(instance, flag, range(max(0, stored - 1), stored)))
        if counter := op.awaited:
            landed = len(self.landings[counter])
            new = range(self._seen.get((client, counter), 0), landed)
            self._seen[client, counter] = landed
            self.waits[client].append(PassedWait(instance, counter, new))
            for current in self._passes:
                current.observe((client, counter), self.pending[client, counter])

    def fetch(self, key: Copy, count: int) -> None:
        self.acting = key
        super().fetch(key, count)

    def _land(self, key: Copy, op: Effects, count: int) -> None:
        self.acting = key
        super()._land(key, op, count)

    def _store(self, flag: Place, op: Effects, storer: Instance) -> None:
        self.landings[flag].append((*storer, flag[0]))
        super()._store(flag, op, storer)

    def _count(self, counter: Place, count: int) -> None:
        if self.acting is not None and len(self.acting) == 4:
            self.landings[counter].append(self.acting)
        super()._count(counter, count)
        for current in self._passes:
            for waiter in self.wiring.waiters.get(counter, ()):
                current.observe((waiter, counter), self.pending[waiter, counter])
