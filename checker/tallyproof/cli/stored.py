"""`tallyproof recheck` and `tallyproof replay`."""

from pathlib import Path
from typing import Annotated

import typer

from tallyproof.check.stored import check_certificate, replay_source
from tallyproof.cli.options import (
    AsJson,
    Diagram,
    File,
    Settings,
    Timeout,
    conclude,
    progress,
    warn_of_model,
)
from tallyproof.load import load, read_input
from tallyproof.prover.certificate import read_frame


def recheck_command(
    file: File,
    certificate: Annotated[
        Path, typer.Argument(metavar="CERTIFICATE", help="From `check --certificate`.")
    ],
    settings: Settings = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Verify a saved certificate with the checker that is proved in Coq."""
    data = read_input(certificate)
    read_frame(data, str(certificate))  # fail before the table is built
    with progress("checking the certificate"):
        table = load(file, settings or ())
        result = check_certificate(table, data, timeout)
    warn_of_model(table)
    conclude(result, None, as_json)


def replay_command(
    file: File,
    counterexample: Annotated[Path, typer.Argument(help="From `check --counterexample`.")],
    settings: Settings = None,
    diagram: Diagram = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Replay a saved counterexample on the plain interpreter."""
    conclude(replay_source(file, settings or (), counterexample, timeout), diagram, as_json)
