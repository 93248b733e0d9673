"""`tallyproof diff`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.changes.diff import Change, Difference, diff
from tallyproof.changes.diff_words import HEADINGS, amount, change_words
from tallyproof.cli.options import AsJson, Coq, Settings, Timeout, finish, progress, warn_of_model
from tallyproof.counterexample.text import format_chain
from tallyproof.load import load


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
        lines.append(f"  {key:<36}{amount(before):>12}{amount(after):>12}")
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
    mark = "+" if change.old is None else "-" if change.new is None else "~"
    where, what, figures = change_words(change)
    return f"  {mark} " + f"{where}  {what}".strip() + (f" ({figures})" if figures else "")
