"""A CSV file for each sheet: the row's number, its text, then its integers."""

import csv
import io
import re
from dataclasses import replace
from functools import cache

from tallyproof.generator.hardware.formats.common import Files, Heading, integers
from tallyproof.generator.hardware.sheets import Sheet, Sheets

# What a spreadsheet would take for a formula, and the apostrophe that guards against that.
_NEEDS_GUARD = re.compile(r"['\t\r\n]|\s*[-=+@\uff0b\uff0d\uff1d\uff20]")


def write(sheets: Sheets, heading: Heading) -> Files:
    return {f"csv/{name}.csv": _write(sheet, heading.notice) for name, sheet in sheets.items()}


def _write(sheet: Sheet, notice: str) -> bytes:
    lines = [_cell(f"# {' '.join(notice.split())}")] if notice else []
    lines.append(b",".join([b"row", *map(_cell, [*sheet.text, *sheet.headings])]))
    cells = (map(cache(_cell), words) for words in sheet.text.values())
    numbers = map(b"%d".__mod__, range(len(sheet.values)))
    lines += map(b",".join, zip(numbers, *cells, sheet.lines.split(), strict=True))
    return b"\n".join(lines) + b"\n"


def _cell(text: str) -> bytes:
    guarded = "'" + text if _NEEDS_GUARD.match(text) else text
    return b'"%s"' % guarded.replace('"', '""').encode()


def read(files: Files, like: Sheets) -> Sheets:
    return {name: _read(files[f"csv/{name}.csv"], sheet) for name, sheet in like.items()}


def _read(content: bytes, like: Sheet) -> Sheet:
    stream = io.StringIO(content.decode(), newline="")
    limit = csv.field_size_limit(max(len(content), 1))
    try:
        reader = csv.reader(stream)
        next(row for row in reader if row[0] == "row")
        rows = list(reader) if like.text else []
    finally:
        csv.field_size_limit(limit)
    if not like.text:
        body = stream.read().rstrip("\n").replace("\n", ",").encode()
        return replace(like, values=integers(body, 1 + len(like.columns))[:, 1:])
    text = {key: [row[i].removeprefix("'") for row in rows] for i, key in enumerate(like.text, 1)}
    body = ",".join(",".join(row[1 + len(text) :]) for row in rows).encode()
    return replace(like, values=integers(body, len(like.columns)), text=text)
