"""A SystemVerilog package, a $readmemh image for each sheet, and the monitor that uses them."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from tallyproof.generator.c_text import comment_text
from tallyproof.generator.enums import with_verilog_enums
from tallyproof.generator.hardware.formats.common import Files, Heading
from tallyproof.generator.hardware.sheets import Sheet, Sheets

RTL = Path(__file__).parents[1] / "rtl"
CLIENT_NAMES = "rtl/client_names.txt"


def write(sheets: Sheets, heading: Heading) -> Files:
    head = "".join(f"// {line}\n" for line in heading.comments()).encode()
    files = {"rtl/tallyproof_tables_pkg.sv": head + _package(sheets, heading).encode()}
    for source in sorted(RTL.glob("*.sv")):
        text = with_verilog_enums(source.read_text())
        text = text.replace("@SINCE_2@", "from_2" if heading.format > 1 else "in_1")
        files[f"rtl/{source.name}"] = head + text.encode()
    for name, sheet in sheets.items():
        files[f"rtl/{name}.hex"] = head + _image(sheet)
    names = map(msgspec.json.encode, sheets["clients"].text["name"])
    files[CLIENT_NAMES] = head + b"".join(name + b"\n" for name in names)
    return files


def _package(sheets: Sheets, heading: Heading) -> str:
    lines = ["package tallyproof_tables_pkg;"]
    lines.append(f"  localparam logic [255:0] DIGEST = 256'h{heading.digest};")
    lines += [f"  localparam int {key} = {value};" for key, value in heading.constants().items()]
    lines += [
        f"  localparam int KIND_{kind.upper()} = {i};" for i, kind in enumerate(heading.kinds)
    ]
    for name, sheet in sheets.items():
        fields = zip(sheet.widths(), sheet.columns, strict=True)
        lines += [
            "",
            f"  // {name}.hex: {comment_text(sheet.description)}",
            f"  localparam int {name.upper()}_ROWS = {len(sheet.values)};",
            "  typedef struct packed {",
            *(f"    logic signed [{8 * n - 1}:0] {column};" for n, column in fields),
            f"  }} {name}_row_t;",
            f"  {name}_row_t {name}_table[{max(len(sheet.values), 1)}];",
        ]
    lines += ["", "  task automatic load_tables(input string folder);"]
    lines += [
        f'    $readmemh({{folder, "/{name}.hex"}}, {name}_table);'
        for name, sheet in sheets.items()
        if len(sheet.values)
    ]
    return "\n".join([*lines, "  endtask", "endpackage", ""])


def _word(sheet: Sheet) -> np.dtype[np.void]:
    """A row as a packed struct has it: the first column in the highest bits."""
    return np.dtype([(c, f">i{n}") for c, n in zip(sheet.columns, sheet.widths(), strict=True)])


def _image(sheet: Sheet) -> bytes:
    words = np.zeros(len(sheet.values), _word(sheet))
    for index, column in enumerate(sheet.columns):
        words[column] = sheet.values[:, index]
    return words.tobytes().hex("\n", words.itemsize).encode() + b"\n" if len(words) else b""


def read(files: Files, like: Sheets) -> Sheets:
    """Images hold no text, so only the clients' names are read back."""
    sheets = {}
    for name, sheet in like.items():
        digits = _body(files[f"rtl/{name}.hex"]).decode()
        words = np.frombuffer(bytes.fromhex(digits), _word(sheet))
        values = np.column_stack([words[column].astype(np.int64) for column in sheet.columns])
        sheets[name] = replace(sheet, values=values)
    names = msgspec.json.Decoder(str).decode_lines(_body(files[CLIENT_NAMES]))
    sheets["clients"].text = {"name": names}
    return sheets


def _body(content: bytes) -> bytes:
    start = 0
    while content.startswith(b"//", start):
        start = content.index(b"\n", start) + 1
    return content[start:]
