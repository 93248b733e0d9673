"""The checks on JSON that msgspec does not make: duplicate keys, and the line of a mistake."""

import json
from collections import Counter
from typing import Any

from tallyproof.base.limits import MAX_NESTING
from tallyproof.base.text import decode
from tallyproof.errors import InputError

TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"duplicate key {key!r} in the object with keys {', '.join(record):.120}")
    return record


def nesting(value: object) -> int:
    value = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(nesting, value), default=0) if isinstance(value, list | tuple) else 0


def check_json_text(data: bytes, origin: str) -> bytes:
    """The text as UTF-8 with no byte-order mark, or `InputError` naming what is wrong with it."""
    text = decode(data, origin)
    try:
        json.loads(text, object_pairs_hook=lambda pairs: len(unique_keys(pairs)))
        return text.encode()
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}"
    except InputError as error:
        cause = str(error)
    except RecursionError:
        cause = TOO_DEEP
    except ValueError:
        cause = "a number has too many digits"
    raise InputError(f"{origin}: {cause}")
