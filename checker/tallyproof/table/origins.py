"""Where in a model an operation comes from, beyond what its `line` says.

`line` is part of a table's JSON, its digest and its operations' equality. The caller of a helper,
and the present number of a line whose released one is pinned, must be part of none. So a model's
`line` is a plain string that is known here by its identity, which copies of an operation keep.
"""

from functools import cache
from typing import NamedTuple


class Origin(NamedTuple):
    """Each is "file:number", as the files are now."""

    line: str | None
    caller: str | None = None  # the model's line that led there from another file

    def __str__(self) -> str:
        return (self.line or "") + (f", called from {self.caller}" if self.caller else "")


_ORIGINS: dict[int, Origin] = {}
_ADOPTED: list[str] = []
_MARKS: dict[tuple[int, int], str] = {}
_MARKED: set[int] = set()


@cache  # which also keeps each string, and so its identity, for good
def line_for(file: str, number: int, origin: Origin) -> str:
    """The `line` for operations from `origin`, which a table states as "file:number"."""
    line = f"{file}:{number}"
    _ORIGINS[id(line)] = origin
    return line


def adopt(line: str, origin: Origin) -> None:
    """Learn the origin of a `line` that another process made."""
    _ADOPTED.append(line)  # so that no other string gets its identity
    _ORIGINS[id(line)] = origin


def mark(line: str, number: int) -> str:
    """A `line` like this one, by whose identity some operations can be found again."""
    if (id(line), number) not in _MARKS:
        _MARKS[id(line), number] = copy = line[:1] + line[1:]
        _ORIGINS[id(copy)] = origin_of(line)
        _MARKED.add(id(copy))
    return _MARKS[id(line), number]


def is_mark(line: str | None) -> bool:
    return id(line) in _MARKED


def is_from_model(line: str | None) -> bool:
    """Whether this process made the `line` by running a model, and did not read it."""
    return id(line) in _ORIGINS


def origin_of(line: str | None) -> Origin:
    return _ORIGINS.get(id(line)) or Origin(line)
