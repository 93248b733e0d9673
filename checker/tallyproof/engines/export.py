"""A table as a folder of TLA+ that stands alone, for the stock TLC and Apalache."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import assert_never

from tallyproof.base.output import write_atomically
from tallyproof.engines.instance import HUGE, INVARIANTS, MAX_OPERATIONS
from tallyproof.engines.protocol import Protocol, mechanisms
from tallyproof.engines.state import BAG, Field, State
from tallyproof.engines.stuck import deadlock_module
from tallyproof.engines.text import (
    all_of,
    any_of,
    definition,
    hang,
    listed,
    module,
    record,
    section,
)
from tallyproof.engines.tlc import first_bounds
from tallyproof.errors import InputError
from tallyproof.generator.folder import write_folder
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.flat import Flat
from tallyproof.table.remarks import remarks_of

MANIFEST = "spec-manifest.json"
OWN_FILE = "Invariants.tla"
_OWN = module(
    "Invariants",
    [
        "This file is yours: `tallyproof spec` writes it once, and then leaves it alone. MC.cfg "
        "checks MyInvariant in every state. Protocol.tla explains the variables.",
        "TLC takes states that differ by whole rounds as one. So compare rounds only with each "
        "other, as in round.a - round.b <= 1, and never with a fixed number. Compare a flag that "
        "has a stride with a ValueIn of some round, and a label with a Label of some round that is "
        "no older than a read's.",
        "As a guard, TLC also tries MyInvariant on each state as it would be many rounds later, "
        "and stops with no verdict if that fails. The guard can miss: it catches round.a < 100, "
        "but round.a \\notin 5..1000 may pass although it is false. Apalache has no such rule.",
    ],
    ["Protocol"],
    [definition("MyInvariant", "TRUE")],
)
_ABOUT = (
    "What to check, and the finite view of the protocol that lets TLC check it for any number of "
    "steps. In this folder:",
    "java -cp tla2tools.jar tlc2.TLC MC",
    "TLC exits with 0 if the protocol is safe, and with 12 if an invariant fails. Any other code "
    "is no verdict: 14 says that it reached a bound.",
    "apalache-mc check --config=MC.cfg --length=10 MC.tla",
    "Apalache looks for a violation within that many actions. It needs no view and no bounds.",
)
_FITTED = (
    "A client is one sequential program, and a round is one pass through it. TLC's integers have "
    f"32 bits, so a greater capacity or depth is written as {2 * HUGE}."
)
_DECLARATIONS = r"""CONSTANTS
    \* Rounds between a client and the oldest client or packet.
    \* @type: Int;
    MaxDrift,
    \* Like packets in flight, or messages in a FIFO.
    \* @type: Int;
    MaxPackets,
    \* Counts not yet waited for, above the start value.
    \* @type: Int;
    MaxBacklog

Min(S) == CHOOSE x \in S : \A y \in S : x <= y

\* @type: (Int -> Int, Int) => (Int -> Int);
BagSince(bag, origin) == [r \in {s - origin : s \in DOMAIN bag} |-> bag[r + origin]]

\* The function itself. Only TLC evaluates this, but Apalache needs the detour to see a sequence.
\* @type: (Int -> a) => Seq(a);
AsSeq(f) == IF TLCSet(99, f) THEN TLCGet(99) ELSE <<>>

\* @type: (Seq({ post: Str, round: Int }), Int) => Seq({ post: Str, round: Int });
FifoSince(queue, origin) == AsSeq([i \in DOMAIN queue |-> [queue[i] EXCEPT !.round = @ - origin]])

