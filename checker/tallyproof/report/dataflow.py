"""The flow of data through a round, with like stages on like clients folded into one."""

from collections import defaultdict

import msgspec

from tallyproof.table import Compute, Table
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects, effects


class Stage(msgspec.Struct, frozen=True, order=True):
    """A compute stage of a kind of client. With no hook, whatever the client does outside one."""

    client: str
    hook: str


class Flow(msgspec.Struct, frozen=True):
    source: Stage
    target: Stage
    buffers: tuple[str, ...]
    signals: tuple[str, ...]  # counters and flags whose packets carry no data


_Place = tuple[bool, str, str]  # whether a counter, the kind of its owner, the family of its name


def dataflow(table: Table) -> list[Flow]:
    """A write belongs to the stage before it, and a read or wait to the stage after it.

    A stage that would be left without input or output is joined, by a flow of nothing, to its
    neighbour in its client's program.
    """
    kinds = client_kinds(table)
    producers: dict[_Place, set[Stage]] = defaultdict(set)
    consumers: dict[_Place, set[Stage]] = defaultdict(set)
    names: dict[tuple[Stage, Stage], set[_Place]] = {}
    for name, client in table.clients.items():
        places_of = {id(op): _places(effects(op, name), kinds) for op in client.distinct_ops()}
        for ops in client.shared_steps().values():
            stage = outside = Stage(kinds[name], "")
            needs: set[_Place] = set()
            relays = False  # whether something is sent between those needs and the next stage
            for op in ops:
                if isinstance(op, Compute):
                    before, stage = stage, Stage(kinds[name], family(op.hook or "compute"))
                    if before not in (outside, stage):
                        names.setdefault((before, stage), set())
                    for place in needs:
                        consumers[place].add(stage)
                    needs, relays = set(), False
                else:
                    inputs, outputs = places_of[id(op)]
                    for place in outputs:
                        producers[place].add(stage)
                        relays = relays or bool(needs)
                    needs.update(inputs)
            for place in needs if stage == outside or relays else ():
                consumers[place].add(stage)
    for place, sources in producers.items():
        for source in sources:
            for target in consumers.get(place, ()):
                names.setdefault((source, target), set()).add(place)
    fed = {target for (_, target), places in names.items() if places}
    feeding = {source for (source, _), places in names.items() if places}
    return [
        Flow(
            *pair,
            tuple(sorted({name for signal, _, name in places if not signal})),
            tuple(sorted({name for signal, _, name in places if signal})),
        )
        for pair, places in sorted(names.items())
        if places or pair[0] not in feeding or pair[1] not in fed
    ]


def _places(op: Effects, kinds: dict[str, str]) -> tuple[list[_Place], list[_Place]]:
    """What an operation needs, and what it provides. A clear is neither."""
    if op.sort == "zeros":
        return [], []
    need, signal = op.read or op.waits_on, op.writes is None
    provides = op.counted + op.flagged if signal else op.written
    return (
        [(op.reads is None, kinds[need[0]], family(need[1]))] if need else [],
        [(signal, kinds[owner], family(name)) for owner, name in provides],
    )
