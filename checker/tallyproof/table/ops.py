"""The operations of a schedule table. docs/semantics.md gives their meaning.

`None` in `at` or `from_` means the client that runs the operation. Keys marked "for C and timing"
change nothing in the abstract machine.
"""

from typing import Annotated, Final, Literal

import msgspec

from tallyproof.base.limits import MAX_COUNT

Positive = Annotated[int, msgspec.Meta(ge=1, le=MAX_COUNT)]
Natural = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
Value = Annotated[int, msgspec.Meta(ge=-MAX_COUNT, le=MAX_COUNT)]  # of a flag
Range = tuple[Natural, Natural]  # a buffer's bytes from the first up to the second
Test = Literal["==", ">="]
LATEST = MAX_COUNT + 1  # as a lag, asks the reference run for that of the latest write
EQUAL: Final = "=="


def share_default(record: msgspec.Struct, field: str, default: str) -> None:
    """msgspec leaves a string out of the JSON, and so the digest, only if it is that object."""
    if getattr(record, field) == default:
        msgspec.structs.force_setattr(record, field, default)


class BaseOp(
    msgspec.Struct,
    tag_field="op",
    tag=str.lower,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    gc=False,
):
    """What all operations share: the model's source line, as "file:line"."""

    line: str | None = None


class Send(BaseOp, frozen=True):
    """Inject `packets` counted writes, with a copy for each destination."""

    to: str | tuple[str, ...]
    buffer: str | None = None
    counter: str | None = None
    packets: Positive = 1
    ordered: bool = False
    accumulate: bool = False
    source: str | None = None
    from_: str | None = msgspec.field(default=None, name="from")
    lag: Natural | None = None
    done: str | None = None
    drain: bool = False
    # For C and timing.
    bytes: Natural = 0  # payload of one packet
    slot: Natural | None = None  # offset in `buffer`; by default the generator allocates one
    hook: str | None = None  # fills the payloads
    args: tuple[int, ...] = ()
    inputs: tuple[str, ...] = ()
    only_for: tuple[str, ...] | None = None  # of a personalised collective, whose parts it carries
    # From format 2.
    version: Natural = 0
    range: Range | None = None
    source_version: Natural = 0
    source_range: Range | None = None
    flag: str | None = None
    value: Value | None = None
    fence: bool = False

    @property
    def destinations(self) -> tuple[str, ...]:
        return (self.to,) if isinstance(self.to, str) else self.to


class Wait(BaseOp, frozen=True):
    """Block until `count` more arrivals have been counted."""

    counter: str
    count: Positive = 1
    at: str | None = None
    drain: bool = False


class Read(BaseOp, frozen=True):
    """Use a buffer, expecting the data of `lag` steps ago."""

    buffer: str
    at: str | None = None
    lag: Natural = 0
    # From format 2.
    version: Natural = 0
    range: Range | None = None


class Write(BaseOp, frozen=True):
    """Store to a buffer at once."""

    buffer: str
    at: str | None = None
    accumulate: bool = False
    # For C and timing.
    bytes: Natural = 0
    slot: Natural | None = None
    hook: str | None = None
    args: tuple[int, ...] = ()
    inputs: tuple[str, ...] = ()
    # From format 2.
    version: Natural = 0
    range: Range | None = None


class Clear(BaseOp, frozen=True):
    """Zero an accumulator that holds the data of `lag` steps ago."""

    buffer: str
    at: str | None = None
    lag: Natural = 0
    # From format 2.
    version: Natural = 0
    range: Range | None = None


class Reset(BaseOp, frozen=True):
    """Zero a counter, its start value and its tally."""

    counter: str
    at: str | None = None


class Post(BaseOp, frozen=True):
    """Inject up to `max` messages for another client's FIFO."""

    to: str
    buffer: str
    max: Positive = 1
    ordered: bool = False
    drain: bool = False
    # For C and timing.
    bytes: Natural = 0
    hook: str | None = None
    args: tuple[int, ...] = ()
    inputs: tuple[str, ...] = ()
    # From format 2.
    version: Natural = 0
    range: Range | None = None


class Drain(BaseOp, frozen=True):
    """Pop messages until the FIFO is seen empty."""


class Compute(BaseOp, frozen=True):
    """A stage of arithmetic. Its reads and writes are operations of their own."""

    hook: str | None = None
    args: tuple[int, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    work: Natural = 0  # items processed; a machine file gives the time of one, by hook


class Store(BaseOp, frozen=True):
    """Put a value in a flag at once. From format 2."""

    flag: str
    value: Value
    at: str | None = None


class Await(BaseOp, frozen=True):
    """Block until a flag's value passes the test. From format 2."""

    flag: str
    value: Value
    test: Test = EQUAL
    at: str | None = None
    drain: bool = False

    def __post_init__(self) -> None:
        share_default(self, "test", EQUAL)


class Quiet(BaseOp, frozen=True):
    """Block until all that this client has injected has arrived. From format 2."""

    drain: bool = False


Op = Send | Wait | Read | Write | Clear | Reset | Post | Drain | Compute | Store | Await | Quiet
Hooked = Send | Write | Post | Compute  # those with `hook`, `args` and `inputs`


def op_name(op: Op) -> str:
    """The operation's `op` key, such as "send"."""
    return type(op).__name__.lower()
