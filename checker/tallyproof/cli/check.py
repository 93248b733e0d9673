"""`tallyproof check`."""

import shlex
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import msgspec
import typer
from msgspec.structs import replace

from tallyproof.base.deadline import OutOfTime, alarm
from tallyproof.base.output import write_atomically
from tallyproof.base.text import plural, printable
from tallyproof.check import DEFAULT_DEPTH, Engine, out_of_time
from tallyproof.check.files import (
    FileResult,
    Results,
    check_files,
    check_one,
    check_source,
    find_files,
    gathered,
)
from tallyproof.check.options import Options
from tallyproof.cli.options import (
    AsJson,
    Cluster,
    Coq,
    Diagram,
    Settings,
    Timeout,
    conclude,
    finish,
    progress,
)
from tallyproof.cli.sweep import SweepOption, SweepOut, View, show_sweep
from tallyproof.errors import InputError, TallyproofError
from tallyproof.images.folder import images_folder
from tallyproof.load import open_source
from tallyproof.result import WORST_FIRST, Result

COLUMNS = "verdict", "kind", "evidence", "operations", "seconds"
CHECKS = View("Verdict, and the time taken to reach it", COLUMNS, ("seconds",))


def check_command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Models, tables, plans, images, or folders of them."
        ),
    ],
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
    junit: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Save the verdicts as JUnit XML.")
    ] = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Prove a schedule safe, or show a counterexample."""
    file, options = files[0], Options(engine, coq, depth, timeout, certificate is not None)
    if files[1:] or (file.is_dir() and not images_folder(file)):
        if certificate or counterexample or diagram or sweep or sweep_out:
            raise InputError(
                "--certificate, --counterexample, --diagram and --sweep go with one file only"
            )
        _check_many(find_files(files), settings or (), options, junit, as_json)
    if junit is not None and (sweep or sweep_out):
        raise InputError("--junit does not go with --sweep")
    if certificate is not None and (sweep or engine in ("tlc", "apalache")):
        raise InputError("--certificate: only one check by the static prover gives a certificate")
    if sweep or sweep_out:
        from tallyproof.changes.sweep import measure_check

        measure = partial(measure_check, lambda it: check_source(it, file, options).result)
        show_sweep(file, settings or [], sweep, sweep_out, as_json, measure, CHECKS, open_source)
    saved, started = None, time.monotonic()

    def save_junit(result: Result) -> None:
        checked = FileResult(file=str(file), seconds=time.monotonic() - started, result=result)
        _save_junit(gathered([checked]), junit)

    try:
        with alarm(timeout), progress("building the table") as show:
            result, saved, _ = check_one(file, settings or (), options, show)
    except OutOfTime:
        result = out_of_time(timeout or 0)
    except TallyproofError as error:
        save_junit(Result(verdict="error", message=str(error)))
        raise
    save_junit(result)
    if certificate is not None and saved is not None:
        write_atomically(certificate, saved)
    elif certificate is not None:
        note = f"there is no certificate, so {certificate} was not written"
        result = replace(result, notes=(*result.notes, note))
    if counterexample is not None and result.verdict == "violated":
        write_atomically(counterexample, msgspec.json.encode(result) + b"\n")
    fix = ["tallyproof", "fix", str(file), *(f"--set={setting}" for setting in settings or ())]
    repairable = result.verdict == "violated" and result.kind != "wrong-result" and not result.plan
    conclude(result, diagram, as_json, *[f"to list repairs: {shlex.join(fix)}"] * repairable)


def _check_many(
    files: list[Path], settings: Sequence[str], options: Options, junit: Path | None, as_json: bool
) -> NoReturn:
    """Print a line for each file as it is done, and exit as the worst does."""
    checked = []
    with progress() as show:
        for each in check_files(files, settings, options, show):
            checked.append(each)
            if not as_json:
                print(printable(_line(each)), flush=True)
    results, counts = gathered(checked), Counter(it.result.verdict for it in checked)
    _save_junit(results, junit)
    tally = ", ".join(f"{counts[it]} {it}" for it in reversed(WORST_FIRST) if counts[it])
    finish(results, as_json, [f"{plural(len(checked), 'file')}: {tally}"], results.exit_code)


def _line(checked: FileResult) -> str:
    result = checked.result
    detail = result.kind or ", ".join(result.evidence)
    message = result.message.removeprefix(f"{checked.file}: ").replace("\n", " ")
    message += f" [{plural(len(result.warnings), 'warning')}]" * bool(result.warnings)
    return f"{result.verdict:<8}  {checked.file}" + f" ({detail})" * bool(detail) + f": {message}"


def _save_junit(results: Results, path: Path | None) -> None:
    if path is not None:
        from tallyproof.cli.junit import junit_xml

        write_atomically(path, junit_xml(results))
