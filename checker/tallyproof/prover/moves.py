"""Writes a run as moves that the interpreter can replay."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.runs import GreedyRun, Stretch
from tallyproof.prover.schedule import NEVER
from tallyproof.table import op_name
from tallyproof.table.events import Event, Move, Repeat, Run
from tallyproof.table.kinds import Action


@dataclass
class Script:
    """A run, and what its posts and polls do differently from the shorthand."""

    run: GreedyRun
    messages: dict[int, int] = field(default_factory=dict)  # stamp of a post -> how many
    enqueue_at_once: bool = False
    lazy_client: int = -1  # who does not pop when it polls

    def event(self, action: Action, stamp: int, to: str | None = None, count: int = 1) -> Event:
        round_, op = divmod(int(stamp), self.run.schedule.size)
        return Event(action, *self.run.schedule.flat.locate(op, round_), to, count)

    def moves(self, stretches: list[Stretch]) -> list[Move]:
        moves: list[Move] = []
        for stamps, times in stretches:
            body = self._moves(stamps)
            moves += body if times == 1 else [Repeat(times, body)]
        return moves

    def _moves(self, stamps: Array) -> list[Move]:
        schedule, withheld = self.run.schedule, self.run.withheld
        if not len(stamps):
            return []
        rounds, op = np.divmod(stamps, schedule.size)
        client = schedule.ops.client[op]
        blocked = np.flatnonzero(withheld.blocked_from < NEVER)
        blocked_from = np.full(schedule.size, NEVER)
        np.minimum.at(blocked_from, schedule.copies.op[blocked], withheld.blocked_from[blocked])
        spelt_out = (blocked_from[op] <= rounds) | np.isin(stamps, list(self.messages))
        spelt_out |= (client == self.lazy_client) & schedule.ops.polls[op]
        if withheld.copy >= 0:
            spelt_out |= (op == schedule.copies.op[withheld.copy]) & (rounds == withheld.round)
        begins = spelt_out | (np.diff(client, prepend=-1) != 0)
        begins[1:] |= spelt_out[:-1]
        starts = np.flatnonzero(begins)
        moves: list[Move] = []
        for start, length in zip(starts, np.diff(starts, append=len(stamps)).tolist(), strict=True):
            if spelt_out[start]:
                moves += self._spell_out(int(stamps[start]))
            else:
                moves.append(Run(schedule.flat.names[client[start]], length))
        return moves

    def _spell_out(self, stamp: int) -> list[Event]:
        schedule, withheld = self.run.schedule, self.run.withheld
        round_, number = divmod(stamp, schedule.size)
        op = schedule.flat.effects(number)
        steps: list[tuple[Action, str | None, int]]
        if op.posts:
            count = self.messages.get(stamp, 0)
            steps = [("choose", None, count), ("inject", None, count)]
            steps.append(("enqueue", op.to[0], count * self.enqueue_at_once))
        elif op.injects:
            steps = [("inject", None, op.amount)]
            landings: list[tuple[Action, str | None, int]] = []
            for copy, to in enumerate(op.to, int(schedule.ops.first_copy[number])):
                held = copy == withheld.copy and round_ == withheld.round
                if op.reads is not None:
                    steps.append(("fetch", to, op.amount - (held and withheld.unfetched)))
                if withheld.blocked_from[copy] > round_:
                    landings.append(("land", to, op.amount - held))
            steps += landings
        else:
            steps = [(cast(Action, op_name(op.op)), None, 1)]
        return [self.event(a, stamp, to, count) for a, to, count in steps if count or a == "choose"]
