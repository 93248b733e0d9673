"""The requirements' assertions hold on the reference sequencer, and each fires on a broken one."""

import re
import shutil

import pytest
from msgspec.structs import replace

from support.images import images_of, saved
from support.in_process import tallyproof
from support.litmus import LITMUS, LITMUS_2
from support.slang import slang_passes
from tallyproof.images.words import Widths
from tallyproof.load import load
from tallyproof.sequencer.assertions import ASSERTIONS, assertions
from tallyproof.sequencer.simulate import BENCH, NODE, Bench
from tallyproof.table.edit import edit_clients

NARROW = Widths(clients=2, flags=3)  # which builds in less time
SAFE = {it.name: load(it.path) for it in LITMUS + LITMUS_2 if it.verdict == "proved"}
SAFE["one node"] = edit_clients(SAFE["flag-ordered"], lambda _, client: replace(client, node=(0,)))
needs_verilator = pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")

# By assertion: a safe table, and an expression of the node or the network with a faulty one.
FAULTS = {
    "R1_counts_each_packet": (
        "gather",
        NODE,
        "counters[in_counter] + 1",
        "counters[in_counter] + 2",
    ),
    "R3_stays_at_a_wait": ("gather", NODE, "pending >= stored.count", "pending != 0"),
    "R3_stays_behind_the_datapath": (
        "gather",
        NODE,
        "active[client] && !hold[client]",
        "active[client]",
    ),
    "R4_keeps_its_lane": (
        "flag-ordered",
        BENCH,
        "(p.word.ordered || p.word.fence)",
        "p.word.fence",
    ),
    "R5_sees_all_that_is_pending": (
        "gather",
        NODE,
        "counters[counter] - tallies[tally]",
        "(counters[counter] - tallies[tally]) & 1",
    ),
    "R6_starts_as_loaded": ("credits-ordered", NODE, "new_counter.start", "new_counter.start + 1"),
    "R6_clears_its_tally": ("gather", NODE, "tallies[load_row] <= 0", "'1"),
    "R9_pops_the_oldest": ("migration-deep-fifo", NODE, "head[FIFO-1:0]", "FIFO'(head + 1)"),
    "R9_holds_its_depth": ("migration", NODE, "messages == depth_of[c]", "depth_of[c] != 0"),
    "R10_jams_only_while_over_full": ("migration", NODE, "over != 0", "full != 0 && has_mail"),
    "R11_pops_while_held": (
        "migration",
        NODE,
        "(stored.polls || stored.kind == `I(KIND_DRAIN))",
        "stored.kind == `I(KIND_DRAIN)",
    ),
    "R12_gives_each_client_turns": (
        "one node",
        NODE,
        "run ? next : 0",
        "!run ? 0 : works ? client : next",
    ),
    "R13_sees_the_last_store": ("signal-step", NODE, "flags[in_flag] <= in_value", "in_value - 1"),
    "R14_precedes_a_later_fence": (
        "fence",
        BENCH,
        "(p.word.fence || q.word.ordered)",
        "q.word.ordered",
    ),
    "R15_stays_at_a_quiet": ("quiet-other-client", NODE, "quiet[client]", "1'b1"),
}
CHOOSER = """  int fault;
  initial begin
    int file;
    file = $fopen("fault.txt", "r");
    fault = file == 0 ? 0 : $fgetc(file);
    if (file != 0) $fclose(file);
  end
"""


@pytest.fixture(scope="module")
def bench_for(tmp_path_factory):
    """One build has every fault, and a file beside the images chooses one of them or none."""
    folder = tmp_path_factory.mktemp("faulty")
    sources = {name: ASSERTIONS.with_name(name).read_text() for name in (NODE, BENCH)}
    for number, (_, name, right, wrong) in enumerate(FAULTS.values(), 1):
        target, arrow, right = right.rpartition(" <= ")  # only an assignment's value changes
        before = target + arrow
        assert sources[name].count(before + right) == 1, right
        chosen = f"{before}(fault == {number} ? {wrong} : {right})"
        sources[name] = sources[name].replace(before + right, chosen)
    for name, text in sources.items():
        (folder / name).write_text(text.replace("\n);\n", f"\n);\n{CHOOSER}", 1))

    def bench(table, fault=0):
        files = images_of(table, NARROW) | {"fault.txt": bytes([fault])}
        images = saved(files, tmp_path_factory.mktemp("images"))
        return Bench(images, [folder / NODE, folder / BENCH, ASSERTIONS])

    return bench


def test_every_assertion_is_in_the_review_and_has_a_fault():
    labels = [re.match(r"\w+", text)[0] for texts in assertions().values() for text in texts]
    assert sorted(labels) == sorted(FAULTS)
    assert len(labels) == len(re.findall(r": assert\b", ASSERTIONS.read_text()))


def test_simulate_offers_them_and_slang_has_no_warning(tmp_path, capsys):
    images = saved(images_of(SAFE["gather"]), tmp_path / "images")
    options = "--assertions", "--sources", tmp_path / "rtl", "--json"
    files = tallyproof(capsys, "simulate", images, *options)[1]["files"]
    sources = [tmp_path / "rtl" / name for name in files if name.endswith(".sv")]
    assert sources[-1].read_bytes() == ASSERTIONS.read_bytes() and slang_passes(sources)


@needs_verilator
@pytest.mark.slow
def test_none_fires_on_the_reference(bench_for):
    for name, table in SAFE.items():
        run = bench_for(table).run(1, 16, "stream", timeout=300)
        assert run.verdict == "valid", (name, run.message)


@needs_verilator
@pytest.mark.slow
@pytest.mark.parametrize("label", FAULTS)
def test_each_fires_on_its_fault(bench_for, label):
    bench = bench_for(SAFE[FAULTS[label][0]], list(FAULTS).index(label) + 1)
    assert any(label in bench.run(seed, 12, "stream", timeout=300).message for seed in range(5))
