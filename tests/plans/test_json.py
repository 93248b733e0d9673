"""MSCCL++'s JSON: what is proved, found, left unknown and refused."""

import json
import re

import pytest

from support.json_plans import (
    JSON_PLANS,
    NOP,
    barrier,
    document,
    each_gpu,
    handshake,
    op,
    packet_all_reduce,
    pipeline,
    port_all_gather,
    read_all_reduce,
    sem,
    shared_all_reduce,
    staged_all_reduce,
)
from support.plan_checks import line_of, plan_text, planned, verdict_on


def ops_of(plan, gpu, block=0):
    return plan["gpus"][gpu]["threadblocks"][block]["ops"]


def pair(*blocks, **keys):
    """Two GPUs with no stated result. In `blocks`, a function makes a block from the peer."""
    gpus = each_gpu(2, lambda rank, peers: [it(peers[0]) if callable(it) else it for it in blocks])
    return document("custom", 4, gpus, **{"scratch": 4} | keys)


def outcome(plan, **settings):
    result = verdict_on(plan, **settings)
    return result.kind or result.verdict


@pytest.mark.parametrize("name", JSON_PLANS)
def test_sound_plans_are_proved_at_every_size(name):
    result = verdict_on(JSON_PLANS[name]())
    assert result.verdict == "proved", result.message
    assert "is right" in result.message
    assert not result.warnings


def test_a_nop_orders_a_put_and_its_signal_and_a_wait_and_its_read():
    for at in 2, 4:
        plan = read_all_reduce(2)
        assert ops_of(plan, 0).pop(at) == NOP
        assert verdict_on(plan).verdict == "violated"


def test_threads_keep_their_own_bytes_in_order():
    first = op("copy", "i0+2", "s0+2")
    assert outcome(pair([first, op("copy", "s0+2", "i2+2")])) == "proved"
    assert outcome(pair([first, op("copy", "s1", "i2")])) == "premature-read"
    assert outcome(pair([first, NOP, op("copy", "s1", "i2")])) == "proved"


def test_no_part_of_a_read_comes_from_an_earlier_launch():
    early = op("copy", "i0", "s0"), NOP, op("copy", "s0+2", "i2+2"), NOP
    assert outcome(pair([*early])) == "premature-read"
    assert outcome(pair([*early, op("copy", "i0", "s1")])) == "premature-read"
    assert outcome(pair([op("copy", "i0", "s1"), *early])) == "proved"


def test_a_relaxed_signal_or_wait_does_not_order_stores():
    for at in 5, 6:
        plan = read_all_reduce(2)
        for gpu in 0, 1:
            ops_of(plan, gpu)[at]["name"] = "rlx" + ops_of(plan, gpu)[at]["name"]
        assert outcome(plan) == "premature-read"
        assert outcome(plan, ordered_stores=True) == "proved"


def test_a_packet_says_nothing_of_other_stores():
    def block(peer):
        return [
            *handshake([peer], relaxed=True),
            *(op("put", "i0", f"{peer}:s3"), NOP, op("ppkt", "i1", f"{peer}:s0")),
            *(op("upkt", "s0", "i2"), NOP, op("copy", "s3", "i3")),
        ]

    assert outcome(pair(block, protocol="LL")) == "premature-read"
    assert outcome(pair(block, protocol="LL"), ordered_stores=True) == "proved"


def test_packets_need_both_halves_of_scratch():
    def block(peer):
        return [op("ppkt", "i0", f"{peer}:s0"), op("upkt", "s0", "i1")]

    plan = pair(block, protocol="LL", use_double_scratch_buffer=True)
    assert outcome(plan) == "proved"
    assert verdict_on(plan, same_half=True).verdict == "violated"
    assert outcome(plan, same_half=True, barrier_before=True) == "proved"
    assert verdict_on(plan | {"use_double_scratch_buffer": False}).verdict == "violated"


def test_plain_data_at_a_peer_is_always_in_the_first_half():
    def block(peer):
        shake = handshake([peer])
        return [*shake, op("put", "i0", f"{peer}:s0"), NOP, *shake, op("copy", "s0", "i1")]

    plan = pair(block, use_double_scratch_buffer=True)
    assert "reads s'[0]" in verdict_on(plan).message
    assert outcome(plan, quirks=False) == "proved"


