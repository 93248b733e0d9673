"""A difference between two schedules in words, for a terminal and for the review."""

from tallyproof.base.text import plural
from tallyproof.changes.diff import Change, NewPartners
from tallyproof.table.origins import Origin

MOST_NAMES = 3
HEADINGS = {
    "operations": "Operations and packets (whole machine, a step)",
    "counters": "Counters (whole machine)",
    "memory": "Memory (whole machine)",
    "orderings": "Orderings relied on",
}


def change_words(change: Change) -> tuple[str, str, str]:
    """Its source line, its item, and how that differs."""
    old, new = change.old, change.new
    side = new or old
    assert side is not None
    if old is None or new is None:
        figures = [f"{amount(value)} {key}" for key, value in side.figures.items() if value]
    else:
        pairs = {
            key: (old.figures.get(key, 0), new.figures.get(key, 0))
            for key in old.figures | new.figures
        }
        figures = [f"{key} {amount(a)} -> {amount(b)}" for key, (a, b) in pairs.items() if a != b]
        figures += [f"was {old.what.partition(': ')[2]}"] if old.what != new.what else []
        figures += [_format_partners(change.partners)] if change.partners else []
    return str(Origin(side.line, side.caller)), side.what, "; ".join(figures)


def _format_partners(partners: NewPartners) -> str:
    old, new = ({name for names in side for name in names} for side in (partners.old, partners.new))
    moves = {"loses": sorted(old - new), "gains": sorted(new - old)}
    example = " and ".join(f"{verb} {_listed(names)}" for verb, names in moves.items() if names)
    return (
        f"partners changed for {plural(partners.clients, 'client')}: "
        f"{partners.client} {example or 'has the same ones in other steps'}"
    )


def _listed(names: list[str]) -> str:
    more = [f"{len(names) - MOST_NAMES:,} more"] if len(names) > MOST_NAMES else []
    return ", ".join(names[:MOST_NAMES] + more)


def amount(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}".rstrip("0").removesuffix(".")
