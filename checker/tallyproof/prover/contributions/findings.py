"""What following a collective can end in, and how it is told."""

from collections.abc import Sequence
from typing import NamedTuple

from tallyproof.base.text import plural
from tallyproof.prover.contributions.history import Write
from tallyproof.result import Link, Result
from tallyproof.table import Table
from tallyproof.table.origins import origin_of
from tallyproof.table.words import describe_op

MAX_LINKS = 8
RACE_FREE = "the schedule is free of races and deadlock; only what it delivers is not established"


class Hop(NamedTuple):
    write: Write
    step: int
    remark: str


class Wrong(NamedTuple):
    """A result that is wrong whatever the table leaves unsaid."""

    message: str
    way: Sequence[Hop]  # the last is at fault
    notes: tuple[str, ...] = ()


class Doubt(NamedTuple):
    """A result that cannot be followed. The message says what to state."""

    message: str


def where(write: Write) -> str:
    """Its source line, or else its place in the table's JSON."""
    phases, position, op = write.site
    return str(origin_of(op.op.line)) or f"clients.{op.client}.steps[{phases[0]}][{position}]"


def as_result(table: Table, collective: str, finding: Wrong | Doubt) -> Result:
    message = f"in {collective}, {finding.message}"
    if isinstance(finding, Doubt):
        return Result(verdict="unknown", message=message, notes=(RACE_FREE,))
    way, links = finding.way, list[Link]()
    if (skipped := len(way) - MAX_LINKS) > 0:
        remark = f"{way[0].remark}; {plural(skipped, 'more write')} on its way not shown"
        way = [way[0]._replace(remark=remark), *way[1 - MAX_LINKS :]]
    for write, step, remark in way:
        op = write.op
        to = write.buffer[0] if op.injects else None
        links.append(
            Link(
                op.client,
                step % table.period,
                write.site.position,
                f"{describe_op(op, to)}: {remark}",
                "violation" if len(links) == len(way) - 1 else "cause",
                to,
                node=table.clients[op.client].node,
                **origin_of(op.op.line)._asdict(),
            )
        )
    return Result(
        verdict="violated",
        kind="wrong-result",
        message=message,
        evidence=("static",),
        notes=finding.notes,
        chain=tuple(links),
    )
