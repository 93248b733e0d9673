"""All the sheets as one JSON object, with a row on each line."""

from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.generator.hardware.formats.common import Files, Heading
from tallyproof.generator.hardware.sheets import Sheets

NAME = "tables.json"


class _Sheet(msgspec.Struct):
    text: dict[str, list[str]]
    rows: list[tuple[int, ...]]

    def values(self, columns: int) -> Array:
        if {*map(len, self.rows)} - {columns}:
            raise ValueError(f"a row does not have {columns} columns")
        return np.fromiter(chain.from_iterable(self.rows), np.int64).reshape(-1, columns)


class _File(msgspec.Struct):
    tables: dict[str, _Sheet]


def write(sheets: Sheets, heading: Heading) -> Files:
    encode = msgspec.json.encode
    tables = []
    for name, sheet in sheets.items():
        about = {"description": sheet.description, "columns": sheet.headings, "text": sheet.text}
        rows = b"\n[%s]" % sheet.lines.replace(b"\n", b"],\n[") if len(sheet.values) else b""
        tables.append(b'%s:%s,"rows":[%s]}' % (encode(name), encode(about)[:-1], rows))
    top = encode({**vars(heading), "kinds": heading.kinds})[:-1]
    return {NAME: b'%s,"tables":{\n%s}}\n' % (top, b",\n".join(tables))}


def read(files: Files, like: Sheets) -> Sheets:
    tables = msgspec.json.decode(files[NAME], type=_File).tables
    return {
        name: replace(
            sheet,
            values=tables[name].values(len(sheet.columns)),
            text=tables[name].text,
        )
        for name, sheet in like.items()
    }
