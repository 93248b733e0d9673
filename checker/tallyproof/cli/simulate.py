"""`tallyproof simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.text import plural
from tallyproof.cli.options import AsJson, Timeout, finish, progress
from tallyproof.generator.folder import write_folder
from tallyproof.sequencer.assertions import ASSERTIONS
from tallyproof.sequencer.simulate import EXIT_CODES, Bench, Run, simulate
from tallyproof.trace.verdict import Engine

MOST = 2**31 - 1


def simulate_command(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder DIR/images.")],
    steps: Annotated[int, typer.Option(min=1, max=MOST, help="For every client to complete.")] = 16,
    seed: Annotated[int, typer.Option(min=0, max=MOST, help="That of the first run.")] = 1,
    runs: Annotated[int, typer.Option(min=1, max=MOST, help="Each has the next seed.")] = 1,
    extra: Annotated[
        list[Path] | None,
        typer.Option(
            "--with", metavar="FILE", help="More SystemVerilog, or your own node; may be repeated."
        ),
    ] = None,
    assertions: Annotated[
        bool, typer.Option("--assertions", help="Bind the assertions of the review's requirements.")
    ] = False,
    traces: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each run's trace, as SEED.jsonl.")
    ] = None,
    sources: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the SystemVerilog there, and stop.")
    ] = None,
    engine: Annotated[Engine | None, typer.Option(help="As for `validate`.")] = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Run images on the reference sequencer under Verilator, and validate the traces."""
    with progress("decoding the images") as show:
        bench = Bench(images, [*(extra or ()), *[ASSERTIONS] * assertions])
        if sources is not None:
            files = bench.sources | {"machine.txt": bench.machine_file().encode()}
            write_folder(sources, files, bench.images.index.table)
        else:
            found = simulate(bench, range(seed, seed + runs), steps, engine, timeout, traces, show)
    if sources is not None:
        finish({"format": 1, "files": list(files)}, as_json, [str(sources / it) for it in files])
    summary = f"{found.verdict}: {plural(runs, 'run')} of {plural(steps, 'step')}"
    finish(found, as_json, [*map(_line, found.runs), summary], EXIT_CODES[found.verdict])


def _line(run: Run) -> str:
    if run.verdict == "valid":
        return f"seed {run.seed}: valid, {plural(run.events, 'event')}"
    parts = f"seed {run.seed}", run.verdict, run.line and f"line {run.line}", run.kind, run.message
    return ": ".join(map(str, filter(None, parts)))