\* Every label up to Blank is older than any read or write to come.
LabelSince(label, origin) == Newer(Blank, label - Label(origin, 0, 0))"""


def write_spec(protocol: Protocol, folder: Path, command: str) -> list[str]:
    """Make `folder` hold the protocol's spec, and return the edited files of an earlier export that
    it no longer has. `command` is recorded as the way to make it again."""
    table, table_digest = protocol.table, digest(protocol.table)
    made_by = f"Written by `{command}`, from the table with digest {table_digest}. Do not edit."
    remarks = remarks_of(table)
    scope = (f"Note: {it}." for it in (*remarks.notes, *remarks.warnings, *omissions(table)))
    modules = spec_modules(protocol, table.description, made_by, *scope, _FITTED)
    files = {f"{name}.tla": text for name, text in modules.items()}
    files["MC.cfg"] = _config(first_bounds(Flat(table)))
    encoded = {name: text.encode() for name, text in files.items()}
    left = write_folder(folder, encoded, table_digest, manifest_name=MANIFEST)
    if not ((own := folder / OWN_FILE).exists() or own.is_symlink()):
        write_atomically(own, _OWN)
    return left


def omissions(table: Table) -> list[str]:
    """What `check` may find violated in a table whose spec is safe."""
    names = {it.name: None for client in table.clients.values() for it in client.collectives}
    return [
        f"the spec has no data, so TLC passes it even if collective {name!r} gives a wrong "
        "result; `tallyproof check` covers that"
        for name in names
    ]


def exportable(table: Table, logs: bool = False) -> Protocol:
    """Its protocol, or `InputError` if TLC could not read that."""
    if table.operations > MAX_OPERATIONS:
        raise InputError(
            f"{table.operations:,} operations a round are too many for TLC, which takes "
            f"{MAX_OPERATIONS:,}; export a smaller machine"
        )
    # A smaller capacity or depth proves no less: the bounds stop a search far below it.
    protocol = Protocol(table, lambda most: min(most, 2 * HUGE), logs)
    for place, number in _numbers(protocol.state):
        if abs(number) > HUGE:
            raise InputError(f"clients.{place}: {number:,} is past TLC's limit of {HUGE:,}")
    return protocol


def spec_modules(protocol: Protocol, *about: str) -> dict[str, str]:
    """By name, all but the user's own."""
    state = protocol.state
    rounds = [listed("{", map(str, state.round.values()), "}")]
    rounds += [f"InFlight({it})" for it in state.fields.get("net", ()) if it.type == BAG]
    rounds += [f"{{{it}[i].round : i \\in DOMAIN {it}}}" for it in state.fifo.values()]
    shifted = dict(_shifted(protocol))
    view = [("warmUp", f"Min({{origin, {-(-state.longest_lag // state.table.period)}}})")]
    view += [(it, f"{it}Since(origin)" if it in shifted else it) for it in protocol.variables]
    units = [
        _DECLARATIONS,
        *(definition(f"{name}Since(origin)", value) for name, value in shifted.items()),
        definition("Oldest", listed("Min(UNION {", rounds, "})"), "The oldest round in play."),
        definition(
            "View",
            "LET origin == Oldest IN\n" + record([*view, ("violation", "violation")]),
            "The state, with rounds counted from there. The first rounds, in which a read may "
            "expect a step before 0, stay distinct.",
        ),
        section("Some protocols have no end of states even so. A bound stops TLC with an error."),
        definition("WithinBounds", "LET origin == Oldest IN\n" + all_of(_bounds(state))),
        definition(
            "StopAtBounds",
            _stop('violation # "none"', "WithinBounds", "the search reached a bound of MC.cfg"),
        ),
        section("The view would hide the failure of an invariant such as round.a < 100."),
        definition("Later", _later(state, shifted), "The same state, many rounds later."),
        definition(
            "StopAtFixedRounds",
            _stop("~MyInvariant", "Later!MyInvariant", "MyInvariant depends on a fixed round"),
        ),
    ]
    return {
        **mechanisms(),
        "Protocol": protocol.module(about),
        "Deadlock": deadlock_module(protocol),
        "MC": module("MC", _ABOUT, ["Deadlock", "Invariants", "TLC"], units),
    }


def _numbers(state: State) -> Iterator[tuple[str, int]]:
    """Those that must fit, each with its place in the table."""
    for site in state.sites:
        op, place = site.op, f"{site.op.client}.steps[{site.phase}][{site.index}]"
        yield from ((place, it) for it in (op.amount, op.value, op.lag * state.ranks.version_count))
    for owner, name in state.backlog:
        yield f"{owner}.start.{name}", state.table.clients[owner].start.get(name, 0)
    for owner, name in state.flag:
        flag = state.table.clients[owner].flags[name]
        yield from ((f"{owner}.flags.{name}", it) for it in (flag.start, flag.stride))


def _stop(unless: str, condition: str, cause: str) -> str:
    return any_of([unless, f'Assert({condition}, "No verdict: {cause}.")'])


def _later(state: State, shifted: Iterable[str]) -> str:
    """As many rounds later as TLC's integers allow."""
    labels = 2 * state.table.period * state.ranks.version_count
    rounds = max(1, HUGE // max([labels, *map(state.stride, state.flag)]))
    given = (f"{name} <- {name}Since(-{rounds})" for name in shifted)
    return listed("INSTANCE Invariants WITH ", given, "")


def _shifted(protocol: Protocol) -> Iterator[tuple[str, str]]:
    """The variables that depend on the round, each with its rounds counted from `origin`."""
    state = protocol.state
    strides = {field: state.stride(flag) for flag, field in state.flag.items()}

    def since(field: Field) -> str:
        match field.variable:
            case "pc" | "left" | "backlog":
                return str(field)
            case "round":
                return f"{field} - origin"
            case "net":
                return f"BagSince({field}, origin)" if field.type == BAG else str(field)
            case "fifo":
                return f"FifoSince({field}, origin)"
            case "flag":
                return f"ValueIn(-origin, {field}, {strides[field]})"
            case "newest" | "newestPlain":
                return f"LabelSince({field}, origin)"
            case _:
                assert_never(field.variable)

    for name in protocol.variables:
        if any(since(field) != str(field) for field in state.fields[name]):
            yield name, record((field.name, since(field)) for field in state.fields[name])


def _bounds(state: State) -> Iterator[str]:
    yield from (f"{it} - origin <= MaxDrift" for it in state.round.values())
    for it in state.fields.get("net", ()):
        each = f"\\A r \\in InFlight({it}) : {it}[r]" if it.type == BAG else it
        yield f"{each} <= MaxPackets"
    yield from (f"Len({it}) <= MaxPackets" for it in state.fifo.values())
    for it in state.fields.get("backlog", ()):
        yield f"{it} <= MaxBacklog" + f" + {it.start}" * bool(it.start)


def _config(bounds: dict[str, int]) -> str:
    lines = [
        "\\* To raise a bound, copy this file to another name, and give TLC that with -config.",
        hang("CONSTANTS ", "\n".join(f"Max{name.title()} = {it}" for name, it in bounds.items())),
        "",
        "INIT Init",
        "NEXT Next",
        hang("INVARIANTS ", "\n".join([*INVARIANTS, "MyInvariant"])),
        "",
        "VIEW View",
        "CONSTRAINTS StopAtBounds StopAtFixedRounds",
        "",
        "\\* NoDeadlock says more: it also fails when some clients run on.",
        "CHECK_DEADLOCK FALSE",
    ]
    return "\n".join(lines) + "\n"
