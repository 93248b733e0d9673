"""Explains a deadlock: who waits for whom, and the FIFO that holds them up, if one does."""

from collections import defaultdict

from tallyproof.base.text import plural
from tallyproof.counterexample.chain import After, Chain, Explanation
from tallyproof.counterexample.replay import Replay
from tallyproof.machine.deadlock import Outlook, never_pops
from tallyproof.machine.interpreter import Copy
from tallyproof.machine.wiring import route
from tallyproof.table.effects import Effects, Place

MAX_STUCK_SHOWN = 6
MAX_MESSAGES_SHOWN = 3


def explain_deadlock(replay: Replay, stuck: list[str]) -> Explanation:
    """One sentence on why the `stuck` clients never move again, and who waits for whom."""
    chain, is_stuck = Chain(replay), dict.fromkeys(stuck)
    cause: After = ()
    jammed = replay.jammed_by is not None and never_pops(replay, replay.jammed_by, is_stuck)
    cut_off = {} if jammed else _cut_off(replay, is_stuck)
    owner = replay.jammed_by if jammed else next((it[3] for it in cut_off.values()), None)
    if owner is None:
        first = min(stuck, key=lambda client: _shortfall_rank(replay, client))
        blocked = chain.describe((first, *replay.position[first]))
        message = f"in step {replay.position[first][0]}, {first} {blocked} for ever"
    else:
        for packet, count in replay.fifos.get(owner, ())[-MAX_MESSAGES_SHOWN:]:
            cause += chain.add(packet, f"{count:,} in the FIFO")
        first = owner if owner in (cut_off or stuck) else next(iter(cut_off or stuck))
        effect = "jams the network" if jammed else "fills up" if replay.room(owner) else "is full"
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
        feeders = sorted(replay.wiring.helpers(op), key=lambda it: (replay.position[it][0], it))
        step = replay.position[following][0]
        if op.watched and len(shown) == 1:
            cause += _add_stores(chain, op, op.watched)
            if len(chain.links) < 2 and all(replay.position[it][0] > step for it in feeders):
                remark, feeders = f"{remark}; all who store there are past step {step}", []
        chain.add((following, *replay.position[following]), remark, "stuck", cause)
        cause = ()
        if jammed:
            break
        if following in cut_off:
            chain.add(cut_off[following], "never finds room, and holds up what follows it", "late")
            break
        following = next((c for c in feeders if c in is_stuck and c not in shown), None)
    return f"{message}; {plural(len(stuck), 'client')} can never go on", tuple(chain.links)


def _add_stores(chain: Chain, op: Effects, flag: Place) -> After:
    """The store that an await has missed, if it has, and the one whose value it is left with."""
    replay, stores = chain.replay, chain.replay.landings[flag]
    wanted = replay.wiring.value(op, replay.position[op.client][0], flag)

    def value(store: Copy) -> int:
        return replay.wiring.value(replay.op_at(*store[:3]), store[1], flag)

    cause: After = ()
    seen = max(
        (it.landings.stop for it in replay.waits[op.client] if it.counter == flag), default=0
    )
    for missed in [store for store in stores[seen:] if op.passes(value(store), wanted)][-1:]:
        cause = chain.add(missed, "would let the await pass, but is overwritten")
    return chain.add(stores[-1], "is the last store to land", after=cause) if stores else ()


def _cut_off(replay: Replay, stuck: dict[str, None]) -> dict[str, Copy]:
    """The clients that wait for something behind a message that never finds room, and that."""
    outlook, blocking = Outlook(replay, stuck, jammed=False), dict[tuple[str, str], Copy]()
    behind: dict[tuple[str, str], list[Effects]] = defaultdict(list)
    for key in sorted(replay.network):
        op, lane = replay.op_at(*key[:3]), (key[0], key[3])
        if lane in blocking:
            behind[lane].append(op)
        elif op.posts and (*lane, "fenced") in outlook.closed:  # a fence waits for any message
            blocking[lane] = key
    barred: dict[Place | None, Copy] = {}
    for (sender, owner), message in blocking.items():
        for op in behind[sender, owner] if sender in stuck else replay.wiring.round_of(sender):
            if (sender, owner, route(op)) in outlook.closed:
                barred |= {place: message for place in op.counted + op.flagged if place[0] == owner}
    own = {sender: message for (sender, _), message in blocking.items()}
    found = {
        op.client: own.get(op.client) if op.blocks == "arrivals" else barred.get(op.waits_on)
        for op in map(replay.next_op, stuck)
    }
    return {client: message for client, message in found.items() if message}


def _shortfall_rank(replay: Replay, client: str) -> tuple[int, bool, int]:
    """Orders stuck clients so that the likeliest origin comes first: the earliest step, and a
    wait that is short although all who feed it in that step have done so."""
    op, step = replay.next_op(client), replay.position[client][0]
    if (counter := op.waits_on) is None:
        return step, True, 0
    due = any(_raises_later(replay, feeder, counter, step) for feeder in replay.wiring.helpers(op))
    return step, due, op.amount - replay.pending.get((client, counter), 0)


def _raises_later(replay: Replay, feeder: str, counter: tuple[str, str], step: int) -> bool:
    at_step, index = replay.position[feeder]
    remaining = replay.wiring.steps[feeder][at_step % replay.wiring.period][index:]
    return at_step <= step and any(counter in op.counted + op.flagged for op in remaining)
