"""The verdict on a collective, held against running its table on numbers."""

import random
from collections import Counter

import pytest

from support.dataflows import KINDS, At, Move, changed, delivers, plan_table, random_plan
from support.tables import op, read, send, table, wait
from tallyproof.base.deadline import Deadline
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.prover.contributions import find_collectives, wrong_result
from tallyproof.table.rules import checked_flat


def followed(plan):
    """A plan has no races, so the proof of that is left out."""
    checked_flat(plan)
    return wrong_result(plan, find_collectives(plan), Deadline(None))


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 900), marks=pytest.mark.slow)]
)
def test_random_plans_and_slips_in_them(seeds):
    seen = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        moves, members, *rest = random_plan(rng)
        right = plan_table(moves, members, *rest)
        assert delivers(right) and followed(right) is None, seed
        for _ in range(rng.choice([1, 1, 2, 3])):
            moves = changed(moves, rng, len(members)) if moves else moves
        try:
            result = followed(slipped := plan_table(moves, members, *rest))
        except InputError:  # it reads what nothing writes, or writes a constant
            continue
        verdict = result.verdict if result else "proved"
        seen[verdict] += 1
        seen[members[0]["kind"]] += verdict == "violated"
        if verdict == "unknown":  # the run takes memory to start as zeros, and the prover does not
            assert "bytes that nothing writes" in result.message or "no input" in result.message, (
                seed
            )
        else:
            assert (verdict == "proved") == delivers(slipped, steps=6), seed
        if members[0]["kind"] == "all-reduce":
            kindless = followed(plan_table(moves, [it | {"kind": None} for it in members], *rest))
            assert verdict in ("unknown", kindless.verdict if kindless else "proved"), seed
        if verdict == "violated":
            assert "bytes [" in result.message, seed
            assert "nothing writes" in result.message or result.message.endswith(
                result.chain[-1].line or "]"
            ), seed
    assert seen["proved"] > len(seeds) / 20 > seen["unknown"], seen
    assert all(seen[kind] for kind in KINDS), seen


def test_the_plans_have_no_races():
    for seed in range(10):
        plan = plan_table(*random_plan(random.Random(seed)))
        assert check(plan, "static", certify=False).verdict == "proved"


def chunked_sum(rng):
    """An all-reduce in which each move has a buffer of its own, and `chunks` travel apart."""
    ranks, chunks, moves, totals = rng.randint(2, 4), rng.choice([1, 1, 2, 3]), [], []
    for chunk in range(chunks):
        total = ()
        for rank in rng.sample(range(ranks), ranks):
            place = At(rng.randrange(ranks), f"s{len(moves)}", 0)
            moves.append(Move("write", place, (At(rank, "in", 4 * chunk), *total), 4))
            total = (place,)
        totals.append(total)
    for rank in range(ranks):
        moves += [Move("write", At(rank, "out", 4 * n), it, 4) for n, it in enumerate(totals)]
    return ranks, chunks, moves


def without_ranges(ranks, chunks, moves):
    """Its table of format 1, which cannot say which chunk a move reads."""
    ops = [
        op("write", buffer="in", at=f"m{r}", bytes=4 * chunks, hook="fill") for r in range(ranks)
    ]
    for _, (rank, buffer, first), sources, size, _ in moves:
        ops += [read(it.buffer, at=f"m{it.rank}") for it in sources]
        keys = {"inputs": [it.buffer for it in sources], "bytes": size, "slot": first}
        ops += [send(f"m{rank}", "n", buffer, **keys), wait("n", at=f"m{rank}")]
    member = {"name": "c", "steps": [0], "input": "in", "output": "out"}
    return table({f"m{rank}": {"collectives": [member]} for rank in range(ranks)} | {"a": ops})


def test_a_sum_with_no_kind_is_judged_only_as_far_as_it_is_stated():
    seen = Counter()
    for seed in range(120):
        rng = random.Random(seed)
        ranks, chunks, moves = chunked_sum(rng)
        index = rng.randrange(1, len(moves))
        sources, extra = (
            moves[index].sources,
            rng.choice(moves[: min(index, ranks * chunks)]).target,
        )
        slip = rng.choice([sources, sources, sources[1:], (*sources, extra), (extra,)])
        moves[index] = moves[index]._replace(sources=slip)
        members = [{"input": "in", "output": "out"}] * ranks
        ranged = plan_table(moves, members, {"in": 4 * chunks})
        right = delivers(ranged, "all-reduce")
        stated, unstated = followed(ranged), followed(without_ranges(ranks, chunks, moves))
        assert (stated and stated.verdict) == (None if right else "violated"), seed
        verdict = unstated.verdict if unstated else "proved"
        allowed = {"proved" if right else "violated"}
        assert verdict in (allowed if chunks == 1 else (allowed | {"unknown"}) - {"proved"}), seed
        seen[chunks > 1, verdict] += 1
    assert {(False, "proved"), (False, "violated"), (True, "unknown")} <= set(seen)
