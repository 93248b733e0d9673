"""GROMACS's GRO files."""

import re
from pathlib import Path

from tallyproof.errors import InputError

from .common import NUMBER, Structure, parse, read_lines, structure_of


def read_gro(path: Path) -> Structure:
    return structure_of(parse(path, _clean(path, read_lines(path)), "GRO").atoms)


def _clean(path: Path, lines: list[str]) -> list[str]:
    if len(lines) < 2 or not re.fullmatch(r"\s*0*[1-9]\d{0,9}\s*", lines[1]):
        raise InputError(f"{path}:2: expected the number of atoms")
    last = int(lines[1]) + 3
    if len(lines) >= last - 1 and not "".join(lines[last - 1 :]).strip():
        lines = [*lines[: last - 1], "0 0 0"]  # no box
    box = lines[last - 1] if last <= len(lines) else ""
    if not re.fullmatch(r"[-+.\deE\s]+", box) or not box.strip():
        raise InputError(
            f"{path}:{min(last, len(lines))}: expected the box here, after the "
            f"{last - 3:,} atoms that line 2 announces"
        )
    width = lines[2][25:].find(".") + 1  # the precision is free, and the first atom shows it
    for number, line in enumerate(lines[2 : last - 1], 3):
        if not all(NUMBER.fullmatch(line[20 + k * width : 20 + (k + 1) * width]) for k in range(3)):
            raise InputError(f"{path}:{number}: expected x, y and z from column 21 on")
    return lines[:last]
