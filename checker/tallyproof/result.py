"""What a check concludes."""

from typing import Any, Literal

import msgspec

from tallyproof.table.events import Move
from tallyproof.table.kinds import Kind as Kind
from tallyproof.table.ops import share_default

Verdict = Literal["proved", "violated", "error", "unknown"]
Evidence = Literal["static", "coq", "tlc", "apalache"]

EXIT_CODES: dict[Verdict, int] = {"proved": 0, "violated": 1, "error": 2, "unknown": 3}
WORST_FIRST: tuple[Verdict, ...] = ("error", "violated", "unknown", "proved")


class Link(msgspec.Struct, frozen=True, omit_defaults=True):
    """One event of a counterexample's causal chain."""

    client: str
    step: int
    op: int
    text: str  # what happens, such as "waits for 3 on force"
    role: Literal["cause", "late", "violation", "stuck"] = "cause"
    to: str | None = None  # for a packet, its destination
    after: tuple[int, ...] = ()  # the earlier links that this one follows from
    node: tuple[int, ...] | None = None
    line: str | None = None
    caller: str | None = None  # the model's line that led to `line` from another file
    place: str | None = None  # in a plan, such as "launch 0, step 3 (rcs)"
    # The execution runs one client at a time, in turns from 1 on. None if it never began this.
    turn: int | None = None

    def __post_init__(self) -> None:
        share_default(self, "role", "cause")


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict on one class of a plan's sizes, in place or out of place."""

    inplace: bool
    bytes: int  # the size that its table was built for
    least_bytes: int
    most_bytes: int  # sizes of other classes may lie between the two
    verdict: Verdict
    kind: Kind | None = None
    evidence: tuple[Evidence, ...] = ()
    digest: str | None = None


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    """What a verdict on a plan is about."""

    assumes: tuple[str, ...]
    cases: tuple[Case, ...]
    settings: tuple[str, ...] = ()  # give the one table that the digest and the trace are of


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """A verdict and what backs it."""

    format: Literal[1] = 1
    verdict: Verdict
    message: str
    evidence: tuple[Evidence, ...] = ()
    kind: Kind | None = None
    digest: str | None = None
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # such as why "coq" is absent
    disjoint_slots: tuple[str, ...] = ()  # buffers whose plain writers are assumed not to collide
    bound: dict[str, int] | None = None  # what limited a search
    stats: dict[str, Any] = {}
    chain: tuple[Link, ...] = ()
    trace: tuple[Move, ...] = ()
    plan: Coverage | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def without_trace(self) -> "Result":
        """A trace can be long, and a reader needs only the causal chain."""
        return msgspec.structs.replace(self, trace=())


def not_done(name: str, reason: str) -> Result:
    """For a check that its worker could not do."""
    return Result(verdict="unknown", message=f"the check was not done: {reason}")
