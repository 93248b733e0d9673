"""`tallyproof mutate`."""

from enum import StrEnum
from typing import Annotated, cast

import typer

from tallyproof.changes.faults import Effect
from tallyproof.changes.mutate import Conclusion, Mutated, mutate
from tallyproof.changes.mutations import Merge
from tallyproof.cli.options import (
    AsJson,
    Cluster,
    Coq,
    File,
    Settings,
    Timeout,
    finish,
    progress,
    warn_of_model,
)
from tallyproof.counterexample.text import format_chain, format_result
from tallyproof.load import load
from tallyproof.result import EXIT_CODES

HEADINGS: dict[Conclusion, str] = {
    "can-go": "Can go, each taken alone and at this size",
    "needed": "Needed",
    "unknown": "Not decided",
    "ill-formed": "Give no well-formed table",
}
EFFECTS: dict[Effect, str] = {
    "silent": "Faults that can be silent",
    "seen": "Faults that are seen",
    "harmless": "Faults that are harmless",
    "unknown": "Faults that are not decided",
}


class MergeName(StrEnum):
    counters = "counters"
    buffers = "buffers"


def mutate_command(
    file: File,
    settings: Settings = None,
    merge: Annotated[
        list[MergeName] | None, typer.Option(help="Also try merging these; may be repeated.")
    ] = None,
    packets: Annotated[
        bool, typer.Option("--packets", help="Also ask what a dropped or duplicated packet does.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each causal chain.")] = False,
    coq: Coq = True,
    timeout: Timeout = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Find which waits, ordered flags, polls and FIFO entries are needed."""
    with progress(plain_lines=True) as show:
        show("building the table")
        table = load(file, settings or ())
        merges = [cast(Merge, str(name)) for name in merge or ()]
        outcome = mutate(
            table, merges, packets=packets, certify=coq, timeout=timeout, progress=show
        )
    warn_of_model(table)
    finish(outcome, as_json, _format(outcome, explain), EXIT_CODES[outcome.verdict])


def _format(outcome: Mutated, explain: bool) -> list[str]:
    if outcome.verdict != "proved":
        return [
            "Nothing was tried: the schedule is not proved.",
            *format_result(outcome.original).split("\n"),
        ]
    lines = [f"The schedule is proved as it stands. {len(outcome.findings)} changes were tried."]
    for conclusion, heading in HEADINGS.items():
        findings = [finding for finding in outcome.findings if finding.conclusion == conclusion]
        lines += ["", f"{heading} ({len(findings)})"] if findings else []
        for finding in findings:
            result = finding.result
            lines.append(f"  {finding.where}: {finding.change}")
            if conclusion != "can-go":
                lines.append(f"      {result.kind or result.verdict}: {result.message}")
            lines += [f"    {line}" for line in format_chain(result.chain)] if explain else []
    for effect, heading in EFFECTS.items():
        faults = [fault for fault in outcome.faults if fault.effect == effect]
        lines += ["", f"{heading} ({len(faults)})"] if faults else []
        for it in faults:
            lines += [f"  {it.where}: {it.fault} a packet of {it.packet}", f"      {it.why}"]
    return lines
