"""`tallyproof diff`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.text import plural
from tallyproof.changes.diff import Change, Difference, NewPartners, diff
from tallyproof.cli.options import AsJson, Coq, Settings, Timeout, finish, progress, warn_of_model
from tallyproof.counterexample.text import format_chain
from tallyproof.load import load
from tallyproof.table.origins import Origin

MOST_NAMES = 3
HEADINGS = {
    "operations": "Operations and packets (whole machine, a step)",
    "counters": "Counters (whole machine)",
    "memory": "Memory (whole machine)",
    "orderings": "Orderings relied on",
}


def diff_command(
    old: Annotated[Path, typer.Argument(help="The model or table before the change.")],
    new: Annotated[Path, typer.Argument(help="The one after it; it may be the same file.")],
    settings: Settings = None,
    set_old: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Like --set, for OLD alone.")
    ] = None,
    set_new: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Like --set, for NEW alone.")
    ] = None,
    coq: Coq = True,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Show both verdicts and what changed, by source line. The exit code is NEW's."""
    with progress("building the tables") as show:
        before, after = (
            load(file, [*(settings or ()), *(own or ())])
            for file, own in ((old, set_old), (new, set_new))
        )
        difference = diff(before, after, certify=coq, timeout=timeout, progress=show)
    warn_of_model(before)
    warn_of_model(after)
    finish(difference, as_json, _format(difference), difference.new.exit_code)


def _format(difference: Difference) -> list[str]:
    lines = []
    for side, result in (("old", difference.old), ("new", difference.new)):
        backing = result.kind or ", ".join(result.evidence) or "no evidence"
        lines.append(f"{side}: {result.verdict} ({backing}): {result.message}")
        lines += format_chain(result.chain)
    lines += ["", "Parameters"] if difference.settings else []
    lines += [f"  {key}: {old} -> {new}" for key, (old, new) in difference.settings.items()]
    lines += ["", f"{'Totals':<38}{'old':>12}{'new':>12}"]
    for key, (before, after) in difference.totals.items():
        lines.append(f"  {key:<36}{_number(before):>12}{_number(after):>12}")
    for topic, changes in groupby(difference.changes, lambda change: change.topic):
        lines += ["", HEADINGS[topic], *map(_format_change, changes)]
    if difference.old.digest == difference.new.digest:
        lines += ["", "The tables are the same."]
    elif not difference.changes:
        lines += [
            "",
            "The tables differ, but no line's totals or partners do; the order may have changed.",
        ]
    return lines


def _format_change(change: Change) -> str:
    old, new = change.old, change.new
    side = new or old
    assert side is not None
    text = f"{Origin(side.line, side.caller)}  {side.what}".strip()
    if old is None or new is None:
        figures = [f"{_number(value)} {key}" for key, value in side.figures.items() if value]
    else:
        pairs = {
            key: (old.figures.get(key, 0), new.figures.get(key, 0))
            for key in old.figures | new.figures
        }
        figures = [f"{key} {_number(a)} -> {_number(b)}" for key, (a, b) in pairs.items() if a != b]
        figures += [f"was {old.what.partition(': ')[2]}"] if old.what != new.what else []
        figures += [_format_partners(change.partners)] if change.partners else []
    mark = "+" if old is None else "-" if new is None else "~"
    return f"  {mark} {text}" + (f" ({'; '.join(figures)})" if figures else "")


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


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}".rstrip("0").removesuffix(".")
