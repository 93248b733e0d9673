"""The collectives that a table declares, and what each byte of their results has to hold."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple, assert_never

from tallyproof.errors import InputError
from tallyproof.table import Table
from tallyproof.table.ops import Range
from tallyproof.table.origins import is_from_model, origin_of
from tallyproof.table.schema import CollectiveKind, Membership

FORMAT_2_KEYS = (
    *("kind", "rank", "input_range", "input_version", "input_lag"),
    *("output_range", "output_version"),
)
ROOT_SIDES = {"broadcast": "input", "scatter": "input", "reduce": "output", "gather": "output"}


class Collective(NamedTuple):
    """In a set of contributions, bit n stands for that of member n."""

    name: str
    step: int
    members: dict[str, Membership]  # in the order of their ranks

    @property
    def kind(self) -> CollectiveKind | None:
        return next(iter(self.members.values())).kind

    @property
    def personalised(self) -> bool:
        return next(iter(self.members.values())).personalised

    def bits(self) -> dict[str, int]:
        """Of the members that contribute."""
        members = enumerate(self.members.items())
        return {client: 1 << n for n, (client, member) in members if member.input is not None}

    def first_of(self, bits: int) -> str:
        return list(self.members)[(bits & -bits).bit_length() - 1]

    def expected(self) -> dict[str, int]:
        """Whose contributions each member with a result should get."""
        bits = self.bits()
        everyone = sum(bits.values())
        return {
            client: everyone if it.expects is None else sum(bits[c] for c in set(it.expects))
            for client, it in self.members.items()
            if it.output is not None
        }


class Wanted(NamedTuple):
    """Some bytes of a result: the sum of these contributions, from byte `offset` of each on."""

    first: int
    end: int
    contributions: int
    offset: int


def find_collectives(table: Table) -> list[Collective]:
    """Each collective in each step of the round that it runs in, or `InputError`."""
    groups: dict[tuple[int, str], dict[str, Membership]] = defaultdict(dict)
    for client, its in table.clients.items():
        for member in its.collectives:
            if cause := _misfit(table, member):
                raise InputError(f"{_where(client, member)}: {cause}")
            for step in member.steps:
                if groups[step, member.name].setdefault(client, member) is not member:
                    raise InputError(f"{_where(client, member)}: takes part twice in step {step}")
    found = [Collective(name, step, _ranked(its)) for (step, name), its in sorted(groups.items())]
    for collective in found:
        _check_members(collective)
        _check_kind(collective)
    return found


def _where(client: str, member: Membership) -> str:
    if is_from_model(member.line):
        return f"{origin_of(member.line)} ({client} in collective {member.name})"
    return f"clients.{client}.collectives ({member.name})"


def _refusal(members: dict[str, Membership], cause: str, client: str | None = None) -> InputError:
    client = next(iter(members)) if client is None else client
    return InputError(f"{_where(client, members[client])}: {cause}")


def _misfit(table: Table, member: Membership) -> str | None:
    if not member.steps or max(member.steps) >= table.period:
        return "`steps` must name steps of the round"
    for key in (key for key in FORMAT_2_KEYS if getattr(member, key) is not None):
        side, _, what = key.partition("_")
        if table.format == 1:
            return f'`{key}` needs "format": 2'
        if what and getattr(member, side) is None:
            return f"`{key}` needs an `{side}`"
    for first, end in filter(None, (member.input_range, member.output_range)):
        if not 0 <= first < end:
            return f"the range [{first}, {end}) is empty"
    if (member.input_lag or 0) > table.period:
        return "`input_lag` is at most a round"
    if member.kind is not None and (member.expects is not None or member.personalised):
        return "`kind` says who gets what, so it cannot go with `expects` or `personalised`"
    return None


def _ranked(members: dict[str, Membership]) -> dict[str, Membership]:
    by_rank = {member.rank: client for client, member in members.items()}
    if set(by_rank) == {None}:
        return members
    for rank in range(len(members)):
        if rank not in by_rank:
            raise _refusal(members, f"of its {len(members)} members, none has the rank {rank}")
    return {by_rank[rank]: members[by_rank[rank]] for rank in range(len(members))}


def _check_members(collective: Collective) -> None:
    _, step, members = collective
    if len({member.personalised for member in members.values()}) > 1:
        raise _refusal(members, "only some members say that it is personalised")
    if len({member.kind for member in members.values()}) > 1:
        raise _refusal(members, "its members do not all state the same `kind`")
    contributors = collective.bits()
    if not contributors or all(member.output is None for member in members.values()):
        raise _refusal(members, f"needs an input and an output in step {step}")
    for client, member in members.items():
        for other in member.expects or ():
            if other not in contributors:
                cause = f"expects {other!r}, which contributes nothing in step {step}"
                raise _refusal(members, cause, client)


def _check_kind(collective: Collective) -> None:
    kind, members = collective.kind, collective.members
    if kind is None:
        return
    inputs = {c: it.input_range for c, it in members.items() if it.input is not None}
    outputs = {c: it.output_range for c, it in members.items() if it.output is not None}
    root_side = ROOT_SIDES.get(kind)
    sides = {"input": inputs, "output": outputs}
    roots = list(sides.pop(root_side)) if root_side else []
    if roots[1:]:
        raise _refusal(members, f"only the root of this {kind} has an {root_side}", roots[1])
    for side, stated in sides.items():
        for client in members:
            if client not in stated and client not in roots:
                raise _refusal(members, f"each member of this {kind} needs an {side}", client)
    if None not in (*inputs.values(), *outputs.values()):
        ranges = [{c: it for c, it in side.items() if it} for side in (inputs, outputs)]
        if cause := size_mismatch(collective, *ranges):
            raise _refusal(members, cause)


def _lengths(ranges: Mapping[str, Range]) -> dict[str, int]:
    return {client: end - first for client, (first, end) in ranges.items()}


def size_mismatch(
    collective: Collective, inputs: Mapping[str, Range], outputs: Mapping[str, Range]
) -> str | None:
    """Why inputs and outputs of these sizes make no collective of its kind."""
    given, taken = _lengths(inputs), _lengths(outputs)
    size, kind = next(iter(given.values())), collective.kind
    sides = [("input", given), ("output", taken)]
    match kind:
        case None | "all-reduce" | "reduce" | "broadcast" | "all-to-all":
            reason = f"as the input of {next(iter(given))} has"
        case "all-gather" | "gather":
            size, reason, sides = sum(given.values()), "as the inputs have together", sides[1:]
        case "reduce-scatter" | "scatter":
            size, reason, sides = sum(taken.values()), "as the outputs have together", sides[:1]
        case _:
            assert_never(kind)
    for side, lengths in sides:
        for client, length in lengths.items():
            if length != size:
                return f"the {side} of {client} has {length:,} bytes, and needs {size:,}, {reason}"
    if kind == "all-to-all" and size % len(given):
        return f"an input of {size:,} bytes has no {len(given)} equal parts"
    return None


def wanted_bytes(
    collective: Collective, inputs: Mapping[str, Range], outputs: Mapping[str, Range]
) -> dict[str, list[Wanted]]:
    """By member, for sizes that match. With no kind, a result is a sum."""
    given, taken = _lengths(inputs), _lengths(outputs)
    bits, expected, kind = collective.bits(), collective.expected(), collective.kind
    wanted = {}
    for (client, (first, end)), before in zip(
        outputs.items(), accumulate(taken.values(), initial=0), strict=False
    ):
        match kind:
            case None | "all-reduce" | "reduce" | "broadcast":
                parts = [(end - first, expected[client], 0)]
            case "reduce-scatter" | "scatter":
                parts = [(end - first, expected[client], before)]
            case "all-gather" | "gather":
                parts = [(length, bits[other], 0) for other, length in given.items()]
            case "all-to-all":
                count = len(given)
                parts = [((end - first) // count, bit, before // count) for bit in bits.values()]
            case _:
                assert_never(kind)
        starts = accumulate((part[0] for part in parts), initial=first)
        wanted[client] = [
            Wanted(start, start + length, *rest)
            for start, (length, *rest) in zip(starts, parts, strict=False)
        ]
    return wanted
