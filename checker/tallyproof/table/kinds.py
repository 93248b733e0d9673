"""The kinds of operation, action and violation, numbered by their place in these lists.

Every enumeration in C and SystemVerilog is generated from them. Hardware tables and testbenches
hold the numbers, so a new kind goes last.
"""

from typing import Literal, get_args

# Operations that are done in one action, which has the operation's name.
Instant = Literal[
    "wait", "read", "write", "clear", "reset", "drain", "compute", "store", "await", "quiet"
]
Travel = Literal[
    "fetch",  # `count` copies bound for `to` read their source
    "land",  # `count` copies reach `to`
    "enqueue",  # `count` messages join the FIFO of `to`
    "pop",  # `to` pops `count` messages, and they land
]
Action = Literal[
    "inject",  # `count` packets or messages, with a copy for each destination
    "choose",  # a post decides on `count` messages; 0 completes it
    Travel,
    Instant,
]
Kind = Literal[
    "premature-read",
    "overwrite",
    "stale-write",
    "lost-count",
    "counter-overflow",
    "deadlock",
    "wrong-result",
]

OPERATIONS: tuple[str, ...] = ("send", "post", *get_args(Instant))
ACTIONS: tuple[Action, ...] = get_args(Action)
TRAVELS: tuple[Travel, ...] = get_args(Travel)
VIOLATIONS: tuple[Kind, ...] = get_args(Kind)
