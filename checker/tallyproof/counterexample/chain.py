"""Cuts a replayed execution down to the few events that explain its violation."""

from bisect import bisect_left
from typing import Literal

from tallyproof.base.text import plural
from tallyproof.counterexample.replay import PassedWait, Replay
from tallyproof.machine.interpreter import Copy, Instance, Violation
from tallyproof.result import Link
from tallyproof.table.origins import origin_of
from tallyproof.table.words import describe_op

MAX_HOPS = 4
WAITS_LOOKED_BACK = 40
MAX_STUCK_SHOWN = 6
MAX_MESSAGES_SHOWN = 3

Hop = tuple[Copy, PassedWait]  # a packet, and the wait that counted it
Explanation = tuple[str, tuple[Link, ...]]


class _Chain:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.links: list[Link] = []

    def add(
        self,
        subject: Instance | Copy,
        remark: str = "",
        role: Literal["cause", "late", "violation", "stuck"] = "cause",
        after: tuple[int, ...] = (),
        to: str | None = None,
    ) -> tuple[int, ...]:
        """Append a link, and return it as the `after` of another."""
        client, step, index = subject[:3]
        to = subject[3] if len(subject) == 4 else to
        op = self.replay.op_at(client, step, index)
        to = to if op.injects else None
        text = describe_op(op, to) + (f": {remark}" if remark else "")
        node = self.replay.table.clients[client].node
        self.links.append(
            Link(client, step, index, text, role, to, after, node, *origin_of(op.op.line))
        )
        return (len(self.links) - 1,)

    def add_hops(self, hops: list[Hop]) -> tuple[int, ...]:
        last: tuple[int, ...] = ()
        for packet, wait in hops:
            last = self.add(wait.instance, "passes", after=self.add(packet, after=last))
        return last

    def waits_before(self, instance: Instance) -> list[PassedWait]:
        waits = self.replay.waits.get(instance[0], [])
        end = bisect_left(waits, instance, key=lambda wait: wait.instance)
        return waits[max(0, end - WAITS_LOOKED_BACK) : end]

    def counted_by(self, wait: PassedWait) -> list[Copy]:
        return self.replay.landings[wait.counter][wait.landings.start : wait.landings.stop]

    def release_of(self, instance: Instance, victim: str) -> list[Hop]:
        """The messages that let `instance` go ahead, from the `victim`'s last word if near."""
        if instance[0] == victim:
            return []
        paths: list[tuple[Instance, list[Hop]]] = [(instance, [])]
        visited = {instance[0]}
        nearest: list[Hop] = []
        for _ in range(MAX_HOPS):
            latest: dict[str, list[Hop]] = {}
            for end, hops in paths:
                for wait in self.waits_before(end):
                    for packet in self.counted_by(wait):
                        known = latest.get(packet[0])
                        if packet[0] not in visited and (known is None or known[0][0] < packet):
                            latest[packet[0]] = [(packet, wait), *hops]
                        if not hops:
                            nearest = [(packet, wait)]
            if victim in latest:
                return latest[victim]
            visited.update(latest)
            paths = [(hops[0][0][:3], hops) for hops in latest.values()]
        return nearest


def explain_violation(replay: Replay, violation: Violation) -> Explanation:
    """One sentence on the violation at which `replay` stopped, and the chain behind it."""
    assert replay.acting is not None
    chain, acting, other = _Chain(replay), replay.acting, violation.other
    owner, name = violation.where
    client, step = acting[:2]
    if violation.kind == "lost-count":
        pending = plural(replay.pending[client, violation.where], "count")
        early: tuple[int, ...] = ()
        for packet in replay.landings[violation.where][-1:]:
            early = chain.add(
                packet, "lands", after=chain.add_hops(chain.release_of(packet[:3], client))
            )
        chain.add(acting, f"wipes {pending}", "violation", early)
        message = f"{client} resets {name} at {owner} with {pending} not waited for"
        return message, tuple(chain.links)
    assert other is not None
    if violation.kind == "counter-overflow":
        pending = plural(replay.pending[other[0], violation.where], "count")
        chain.add(other, "still to come", "late")
        cause = chain.add_hops(chain.release_of(acting[:3], other[0]))
        chain.add(acting, f"{pending} are now pending", "violation", cause)
        message = (
            f"counter {name} at {owner} holds {pending} that {other[0]} has not waited for, "
            f"more than {plural(replay.table.counter_bits, 'bit')} can"
        )
    elif violation.kind == "premature-read":
        message = _explain_early_read(chain, violation, acting, other)
    else:
        cause = chain.add_hops(chain.release_of(other, client))
        early = chain.add(other, "lands first", after=cause, to=owner)
        if violation.kind == "overwrite":
            chain.add(
                acting, f"comes too late for step {_expected(replay, acting)}", "violation", early
            )
            verb = "clears" if replay.op_at(*acting[:3]).sort == "zeros" else "reads"
            message = (
                f"{client} {verb} {name} at {owner} for step {_expected(replay, acting)}, but "
                f"{other[0]} has already overwritten it in step {other[1]}"
            )
        else:
            chain.add(acting, "lands on newer data", "violation", early)
            message = (
                f"{client}'s write of step {step} lands in {name} at {owner} after "
                f"{other[0]}'s of step {other[1]}"
            )
    return message, tuple(chain.links)


