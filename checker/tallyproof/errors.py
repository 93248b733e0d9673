"""The errors that users see as a message and exit code 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class TallyproofError(Exception):
    """Something the user can mend. The message names the place and the cause."""


class InputError(TallyproofError):
    """A table, model, trace, certificate or option is wrong."""


class ToolError(TallyproofError):
    """An outside tool is missing or failed."""


@contextmanager
def blaming(place: object, *kinds: type[Exception]) -> Iterator[None]:
    """Turn errors of `kinds`, by default `InputError`, into an `InputError` that names `place`."""
    caught = kinds or (InputError,)
    try:
        yield
    except caught as error:
        raise InputError(f"{place}: {error}") from None
