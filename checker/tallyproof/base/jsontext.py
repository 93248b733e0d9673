"""Checks on JSON text that decoders do not make: encoding, nesting and duplicate keys."""

import codecs
import json
from collections import Counter
from typing import Any

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.base.compiled import compiled_if
from tallyproof.base.limits import MAX_NESTING
from tallyproof.errors import InputError

LARGE = 4_000_000  # bytes; past this, compiling the scan pays
QUOTE, BACKSLASH, COLON = b'"\\:'
OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET = b"{}[]"
SMALL_OBJECT = 32


def check_json_text(text: bytes, origin: str) -> bytes:
    """The text as UTF-8 with no byte-order mark, or `InputError` naming what is wrong with it."""
    try:
        if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = text.decode("utf-16").encode()
        text = text.removeprefix(codecs.BOM_UTF8)
        if not text.isascii():
            text.decode()
    except UnicodeError as error:
        line = text.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{origin}: line {line}: not UTF-8 text; save the file as UTF-8") from None
    if len(text) < LARGE:
        _parse_strictly(text, origin)
        return text
    scan = compiled_if(True, _scan)
    for start, end in scan(np.frombuffer(text, np.uint8), np.zeros((MAX_NESTING + 1, 3), np.int64)):
        _parse_strictly(text[start:end], origin, text.count(b"\n", 0, start))
    return text


def _parse_strictly(text: bytes, origin: str, lines_before: int = 0) -> None:
    too_deep = f"{origin}: nested more than {MAX_NESTING} levels deep"

    def depth(value: Any) -> int:
        if isinstance(value, list):
            return 1 + max(map(depth, value), default=0)
        return value[0] if isinstance(value, tuple) else 0

    def reduce_object(pairs: list[tuple[str, Any]]) -> tuple[int]:
        keys = [key for key, _ in pairs]
        if len(set(keys)) < len(keys):
            key = Counter(keys).most_common(1)[0][0]
            raise InputError(
                f"{origin}: duplicate key {key!r} in the object with keys {', '.join(keys):.120}"
            )
        return (depth([value for _, value in pairs]),)

    try:
        if depth(json.loads(text.decode(), object_pairs_hook=reduce_object)) > MAX_NESTING:
            raise InputError(too_deep)
    except RecursionError:
        raise InputError(too_deep) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + lines_before}, column {error.colno}"
        raise InputError(f"{origin}: {place}: not JSON: {error.msg}") from None
    except ValueError:
        raise InputError(f"{origin}: a number has too many digits") from None


def _scan(text: Array, levels: Array) -> list[tuple[int, int]]:
    """The spans that need a strict parse: objects in which two keys hash alike or a key has an
    escape, and the whole text if it nests too deeply or does not close.

    A row of `levels` is an open bracket's offset, its first hash, and whether it is suspect.
    """
    suspects = [(0, 0) for _ in range(0)]
    hashes = np.empty(1024, np.int64)
    keys = depth = at = string_start = string_end = 0
    escaped = False
    while at < len(text):
        byte = text[at]
        if byte == QUOTE:
            at += 1
            string_start, escaped = at, False
            while at < len(text) and text[at] != QUOTE:
                if text[at] == BACKSLASH:
                    at, escaped = at + 1, True
                at += 1
            string_end = min(at, len(text))
        elif byte == COLON:
            if keys == len(hashes):
                hashes = np.concatenate((hashes, hashes))
            hashed = 0
            for offset in range(string_start, string_end):
                hashed = hashed * 1_000_003 + text[offset]
            hashes[keys] = hashed
            keys += 1
            levels[depth, 2] |= escaped
        elif byte == OPEN_BRACE or byte == OPEN_BRACKET:  # noqa: SIM109 (slow when compiled)
            depth += 1
            if depth > MAX_NESTING:
                return [(0, len(text))]
            levels[depth, 0], levels[depth, 1], levels[depth, 2] = at, keys, 0
        elif byte == CLOSE_BRACE or byte == CLOSE_BRACKET:  # noqa: SIM109
            if depth == 0:
                return [(0, len(text))]
            first = levels[depth, 1]
            if keys - first > SMALL_OBJECT:
                hashes[first:keys].sort()
            for later in range(first + 1, keys):
                for earlier in range(max(first, later - SMALL_OBJECT), later):
                    levels[depth, 2] |= hashes[earlier] == hashes[later]
            if levels[depth, 2]:
                suspects.append((levels[depth, 0], at + 1))
            keys, depth = first, depth - 1
        at += 1
    return [(0, len(text))] if depth else suspects
