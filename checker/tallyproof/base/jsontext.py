"""The checks on JSON that msgspec does not make: duplicate keys, and the line of a mistake."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from tallyproof.base.limits import MAX_NESTING
from tallyproof.base.text import decode
from tallyproof.errors import InputError

TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"
_FAULTS = InputError, RecursionError, ValueError
_NOT_SPACE = re.compile(r"\S")
# Escaped backslashes and whole pairs are matched too, so that they are passed over.
_LONE_SURROGATE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"duplicate key {key!r} in the object with keys {', '.join(record):.120}")
    return record


def _refuse_constant(name: str) -> NoReturn:
    raise InputError(f"not JSON: {name} is not a number that JSON has")


_STRICT = json.JSONDecoder(
    object_pairs_hook=lambda pairs: len(unique_keys(pairs)), parse_constant=_refuse_constant
)


def nesting(value: object) -> int:
    value = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(nesting, value), default=0) if isinstance(value, list | tuple) else 0


def check_json_text(data: bytes, origin: str) -> bytes:
    """The text as UTF-8 with no byte-order mark, or `InputError` naming what is wrong with it."""
    text = decode(data, origin)
    try:
        _STRICT.decode(text)
    except json.JSONDecodeError as error:
        offset, cause = error.pos, f"not JSON: {error.msg.removesuffix(' at')}"
    except InputError as error:
        offset, cause = _find_fault(text), str(error)
    except RecursionError:
        offset, cause = _find_fault(text), TOO_DEEP
    except ValueError:
        offset, cause = _find_fault(text), "a number has too many digits"
    else:
        lone = next((found for found in _LONE_SURROGATE.finditer(text) if found[1]), None)
        if lone is None:
            return text.encode()
        offset, cause = lone.start(), f"not text: {lone[0]} is a lone surrogate"
    column = offset - text.rfind("\n", 0, offset)
    raise InputError(f"{origin}: line {_line(text, offset)}, column {column}: {cause}")


@contextmanager
def naming_lines(checked: bytes, origin: str) -> Iterator[None]:
    """Add the line to an error of the form "ORIGIN: clients.a.steps[0]: cause".

    `checked` is what `check_json_text` gave. The path may go on after the cause, as msgspec's does.
    """
    try:
        yield
    except RecursionError:
        raise InputError(f"{origin}: {TOO_DEEP}") from None
    except InputError as error:
        start, _, rest = str(error).removeprefix(f"{origin}: ").partition(" - at `$")
        text = checked.decode()
        offset = top = _next(text, 0)
        with suppress(RecursionError):
            offset = _follow(text, _follow(text, top, f".{start}"), rest)
        if offset == top:
            raise
        raise InputError(f"{error} (line {_line(text, offset)})") from None


def _follow(text: str, offset: int, path: str) -> int:
    """Where the value is that `path` leads to from the one at `offset`, as far as it leads."""
    while text[offset] in "[{":
        fitting = [
            (len(step), at)
            for key, at in _members(text, offset)
            if path.startswith(step := f"[{key}]" if isinstance(key, int) else f".{key}")
            and path[len(step) : len(step) + 1] in ".[:`"
        ]
        if not fitting:
            break
        length, offset = max(fitting)  # a key may hold a dot
        path = path[length:]
    return offset


def _find_fault(text: str) -> int:
    """Where the innermost value is that `_STRICT` refuses."""
    offset = _next(text, 0)
    for _ in range(MAX_NESTING):
        if text[offset] not in "[{":
            break
        places: dict[str | int, list[int]] = {}
        try:
            for key, at in _members(text, offset):
                places.setdefault(key, []).append(offset := at)
        except _FAULTS:
            continue
        repeated = max(places.values(), key=len, default=[offset])
        return repeated[:2][-1]
    return offset


def _members(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """The keys or indices of the object or array at `start`, each with where its value is."""
    at = start
    for index in itertools.count():
        key, at = index, _next(text, at + 1)
        if text[at] in "]}":
            return
        if text[start] == "{":
            key, at = _STRICT.raw_decode(text, at)
            at = _next(text, _next(text, at) + 1)
        yield key, at
        at = _next(text, _STRICT.raw_decode(text, at)[1])
        if text[at] != ",":
            return


def _next(text: str, offset: int) -> int:
    found = _NOT_SPACE.search(text, offset)
    return found.start() if found else len(text) - 1


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