def _expected(replay: Replay, reader: Instance | Copy) -> int:
    return reader[1] - replay.op_at(*reader[:3]).lag


def _explain_early_read(
    chain: _Chain, violation: Violation, reader: Instance | Copy, late: Instance
) -> str:
    replay, (owner, name) = chain.replay, violation.where
    op = replay.op_at(*late)
    if (*late, owner) in replay.network:
        state = "still in the network"
    else:
        state = "still in the FIFO" if replay.position[late[0]] > late[1:] else "not yet issued"
    chain.add(late, state, "late", to=owner)
    waits = chain.waits_before(reader[:3])
    own_counter = (owner, op.counts)
    meant = [wait for wait in waits if wait.counter == own_counter] or [
        wait for wait in waits if any(packet[0] == late[0] for packet in chain.counted_by(wait))
    ]
    cause: tuple[int, ...] = ()
    for wait in (meant or waits)[-1:]:
        counted = [packet for packet in chain.counted_by(wait) if packet != (*late, owner)]
        stand_ins = [
            packet
            for packet in counted
            if wait.counter == own_counter
            and (packet[1] != late[1] or replay.op_at(*packet[:3]).writes != name)
        ]
        if stand_ins:
            cause = chain.add(stand_ins[-1], "is counted in its place")
        elif from_same_sender := [packet for packet in counted if packet[0] == late[0]]:
            cause = chain.add(from_same_sender[-1], "lands")
        cause = chain.add(wait.instance, "passes without the late one", after=cause)
    chain.add(reader, f"step {_expected(replay, reader)} is incomplete", "violation", cause)
    return (
        f"{reader[0]} reads {name} at {owner} for step {_expected(replay, reader)} while "
        f"{late[0]}'s write of step {late[1]} is {state}"
    )


def explain_deadlock(replay: Replay, stuck: list[str]) -> Explanation:
    """One sentence on why the `stuck` clients never move again, and who waits for whom."""
    chain = _Chain(replay)
    full = [owner for owner in replay.fifos if not replay.room(owner)]
    owner = replay.jammed_by or next((owner for owner in full if owner in stuck), None)
    cause: tuple[int, ...] = ()
    if owner is None:
        first = min(stuck, key=lambda client: _shortfall_rank(replay, client))
        blocked = describe_op(replay.next_op(first))
        message = f"in step {replay.position[first][0]}, {first} {blocked} for ever"
    else:
        for packet, count in replay.fifos[owner][-MAX_MESSAGES_SHOWN:]:
            cause += chain.add(packet, f"{count:,} in the FIFO")
        first = owner if owner in stuck else stuck[0]
        effect = "jams the network" if replay.jammed_by else "is full"
        depth = replay.table.clients[owner].fifo
        message = f"the FIFO of {owner} (depth {depth}) {effect}, and it never pops again"
    shown: list[str] = []
    following: str | None = first
    while following is not None and len(shown) < MAX_STUCK_SHOWN:
        shown.append(following)
        op = replay.next_op(following)
        remark = replay.obstacle(op) or ""
        if following == owner and not op.polls:
            remark += ", and it does not poll here"
        chain.add((following, *replay.position[following]), remark, "stuck", cause)
        cause = ()
        if (counter := op.awaited) is None or replay.jammed_by is not None:
            break
        if late := [
            key for key in replay.network if (key[3], replay.op_at(*key[:3]).counts) == counter
        ]:
            chain.add(late[0], "can never land", "late")
            break
        feeders = sorted(feeder for feeder, _ in replay.wiring.feeders.get(counter, ()))
        following = next((c for c in feeders if c in stuck and c not in shown), None)
    return f"{message}; {plural(len(stuck), 'client')} can never go on", tuple(chain.links)


def _shortfall_rank(replay: Replay, client: str) -> tuple[int, bool, int]:
    """Orders stuck clients so that the likeliest origin comes first: the earliest step, and a
    wait that is short although all who feed it in that step have done so."""
    op, step = replay.next_op(client), replay.position[client][0]
    if (counter := op.awaited) is None:
        return step, True, 0
    due = any(
        _raises_later(replay, feeder, counter, step)
        for feeder, _ in replay.wiring.feeders.get(counter, ())
    )
    return step, due, op.amount - replay.pending[client, counter]


def _raises_later(replay: Replay, feeder: str, counter: tuple[str, str], step: int) -> bool:
    at_step, index = replay.position[feeder]
    remaining = replay.wiring.steps[feeder][at_step % replay.wiring.period][index:]
    return at_step <= step and any(counter in op.counted for op in remaining)
