"""The framing of a certificate file. docs/prover.md describes what the sections mean."""

import hashlib
import re
import struct
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.errors import InputError

MAGIC = b"TPCERT%d\n"
_GRAPH = {"order": 1, "gates": 3, "post_gates": 3, "facts": 6, "hubs": 1}
COLUMNS = _GRAPH | {"awaits": 4, "paces": 1, "turns": 1, "laps": 1, "rest": 2}
COLUMNS |= {f"rest_{name}": columns for name, columns in _GRAPH.items()}
SECTIONS = {1: 5, 2: 6, 3: 7, 4: 15}  # by format
_BODY = len(MAGIC % 1) + 64
_HEADING = struct.Struct("<qq")  # rows, and bytes a number
_CHECKSUM_BYTES = 32


class Certificate(NamedTuple):
    """A table's digest and the sections, each with a row for each entry."""

    digest: str
    order: Array
    gates: Array
    post_gates: Array
    facts: Array
    hubs: Array
    awaits: Array | None = None  # from format 2
    paces: Array | None = None  # from format 3; the rest is then of the unrolled table
    # From format 4. The first five sections are then of the core.
    turns: Array | None = None
    laps: Array | None = None
    rest: Array | None = None
    rest_order: Array | None = None
    rest_gates: Array | None = None
    rest_post_gates: Array | None = None
    rest_facts: Array | None = None
    rest_hubs: Array | None = None


def folded(
    turns: Array, laps: int, rest: Array, of_core: Certificate, of_rest: Certificate | None = None
) -> Certificate:
    """The certificate of a run and two strands, of which the rest may be empty."""
    nothing = [np.zeros((0, columns), np.int64) for columns in COLUMNS.values()]
    run = turns[:, None], np.array([[laps]]), rest
    last = nothing[:5] if of_rest is None else of_rest[1:6]
    return Certificate._make([*of_core[:6], *nothing[5:7], *run, *last])


class Frame(NamedTuple):
    """A certificate file that is whole."""

    digest: str
    body: memoryview
    sections: list[Array]


def pack(certificate: Certificate) -> bytes:
    """The certificate as a file's contents."""
    sections = [rows for rows in certificate[1:] if rows is not None]
    (version,) = (it for it, count in SECTIONS.items() if count == len(sections))
    pieces = [MAGIC % version, certificate.digest.encode()]
    for rows, columns in zip(sections, COLUMNS.values(), strict=False):
        narrow = not rows.size or (rows.min() >= -(2**31) and rows.max() < 2**31)
        width = 4 if narrow else 8
        numbers = rows.astype(f"<i{width}", copy=False)
        pieces += [_HEADING.pack(rows.size // columns, width), numbers.tobytes()]
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return b"".join([*pieces, checksum.digest()])


def read_frame(data: bytes, origin: str = "certificate") -> Frame:
    """Find the sections, or raise InputError if the file is not a whole certificate."""
    truncated = InputError(f"{origin}: the certificate is truncated, after {len(data):,} bytes")
    garbled = InputError(f"{origin}: the certificate is garbled; `check --certificate` makes one")
    named = re.match(rb"TPCERT([0-9]{1,6})\n", data)
    if (version := int(named[1]) if named else 1) not in SECTIONS:
        raise InputError(f"{origin}: certificate format {version} is not known; 1 to 4 are")
    if not (MAGIC % version).startswith(data[: len(MAGIC % 1)]):
        raise InputError(f"{origin}: not a certificate; `check --certificate` makes one")
    view, offset, sections = memoryview(data), _BODY, []
    for columns in list(COLUMNS.values())[: SECTIONS[version]]:
        if offset + _HEADING.size > len(data):
            raise truncated
        rows, width = _HEADING.unpack_from(data, offset)
        if rows < 0 or width not in (4, 8):
            raise garbled
        first = offset + _HEADING.size
        offset = first + rows * columns * width
        if offset + _CHECKSUM_BYTES > len(data):
            raise truncated
        sections.append(np.frombuffer(view[first:offset], f"<i{width}").reshape(-1, columns))
    if hashlib.sha256(view[:offset]).digest() != view[offset:]:
        raise garbled
    return Frame(data[_BODY - 64 : _BODY].decode("latin-1"), view[_BODY:offset], sections)
