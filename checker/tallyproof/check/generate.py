"""Prove, then generate."""

from collections.abc import Callable

from tallyproof.check import check
from tallyproof.generator.project import Origin, project_files
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.codec import digest


def proved_files(
    table: Table,
    command: str,
    unchecked: bool,
    timeout: float | None,
    progress: Callable[[str], None],
) -> tuple[Result | None, Origin, dict[str, bytes], list[str]]:
    """The check's result unless it is skipped, the files, and all warnings. A table that fails
    the check gets no files."""
    proof = None if unchecked else check(table, timeout=timeout, progress=progress)
    origin = Origin((proof and proof.digest) or digest(table), not unchecked, command)
    refused = proof is not None and proof.verdict != "proved"
    warnings = list(proof.warnings if proof else ())
    files = {} if refused else project_files(table, origin, progress, warnings.extend)
    return proof, origin, files, warnings
