"""Columns of numbers to and from the text that `$readmemh` reads: a word a line."""

import codecs
import re
from collections.abc import Iterator, Mapping

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.errors import InputError
from tallyproof.images.words import Widths, depth, spans, word_bits

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_VALUES = np.zeros(256, np.uint8)
_VALUES[_DIGITS] = np.arange(16)
_COMMENT = re.compile(rb"//[^\n]*")
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE


def digits_of(memory: str, widths: Widths) -> int:
    return -(-word_bits(memory, widths) // 4)


def _overlaps(low: int, bits: int) -> Iterator[tuple[int, int]]:
    """The digits that hold a field, from the lowest, and the field's bit that each starts at."""
    return ((digit, 4 * digit - low) for digit in range(low // 4, (low + bits + 3) // 4))


def pack(memory: str, widths: Widths, columns: Mapping[str, Array]) -> Array:
    """A row of characters for each word, with its newline. Values must fit their fields."""
    rows, digits = len(next(iter(columns.values()))), digits_of(memory, widths)
    nibbles = np.zeros((digits, rows), np.uint8)
    for field, low, bits in spans(memory, widths):
        value = columns[field.name] & (1 << bits) - 1
        for digit, shift in _overlaps(low, bits):
            part = value >> shift if shift >= 0 else value << -shift
            nibbles[digit] |= (part & 15).astype(np.uint8)
    return np.column_stack([_DIGITS[nibbles[::-1].T], np.full(rows, ord("\n"), np.uint8)])


def unpack(memory: str, widths: Widths, words: bytes) -> dict[str, Array]:
    """The fields of what `words_in` gives."""
    text = np.frombuffer(words, np.uint8).reshape(-1, digits_of(memory, widths))
    nibbles, columns = np.ascontiguousarray(_VALUES[text].T[::-1]), {}
    for field, low, bits in spans(memory, widths):
        value = np.zeros(len(text), np.int64)
        for digit, shift in _overlaps(low, bits):
            part = nibbles[digit].astype(np.int64)
            value |= part << shift if shift >= 0 else part >> -shift
        value &= (1 << bits) - 1
        columns[field.name] = value - (value >> bits - 1 << bits) if field.signed else value
    return columns


def words_in(text: bytes, memory: str, widths: Widths) -> bytes:
    """A file's words in lower case, with nothing between them.

    What simulators might read in different ways is refused, and so is all of the format but
    whole words and `//` comments.
    """
    if text.startswith(_MARKS):
        raise InputError("it starts with a byte-order mark, which $readmemh does not read")
    if not text.endswith(b"\n"):
        raise InputError("it does not end in a newline, so it may have been cut short")
    bare, bits, digits = (
        _COMMENT.sub(b"", text),
        word_bits(memory, widths),
        digits_of(memory, widths),
    )
    top = _DIGITS[: 1 << bits - 4 * (digits - 1)].tobytes()
    word = rb"[%b][0-9a-f]{%d}(?=\s)" % (top, digits - 1)
    good = re.match(rb"(?:\s*+%b)*+\s*+" % word, bare.lower())
    if good and (end := good.end()) < len(bare):
        line, found = bare.count(b"\n", 0, end) + 1, bare[end:].split()[0][:80].decode("latin-1")
        raise InputError(
            f"line {line}: {found!a} is not a word of {bits} bits in {digits} hexadecimal digits"
        )
    words = bare.lower().split()
    if len(words) > depth(memory, widths):
        raise InputError(f"it has {len(words):,} words; the memory has {depth(memory, widths):,}")
    return b"".join(words)
