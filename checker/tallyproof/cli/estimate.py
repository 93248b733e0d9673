"""`tallyproof estimate`: how long a step takes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.output import atomic_file
from tallyproof.changes.sweep import Row
from tallyproof.cli.options import AsJson, Cluster, File, Settings, finish, progress, warn_of_model
from tallyproof.cli.sweep import SweepOption, SweepOut, View, show_sweep
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.table import Table
from tallyproof.timing import export
from tallyproof.timing.estimate import Estimate, estimate, run_table, summarise
from tallyproof.timing.machine_file import MachineFile, machine_for

MachineOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="A bundled machine or a .toml file; by default the one that the table names.",
    ),
]
SWEPT = "latency_us", "communication_us", "communication_share"
MOST_STEPS_SHOWN = 16
LARGEST_SHOWN = 8


def _measure(design: tuple[Table, MachineFile]) -> Row:
    found = estimate(*design)
    return {"estimate": True} | {key: getattr(found, key) for key in SWEPT}


def estimate_command(
    file: File,
    settings: Settings = None,
    machine: MachineOption = None,
    perfetto: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the timeline as a Perfetto trace.")
    ] = None,
    vcd: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the timeline as waveforms.")
    ] = None,
    all_nodes: Annotated[
        bool, typer.Option("--all-nodes", help="Export every node, even of a large machine.")
    ] = False,
    sweep: SweepOption = None,
    sweep_out: SweepOut = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the time of a step by simulation. This proves nothing."""

    def read(path: Path, settings: Sequence[str]) -> tuple[Table, MachineFile]:
        return (table := load(path, settings)), machine_for(table, machine)

    if sweep is not None or sweep_out:
        if perfetto or vcd:
            raise InputError("--perfetto and --vcd save one run; use --set in place of --sweep")
        view = View("Estimated time of a step (not a proof)", SWEPT, SWEPT[:2])
        show_sweep(file, settings or [], sweep, sweep_out, as_json, _measure, view, read)
    with progress("building the table") as stage:
        table = load(file, settings or [])
        stage("simulating")
        run = run_table(table, machine_for(table, machine))
        for path, write in ((perfetto, export.write_perfetto), (vcd, export.write_vcd)):
            if path is not None:
                stage(f"writing {path}")
                with atomic_file(path) as stream:
                    write(run, export.exported_slices(run, all_nodes), stream)
    warn_of_model(table)
    found = summarise(run)
    finish(found, as_json, _lines(found))


def _lines(found: Estimate) -> Iterator[str]:
    yield f"estimate: {found.latency_us:.4g} µs a step on {found.machine}. {found.caveat}"
    yield f"communication: {found.communication_us:.4g} µs, {found.communication_share:.0%}"
    shares = dict(found.phases)
    if 1 < len(found.steps) <= MOST_STEPS_SHOWN:
        shares = {f"step {step}": share for step, share in enumerate(found.steps)} | shares
    if shares:
        yield from ("", "   total µs  communication µs")
    for name, share in shares.items():
        yield f"{share.total_us:11.3f}{share.communication_us:18.3f}  {name}"
    yield from ("", "largest parts of the critical path, in µs a step")
    for part in found.parts[:LARGEST_SHOWN]:
        yield f"{part.duration_us:11.3f}  {part.activity:9}{part.subject}"
    for note in found.notes:
        yield f"note: {note}"
