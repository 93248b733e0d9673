"""Whether members that should get the same sum add it up in the same order."""

from collections.abc import Sequence
from functools import reduce

import msgspec

from tallyproof.prover.contributions.arrivals import Addition, Arrivals, is_integer
from tallyproof.prover.contributions.declared import Collective
from tallyproof.table.effects import Place


class Sum(msgspec.Struct, eq=False, gc=False):
    """What a hook adds from left to right, or else what `additions` add to `base`."""

    buffer: Place
    parts: "Sequence[Tree]"
    additions: Sequence[Addition] = ()  # one for each part
    base: "Tree | None" = None


Tree = Sum | str  # a leaf is the member that contributes


def staged(buffer: Place, parts: Sequence[Tree | None]) -> Tree | None:
    """None stands for data with no contribution in it."""
    trees = [part for part in parts if part is not None]
    return Sum(buffer, trees) if trees[1:] else next(iter(trees), None)


def accumulated(base: Tree | None, added: Sequence[tuple[Addition, Tree | None]]) -> Tree | None:
    parts, additions = [], []
    for addition, tree in added:
        if tree is not None:
            parts.append(tree)
            additions.append(addition)
    return Sum(additions[0].cell.buffer, parts, additions, base) if parts else base


class Orders:
    """Gives two trees one fingerprint if they round alike. a + b rounds as b + a does."""

    def __init__(self, arrivals: Arrivals, collective: Collective) -> None:
        self.arrivals, self.clients = arrivals, arrivals.history.table.clients
        self.numbers = {client: number for number, client in enumerate(collective.members)}
        stated = (
            self.clients[client].types.get(name or "")
            for client, member in collective.members.items()
            for name in (member.output, member.input)
        )
        self.element = next(filter(None, stated), None)
        self.known: dict[Tree, int] = {}

    def differ(self, one: Tree | None, other: Tree | None) -> bool:
        if one is other or one is None or other is None:
            return False
        return self._fingerprint(one) != self._fingerprint(other)

    def _fingerprint(self, root: Tree) -> int:
        stack = [root]
        while stack:
            if (tree := stack[-1]) in self.known:
                stack.pop()
            elif isinstance(tree, str):
                self.known[tree] = hash((self.numbers[tree], 0, 0))
            else:
                base, added = _flattened(tree)
                parts = [*filter(None, [base]), *(added.values() or tree.parts)]
                if unknown := [part for part in parts if part not in self.known]:
                    stack += unknown
                else:
                    self.known[tree] = self._of_sum(tree, base, added, parts)
        return self.known[root]

    def _of_sum(
        self, tree: Sum, base: Tree | None, added: dict[Addition, Tree], parts: list[Tree]
    ) -> int:
        owner, name = tree.buffer
        element = self.clients[owner].types.get(name) or self.element
        if is_integer(element) if element else added:  # accumulators are of integers by default
            return sum(self.known[part] for part in parts)
        if added and len(parts) > 2:
            order = self.arrivals.in_order(list(added), swap=base is None)
            if order is None:
                return hash(
                    (tree.additions[0].cell, tree.additions[0].layer)
                )  # only copies of this very sum are like it
            parts = [*filter(None, [base]), *(added[addition] for addition in order)]
        return reduce(lambda *pair: hash(tuple(sorted(pair))), (self.known[p] for p in parts))


def _flattened(tree: Sum) -> tuple[Tree | None, dict[Addition, Tree]]:
    """All the additions to an accumulator since it was stored to, and what it held then."""
    if not tree.additions:
        return None, {}
    cell, added = tree.additions[0].cell, list[tuple[Addition, Tree]]()
    base: Tree | None = tree
    while isinstance(base, Sum) and base.additions and base.additions[0].cell is cell:
        added[:0] = zip(base.additions, base.parts, strict=True)
        base = base.base
    return base, dict(added)


def order_warning(one: str, other: str, part: str = "") -> str:
    return (
        f"{one} and {other} add up {part}their results in different orders, so floating-point "
        "results can differ between them; for integers, state the result's type in `types`"
    )
