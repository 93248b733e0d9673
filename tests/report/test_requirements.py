"""A review lists what its design relies on, and nothing else."""

import json

import pytest

from support.browser import Page
from support.tables import op, read, send, wait
from support.xml_plans import ring_all_reduce, xml_text
from tallyproof.report.page import render_page
from tallyproof.report.review import Request, build_review

USE = [wait("n"), read("x"), send("a", "ack")]


@pytest.fixture
def review_of(tmp_path):
    def review(fifo=None, backpressure="network", **programs):
        clients = {name: {"steps": [ops]} for name, ops in programs.items()}
        clients["b"] |= {"fifo": fifo} if fifo else {}
        table = {"format": 2, "backpressure": backpressure, "clients": clients}
        (tmp_path / "t.json").write_text(json.dumps(table))
        review, timings = build_review(Request(path=tmp_path / "t.json"))
        assert review.verdict == "proved"
        ids = Page(render_page(review, timings)).values("id")
        relied_on = {it.id: it for it in review.requirements if it.applies}
        assert [it for it in ids if it[0] == "R"] == list(relied_on)
        return review, relied_on

    return review


def test_r2_is_not_asked_where_no_packet_has_both_data_and_a_count(review_of):
    a = [send("b", buffer="x"), op("quiet"), send("b", "n"), wait("ack")]
    assert list(review_of(a=a, b=USE)[1]) == ["R1", "R3", "R5", "R6", "R15"]


def test_r2_is_not_asked_where_something_else_protects_the_data(review_of):
    a = [send("b", "m", "x"), op("quiet"), send("b", "n"), wait("ack")]
    review, relied_on = review_of(a=a, b=[wait("m"), *USE])
    assert "R2" not in relied_on and "coq" in review.proof_without.evidence


def test_of_two_that_stand_in_for_one_another_one_stays(review_of):
    a = [send("b", buffer="x"), op("quiet"), send("b", "n", fence=True), wait("ack")]
    review, relied_on = review_of(a=a, b=USE)
    assert [it.flipped[0].verdict for it in review.requirements if it.id in ("R14", "R15")] == [
        "proved"
    ] * 2
    assert "R14" not in relied_on and relied_on["R15"].kept


@pytest.mark.parametrize("reads", [[], [read("x")]])
@pytest.mark.parametrize("ordered", [False, True])
def test_r7_is_asked_unless_the_additions_are_shown_to_be_ordered(review_of, ordered, reads):
    add = send("b", "n", "x", accumulate=True)
    a = [add, wait("ack")]
    b = [wait("n"), *([send("c", "go")] * ordered), wait("n"), *reads, op("clear", buffer="x")]
    b += [send("a", "ack"), *([send("c", "go")] * (not ordered))]
    c = [wait("go"), add] if ordered else [add, wait("go")]
    assert ("R7" in review_of(a=a, b=b, c=c)[1]) != bool(ordered and reads)


def test_an_order_that_only_a_sum_needs_stays(review_of):
    add = send("b", "n", "x", accumulate=True, ordered=True)
    b = [wait("n", count=2), read("x"), op("clear", buffer="x"), send("a", "ack")]
    _, relied_on = review_of(a=[add, add, wait("ack")], b=b)
    assert "R7" not in relied_on and relied_on["R4.1"].flipped[0].verdict == "proved"


def test_polling_stays_if_the_least_depth_needs_it(review_of):
    a = [
        op("post", to="b", buffer="x", max=3, ordered=True),
        send("b", "n", ordered=True),
        wait("ack"),
    ]
    b = [wait("n", drain=True), op("drain"), read("x"), send("a", "ack", drain=True)]
    review, relied_on = review_of(fifo=8, a=a, b=b)
    assert (review.sizing.fifo_depth.value, relied_on["R11"].flipped[0].verdict) == (1, "proved")


def test_a_promise_about_backpressure_that_is_not_needed_is_not_asked(review_of):
    a = [op("post", to="b", buffer="x", ordered=True), send("b", "n", ordered=True), wait("ack")]
    b = [wait("n"), op("drain"), read("x"), send("a", "ack")]
    _, relied_on = review_of(fifo=1, backpressure="pair", a=a, b=b)
    assert "may stall the whole network" in relied_on["R10"].text


@pytest.mark.parametrize("name", ["anton", "gromacs", "plan"])
def test_each_has_a_test_and_what_follows_without_it(reviewed, name):
    for it in (it for it in reviewed(name).review.requirements if it.applies):
        assert "." in it.id or (it.test and it.if_broken and "{" not in it.text + it.test)
        assert all(flip.chain if flip.kind else flip.verdict == "proved" for flip in it.flipped)


def test_a_fence_does_not_stand_in_for_r2_on_its_own_packet(review_of):
    _, relied_on = review_of(a=[send("b", "n", "x", fence=True), wait("ack")], b=USE)
    assert relied_on["R2"].flipped[0].kind == "premature-read"


def test_flags_need_their_start_values_and_their_data_first_even_if_fenced(tmp_path):
    a = [send("b", buffer="x", flag="f", value=1, fence=True), op("await", flag="f", value=1)]
    b = [op("await", flag="f", value=1), read("x"), send("a", flag="f", value=1)]
    flags = {"f": {"stride": 1}}
    clients = {"a": {"steps": [a], "flags": flags}, "b": {"steps": [b], "flags": flags}}
    (tmp_path / "t.json").write_text(json.dumps({"format": 2, "clients": clients}))
    review, _ = build_review(Request(path=tmp_path / "t.json"))
    relied_on = {it.id: it for it in review.requirements if it.applies}
    assert review.verdict == "proved" and "each flag shall hold the start" in relied_on["R13"].text
    assert relied_on["R13"].flipped[0].kind == "premature-read"


def test_a_plan_is_not_proved_by_one_of_its_tables(tmp_path):
    plan = ring_all_reduce(2)  # with this, it is right in place only
    plan["gpus"][0]["blocks"][0]["steps"][-1]["dstbuf"] = "i"
    (tmp_path / "p.xml").write_text(xml_text(plan))
    review, _ = build_review(Request(path=tmp_path / "p.xml"))
    assert review.verdict == "violated"
