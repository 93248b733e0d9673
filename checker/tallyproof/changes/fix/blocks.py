"""Moving and inserting operations. A *block* is the operations of one statement, which stay
together: those of one line, and a hook with its reads and writes."""

from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from typing import Literal

from tallyproof.changes.sites import Site
from tallyproof.table import Op, Table
from tallyproof.table.bindings import UNBOUND, bind
from tallyproof.table.edit import edit_steps
from tallyproof.table.effects import Effects, effects

Block = list[Effects]
Side = Literal["before", "after"]
Which = Literal["each", "first", "last"]


def blocks(client: str, step: list[Op]) -> list[Block]:
    ops = [effects(op, client) for op in step]
    cuts = {k for k in range(1, len(ops)) if step[k].line != step[k - 1].line}
    for k, binding in bind(ops).items():
        bound = [it for it in (k, *binding.reads, *binding.writes) if it != UNBOUND]
        cuts.difference_update(range(min(bound) + 1, max(bound) + 1))
    return [ops[first:end] for first, end in pairwise([0, *sorted(cuts), len(ops)])]


def find(step: list[Block], chosen: Callable[[Effects], bool]) -> list[int]:
    return [k for k, block in enumerate(step) if any(map(chosen, block))]


def _edit_blocks(table: Table, site: Site, edit: Callable[[list[Block]], list[Block]]) -> Table:
    def edit_step(client: str, step: list[Op]) -> list[Op]:
        if all(op.line != site.line for op in step):
            return step
        return [op.op for op in chain.from_iterable(edit(blocks(client, step)))]

    return edit_steps(table, edit_step)


def moved(table: Table, site: Site, side: Side, anchor: Site, which: Which) -> Table:
    """Each block of `site` that is not on that `side` of the anchor goes just there. The anchor is
    the first or the last of its site in the step, or with "each" that of the same loop pass."""
    return _edit_blocks(table, site, partial(_move, site, side, anchor, which))


def _move(site: Site, side: Side, anchor: Site, which: Which, step: list[Block]) -> list[Block]:
    movers, anchors = find(step, site), find(step, anchor)
    if which != "each":
        anchors = (anchors[:1] if which == "first" else anchors[-1:]) * len(movers)
    if len(anchors) != len(movers):
        return step
    places: dict[int, float] = {}
    for mover, at in zip(movers, anchors, strict=True):
        if mover != at and (mover < at) == (side == "after"):
            places[mover] = at + (0.5 if side == "after" else -0.5)
    return [step[k] for k in sorted(range(len(step)), key=lambda k: places.get(k, k))]


def inserted(table: Table, site: Site, op: Op) -> Table:
    """With `op` before each block of the site, unless one of its kind is there."""

    def insert(step: list[Block]) -> list[Block]:
        for k in reversed(find(step, site)):
            if k == 0 or type(step[k - 1][-1].op) is not type(op):
                step.insert(k, [effects(op, "")])
        return step

    return _edit_blocks(table, site, insert)
