"""Sets of phases. A phase is a step's place in the round; a set of them is a bit mask."""

from collections.abc import Iterator

from tallyproof.table.ops import Op
from tallyproof.table.schema import Client


def distinct_steps(client: Client) -> list[tuple[list[Op], int]]:
    """Each different step of a client, with the phases in which it runs."""
    found: dict[int | tuple[Op, ...], int] = {}
    steps: list[tuple[list[Op], int]] = []
    for phase, ops in enumerate(client.steps):
        index = found.get(id(ops))
        if index is None:
            index = found[id(ops)] = found.setdefault(tuple(ops), len(steps))
            if index == len(steps):
                steps.append((ops, 0))
        steps[index] = (ops, steps[index][1] | 1 << phase)
    return steps


def phases_in(mask: int) -> Iterator[int]:
    """The phases of a set, in rising order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
