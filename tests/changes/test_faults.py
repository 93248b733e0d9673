"""`mutate --packets` tells the faults that are seen from those that are silent."""

import os
import re
from collections import Counter

import pytest

from support.dataflow import numbered
from support.in_process import tallyproof
from support.litmus import FOLDER, FOLDER_2
from support.lossy import Lossy, outcomes
from support.random_tables import random_table
from support.tables import op, send, table, wait
from tallyproof.changes.faults import RACES, packet_faults
from tallyproof.check import check
from tallyproof.load import load


def effects(schedule):
    faults = packet_faults(schedule, None, False, lambda stage: None)
    return {
        (it.fault, it.packet.split(" from")[0].removeprefix("the ")): it.effect for it in faults
    }


@pytest.mark.parametrize(
    ("path", "packet", "dropped", "duplicated"),
    [
        (FOLDER / "gather.json", "send of data", "seen", "silent"),
        (FOLDER / "flag-ordered.json", "send of data", "silent", "harmless"),
        (FOLDER / "flag-ordered.json", "send on flag", "seen", "silent"),
        (FOLDER / "credits-ordered.json", "send of slot#", "silent", "silent"),
        (FOLDER / "credits-two-counters.json", "send of slot#", "seen", "silent"),
        (FOLDER / "credits-ordered.json", "send on credit", "harmless", "silent"),
        (FOLDER / "reuse.json", "send of force", "seen", "silent"),
        (FOLDER / "migration.json", "post of atoms", "silent", "silent"),
        (FOLDER / "reset-then-ack.json", "send of data", "seen", "unknown"),
        (FOLDER_2 / "fence.json", "send of x", "silent", "harmless"),
        (FOLDER_2 / "quiet-other-client.json", "send of x", "seen", "harmless"),
        (FOLDER_2 / "sentinel.json", "send of m#", "seen", "harmless"),
        (FOLDER_2 / "barrier-stored.json", "send on seq", "unknown", "harmless"),
    ],
)
def test_each_effect(path, packet, dropped, duplicated):
    found = effects(load(path))
    assert (found["drop", packet], found["duplicate", packet]) == (dropped, duplicated)


@pytest.mark.parametrize(
    ("reset", "effect"), [([], "harmless"), ([op("reset", counter="n")], "seen")]
)
def test_a_reset_shows_a_count_too_many(reset, effect):
    clients = {"a": [send("b", "n"), wait("ack")], "b": [wait("n"), *reset, send("a", "ack")]}
    assert effects(table(clients))["duplicate", "send on n"] == effect


def test_faults_are_tried_on_request(capsys):
    assert "Faults" not in tallyproof(capsys, "mutate", FOLDER / "flag-ordered.json")[1]
    code, text = tallyproof(capsys, "mutate", FOLDER / "flag-ordered.json", "--packets")
    assert code == 0 and "Faults that can be silent (3)" in text and "b reads data without" in text


@pytest.mark.slow
@pytest.mark.parametrize("format", [1, 2])
def test_a_search_of_the_faulty_machine_agrees(format):
    agreed = Counter()
    for seed in range(int(os.environ.get("TALLYPROOF_RANDOM_CHANGES", "24"))):
        schedule = numbered(random_table(seed, format=format))
        if check(schedule, "static", certify=False).verdict != "proved":
            continue
        for it in packet_faults(schedule, None, False, lambda stage: None):
            if it.effect == "unknown" or "twice" in it.why:  # labels do not show a sum's terms
                continue
            client, step, index = re.split("[:.]", it.where)
            copy = client, int(step), int(index), it.packet.rpartition(" to ")[2]
            found = outcomes(Lossy(schedule, it.fault, copy), 4 * schedule.period, 3_000)
            if found is not None:
                effect = "silent" if found & {*RACES} else "seen" if found else "harmless"
                assert it.effect == effect, (seed, it, found)
                agreed[it.fault, effect] += 1
    print(agreed)
    assert len(agreed) >= 4
