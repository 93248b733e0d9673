"""The framing of a certificate file. docs/certificate.md describes what the sections mean."""

import hashlib
import re
import struct
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.errors import InputError

MAGIC = b"TPCERT1\n"
COLUMNS = {"order": 1, "gates": 3, "post_gates": 3, "facts": 6, "hubs": 1}
_BODY = len(MAGIC) + 64
_HEADING = struct.Struct("<qq")  # rows, and bytes a number
_CHECKSUM_BYTES = 32


class Certificate(NamedTuple):
    """A table's digest and the five sections, each with a row for each entry."""

    digest: str
    order: Array
    gates: Array
    post_gates: Array
    facts: Array
    hubs: Array


class Frame(NamedTuple):
    """A certificate file that is whole."""

    digest: str
    body: memoryview
    sections: list[Array]


def pack(certificate: Certificate) -> bytes:
    """The certificate as a file's contents."""
    pieces = [MAGIC, certificate.digest.encode()]
    for rows, columns in zip(certificate[1:], COLUMNS.values(), strict=True):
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
    if version := re.match(rb"TPCERT([02-9]|\d\d{1,5})\n", data):
        raise InputError(f"{origin}: certificate format {int(version[1])} is not known; 1 is")
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise InputError(f"{origin}: not a certificate; `check --certificate` makes one")
    view, offset, sections = memoryview(data), _BODY, []
    for columns in COLUMNS.values():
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
    return Frame(data[len(MAGIC) : _BODY].decode("latin-1"), view[_BODY:offset], sections)
