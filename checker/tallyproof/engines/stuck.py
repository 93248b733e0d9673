"""Deadlock in a table's own module: what specs/machine/Deadlock.tla says, spelt out for it."""

from collections.abc import Iterator
from typing import assert_never

from tallyproof.engines.protocol import Protocol
from tallyproof.engines.state import Site
from tallyproof.engines.text import (
    FALSE,
    TRUE,
    all_of,
    annotation,
    any_of,
    comment,
    definition,
    hang,
    listed,
    module,
    negated,
    record,
)
from tallyproof.table.effects import Place

_ABOUT = (
    "Deadlock: some client can never complete another operation, though others may run on. Here "
    "it is an invariant: there is no set S of blocked clients that nothing outside S can free.",
    "Such a state is always a deadlock, and if a search ends within its bounds, every deadlock "
    "leads to one. The argument is in tallyproof's specs/machine/Deadlock.tla.",
)


def deadlock_module(protocol: Protocol) -> str:
    state = protocol.state
    jam = "jam" if protocol.jamming else FALSE
    names = {client: state.client[client] for client in state.programs}
    held = record(
        (name, all_of([_in_s(protocol, client), _Held(protocol, client, jam).formula()]))
        for client, name in names.items()
    )
    lasts = any_of(
        all_of([jamming, _never_pops(protocol, owner)])
        for owner, jamming in protocol.jamming.items()
    )
    stuck = ["S # Nobody", "Held(S, jam) = S", any_of([negated(jam), lasts])]
    subsets = listed("[", (f"{name} : BOOLEAN" for name in names.values()), "]")
    units = [
        comment("A set of clients is a record that says of each whether it is a member.")
        + f"\n{annotation('typeAlias: clients =', ((it, 'Bool') for it in names.values()))}\n"
        + definition("Nobody", record((name, FALSE) for name in names.values())),
        definition("Everybody", record((name, TRUE) for name in names.values())),
        definition(
            "Held(S, jam)",
            held,
            "Those of S that are blocked, and whom nothing frees and whose packets nothing moves, "
            "if all of S stay where they are and, with `jam`, the network does too.",
            "($clients, Bool) => $clients",
        ),
        definition("Stuck(S, jam)", all_of(stuck), type_="($clients, Bool) => Bool"),
        *_largest_set(len(names)),
        definition(
            "OVERRIDE_SomeStuck(jam)",
            hang("\\E S \\in ", subsets) + " : Stuck(S, jam)",
            "Apalache does better with this. By its name, it takes the place of SomeStuck.",
        ),
        definition(
            "NoDeadlock",
            all_of(["~SomeStuck(FALSE)", negated(all_of([protocol.jammed, "SomeStuck(TRUE)"]))]),
        ),
    ]
    return module("Deadlock", _ABOUT, ["Protocol"], units)


def _largest_set(clients: int) -> Iterator[str]:
    """A search that TLC can do for any number of clients. Apalache forbids recursion."""
    yield comment(
        "Held grows with S, so the largest S is what remains once it has been applied as many "
        "times as there are clients."
    )
    held, times = "Held", 1
    while times < clients:
        times *= 2
        twice = f"{held}({held}(S, jam), jam)"
        yield definition(f"Held{times}(S, jam)", twice)
        held = f"Held{times}"
    yield definition("SomeStuck(jam)", f"Stuck({held}(Everybody, jam), jam)")


def _in_s(protocol: Protocol, client: str) -> str:
    return f"S.{protocol.state.client[client]}"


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
                feeders = self.state.feeders.get((op.at, op.tally or ""), ())
                return any_of([self.jam, all_of(_in_s(self.protocol, it) for it in feeders)])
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
