"""A causal chain: the few events of a replayed execution that explain its violation."""

from typing import Literal

from msgspec.structs import replace

from tallyproof.base.text import plural
from tallyproof.counterexample.history import History
from tallyproof.counterexample.relay import Hop, Relay
from tallyproof.counterexample.replay import Replay
from tallyproof.machine.interpreter import Copy, Instance
from tallyproof.result import Link
from tallyproof.table.origins import origin_of
from tallyproof.table.words import describe_op

MAX_HOPS = 3  # shown of a relay

Explanation = tuple[str, tuple[Link, ...]]
After = tuple[int, ...]  # links that another follows from


class Chain:
    def __init__(self, replay: Replay) -> None:
        self.replay, self.history = replay, History(replay)
        self.links: list[Link] = []

    def add(
        self,
        subject: Instance | Copy,
        remark: str = "",
        role: Literal["cause", "late", "violation", "stuck"] = "cause",
        after: After = (),
    ) -> After:
        """Append a link, and return it as the `after` of another."""
        client, step, index = subject[:3]
        op = self.replay.op_at(client, step, index)
        to = subject[3] if len(subject) == 4 and op.injects else None
        text = self.describe((client, step, index), to) + (f": {remark}" if remark else "")
        node, (line, caller) = self.replay.table.clients[client].node, origin_of(op.op.line)
        link = Link(client, step, index, text, role, to, after, node, line, caller)
        self.links.append(replace(link, turn=self.history.turn((client, step, index))))
        return (len(self.links) - 1,)

    def describe(self, instance: Instance, to: str | None = None) -> str:
        op, wiring = self.replay.op_at(*instance), self.replay.wiring
        flag = op.flag and (to or (*op.to, op.at)[0], op.flag)
        return describe_op(op, to, wiring.value(op, instance[1], flag) if flag else None)

    def whereabouts(self, subject: Instance | Copy) -> str | None:
        """Of a write or a signal that has not landed."""
        replay = self.replay
        if subject in replay.network:
            return "still in the network"
        if len(subject) == 4 and subject in dict(replay.fifos.get(subject[3], ())):
            return "still in the FIFO"
        return None if self.history.is_done(subject[:3]) else "not yet issued"

    def add_relay(
        self, relay: Relay | None, first: Instance | Copy, name: str, second_name: str
    ) -> After:
        """Show where the relay from `first` failed to hold the second event back, and how that got
        through from there. The names are what remarks call the two."""
        if relay is None:
            return ()
        hops, at = relay
        if at == len(hops):
            self.add(hops[-1].wait, f"comes after {second_name}", "late")
            return ()
        if at is not None:
            if at > 0:
                self.add(hops[at - 1].wait, "comes after the signal below", "late")
                name = f"the wait on {hops[at - 1].counter[1]}"
            last = self._add_hop(hops[at], f"is sent before {name}", "passes")
        elif missed := [at for at, hop in enumerate(hops) if not hop.held(self.history)]:
            at = missed[-1]
            last = self._add_missed(hops[at], first, name)
        else:
            at = 0
            last = self._add_hop(
                hops[0], self._ahead(hops[0], first, name), f"passes without {name}"
            )
        rest = hops[at + 1 :]
        left_out = max(0, len(rest) - (MAX_HOPS - 1))
        remark = f"follows through {plural(left_out, 'more wait')}" if left_out else ""
        for hop in rest[left_out:]:
            last, remark = self._add_hop(hop, remark, "passes", last), ""
        return last

    def _add_hop(self, hop: Hop, on_signal: str, on_wait: str, after: After = ()) -> After:
        return self.add(hop.wait, on_wait, after=self.add(hop.signal, on_signal, after=after))

    def _ahead(self, hop: Hop, first: Instance | Copy, name: str) -> str:
        """How a signal that follows `first` was counted before it."""
        replay = self.replay
        if not self.history.by_landing(hop.signal, hop.counter):
            return "is counted when it fetches, not when it lands"
        enqueued = replay.op_at(*first[:3]).posts and first not in replay.network
        signal = replay.op_at(*hop.signal[:3])
        if enqueued or not signal.injects:
            return "lands" if enqueued else f"does not wait for {name} to land"
        if signal.fence:
            return f"overtakes {name}, as a fence holds only between one pair of clients"
        fenced = replay.op_at(*first[:3]).fence
        return f"overtakes {name}" + ", whose fence holds back no later packet" * fenced

    def _add_missed(self, hop: Hop, first: Instance | Copy, name: str) -> After:
        """A wait that passed without its signal, and what it passed on."""
        replay, signal = self.replay, hop.signal
        if signal != first:
            state = self.whereabouts(signal)
            remark = f"follows {name}, and " + (f"is {state}" if state else "lands after the wait")
            self.add(signal, remark, "late" if state else "cause")
            name = "that signal"
        remark = f"passes without {name}"
        if replay.op_at(*hop.wait).watched:
            for store in self.history.counted_by(hop.wait):
                return self.add(hop.wait, remark, after=self.add(store, "is seen in its place"))
            return self.add(hop.wait, f"{remark}, on the flag's start value")
        if stand_ins := [
            packet
            for packet in self.history.counted_by(hop.wait)
            if self._cargo(packet) != self._cargo(signal)
        ]:
            latest = max(reversed(stand_ins), key=lambda packet: packet[1])
            return self.add(hop.wait, remark, after=self.add(latest, "is counted in its place"))
        if start := self.history.start_value(hop.counter):
            return self.add(hop.wait, f"{remark}; the counter starts at {start:,}")
        return self.add(hop.wait, remark + self._part_landed(hop))

    def _cargo(self, packet: Copy) -> tuple[int, str | None, int]:
        """Packets that agree in this are parts of one delivery."""
        op = self.replay.op_at(*packet[:3])
        return packet[1], op.writes, op.version

    def _part_landed(self, hop: Hop) -> str:
        """How many of the signal's packets the wait had, if it had some and the rest are late."""
        replay, signal = self.replay, hop.signal
        op, unsent = replay.op_at(*signal[:3]), 0
        if not self.history.is_done(signal[:3]):
            begun = replay.position[op.client] == signal[1:3]
            unsent = replay.left.get(op.client, op.amount) if begun else op.amount
        landed = op.amount - unsent - sum(replay.network.get(signal, ()))
        since = [replay.acting, *self.history.counted_after(hop.wait)]
        if not landed or signal in since or hop.counter != (signal[3], op.counts):
            return ""
        return f", after {landed:,} of its {op.amount:,} packets"
