"""The actions of the abstract machine, as they stand in traces and counterexamples."""

import msgspec

from tallyproof.table.kinds import Action
from tallyproof.table.ops import Positive


class Event(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One action. `client`, `step` and `op` name the operation that it does, or that issued its
    packet: `op` counts from 0 within the step, and `step` from 0 for ever."""

    event: Action
    client: str
    step: int
    op: int
    to: str | None = None
    count: int = 1


class Run(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Shorthand: the client does its next `ops` operations. Its packets are fetched and land at
    once, its posts choose no message, and it pops whenever it polls."""

    client: str
    ops: Positive


class Repeat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Shorthand: `body`, `times` over. In each pass after the first, the steps in a client's
    events are later by as many steps as that client advances in a pass."""

    times: int
    body: "list[Move]"


Move = Event | Run | Repeat
