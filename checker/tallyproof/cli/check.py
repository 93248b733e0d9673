"""`tallyproof check`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from msgspec.structs import replace

from tallyproof.base.deadline import OutOfTime, alarm
from tallyproof.base.output import write_atomically
from tallyproof.changes.sweep import measure_check
from tallyproof.check import DEFAULT_DEPTH, Check, Engine, check, out_of_time
from tallyproof.cli.options import AsJson, Coq, Diagram, File, Settings, Timeout, conclude, progress
from tallyproof.cli.sweep import SweepOption, SweepOut, View, show_sweep
from tallyproof.errors import InputError, blaming
from tallyproof.load import load_unchecked

COLUMNS = "verdict", "kind", "evidence", "operations", "seconds"
CHECKS = View("Verdict, and the time taken to reach it", COLUMNS, ("seconds",))


def check_command(
    file: File,
    settings: Settings = None,
    engine: Annotated[
        Engine, typer.Option(help="auto is static, then TLC if the static rules cannot decide.")
    ] = "auto",
    coq: Coq = True,
    certificate: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Save the proof's certificate.")
    ] = None,
    counterexample: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Save a counterexample, for `replay`.")
    ] = None,
    diagram: Diagram = None,
    depth: Annotated[
        int, typer.Option(min=0, help="Actions that Apalache explores.")
    ] = DEFAULT_DEPTH,
    timeout: Timeout = None,
    sweep: SweepOption = None,
    sweep_out: SweepOut = None,
    as_json: AsJson = False,
) -> None:
    """Prove a schedule safe, or show a counterexample."""
    if certificate is not None and (sweep or engine in ("tlc", "apalache")):
        raise InputError("--certificate: only one check by the static prover gives a certificate")
    if sweep or sweep_out:
        measure = partial(
            measure_check, partial(check, engine=engine, certify=coq, depth=depth, timeout=timeout)
        )
        show_sweep(file, settings or [], sweep, sweep_out, as_json, measure, CHECKS)
    saved = None
    try:
        with alarm(timeout), progress("building the table") as show:
            table = load_unchecked(file, settings or ())
            job = Check(table, timeout, show, keep_certificate=certificate is not None)
            with blaming(file):
                result, saved = job.run(engine, coq, depth), job.certificate
    except OutOfTime:
        result = out_of_time(timeout or 0)
    if certificate is not None and saved is not None:
        write_atomically(certificate, saved)
    elif certificate is not None:
        note = f"there is no certificate, so {certificate} was not written"
        result = replace(result, notes=(*result.notes, note))
    if counterexample is not None and result.verdict == "violated":
        write_atomically(counterexample, msgspec.json.encode(result) + b"\n")
    fix = ["tallyproof", "fix", str(file), *(f"--set={setting}" for setting in settings or ())]
    repairable = result.verdict == "violated" and result.kind != "wrong-result"
    conclude(result, diagram, as_json, *[f"to list repairs: {shlex.join(fix)}"] * repairable)
