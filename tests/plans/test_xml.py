"""MSCCL's XML: what is proved, found, left unknown and refused."""

import re

import pytest

from support.plan_checks import line_of, planned, verdict_on
from support.xml_plans import (
    XML_PLANS,
    algo,
    all_pairs,
    block,
    direct_all_to_all,
    nop,
    relay_all_gather,
    ring_all_reduce,
    step,
    xml_text,
)


def steps_of(plan, gpu, number):
    return plan["gpus"][gpu]["blocks"][number]["steps"]


def on_one_gpu(*blocks, **attributes):
    return algo("custom", 4, [list(blocks)], scratch=20, **attributes)


@pytest.mark.parametrize("name", XML_PLANS)
def test_sound_plans_are_proved_at_every_size(name):
    plan = XML_PLANS[name]()
    result = verdict_on(plan)
    assert result.verdict == "proved", result.message
    assert {case.inplace for case in result.plan.cases} == {True, not plan["outofplace"]}
    multiple = plan["nchunksperloop"]
    assert min(case.least_bytes for case in result.plan.cases) == multiple
    assert max(case.most_bytes for case in result.plan.cases) == 2**20 // multiple * multiple
    assert f"every multiple of {multiple} B from {multiple} B to " in result.message


def test_a_class_for_each_number_of_chunks_in_a_message():
    plan, parameters = planned(direct_all_to_all(width=3, maxBytes=6 * 500), payload=100)
    ends = [(it.least // 6, it.most // 6) for it in plan.sizes(parameters).classes]
    assert ends == [(1, 33), (34, 50), (51, 500)]


def test_sends_that_fill_the_connection_deadlock_only_at_large_sizes():
    plan = direct_all_to_all(width=3, maxBytes=6 * 2**20)
    assert verdict_on(plan).verdict == "proved"
    past = verdict_on(plan, bytes=6 * (2**20 + 1))
    assert past.kind == "deadlock"
    assert "waits for room for message 2 from GPU" in past.message
    assert "outside the sizes that the plan states" in " ".join(past.notes)
    assert verdict_on(plan, bytes="12MiB", in_flight=3).verdict == "proved"
    unlimited = verdict_on(plan | {"maxBytes": 0}, inplace=True)
    assert [case.verdict for case in unlimited.plan.cases] == ["proved", "proved", "violated"]
    assert unlimited.verdict == "violated"


def test_a_plan_that_is_right_only_out_of_place():
    def blocks(peer):
        receive, send = step("r", dst=f"o{peer}"), step("s", f"i{peer}")
        own = step("cpy", f"i{1 - peer}", f"o{1 - peer}")
        return [block(send, send=peer), block(receive, recv=peer), block(own)]

    result = verdict_on(algo("alltoall", 2, [blocks(1), blocks(0)], outofplace=1))
    assert [(it.inplace, it.verdict) for it in result.plan.cases] == [
        (True, "violated"),
        (False, "proved"),
    ]


def test_a_counterexample_speaks_of_gpus_blocks_steps_chunks_and_lines():
    plan = relay_all_gather()
    steps_of(plan, 1, 0)[1].update(depid=-1, deps=-1)
    result = verdict_on(plan, inplace=True)
    assert result.kind in ("premature-read", "overwrite")
    write, read = result.chain
    assert (read.client, read.place) == ("GPU 1 block 0", "launch 0, step 1 (s)")
    assert read.text.startswith("reads o[0]:")
    assert read.line == "plan:" + str(line_of(plan, 's="1" type="s"', 1))
    assert (write.client, write.place) == ("GPU 1 block 1", "launch 0, step 0 (r)")
    assert not re.search(r"version|\d:\d+\]", result.message + read.text + write.text)


def test_a_wrong_chunk_is_a_wrong_result():
    plan = ring_all_reduce()
    steps_of(plan, 0, 0)[1]["srcoff"] = 1
    result = verdict_on(plan)
    assert result.kind == "wrong-result"
    assert result.chain[-1].place == "launch 0, step 1 (rrs)"
    assert "bytes" not in result.message


def test_a_sum_may_not_build_on_what_the_output_held():
    def blocks(peer):
        steps = step("s"), step("r", dst="s0"), step("re", "s0", "o0"), step("re", "i0", "o0")
        return [block(*steps, send=peer, recv=peer)]

    plan = algo("allreduce", 1, [blocks(1), blocks(0)], scratch=1, inplace=0, outofplace=1)
    assert verdict_on(plan).kind == "wrong-result"
    for gpu in 0, 1:
        steps_of(plan, gpu, 0)[2]["type"] = "cpy"
    assert verdict_on(plan).verdict == "proved"


def test_scratch_that_nothing_writes():
    result = verdict_on(on_one_gpu(block(step("cpy", "i0", "s0"), step("cpy", "s0", "i0", cnt=2))))
    assert result.kind == "premature-read"
    assert "reads s[1] at step 1 (cpy), and nothing in the plan writes" in result.message


def test_a_sum_may_not_take_in_unwritten_scratch():
    def blocks(peer):
        swap = step("s", cnt=2), step("r", dst="s0", cnt=2), step("re", "s0", cnt=2)
        second = step("s", "i2"), step("r", dst="s3"), step("re", "s2", "i1", cnt=2)
        return [block(*swap, *second, send=peer, recv=peer)]

    assert verdict_on(algo("allreduce", 3, [blocks(1), blocks(0)], 4)).kind == "premature-read"


def test_ranks_that_add_in_different_orders_get_a_warning():
    def blocks(rank):
        peers = [it for it in range(3) if it != rank]
        swaps = [
            block(step("s"), step("r", dst=f"s{k}", hasdep=1), send=peer, recv=peer)
            for k, peer in enumerate(peers)
        ]
        return [*swaps, block(nop(0, 1), step("re", "s0", after=(1, 1)), step("re", "s1"))]

    result = verdict_on(algo("allreduce", 1, [*map(blocks, range(3))], scratch=2))
    assert result.verdict == "proved"
    assert "in different orders" in " ".join(result.warnings)
    assert not verdict_on(all_pairs()).warnings


def test_a_dependency_takes_the_first_step_that_is_published():
    def waiting_for(number, hasdeps):
        writer = [step("cpy", "i0", f"s{n}", hasdep=it) for n, it in enumerate(hasdeps)]
        return verdict_on(
            on_one_gpu(block(*writer), block(step("cpy", "s1", "i1", after=(0, number))))
        )

    assert waiting_for(0, (0, 1)).verdict == "proved"
    assert waiting_for(0, (1, 1)).verdict == "violated"
    assert "which that block never publishes" in waiting_for(1, (1, 0)).message


def test_steps_are_numbered_by_counting_and_not_by_s():
    """A nop with no dependency is not counted, so the copy publishes 0."""
    writer = block(step("nop", cnt=0, hasdep=1), step("cpy", "i0", "s0", hasdep=1))
    verdicts = [
        verdict_on(on_one_gpu(writer, block(step("cpy", "s0", "i1", after=(0, number)))))
        for number in (0, 1)
    ]
    assert [it.kind or it.verdict for it in verdicts] == ["proved", "deadlock"]


def test_a_nop_before_a_merged_step_does_not_hold_it_back():
    def summed(second):
        steps = step("cpy", "i1", "s0"), step("re", "s0"), nop(1, 0), second
        return verdict_on(on_one_gpu(block(*steps), block(step("cpy", "i2", "s1", hasdep=1))))

    assert summed(step("re", "s1")).verdict == "violated"
    assert summed(step("re", "s1", after=(1, 0))).verdict == "proved"


def test_an_ll_send_with_no_barrier_publishes_before_it_has_read():
    def blocks(peer):
        return [
            block(step("s", hasdep=1), send=peer),
            block(step("rrc", after=(0, 0)), recv=peer),
        ]

    plan = algo("allreduce", 1, [blocks(1), blocks(0)], proto="LL")
    assert verdict_on(plan).verdict == "proved"
    assert verdict_on(plan, send_barrier=False).verdict == "violated"
    assert verdict_on(plan | {"proto": "LL128"}, send_barrier=False).verdict == "proved"


def test_a_copy_onto_itself_races_with_no_reader():
    plan = relay_all_gather()
    steps_of(plan, 0, 0)[0].update(srcbuf="i", srcoff=0, depid=-1, deps=-1)
    assert verdict_on(plan).verdict == "proved"


def shared_connection():
    plan = relay_all_gather()
    plan["gpus"][0]["blocks"][2]["send"] = 1
    return plan


def out_of_line():
    """The second chunk may still be read while the first comes back over it."""
    there = block(step("s", "i0", cnt=2), send=1), block(step("r", dst="i1", cnt=2), recv=1)
    return algo("custom", 4, [[*there], [block(step("rcs", cnt=2), send=0, recv=0)]])


@pytest.mark.parametrize(
    ("plan", "settings", "cause"),
    [
        (shared_connection(), {}, r"line 11: GPU 0 block 2 and block 0 \(line 3\) compete"),
        (out_of_line(), {}, r"line 7: i\[0..1\] and i\[1..2\] overlap"),
        (on_one_gpu(block(step("cpy", "i0", "i1", cnt=2))), {}, "line 4: .* overlap"),
        (on_one_gpu(block(step("ra"))), {}, "line 4: no executor carries out"),
        (algo("custom", 1, [[block(send=1)], []]), {}, "line 3: no block has the other end"),
        (all_pairs(), {"resident_blocks": 2}, "3 blocks and only 2 are resident"),
        (all_pairs(), {"bytes": "6TiB"}, "passes overflows"),
    ],
)
def test_what_cannot_be_modelled_is_not_proved(plan, settings, cause):
    result = verdict_on(plan, **settings)
    assert result.verdict in ("unknown", "error")
    assert re.search(cause, result.message), result.message


BOMB = '<!DOCTYPE algo [<!ENTITY n "3">]>\n'


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (' cnt="2"', "", "line 4: <step> has no attribute cnt"),
        (' proto="Simple"', "", "line 1: <algo> has no attribute proto"),
        ('srcoff="2"', 'srcoff="5"', r"line 4: step 0 \(s\) uses i\[5..6\], out of range"),
        ('srcoff="2"', 'srcoff="-1"', "line 4: .* out of range"),
        ('srcoff="2"', 'srcoff="010"', r"i\[8..9\]"),
        ('srcoff="2"', 'srcoff="&#50;"', 'line 4: srcoff="&#50;" is not a whole number'),
        ('srcoff="2"', 'srcoff="&n;"', "is not a whole number"),
        ("<algo", BOMB + "<algo", "line 1: a plan has no DOCTYPE"),
        ('cnt="2"', 'cnt="72"', "out of range, 0 to 71"),
        ('cnt="2"', 'cnt="1"', r"line 4: .* sends 1 chunk as message 0 .* takes it for 2"),
        ('type="r"', 'type="nop"', "which no step receives"),
        ('type="s"', 'type="put"', 'line 4: type="put" is none of'),
        ('send="1"', 'send="-1"', "line 4: .* needs a peer"),
        ('send="1"', 'send="0"', "line 3: .* its own GPU"),
        ('send="1"', 'send="3"', "line 3: .* out of range"),
        ('chan="0"', 'chan="2"', "line 3: .* out of range"),
        ('<gpu id="1"', '<gpu id="0"', "<gpu> 0 is also at line 2"),
        ('ngpus="3"', 'ngpus="6"', "line 1: <algo> has no <gpu> with the id 3"),
        ('depid="1"', 'depid="-1"', "follows a nop needs a dependency"),
        ('depid="1"', 'depid="128"', "out of range"),
        ('inplace="1"', 'inplace="0"', "never run"),
        ('minBytes="0"', 'minBytes="2000000"', "never run"),
        ("</algo>", "", "not XML"),
        ("</tb>", "7</tb>", "line 8: stray text"),
    ],
)
def test_errors_name_the_line(old, new, cause):
    result = verdict_on(xml_text(all_pairs()).replace(old, new, 1))
    assert result.verdict == "error"
    assert re.search(cause, result.message), result.message


def test_the_old_format_has_microsofts_defaults():
    plan = {
        k: v
        for k, v in ring_all_reduce(4, proto="LL").items()
        if k not in ("outofplace", "maxBytes")
    }
    result = verdict_on(xml_text(plan).replace("</gpu>", "<copy/></gpu>"))
    assert result.message.endswith("in place, at every multiple of 4 B from 4 B to 128 MiB")
    assert "a message holds 32 KiB (payload=32768)" in result.plan.assumes
    assert "the executors skip <copy>" in result.warnings[0]
    assert "RCCL refuses to run a plan with rcs steps, rrs steps, rrcs steps" in result.notes
