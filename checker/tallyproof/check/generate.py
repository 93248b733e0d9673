"""Prove, then generate."""

from collections.abc import Callable

from tallyproof.check import check
from tallyproof.generator.project import Origin, project_files
from tallyproof.result import Result
from tallyproof.table import Table, op_name
from tallyproof.table.codec import digest
from tallyproof.table.effects import all_effects
from tallyproof.table.ops import Hooked
from tallyproof.table.origins import origin_of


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
    return proof, origin, files, warnings + ([] if refused else _zero_payloads(table))


def _zero_payloads(table: Table) -> list[str]:
    """A warning, if the check of a collective follows data that the C does not move."""
    if not any(client.collectives for client in table.clients.values()):
        return []
    for op in all_effects(table):
        keys, moves = op.op, op.bytes and op.writes is not None and op.reads is None
        if moves and isinstance(keys, Hooked) and keys.inputs and keys.hook is None:
            return [
                f"{origin_of(keys.line).line or op.client}: the {op_name(keys)} into {op.writes!r} "
                "has inputs but no hook, so in the C it carries zeros, while the check of a "
                "collective takes it to carry them; give it a `hook`, or a send a `source`"
            ]
    return []
