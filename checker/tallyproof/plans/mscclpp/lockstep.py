"""The other bound on a block's threads.

The table lets them run apart, which shows every race. But one thread serves many cells in turn, so
it can be held up more than the table says, though never more than if the whole block kept in step.
"""

from collections import Counter, defaultdict, deque

from tallyproof.plans.launch import Launch, Program
from tallyproof.table.effects import Effects, Place, effects


def doubt_lockstep(launch: Launch, blocks: set[str]) -> None:
    """Run the first launch with each block's operations in the order in which they were written."""
    lists: dict[str, deque[tuple[Program, int]]] = defaultdict(deque)
    written = Counter[str]()
    for program in launch.order:
        owner = " ".join(program.name.split()[:4])
        lists[owner if owner in blocks else program.name].append((program, written[program.name]))
        written[program.name] += 1
    counts = Counter[Place | None]()
    for caller in launch.callers:
        counts.update({(caller.name, it): n for it, n in launch.start[caller.gpu].items()})
        counts[caller.name, "launch"] = 1
    taken, blocked = Counter[tuple[str, Place | None]](), defaultdict[Place | None, list[str]](list)
    ready = list(lists)
    while ready:
        rest = lists[owner := ready.pop()]
        while rest:
            op = _effects(*rest[0])
            needed = taken[op.client, op.waits_on] + op.amount if op.blocks == "counter" else 1
            if op.waits_on is not None and counts[op.waits_on] < needed:
                blocked[op.waits_on].append(owner)
                break
            taken[op.client, op.waits_on] = needed
            for place in op.counted + op.flagged:
                counts[place] += 1
                ready += blocked.pop(place, ())
            rest.popleft()
    for owner in (it for it, rest in lists.items() if rest and it in blocks):
        program, index = lists[owner][0]
        site, text = program.sayings[0][index]
        cause = (
            f"{owner} never gets past {site.label} if the threads of each block keep in step, and "
            f"whether they have to is not known: it {text}"
        )
        launch.doubt(site, cause)
        return


def _effects(program: Program, index: int) -> Effects:
    return effects(program.steps[0][index], program.name)
