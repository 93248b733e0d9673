"""Assertions for users' own test suites."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from tallyproof.check import check
from tallyproof.check.files import check_file
from tallyproof.counterexample.text import format_result
from tallyproof.result import Evidence, Kind, Result
from tallyproof.table import Table

__all__ = ["assert_proved", "assert_violated"]


def assert_proved(
    schedule: str | Path | Table,
    /,
    evidence: Evidence | Collection[Evidence] = (),
    **parameters: object,
) -> Result:
    """Fail, with the counterexample, unless the schedule is proved with all of `evidence`."""
    __tracebackhide__ = True
    result = _check(schedule, parameters)
    wanted = [evidence] if isinstance(evidence, str) else list(evidence)
    if result.verdict != "proved" or not set(wanted) <= set(result.evidence):
        backing = f" with evidence {', '.join(wanted)}" if wanted else ""
        raise AssertionError(f"expected proved{backing}, but got\n{format_result(result)}")
    return result


def assert_violated(
    schedule: str | Path | Table, /, kind: Kind | None = None, **parameters: object
) -> Result:
    """Fail unless the schedule has a counterexample, of that `kind` if one is given."""
    __tracebackhide__ = True
    result = _check(schedule, parameters)
    if result.verdict != "violated" or kind not in (None, result.kind):
        raise AssertionError(f"expected {kind or 'violated'}, but got\n{format_result(result)}")
    return result


def _check(schedule: str | Path | Table, parameters: dict[str, object]) -> Result:
    if isinstance(schedule, Table):
        if parameters:
            raise TypeError("a table has no parameters; pass the model's file instead")
        return check(schedule)
    settings = [
        f"{key}={value if isinstance(value, str | Path) else msgspec.json.encode(value).decode()}"
        for key, value in parameters.items()
    ]
    return check_file(schedule, settings)
