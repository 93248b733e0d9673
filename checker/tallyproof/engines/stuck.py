"""Deadlock in a table's own module: what specs/machine/Deadlock.tla says, spelt out for it."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from tallyproof.engines.protocol import Protocol
from tallyproof.engines.state import Site
from tallyproof.engines.text import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    definition,
    listed,
    module,
    negated,
)
from tallyproof.table.effects import Place

_ABOUT = (
    "Deadlock: some client can never complete another operation, though others may run on. Here "
    "it is an invariant: there is no set S of blocked clients that nothing outside S can free.",
    "Such a state is always a deadlock, and if a search ends within its bounds, every deadlock "
    "leads to one. The argument is in tallyproof's specs/machine/Deadlock.tla.",
)
_SUBSETS = r"""\* Apalache does better with this. By its name, it takes the place of SomeStuck.
OVERRIDE_SomeStuck(jam) == \E S \in SUBSET Clients : Stuck(S, jam)"""


def deadlock_module(protocol: Protocol) -> str:
    state = protocol.state
    jam = "jam" if protocol.jamming else FALSE
    held = (
        all_of([f'c = "{state.client[client]}"', _Held(protocol, client, jam).formula()])
        for client in state.programs
    )
    lasts = any_of(
        all_of([jamming, _never_pops(protocol, owner)])
        for owner, jamming in protocol.jamming.items()
    )
    stuck = ["S # {}", r"\A c \in S : Held(c, S, jam)", any_of([negated(jam), lasts])]
    units = [
        definition("Clients", _set(protocol, state.programs)),
        "\\* Client c is blocked, and nothing frees it or moves its packets, if those in S never\n"
        "\\* move again and, with `jam`, the network does not either.\n"
        "\\* @type: (Str, Set(Str), Bool) => Bool;\n" + definition("Held(c, S, jam)", any_of(held)),
        "\\* @type: (Set(Str), Bool) => Bool;\n" + definition("Stuck(S, jam)", all_of(stuck)),
        *_largest_set(len(state.programs)),
        _SUBSETS,
        definition(
            "NoDeadlock",
            all_of(["~SomeStuck(FALSE)", negated(all_of([protocol.jammed, "SomeStuck(TRUE)"]))]),
        ),
    ]
    return module("Deadlock", _ABOUT, ["Protocol", "TLC"], units)


def _largest_set(clients: int) -> Iterator[str]:
    """A search that TLC can do for any number of clients. Apalache forbids recursion."""
    yield definition(
        "Cut1(S, jam)",
        r"TLCEval({c \in S : Held(c, S, jam)})",
        "Held grows with S, so the largest S is what remains after as many cuts as there are "
        "clients.",
    )
    cuts = 1
    while cuts < clients:
        yield definition(f"Cut{2 * cuts}(S, jam)", f"Cut{cuts}(Cut{cuts}(S, jam), jam)")
        cuts *= 2
    yield definition("SomeStuck(jam)", f"Stuck(Cut{cuts}(Clients, jam), jam)")


def _set(protocol: Protocol, clients: Iterable[str]) -> str:
    return listed("{", (f'"{protocol.state.client[client]}"' for client in clients), "}")


def _in_s(protocol: Protocol, client: str) -> str:
    return f'"{protocol.state.client[client]}" \\in S'


def _never_pops(protocol: Protocol, owner: str) -> str:
    polling = protocol.state.polling(owner)
    return TRUE if polling == FALSE else all_of([_in_s(protocol, owner), negated(polling)])


class _Held:
    def __init__(self, protocol: Protocol, client: str, jam: str) -> None:
        self.protocol, self.state, self.client, self.jam = protocol, protocol.state, client, jam

    def formula(self) -> str:
        blocked = any_of(
            all_of([self.state.at([site]), negated(self.protocol.free(site)), self._stays(site)])
            for site in self.state.programs[self.client]
        )
        return all_of([blocked, any_of([self.jam, negated(any_of(self._moving()))])])

    def _stays(self, site: Site) -> str:
        """That no other client can free it from this operation."""
        op = site.op
        match op.blocks:
            case "nothing" | "fifo":
                return FALSE
            case "network":
                chosen = f"{self.state.left[op.client]} > 0" if op.posts else TRUE
                return all_of([self.jam, chosen])
            case "counter":
                feeders = self.state.feeders.get((op.at, op.tally or ""))
                fed = f"{_set(self.protocol, feeders)} \\subseteq S" if feeders else TRUE
                return any_of([self.jam, fed])
            case "flag":
                flag = op.at, op.flag or ""
                return all_of(
                    any_of(
                        [
                            _in_s(self.protocol, storer.op.client),
                            self.jam if storer.op.injects else FALSE,
                            negated(any_of(self._releases(storer, flag, site))),
                        ]
                    )
                    for storer in self.state.storers[flag]
                )
            case "arrivals":
                return TRUE
            case _:
                assert_never(op.blocks)

    def _releases(self, storer: Site, flag: Place, site: Site) -> Iterator[str]:
        """The ways in which one operation's values may yet pass the await of another."""
        state = self.state
        first = state.value(storer, flag, state.next_round(storer))
        wanted = state.value(site, flag, state.round[self.client])
        yield f'SomePasses("{site.op.test}", {first}, {state.stride(flag)}, {wanted})'
        if channel := state.channel(storer, flag[0]):
            yield channel.any(self.protocol.satisfies(state.value(storer, flag, "r"), site))

    def _moving(self) -> Iterator[str]:
        """The ways in which one of its packets may yet move."""
        protocol, channels = self.protocol, self.state.sent_by[self.client]
        if protocol.jamming or not any(channel.site.op.posts for channel in channels):
            yield from (channel.any() for channel in channels)  # the earliest, at least
            return
        for channel in channels:
            shut_out = FALSE
            if channel.site.op.posts:
                full = negated(protocol.has_room(channel.to))
                shut_out = all_of([full, _never_pops(protocol, channel.to)])
            if "unfetched" in channel.stages:
                yield channel.some("unfetched")
            yield channel.some("ready", negated(any_of([protocol.held_in_lane(channel), shut_out])))
