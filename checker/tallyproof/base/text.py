"""Users' text: decoding it, and making it safe to show."""

import json

from tallyproof.errors import InputError


def decode(data: bytes, origin: object, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows tools save."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{origin}: line {line}: not UTF-8 text; save the file as UTF-8") from None


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot redraw a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