def test_a_put_that_outlives_its_kernel_races_with_the_caller():
    plan = port_all_gather(put="pws")
    result = verdict_on(plan)
    assert result.kind == "overwrite"
    caller, put = result.chain[-2:]
    assert (caller.client, caller.place) == ("GPU 0", "launch 1, caller")
    assert caller.text.startswith("fills its input")
    assert (put.place, put.line) == ("launch 0, op 3 (pws)", f"plan:{line_of(plan, 'pws') - 1}")
    assert outcome(plan, barrier_after=True) == "proved"


def test_a_flush_does_nothing_unless_it_has_destinations():
    def flushed(dst):
        def block(peer):
            put = op("put", "i0", f"{peer}:s0", via="port", to=[peer])
            flush = op("flush", dst=dst and f"{peer}:s0", via="port", to=[peer])
            return [put, flush]

        return pair(block)

    idle = verdict_on(flushed(""))
    assert idle.verdict == "violated"
    assert "flushes only as many" in idle.warnings[0]
    assert outcome(flushed(""), quirks=False) == outcome(flushed("yes")) == "proved"


def test_a_get_swaps_its_offsets():
    def block(peer):
        shake = handshake([peer])
        return [*shake, op("get", f"{peer}:i1", "s0"), NOP, op("copy", "s0", "i2"), NOP, *shake]

    assert outcome(pair(block)) == "premature-read"
    assert outcome(pair(block), quirks=False) == "proved"


def test_blocks_share_out_whole_ranges_and_not_chunks():
    plan = shared_all_reduce()
    for block in 0, 1:
        ops = ops_of(plan, 0, block)
        ops[next(n for n, it in enumerate(ops) if it["name"] == "get") + 1] = NOP
    result = verdict_on(plan)
    assert result.kind == "premature-read"
    assert len(result.chain) <= 6


def test_a_fault_of_odd_sizes_alone_is_found():
    """Half of two chunks is two halves of one, unless a chunk has an odd number of elements."""

    def block(k):
        quarters = [op("copy", "s0+2", "i2+2", part=(2 * k + it, 4)) for it in (0, 1)]
        return [op("copy", "i0+2", "s0+2", part=(k, 2)), NOP, *quarters]

    plan = pair(block(0), block(1))
    assert outcome(plan, bytes=64 * 100) == "proved"
    assert verdict_on(plan, bytes=64 * 101).verdict == "violated"
    assert verdict_on(plan).verdict == "violated"


