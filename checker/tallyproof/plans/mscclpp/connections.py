"""What blocks share: semaphores and their tickets, barriers, and the proxy's queues."""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from tallyproof.base.text import plural
from tallyproof.plans.launch import Counter, Launch, block_name
from tallyproof.plans.mscclpp.effects import Request, Signal, Take
from tallyproof.plans.mscclpp.segments import Action, Segment
from tallyproof.plans.plan import Unmodelled, refusal


class Connections(NamedTuple):
    """Of one launch. Each list is in the order in which its actions are served."""

    takes: dict[Counter, list[Action]]
    queues: dict[tuple[int, int], list[Action]]  # by GPU and port channel


def connect(segments: list[Segment], launch: Launch) -> Connections:
    """Also gives each signal and take its counter, and finds the signals that order no data."""
    gives: dict[Counter, list[Action]] = defaultdict(list)
    takes: dict[Counter, list[Action]] = defaultdict(list)
    queues: dict[tuple[int, int], list[Action]] = defaultdict(list)
    for action in (action for segment in segments for action in segment.actions):
        effect = action.effect
        if isinstance(effect, Take):
            takes[effect.counter].append(action)
        elif isinstance(effect, Signal):
            gives[effect.counter].append(action)
        elif isinstance(effect, Request):
            queues[action.segment.code.gpu, effect.port].append(action)
            if effect.signal is not None:
                gives[effect.signal].append(action)
    _check_barriers(segments)
    served = {it: _in_order(its, f"the tickets of {it.name}") for it, its in takes.items()}
    for counter in dict.fromkeys([*takes, *gives]):
        _match(counter, gives[counter], served.get(counter, []), launch)
    ordered = {key: _in_order(its, f"port channel {key[1]}") for key, its in queues.items()}
    return Connections(served, ordered)


def _match(counter: Counter, gives: list[Action], takes: list[Action], launch: Launch) -> None:
    """A launch may be the last, so it cannot wait for the signals of the next. Surplus signals
    only let waits pass sooner, so a run without them is still one that can happen."""
    where = f"{counter.name} at GPU {counter.gpu}"
    if not takes:
        launch.warn(gives[0].site, f"nothing waits on {where}")
        return
    in_turn = all(one.precedes(other) for one, other in pairwise(gives))
    if len(gives) > len(takes):
        launch.doubt(
            takes[0].site,
            f"{where} gets {plural(len(gives), 'signal')} a launch (line {gives[0].site.line}) "
            f"and {plural(len(takes), 'wait')}, so waits come to pass on old signals",
        )
        gives = gives[: len(takes)] if in_turn else gives
    supply = len(gives) + launch.start[counter.gpu].get(counter.name, 0)
    for number, take in enumerate(takes):
        take.counter = counter if number < supply else None
    relaxed = [take.relaxed for take in takes]
    for number, give in enumerate(gives):
        give.counter = counter
        give.weak = give.relaxed or (relaxed[number] if in_turn else any(relaxed))


def _in_order(actions: Iterable[Action], what: str) -> list[Action]:
    """The order of every execution, but that puts between two signals may come in any."""
    by_block: dict[int, deque[Action]] = defaultdict(deque)
    for action in actions:
        by_block[action.segment.code.block].append(action)
    ordered: list[Action] = []
    last, since = list[Action](), list[Action]()
    while heads := [its[0] for its in by_block.values() if its]:
        free = (it for it in heads if not any(other.precedes(it) for other in heads))
        action = next(free, heads[0])
        ordered.append(by_block[action.segment.code.block].popleft())
        only_puts = isinstance(effect := action.effect, Request) and not (
            effect.signal or effect.flush
        )
        for earlier in last if only_puts else last + since:
            if not earlier.precedes(action):
                cause = (
                    f"{action.site.label} of {block_name(*action.segment.code[:2])} competes for "
                    f"{what} with {earlier.site.label} of block {earlier.segment.code.block} "
                    f"(line {earlier.site.line}): no barrier says which comes first"
                )
                raise refusal(action.site.line, cause, Unmodelled)
        if only_puts:
            since.append(action)
        else:
            last, since = [action], []
    return ordered


def _check_barriers(segments: list[Segment]) -> None:
    """Too few blocks are a deadlock, which the prover finds. Too many may meet in any groups."""
    users: dict[tuple[int, int], set[int]] = defaultdict(set)
    sizes: dict[tuple[int, int], int] = {}
    for segment in segments:
        if segment.end is not None and segment.end[1].blocks > 1:
            site, (barrier, blocks) = segment.end
            key = segment.code.gpu, barrier
            users[key].add(segment.code.block)
            if sizes.setdefault(key, blocks) != blocks or len(users[key]) > blocks:
                cause = f"different groups of blocks compete for barrier {barrier} of GPU {key[0]}"
                raise refusal(site.line, cause, Unmodelled)
