"""The tables that hardware loads, in every format."""

import numpy as np

from tallyproof.base.memory import without_cycle_collection
from tallyproof.errors import InputError
from tallyproof.generator.hardware.audit import audit
from tallyproof.generator.hardware.formats import c_header, csv_files, json_file, verilog
from tallyproof.generator.hardware.formats.common import Files, Heading
from tallyproof.generator.hardware.sheets import Sheets, build_sheets
from tallyproof.generator.lowering import Lowering
from tallyproof.table import Table, codec


def export_tables(
    table: Table, lowering: Lowering | None = None, *, digest: str = "", notice: str = ""
) -> Files:
    """The files of `tables/`, by relative path. A `notice` is put in every one.

    Raises `InputError`, naming the node, if the table does not fit its machine.
    """
    digest = digest or codec.digest(table)
    heading = Heading(
        table.format, digest, notice, table.period, table.counter_bits, table.backpressure
    )
    with without_cycle_collection():
        sheets = build_sheets(lowering or Lowering(table))
        files: Files = {}
        for form in json_file, csv_files, c_header, verilog:
            files.update(form.write(sheets, heading))
        check_files(table, files, sheets)
    return {f"tables/{name}": content for name, content in files.items()}


def check_files(table: Table, files: Files, like: Sheets) -> None:
    """Read every format back. All must say the same, and that must be what the table says."""
    first = json_file.read(files, like)
    audit(table, first)
    for form, read in ("CSV", csv_files.read), ("C", c_header.read), ("RTL", verilog.read):
        for name, sheet in read(files, like).items():
            if (
                not np.array_equal(sheet.values, first[name].values)
                or sheet.text != first[name].text
            ):
                raise InputError(f"the exported {name} differ between {form} and JSON")
    for name, sheet in like.items():  # the audit does not know the attachments
        if not np.array_equal(sheet.values, first[name].values):
            raise InputError(f"the exported {name} do not read back as they were written")
