"""Seeded single changes to sound plans get the verdict of a direct simulation of the executor."""

import copy
import os
import random
from collections import Counter

import pytest

from support.json_executor import simulate_json
from support.json_plans import JSON_PLANS
from support.plan_checks import verdict_on
from support.xml_executor import simulate_xml
from support.xml_plans import XML_PLANS

MANY = int(os.environ.get("TALLYPROOF_PLAN_CHANGES", 60))
BATCHES = [range(8), pytest.param(range(8, MANY), marks=pytest.mark.slow, id="many")]
PAYLOAD = 4  # words, and the table takes a word for a byte


def change_xml(plan, chance):
    blocks = chance.choice(plan["gpus"])["blocks"]
    steps = chance.choice(blocks)["steps"]
    step = steps[at := chance.randrange(len(steps))]
    match chance.choice(["drop", "drop", "move", "swap", "retarget"]):
        case "drop" if step["depid"] >= 0:
            step.update(depid=-1, deps=-1)
        case "drop":
            step["hasdep"] = 0
        case "move":
            step[chance.choice(["srcoff", "dstoff"])] += chance.choice([-1, 1])
        case "swap":
            steps[at - 1], steps[at] = steps[at], steps[at - 1]
        case "retarget":
            step.update(depid=chance.randrange(len(blocks)), deps=chance.randrange(3))


def change_json(plan, chance):
    """On one GPU, or alike on all, as a generator's mistake would be."""
    seed = chance.random()
    for gpu in chance.choice([plan["gpus"], [chance.choice(plan["gpus"])]]):
        alike = random.Random(seed)
        ops = alike.choice(gpu["threadblocks"])["ops"]
        ops = ops[0].get("ops", ops)
        op = ops[at := alike.randrange(len(ops))]
        operands = op.get("src_buff", []) + op.get("dst_buff", [])
        match alike.choice(["drop", "move", "swap"]):
            case "move" if operands:
                alike.choice(operands)["index"] += alike.choice([-1, 1])
            case "move" if op["name"] in ("signal", "wait") and op["channel_type"] == "memory":
                op["name"] = f"rlx{op['name']}"
            case "swap":
                ops[at - 1], ops[at] = ops[at], ops[at - 1]
            case _:
                del ops[at]


def changed(make, change, seed):
    original, chance = make(), random.Random(seed)
    while True:
        change(plan := copy.deepcopy(original), chance)
        if plan != original:
            return plan


def assert_agrees(result, faults, context):
    """A wrong result is looked for only where there is no race, and is real only then."""
    context = f"{context}: {faults}, {result.verdict}: {result.message}"
    assert (result.verdict == "proved") == (not faults) or result.verdict == "unknown", context
    if result.kind == "wrong-result":
        assert faults == {"wrong"}, context
    if result.kind == "deadlock":
        assert faults & {"deadlock", "refused"}, context


@pytest.mark.parametrize("name", XML_PLANS)
def test_the_xml_plans_run(name):
    for words in 1, 2, 6:
        assert simulate_xml(XML_PLANS[name](), words, PAYLOAD, inplace=True) == set()


@pytest.mark.parametrize("name", JSON_PLANS)
def test_the_json_plans_run(name):
    for elements in 1, 5:
        assert simulate_json(JSON_PLANS[name](), elements) == set()


@pytest.mark.parametrize("seeds", BATCHES)
@pytest.mark.parametrize("name", XML_PLANS)
def test_changed_xml(name, seeds):
    verdicts = Counter()
    for seed in seeds:
        plan, words = changed(XML_PLANS[name], change_xml, f"{name} {seed}"), (1, 2, 6)[seed % 3]
        inplace, size = seed % 2 == 0 or not plan["outofplace"], words * plan["nchunksperloop"]
        result = verdict_on(plan, bytes=size, payload=PAYLOAD, inplace=inplace)
        assert_agrees(result, simulate_xml(plan, words, PAYLOAD, inplace, seed), f"seed {seed}")
        verdicts[result.verdict] += 1
    assert verdicts["violated"] > verdicts["unknown"] * 3, verdicts


@pytest.mark.parametrize("seeds", BATCHES)
@pytest.mark.parametrize("name", JSON_PLANS)
def test_changed_json(name, seeds):
    verdicts = Counter()
    for seed in seeds:
        plan, elements = changed(JSON_PLANS[name], change_json, f"{name} {seed}"), (5, 7)[seed % 2]
        first = plan["gpus"][0]
        size = 16 * elements * max(first["input_chunks"], first["output_chunks"])
        faults = simulate_json(plan, elements, seed) or simulate_json(plan, elements, seed + 1)
        assert_agrees(result := verdict_on(plan, bytes=size), faults, f"seed {seed}")
        verdicts[result.verdict] += 1
    assert verdicts["violated"] > verdicts["unknown"] * 3, verdicts
