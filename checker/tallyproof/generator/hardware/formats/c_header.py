"""All the sheets as constant arrays in one C header."""

import re
from dataclasses import replace

from tallyproof.generator.c_text import comment_text, string
from tallyproof.generator.hardware.formats.common import Files, Heading, integers
from tallyproof.generator.hardware.sheets import Sheet, Sheets

NAME = "tallyproof_tables.h"
_LEAST, _LEAST_IN_C = b"%d" % -(2**63), b"INT64_MIN"  # C has no literal for it
_ESCAPE = re.compile(rb"\\(?:([0-7]{3})|(.))")


def write(sheets: Sheets, heading: Heading) -> Files:
    lines = [f"/* {line} */" for line in heading.comments()]
    lines += ["#ifndef TALLYPROOF_TABLES_H", "#define TALLYPROOF_TABLES_H", ""]
    lines += ["#include <stdint.h>", "", f'#define TP_HW_DIGEST "{heading.digest}"']
    lines += [f"#define TP_HW_{key} {value}" for key, value in heading.constants().items()]
    kinds = ",\n".join(f"    TP_HW_KIND_{kind.upper()}" for kind in heading.kinds)
    lines += ["", f"enum {{\n{kinds}\n}};", ""]
    parts = ["\n".join(lines).encode(), *map(_write, sheets.values()), b"#endif\n"]
    return {NAME: b"\n".join(parts)}


def _write(sheet: Sheet) -> bytes:
    name, count = f"tp_hw_{sheet.name}", len(sheet.values)
    fields = zip(sheet.widths(), sheet.columns, strict=True)
    head = [f"/* {comment_text(sheet.description)} */", f"#define {name.upper()}_ROWS {count}"]
    head += ["typedef struct {", *(f"    int{8 * n}_t {column};" for n, column in fields)]
    head += [f"}} {name}_row_t;", f"static const {name}_row_t {name}_table[] = {{"]
    rows = sheet.lines.replace(b"\n", b"},\n{").replace(_LEAST, _LEAST_IN_C)
    parts = ["\n".join(head).encode(), b"{%s}\n};" % (rows or b"0")]  # C has no empty arrays
    for key, words in sheet.text.items():
        parts.append(f"static const char *const {name}_{key}[] = {{".encode())
        parts.append(",\n".join(map(string, words or [""])).encode() + b"\n};")
    return b"\n".join(parts) + b"\n"


def read(files: Files, like: Sheets) -> Sheets:
    header = files[NAME]

    def initialiser(name: str) -> bytes:
        opening = f" {name}[] = {{\n".encode()
        start = header.index(opening) + len(opening)
        return header[start : header.index(b"\n};", start)]

    sheets = {}
    for name, sheet in like.items():
        empty = f"\n#define TP_HW_{name.upper()}_ROWS 0\n".encode() in header
        rows = b"" if empty else initialiser(f"tp_hw_{name}_table").replace(_LEAST_IN_C, _LEAST)
        text = {
            key: [] if empty else _strings(initialiser(f"tp_hw_{name}_{key}")) for key in sheet.text
        }
        values = integers(rows.translate(None, b"{}"), len(sheet.columns))
        sheets[name] = replace(sheet, values=values, text=text)
    return sheets


def _strings(literals: bytes) -> list[str]:
    return [
        _ESCAPE.sub(lambda escape: escape[2] or bytes([int(escape[1], 8)]), literal).decode()
        for literal in literals[1:-1].split(b'",\n"')
    ]
