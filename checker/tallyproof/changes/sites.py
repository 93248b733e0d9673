"""Naming operations as a model's author knows them: by source line, on every node at once."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from tallyproof.table import Client, Op, Table, op_name
from tallyproof.table.alike import family
from tallyproof.table.edit import edit_clients, edit_ops
from tallyproof.table.effects import Effects, effects
from tallyproof.table.origins import origin_of

MOST_NAMES = 3


@dataclass(frozen=True)
class Site:
    """The operations of one line that are of one kind and name the like. As it holds no client's
    name, it means the same on a torus of any size."""

    line: str
    kind: str
    buffer: str
    signal: str  # a counter or a flag
    lag: int

    def __call__(self, op: Effects) -> bool:
        return op.op.line == self.line and site_of(op) == self

    def __str__(self) -> str:
        name = self.buffer or self.signal
        word = "on" if self.kind in ("send", "wait") and not self.buffer else "of"
        return (
            f"the {self.kind}"
            + f" {word} {name}" * bool(name)
            + f" with lag {self.lag}" * bool(self.lag)
        )


def site_of(op: Effects) -> Site:
    buffer, signal = op.writes or op.reads or "", op.counts or op.tally or op.flag or ""
    return Site(op.op.line or "", op_name(op.op), family(buffer), family(signal), op.lag)


def edit_phases(
    table: Table, clients: Container[str], edit: Callable[[str, int, list[Op]], list[Op]]
) -> Table:
    """`edit` gets each of `clients`, each phase, and a copy of that step."""

    def edit_client(name: str, client: Client) -> Client:
        shared: dict[tuple[Op, ...], list[Op]] = {}
        steps = (edit(name, phase, list(step)) for phase, step in enumerate(client.steps))
        return replace(client, steps=[shared.setdefault(tuple(step), step) for step in steps])

    return edit_clients(table, lambda name, c: edit_client(name, c) if name in clients else c)


def instances(table: Table, chosen: Callable[[Effects], bool]) -> Iterator[tuple[int, Effects]]:
    """The chosen operations of a round, each with its phase."""
    for name, client in table.clients.items():
        own = {id(op): it for op in client.distinct_ops() if chosen(it := effects(op, name))}
        for phase, step in enumerate(client.steps if own else ()):
            yield from ((phase, own[id(op)]) for op in step if id(op) in own)


class Lined:
    """A `table` in which each `line` is the whole of what the user needs to find an operation:
    its present line and caller, or else its place in the JSON. With `alike`, places in steps and
    clients of one shape are one line."""

    def __init__(self, original: Table, alike: bool = True) -> None:
        self._stated: dict[str | None, str | None] = {}
        self._places = _places(original, alike)
        self.table = edit_clients(edit_ops(original, self._with_origin), self._with_places)

    def restore(self, changed: Table) -> Table:
        """A changed copy of `table`, with the original's lines. New operations have none."""
        return edit_ops(changed, lambda op: [replace(op.op, line=self._stated.get(op.op.line))])

    def _with_origin(self, op: Effects) -> list[Op] | None:
        if not op.op.line:
            return None
        self._stated[line := str(origin_of(op.op.line))] = op.op.line
        return [replace(op.op, line=line)]

    def _with_places(self, name: str, client: Client) -> Client:
        if name not in self._places:
            return client
        steps = [
            [op if op.line else replace(op, line=f"{place}[{k}]") for k, op in enumerate(step)]
            for step, place in zip(client.steps, self._places[name], strict=True)
        ]
        return replace(client, steps=steps)


def _places(table: Table, alike: bool) -> dict[str, list[str]]:
    """Such as "a|b.steps[0|2]", for each step of each client that lacks a line."""
    shapes: dict[object, list[str]] = defaultdict(list)
    steps: dict[str, list[object]] = {}
    for name, client in table.clients.items():
        if not all(op.line for op in client.distinct_ops()):
            steps[name] = [
                tuple(site_of(effects(op, name)) for op in step) if alike else (name, phase)
                for phase, step in enumerate(client.steps)
            ]
            shapes[tuple(steps[name])].append(name)
    places: dict[str, list[str]] = {}
    for names in shapes.values():
        phases: dict[object, list[str]] = defaultdict(list)
        for phase, shape in enumerate(steps[names[0]]):
            phases[shape].append(str(phase))
        own = [f"{listed(names, '|')}.steps[{listed(phases[it], '|')}]" for it in steps[names[0]]]
        places |= dict.fromkeys(names, own)
    return places


def listed(names: Iterable[str], separator: str = ", ") -> str:
    """The first few."""
    shown = list(names)
    return separator.join(shown[:MOST_NAMES] + ["…"] * (len(shown) > MOST_NAMES))
