"""Collectives of a stated kind: what is refused, and how a wrong result is told."""

import pytest

from support.dataflows import At, Move, delivers, plan_table
from support.tables import op, read, table
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.table.codec import digest, parse_table, table_json

WHOLE = {"input": "x", "output": "x", "input_range": [0, 24], "output_range": [0, 24]}
ALL_REDUCE = [{"kind": "all-reduce", **WHOLE}] * 3


def ring():
    """Moves 1 to 6 add, and 7 to 12 copy."""
    return [
        Move("send", At((r + 1) % 3, "x", at), (At(r, "x", at),), 8, k < 2)
        for k in range(4)
        for r in range(3)
        for at in [(r - k) % 3 * 8]
    ]


def verdict(moves, members=ALL_REDUCE, constants=()):
    return check(plan_table(moves, members, {}, constants), certify=False)


def slipped(line, *replacements):
    moves = ring()
    moves[line - 1 : line] = [moves[line - 1]._replace(**it) for it in replacements]
    return moves


def test_a_ring_in_place_is_proved():
    assert verdict(ring()).verdict == "proved" and delivers(plan_table(ring(), ALL_REDUCE, {}))
    assert not verdict(ring()).warnings


@pytest.mark.parametrize(
    ("moves", "message", "line"),
    [
        (
            slipped(1, {"sources": (At(0, "x", 8),)}),
            "bytes [0, 8) of x at m0 hold bytes [8, 16) of the contribution of m0, which do not "
            "belong there; they go astray at",
            1,
        ),
        (
            slipped(11, {"target": At(2, "x", 0)}),
            "bytes [0, 8) of x at m2 hold bytes [8, 16) of the contribution of m0 (and of 2 more), "
            "which do not belong there; they go astray at",
            11,
        ),
        (
            slipped(4, {}, {}),
            "bytes [16, 24) of x at m0 hold bytes [16, 24) of the contribution of m0 (and of 1 "
            "more) twice; the two meet at",
            5,
        ),
        (
            slipped(2, {"add": False}),
            "bytes [8, 16) of x at m0 lack bytes [8, 16) of the contribution of m2; they get no "
            "further than bytes [8, 16) of x at m2, and are overwritten at",
            2,
        ),
        (
            slipped(12, {"sources": (), "how": "write"}),
            "bytes [16, 24) of x at m0 lack bytes [16, 24) of the contribution of m0 (and of 2 "
            "more); they are left out at",
            12,
        ),
    ],
)
def test_a_wrong_result_names_its_range_the_contribution_and_the_line(moves, message, line):
    result = verdict(moves)
    assert (result.kind, result.message) == ("wrong-result", f"in c, {message} plan:{line}")
    assert (result.chain[-1].line, result.chain[-1].role) == (f"plan:{line}", "violation")


def gathered(*sizes, **keys):
    """Members that each give the start of `in`, and the first takes `out`."""
    members = [{"kind": "gather", "input": "in", "input_range": [0, n]} for n in sizes]
    members[0] |= {"output": "out", "output_range": [0, sum(sizes)]}
    return [it | {key: each[n] for key, each in keys.items()} for n, it in enumerate(members)]


def copy(rank, size, to, buffer="out", **keys):
    return Move("send", At(0, buffer, to), (At(rank, "in", 0),), size, **keys)


def test_ranks_order_the_parts_which_may_differ_in_size():
    in_turn, reverse = [copy(0, 4, 0), copy(1, 8, 4)], [copy(0, 4, 8), copy(1, 8, 0)]
    for moves, right in (in_turn, [0, 1]), (reverse, [1, 0]):
        assert verdict(moves, gathered(4, 8, rank=right)).verdict == "proved"
        assert verdict(moves, gathered(4, 8, rank=right[::-1])).kind == "wrong-result"
    assert verdict(in_turn, gathered(4, 8)).verdict == "proved"


@pytest.mark.parametrize("constants", [(), ["in"]])
def test_scratch_keeps_the_last_launch(constants):
    out = Move("write", At(0, "out", 4), (At(0, "s", 0),), 4)
    adding = [copy(0, 4, 0), copy(1, 4, 0, "s", add=True), out]
    result = verdict(adding, gathered(4, 4), constants)
    assert result.message.endswith("input of m1 of an earlier step; it comes in at plan:2")
    assert "s has not been cleared" in result.chain[-1].text
    zeros = Move("write", At(0, "s", 0), (), 4)
    for moves in [zeros, *adding], [*adding, zeros]:
        assert verdict(moves, gathered(4, 4), constants).verdict == "proved"


def test_a_stage_that_leaves_an_input_out_is_named():
    members = [{"kind": "reduce", "input": "in", "input_range": [0, 4]} for _ in range(3)]
    members[0] |= {"output": "out"}
    add = Move("stage", At(0, "out", 0), (At(0, "in", 0), At(0, "s", 0)), 4)
    result = verdict([copy(1, 4, 0, "s"), copy(2, 4, 4, "s"), add], members)
    assert result.message == (
        "in c, bytes [0, 4) of out at m0 lack bytes [0, 4) of the contribution of m2; they get no "
        "further than bytes [4, 8) of s at m0 (plan:2); they are left out at plan:3"
    )


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (gathered(4, 4, rank=[0, 0]), "none has the rank 1"),
        (gathered(4, 4, rank=[1, None]), "none has the rank 0"),
        (gathered(4, 4, kind=["gather", "reduce"]), "not all state the same `kind`"),
        (
            gathered(4, 4, kind=["all-gather"] * 2),
            "m1.*each member of this all-gather needs an out",
        ),
        (gathered(4, 4, kind=["scatter"] * 2), "m1.*only the root of this scatter has an input"),
        (gathered(4, 4, output=["out"] * 2), "only the root of this gather has an output"),
        (gathered(4, 4, kind=["reduce"] * 2), "the output of m0 has 8 bytes, and needs 4"),
        (gathered(4, 4, input_range=[[0, 4], [0, 6]]), "has 8 bytes, and needs 10"),
        (gathered(4, 4, input_range=[[0, 4], [4, 4]]), "is empty"),
        (gathered(4, 4, output_version=[0, 0]), "`output_version` needs an `output`"),
        (gathered(4, 4, personalised=[True] * 2), "cannot go with"),
        (gathered(4, 4, kind=["scan"] * 2), "kind: Invalid enum value 'scan'"),
        ([{"kind": "all-to-all", **WHOLE}] * 5, "24 bytes has no 5 equal parts"),
        ([{"kind": "reduce-scatter", **WHOLE}] * 2, "the input of m0 has 24 bytes, and needs 48"),
    ],
)
def test_a_declaration_that_makes_no_sense_is_refused(members, cause):
    with pytest.raises(InputError, match=cause):
        ops = [op("write", buffer="x"), read("x")]
        declared = [{"collectives": [{"name": "c", "steps": [0], **it}]} for it in members]
        check(table({f"m{n}": it for n, it in enumerate(declared)} | {"a": ops}, format=2))


def test_the_new_keys_need_format_2_and_are_part_of_the_digest():
    member = {"name": "c", "steps": [0], "input": "x", "output": "x", "kind": "reduce"}
    client = {"steps": [[op("write", buffer="x"), read("x")]], "collectives": [member]}
    with pytest.raises(InputError, match='`kind` needs "format": 2'):
        check(table({"a": client}))
    one, other = (plan_table([], gathered(4, 4, rank=it), {}) for it in ([0, 1], [1, 0]))
    assert parse_table(b"".join(table_json(one))) == one and digest(one) != digest(other)
