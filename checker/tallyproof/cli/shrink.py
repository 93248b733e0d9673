"""`tallyproof shrink`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.text import plural
from tallyproof.changes.mutate import Conclusion
from tallyproof.changes.shrink import Kept, Shrunk, shrink
from tallyproof.changes.shrink.words import claim, figure_rows, size_claims
from tallyproof.cli.options import AsJson, Cluster, File, Settings, Timeout, finish, warn_of_model
from tallyproof.cli.searches import save_table, searching
from tallyproof.counterexample.text import format_chain, format_result
from tallyproof.result import EXIT_CODES

HEADINGS: dict[Conclusion, str] = {
    "needed": "Not made, as that would be violated",
    "unknown": "Not made, as that is not decided",
    "ill-formed": "Not made, as that gives no table with the same data",
}


def shrink_command(
    file: File,
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="SMALL.json", help="Save the result, as a table.")
    ] = None,
    full_size: Annotated[
        bool, typer.Option("--full-size", help="Search on the full torus, however large.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each causal chain, and each refused merge.")
    ] = False,
    timeout: Timeout = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Take out the synchronisation and memory that a proved schedule does not need."""
    with searching(file, settings or (), out, timeout, as_json) as (table, left, show):
        path = None if full_size else file
        outcome, small = shrink(table, path, settings or (), timeout=left, progress=show)
    if outcome.proof is not None:  # or else the original's verdict has them
        warn_of_model(table)
    lines = [*_format(outcome, explain), *save_table(out, small)]
    finish(outcome, as_json, lines, EXIT_CODES[outcome.verdict])


def _format(outcome: Shrunk, explain: bool) -> Iterator[str]:
    if outcome.proof is None:
        yield "Nothing was tried: the schedule is not proved."
        yield from format_result(outcome.original).split("\n")
        return
    if outcome.verdict != "proved":
        yield f"unknown: the shrunk schedule is not proved: {outcome.proof.message}"
        return
    evidence = ", ".join(outcome.proof.evidence)
    yield f"proved ({evidence}), with {plural(len(outcome.made), 'change')}"
    yield ""
    for what, before, after in [("Whole machine", "before", "after"), *figure_rows(outcome)]:
        yield f"{what:<22}{before:>16}{after:>16}"
    yield from ["", f"Made ({len(outcome.made)})"] if outcome.made else []
    yield from (f"  {made.where}: {made.change}" for made in outcome.made)
    for conclusion, heading in HEADINGS.items():
        if kept := [it for it in outcome.kept if it.conclusion == conclusion]:
            yield from ["", f"{heading} ({len(kept)})", *_format_kept(kept, explain)]
    yield from ["", *size_claims(outcome), claim(outcome)]


def _format_kept(kept: list[Kept], explain: bool) -> Iterator[str]:
    shown = [it for it in kept if explain or it.kind not in ("counters", "buffers")]
    for it in shown:
        yield f"  {it.where}: {it.change}"
        on = f" on {it.torus}" if it.torus else ""
        yield f"      {it.result.kind or it.result.verdict}{on}: {it.result.message}"
        yield from (f"    {line}" for line in format_chain(it.result.chain if explain else ()))
    if merges := len(kept) - len(shown):
        yield f"  {plural(merges, 'merge')} of counters or buffers, which --explain lists"
