"""`tallyproof recheck`: run the verified checker alone."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from tallyproof.base.deadline import Deadline, OutOfTime
from tallyproof.check import out_of_time
from tallyproof.cli.options import AsJson, File, Settings, Timeout, print_json, progress
from tallyproof.counterexample.text import format_result
from tallyproof.errors import ToolError
from tallyproof.load import load, read_input
from tallyproof.prover.contributions import find_collectives, wrong_result
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.rules import check_rules
from tallyproof.verified import Outcome, recheck
from tallyproof.verified.certificate import read_frame

CertificateFile = Annotated[
    Path, typer.Argument(metavar="CERTIFICATE", help="As saved by `check --certificate`.")
]


def command(
    file: File,
    certificate: CertificateFile,
    settings: Settings = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Verify a saved certificate with the checker that is proved in Coq."""
    data = read_input(certificate)
    made_for = read_frame(data, str(certificate)).digest
    with progress() as stage:
        stage("building the table")
        table = load(file, settings or ())
        stage("checking the certificate")
        result = _judge(table, data, made_for, timeout)
    if as_json:
        print_json(result)
    else:
        print(format_result(result))
    raise typer.Exit(result.exit_code)


def _judge(table: Table, data: bytes, made_for: str, timeout: float | None) -> Result:
    actual, deadline, collectives = digest(table), Deadline(timeout), find_collectives(table)
    if made_for == actual:
        outcome = recheck(table, data, timeout)
    else:
        digests = f"digest {made_for[:12]!a}, not {actual[:12]!r}"
        outcome = Outcome("refused", f"it was made for another table ({digests})")
    if outcome.status == "not-built":
        raise ToolError(outcome.reason)
    messages = {
        "accepted": "the checker verified in Coq accepts the certificate: "
        "safe in every interleaving, for any number of steps",
        "refused": f"the certificate is refused: {outcome.reason}",
    }
    proved = outcome.status == "accepted"
    try:  # a certificate says nothing of what the collectives deliver
        if proved and collectives and (wrong := wrong_result(table, collectives, deadline)):
            return replace(wrong, digest=actual)
    except OutOfTime:
        return replace(out_of_time(timeout or 0), digest=actual)
    return Result(
        verdict="proved" if proved else "unknown",
        message=messages.get(outcome.status, outcome.reason),
        evidence=("coq",) if proved else (),
        digest=actual,
        warnings=tuple(check_rules(table)),
    )
