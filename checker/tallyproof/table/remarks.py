"""What a model has to tell its user. It stays with the table object that the model gave, and is no
part of that table's JSON, digest or equality."""

from typing import NamedTuple

from tallyproof.table.schema import Table


class Remarks(NamedTuple):
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    slots_checked: bool = False  # its writers' addresses are known to be disjoint


def attach_remarks(table: Table, remarks: Remarks) -> None:
    vars(table)["remarks"] = remarks


def remarks_of(table: Table) -> Remarks:
    remarks: Remarks = vars(table).get("remarks", Remarks())
    return remarks
