"""`tallyproof routing`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tallyproof.base.dot import write_graph
from tallyproof.cli.options import AsJson, Diagram, Settings, finish
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.result import EXIT_CODES
from tallyproof.routing.dependencies import check_routing
from tallyproof.routing.figure import cycle_figure, describe_channel
from tallyproof.routing.scheme import Scheme
from tallyproof.table.torus import checked_torus, torus_of
from tallyproof.timing.machine_file import machine_for


def routing_command(
    file: Annotated[
        Path | None, typer.Argument(help="A model or table; its machine file gives the scheme.")
    ] = None,
    settings: Settings = None,
    torus: Annotated[str | None, typer.Option(help="Such as 8x8x16, in place of a file.")] = None,
    order: Annotated[str | None, typer.Option(metavar="dimension|direction")] = None,
    rule: Annotated[str | None, typer.Option(metavar="dateline|bubble|none")] = None,
    adaptive: Annotated[str | None, typer.Option(metavar="no|with-escape|without-escape")] = None,
    diagram: Diagram = None,
    as_json: AsJson = False,
) -> None:
    """Check that the torus's routing cannot deadlock."""
    shape, scheme = _network(file, settings or [], torus)
    chosen = {"order": order, "rule": rule, "adaptive": adaptive}
    if chosen := {key: value for key, value in chosen.items() if value is not None}:
        try:
            scheme = msgspec.convert(
                msgspec.to_builtins(scheme) | chosen | {"source": "assumed"}, Scheme
            )
        except msgspec.ValidationError as error:
            raise InputError(f"{str(error).replace('$.', '--')}; see --help") from None
    routing = check_routing(shape, scheme)
    if diagram is not None and routing.cycle:
        write_graph(cycle_figure(routing), diagram)
    lines = [
        f"{routing.verdict}: {routing.message}",
        *(f"  {describe_channel(c)}" for c in routing.cycle),
    ]
    lines.append(f"{routing.dependencies:,} dependencies; the scheme is {scheme.source}")
    finish(routing, as_json, lines, EXIT_CODES[routing.verdict])


def _network(
    file: Path | None, settings: list[str], torus: str | None
) -> tuple[tuple[int, ...], Scheme]:
    if file is not None and torus is None:
        table = load(file, settings)
        found, machine = torus_of(table), machine_for(table, None)
        if found is None or machine.topology != "torus":
            raise InputError(f"{file}: its machine is not a torus")
        return found.shape, machine.routing
    if file is not None or torus is None or settings:
        raise InputError("give either FILE, with any --set, or --torus")
    return checked_torus(torus).shape, Scheme()
