"""How a torus routes, and what a check of that concludes."""

from typing import Literal

import msgspec

from tallyproof.table.schema import Record

Order = Literal["dimension", "direction"]
Rule = Literal["dateline", "bubble", "none"]
Adaptive = Literal["no", "with-escape", "without-escape"]


class Scheme(Record, frozen=True, kw_only=True, omit_defaults=False):
    """Minimal routing. docs/report.md explains the choices."""

    order: Order = "dimension"
    rule: Rule = "dateline"
    adaptive: Adaptive = "no"
    source: Literal["published", "assumed"] = "assumed"

    def __str__(self) -> str:
        rules = {
            "dateline": "dateline channels",
            "bubble": "the bubble rule",
            "none": "plain rings",
        }
        ordered = f"{self.order}-ordered routing with {rules[self.rule]}"
        return {
            "no": ordered,
            "with-escape": f"adaptive routing that escapes to {ordered}",
            "without-escape": f"adaptive routing with {rules[self.rule]} and no escape network",
        }[self.adaptive]


class Channel(msgspec.Struct, frozen=True):
    """One virtual channel of the link that leaves `node` in `direction`, such as "+x"."""

    node: tuple[int, ...]
    direction: str
    virtual: int


class Routing(msgspec.Struct, frozen=True, kw_only=True):
    """Proved, or violated with a cycle of channels that can each wait for the next."""

    format: Literal[1] = 1
    verdict: Literal["proved", "violated"]
    message: str
    torus: tuple[int, ...]
    scheme: Scheme
    channels: int
    dependencies: int
    cycle: tuple[Channel, ...] = ()
