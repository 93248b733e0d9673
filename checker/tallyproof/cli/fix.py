"""`tallyproof fix`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.text import plural
from tallyproof.changes.costs import WORDS
from tallyproof.changes.fix import Fixed, Repair, fix
from tallyproof.changes.sites import listed
from tallyproof.cli.options import AsJson, Cluster, File, Settings, Timeout, finish, warn_of_model
from tallyproof.cli.searches import save_table, searching
from tallyproof.counterexample.text import format_result
from tallyproof.result import EXIT_CODES

UNTRIED = {
    "proved": "the schedule is proved as it stands",
    "unknown": "there is no counterexample to go by",
    "violated": "repairs keep the data as it is, and here the data itself is wrong",
}
OUTCOMES = {"unknown": "not decided", "error": "ill formed, or with other data"}


def fix_command(
    file: File,
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FIXED.json", help="Save the first repair, as a table.")
    ] = None,
    timeout: Timeout = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """List proved repairs of a violated schedule, cheapest first."""
    with searching(file, settings or (), out, timeout, as_json) as (table, left, show):
        outcome, repaired = fix(table, file, settings or (), timeout=left, progress=show)
    if outcome.original.kind not in (None, "wrong-result"):  # or else its verdict has them
        warn_of_model(table)
    saved = save_table(out, [*repaired, table][0] if outcome.verdict == "proved" else None)
    finish(outcome, as_json, [*_format(outcome), *saved], EXIT_CODES[outcome.verdict])


def _format(outcome: Fixed) -> Iterator[str]:
    original = outcome.original
    if original.kind in (None, "wrong-result"):
        yield f"Nothing was tried: {UNTRIED[original.verdict]}."
        yield from format_result(original).split("\n")
        return
    yield f"violated ({original.kind}): {original.message}"
    for number, repair in enumerate(outcome.repairs, 1):
        yield from _format_repair(number, repair, outcome.latency_us)
    yield ""
    changes = plural(sum(sum(it.verdicts.values()) for it in outcome.tried), "change")
    on = f" on {outcome.searched_on}" if outcome.searched_on else ""
    late = ", until the time limit" * outcome.timed_out
    yield f"{'No repair was found. ' * (not outcome.repairs)}Tried {changes}{on}{late}."
    for tried in () if outcome.repairs else outcome.tried:
        verdicts = (
            f"{n} {OUTCOMES.get(verdict, verdict)}" for verdict, n in tried.verdicts.items()
        )
        yield f"  {tried.kind}: {', '.join(verdicts)}"


def _format_repair(number: int, repair: Repair, before: float | None) -> Iterator[str]:
    yield ""
    yield f"Repair {number}: proved ({', '.join(repair.proof.evidence)})"
    for edit in repair.edits:
        yield f"  {edit.where}: {edit.change}"
        if edit.only:
            yield f"      only in {plural(len(edit.only), 'client')}: {listed(edit.only, ' ')}"
    added = {words: getattr(repair.cost, key) for key, words in WORDS.items()}
    costs = [f"{words} {round(n, 2):+,}".removesuffix(".0") for words, n in added.items() if n]
    yield f"  cost: {', '.join(costs) or 'no packets, counters or bytes'}"
    if repair.latency_us is not None:
        was = "" if before is None else f", from {before:.3f}"
        yield f"  estimated step: {repair.latency_us:.3f} µs{was}"
