"""Spelling things in C. Whatever a user's text holds, it stays text."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

_PLAIN_STRING = re.compile(r"[ !#->@-\[\]-~]*")  # printable, less quote, trigraph and backslash
_UNSAFE_IN_COMMENT = re.compile(r"[^ -~]|[*?\\]")
_NUMBERS_A_LINE = 16


def string(text: str) -> str:
    """A string literal of the text's UTF-8."""
    if _PLAIN_STRING.fullmatch(text):
        return f'"{text}"'
    return '"' + "".join(map(_escape, text.encode(errors="backslashreplace"))) + '"'


def _escape(byte: int) -> str:
    character = chr(byte)
    if character in '"?\\':
        return "\\" + character
    return character if " " <= character <= "~" else f"\\{byte:03o}"


def json_string(text: str) -> str:
    """A string literal of the text's JSON."""
    return string(json.dumps(text, ensure_ascii=False))


@lru_cache(maxsize=1 << 16)
def comment_text(text: str) -> str:
    """The text, fit for one line of a comment in C or in a Makefile."""
    return _UNSAFE_IN_COMMENT.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def identifier(text: str) -> str:
    """The text as the tail of an identifier: any other byte becomes _x and two hex digits."""
    return "".join(
        chr(byte) if (chr(byte).isalnum() and byte < 128) or byte == ord("_") else f"_x{byte:02x}"
        for byte in text.encode(errors="backslashreplace")
    )


def block_comment(lines: Iterable[str]) -> str:
    return "/* " + "\n * ".join(map(comment_text, lines)) + "\n */\n"


def number_lines(numbers: Sequence[int | str]) -> list[str]:
    """Numbers as the lines of an initialiser."""
    words = list(map(str, numbers))
    return [
        ", ".join(words[start : start + _NUMBERS_A_LINE]) + ","
        for start in range(0, len(words), _NUMBERS_A_LINE)
    ]


def array(declaration: str, lines: Sequence[str], about: str) -> str:
    """A constant array. C has no empty ones, so one with no lines gets a zero."""
    body = "\n    ".join(lines or ["0,"])
    return f"\n/* {about} */\nstatic {declaration}[] = {{\n    {body}\n}};\n"


class Rows:
    """The entries of an array of structs, each with its index in a comment."""

    def __init__(self, *, placeholder: bool = True, braces: bool = True) -> None:
        self.lines: list[str] = ["{0},"] if placeholder else []
        self._open, self._close = "{}" if braces else ("", "")
        self.add_once, self._run = cache(self.add), cache(self.append)

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, fields: object, note: str = "") -> int:
        """Append an entry and return its index. `note` must be fit for a comment."""
        index = len(self.lines)
        colon = ": " if note else ""
        self.lines.append(f"{self._open}{fields}{self._close}, /* {index}{colon}{note} */")
        return index

    def append(self, entries: Sequence[object]) -> str:
        """Add entries, and return their `tp_range`."""
        first = len(self.lines) if entries else 0
        for entry in entries:
            self.add(entry)
        return f"{{{first}, {len(entries)}}}"

    def run(self, entries: Sequence[object]) -> str:
        """`append`, unless the same entries were added this way before."""
        return self._run(tuple(entries))
