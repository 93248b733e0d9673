"""What a check needs of a table beside its proof. For a large one, another core makes it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tallyproof.base.beside import beside, may_fork
from tallyproof.table import Table
from tallyproof.table.buffer_rules import check_data
from tallyproof.table.codec import digest
from tallyproof.table.flat import Flat
from tallyproof.table.rules import provable_flat
from tallyproof.table.warnings import find_warnings, shared_buffers

if TYPE_CHECKING:
    from tallyproof.verified.run import Checker, Encoded

WORTH_A_PROCESS = 20_000  # operations


class Findings(NamedTuple):
    digest: str
    warnings: list[str]
    shared_buffers: list[str]


class Papers(NamedTuple):
    flat: Flat
    findings: Callable[[], Findings]  # raises `InputError` if the last rules of form are broken
    checker: "Checker | None"  # the verified one, if it is reading the table already


@contextmanager
def papers_of(table: Table, for_prover: bool, certify: bool, like: Flat | None) -> Iterator[Papers]:
    """Raises `InputError` if the table is ill formed, but perhaps only when asked for findings."""
    like = like if like and like.suits(table) else None
    meanwhile = for_prover and table.operations > WORTH_A_PROCESS and may_fork()
    with ExitStack() as stack:
        checker = None
        with beside(partial(_encoded, table), meanwhile and certify) as encoded:
            flat = provable_flat(table, like)
            findings = stack.enter_context(
                beside(partial(_findings, flat, like is None), meanwhile)
            )
            if not meanwhile:
                findings()
            elif certify:
                from tallyproof.verified.run import checker_for

                checker = stack.enter_context(checker_for(table, encoded()))
        del encoded
        yield Papers(flat, findings, checker)


def _findings(flat: Flat, new_operations: bool) -> Findings:
    if new_operations:
        check_data(flat)
    return Findings(digest(flat.table), find_warnings(flat), shared_buffers(flat))


def _encoded(table: Table) -> "Encoded":
    from tallyproof.verified.run import encoded

    return encoded(table)
