"""A result as text for a terminal."""

from collections.abc import Sequence

from tallyproof.base.text import printable
from tallyproof.result import Link, Result
from tallyproof.table.origins import Origin

MARKS = {"cause": "", "late": "LATE", "violation": "FAILS", "stuck": "STUCK"}


def format_result(result: Result) -> str:
    """The verdict, its reason and, for a violation, the causal chain."""
    kind = f" ({result.kind})" if result.kind else ""
    lines = [f"{result.verdict}{kind}: {result.message}"]
    lines += format_chain(result.chain)
    if result.evidence:
        lines.append(f"evidence: {', '.join(result.evidence)}")
    if result.bound:
        lines.append("bound: " + ", ".join(f"{key} {size}" for key, size in result.bound.items()))
    if result.digest and "operations" in result.stats:
        sizes = "{clients:,} clients, {operations:,} operations in a round of {period:,}"
        lines.append(f"table: {result.digest[:16]}, {sizes.format(**result.stats)}")
    if result.disjoint_slots:
        names = ", ".join(result.disjoint_slots)
        lines.append(
            f"assumes: writers that share a step and version have disjoint slots in {names}"
        )
    if result.plan:
        lines += [f"assumes: {assumption}" for assumption in result.plan.assumes]
    lines += [f"note: {note}" for note in result.notes]
    lines += [f"warning: {warning}" for warning in result.warnings]
    return "\n".join(map(printable, lines))


def format_chain(chain: Sequence[Link]) -> list[str]:
    return [line for number, link in enumerate(chain, 1) for line in _format_link(number, link)]


def _format_link(number: int, link: Link) -> list[str]:
    where = [f"step {link.step}", str(Origin(link.line, link.caller)) or f"op {link.op}"]
    if link.place is not None:
        where = [link.place, *filter(None, [link.line])]
    elif link.node is not None:
        where.insert(0, f"node ({','.join(map(str, link.node))})")
    return [
        f"{number:>3}. {MARKS[link.role]:<5} {link.client}  [{', '.join(where)}]",
        f"{'':>13}{link.text}",
    ]