def test_every_size_has_the_table_of_one_of_the_classes():
    def block(k):
        loop = pipeline(80, op("copy", "i0+2", "s1+2"), NOP, chunks=2)
        return [op("copy", "i0+3", "s0+3", part=(k, 3)), op("copy", "s1", "i3", part=(k, 4)), loop]

    plan, parameters = planned(pair(block(0), block(2), max_message_size=64 * 60), iterations=99)
    rules = plan.rules(True, parameters)

    def signature(elements):
        return rules.layout(elements).signature(rules.loops)

    classes = {signature(it.size // 64): it for it in plan.sizes(parameters).classes}
    assert 10 < len(classes) < 60
    for elements in range(1, 61):
        its = classes[signature(elements)]
        assert its.least <= 64 * elements <= its.most


def test_a_pipeline_is_checked_until_its_scratch_has_wrapped():
    unit = 2**23  # a chunk of the shared scratch has four
    result = verdict_on(staged_all_reduce(unit, credits=4, reuse_resources=True))
    assert result.verdict == "proved"
    assert result.message.endswith("from 32 B to 96 MiB")
    assert "only repeat its loops (iterations=6)" in result.plan.assumes[-1]
    greedy = verdict_on(staged_all_reduce(unit, credits=5, reuse_resources=True))
    assert greedy.verdict == "violated"
    assert max(it.most_bytes for it in greedy.plan.cases if it.verdict == "proved") == 2**26
    assert "of iteration 4" in " ".join(link.place for link in greedy.chain)


def test_too_few_iterations_are_no_proof():
    plan = staged_all_reduce(2**23, credits=5, reuse_resources=True)
    result = verdict_on(plan, iterations=2)
    assert result.verdict == "unknown"
    assert "--set iterations=7; it is proved only in place, at every multiple" in result.message


def test_a_pipeline_is_checked_until_the_credits_of_all_stages_are_spent():
    """The last of three stages begins only when the first has ended."""
    blocks = [
        [pipeline(64, sem("acquire", 0), sem("release", 1)), sem("release", 4)],
        [pipeline(64, sem("acquire", 1), sem("acquire", 2), sem("release", 0), sem("release", 3))],
        [sem("acquire", 4), pipeline(64, sem("acquire", 3), sem("release", 2))],
    ]
    result = verdict_on(document("custom", 1, [blocks], semaphores=(3, 0, 3, 0, 0)))
    assert result.kind == "deadlock"
    assert max(it.most_bytes for it in result.plan.cases if it.verdict == "proved") == 6 * 64


def test_signals_ahead_of_a_pipeline_are_credits():
    def sender(peer):
        return [pipeline(64, op("wait", to=[peer])), op("signal", to=[(peer, 1)])]

    def receiver(peer):
        return [op("wait", to=[(peer, 1)]), pipeline(64, op("signal", to=[peer]))]

    blocks = [[sender(1) + [op("wait", to=[1])] * 6], [[op("signal", to=[0])] * 6 + receiver(0)]]
    blocks[0][0].append(op("signal", to=[(1, 1)]))
    blocks[1][0].append(op("wait", to=[(0, 1)]))
    result = verdict_on(document("custom", 1, blocks))
    assert result.kind == "deadlock"
    assert max(it.most_bytes for it in result.plan.cases if it.verdict == "proved") == 6 * 64


def test_a_pipeline_that_runs_on_into_packets_is_not_proved():
    def plan(chunks):
        packets = [op("cpkt", "i3", "s1"), op("upkt", "s1", "i3")]
        copy = [pipeline(16, op("copy", "i0", "s0"), chunks=chunks)]
        return pair(copy, packets, protocol="LL", max_message_size=64)

    assert outcome(plan(1)) == "proved"
    assert "plain data shares scratch" in verdict_on(plan(3)).message


@pytest.mark.parametrize("key", [{"barrier_id": 0}, {"num_threadblocks": 0}, {"semaphore_ids": []}])
def test_a_key_of_another_operation_garbles_it_even_if_it_is_zero(key):
    result = verdict_on(pair(lambda peer: [op("signal", to=[peer], **key), op("wait", to=[peer])]))
    assert result.verdict == "error" and "mixes the keys" in result.message


def test_sizes_that_outgrow_shared_scratch_are_left_open():
    result = verdict_on(packet_all_reduce(reuse_resources=True))
    assert result.verdict == "unknown"
    assert "above 16 MiB, chunks outgrow the shared scratch" in result.message
    assert outcome(packet_all_reduce(reuse_resources=True, max_message_size=2**24)) == "proved"


def test_waits_on_one_channel_take_their_tickets_in_order():
    def waiters(*between):
        def first(peer):
            put = op("put", "i0", f"{peer}:s0")
            return [*handshake([peer]), put, NOP, op("signal", to=[peer]), *between]

        def second(peer):
            return [*between, op("wait", to=[peer]), NOP, op("copy", "s0", "i1")]

        return verdict_on(pair(first, second))

    assert waiters(barrier(2)).verdict == "proved"
    assert waiters().verdict == "unknown"
    assert "competes for the tickets of memory channel 0" in waiters().message


def test_a_wait_too_few_or_too_many():
    plan = read_all_reduce(2)
    del ops_of(plan, 0)[6]
    assert outcome(plan) == "premature-read"
    plan = read_all_reduce(2)
    ops_of(plan, 0).append(ops_of(plan, 0)[6])
    assert "for a signal that nothing sends" in verdict_on(plan).message


def used_again(peer):
    """The block's store is read back, and then a relaxed signal is meant to hand it over."""
    relaxed = handshake([peer], relaxed=True)
    store = op("copy", "i0", "s0"), NOP, op("copy", "s0", "s1"), NOP
    return [*store, *relaxed, op("get", f"{peer}:s0", "i0"), NOP, *handshake([peer])]


def port_signal(peer):
    return [op("signal", via="port", to=[peer])]


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (pair([sem("acquire", 0)], [sem("acquire", 0)], semaphores=[2]), "tickets of semaphore 0"),
        (pair(port_signal, port_signal), "competes for port channel 0"),
        (pair([barrier(2)], [barrier(2)], [barrier(2)]), "compete for barrier 0"),
        (pair(lambda p: [*handshake([p]), op("signal", to=[p])]), "pass on old signals"),
        (pair([op("cpkt", "i0", "s0"), op("copy", "i0", "s1")], protocol="LL"), "shares scratch"),
        (pair([op("cpkt", "i0", "i1")], protocol="LL"), "packets outside scratch"),
        (pair([op("copy", "i0+2", "s0")]), "different sizes"),
        (pair(used_again), r"does not release s\[0\]"),
        (
            pair(
                lambda p: [op("wait", to=[p]), op("ppkt", "i0", f"{p}:s0")],
                lambda p: [op("upkt", "s0", "i1"), op("signal", to=[p])],
                protocol="LL",
                use_double_scratch_buffer=True,
            ),
            "if the threads of each block keep in step",
        ),
    ],
)
def test_what_cannot_be_modelled_is_unknown(plan, cause):
    result = verdict_on(plan)
    assert result.verdict == "unknown", result.message
    assert re.search(rf"line \d+: .*{cause}", result.message), result.message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"input_chunks"', '"inputChunks"', "line 7: inputChunks belongs to .* 2024"),
        ('"protocol"', '"protokol"', "missing required field `protocol`"),
        ('"index": 0,', "", r"src_buff\[0\]: Object missing required field `index` \(line \d+\)"),
        (
            '"index": 0,',
            '"index": 3,',
            r"line \d+: op 3 \(rres\) uses i\[3\] of GPU 0, out of range",
        ),
        ('"index": 0,', '"index": -1,', r"index: Expected `int` >= 0 \(line \d+\)"),
        ('"index": 0,', '"index": 0, "index": 1,', "duplicate key"),
        (
            '"buffer_id": 5',
            '"buffer_id": 6',
            r"line \d+: the block's remote buffer 6 is out of range",
        ),
        ('"type": "i",', '"buffer_id": 0,', "needs type, alone"),
        ('"rres"', '"rrs"', r"line \d+: op 3 \(rrs\) is no operation"),
        ('"id": 1', '"id": 0', "id is 0, and its place in the list 1"),
        ('"rank": 1', '"rank": 7', "rank 7 is out of range"),
        ('"output_chunks": 3', '"output_chunks": 3, "barrier_id": ', "not JSON"),
    ],
)
def test_errors_name_the_place(old, new, cause):
    result = verdict_on(plan_text(read_all_reduce()).replace(old, new, 1))
    assert result.verdict == "error"
    assert re.search(cause, result.message), result.message


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ([NOP] * 65, "at most 64 operations"),
        ([pipeline(16, pipeline(16, NOP))], "lies in another pipeline"),
        ([pipeline(16, op("copy", "i3", "s0"), chunks=3)], "runs past the end of i"),
        ([op("copy", "i0", "s0", part=(2, 2))], "part 2 of 2"),
        ([op("cpkt", "i0", "s2")], 'only "protocol": "LL" makes room'),
        ([sem("release", 0)], "semaphore 0 is out of range"),
        ([barrier(2, 16)], "barrier_id below 16"),
        ([op("signal", via="none")], "needs a channel_type"),
    ],
)
def test_operations_that_the_executor_cannot_run(ops, cause):
    result = verdict_on(pair(ops), bytes=640)
    assert result.verdict == "error"
    assert re.search(rf"line \d+: .*{cause}", result.message), result.message


def test_lines_hold_whatever_strings_contain():
    plan = port_all_gather(put="pws", name='}{"\\', comment={"{": "\n"})
    result = verdict_on(plan)
    assert result.chain[-1].line == f"plan:{line_of(plan, 'pws') - 1}"
    assert "the executor ignores the key 'comment'" in " ".join(result.warnings)
    assert verdict_on(json.dumps(plan)).chain[-1].line == "plan:1"
