"""The verified checker accepts the prover's proofs, and nothing about an unsafe table."""

import json
import random

import pytest

from support.certificates import change_certificate, change_table, table_of, unpack
from support.litmus import FOLDER, FOLDER_2, LITMUS, LITMUS_2
from support.models import anton
from support.random_tables import random_table
from tallyproof.check import check, check_with_certificate
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.prover.certificate import pack
from tallyproof.prover.flags import NO_STORE
from tallyproof.verified import recheck

CASES = {1: LITMUS, 2: LITMUS_2}  # by format
SAFE = {format: [it for it in CASES[format] if it.verdict == "proved"] for format in CASES}
UNSAFE = {format: [it for it in CASES[format] if it.verdict == "violated"] for format in CASES}
each_format = pytest.mark.parametrize("format", CASES)
FAULTS = [
    "short-count",
    "early-forces",
    "late-clear",
    "shared-fft-counter",
    "unordered-flag",
    "no-polling",
]


def certificate_of(table):
    return check_with_certificate(table, "static", certify=False)[1]


def litmus_document(name):
    (path,) = (path for folder in (FOLDER, FOLDER_2) for path in folder.glob(f"{name}.json"))
    return json.loads(path.read_text())


@pytest.mark.parametrize("litmus", SAFE[1] + SAFE[2], ids=lambda litmus: litmus.name)
def test_safe_litmus_table_is_certified(litmus):
    assert check(load(litmus.path)).evidence == ("static", "coq")


@each_format
def test_every_certificate_of_a_random_table_is_accepted(format):
    tables = [random_table(seed, format=format) for seed in range(100)]
    proofs = [(table, data) for table in tables if (data := certificate_of(table))]
    assert len(proofs) > 30
    assert {recheck(*proof).status for proof in proofs} == {"accepted"}


@pytest.mark.slow
@each_format
def test_no_litmus_certificate_proves_an_unsafe_litmus_table(format):
    certificates = [certificate_of(load(litmus.path)) for litmus in SAFE[format]]
    for litmus in UNSAFE[format]:
        table = load(litmus.path)
        assert {recheck(table, data).status for data in certificates} == {"refused"}, litmus.name


@pytest.fixture(scope="module")
def anton_certificate():
    table = anton("small", torus="4x2x2", grid=4)
    data = certificate_of(table)
    assert recheck(table, data).status == "accepted"
    return data


@pytest.mark.parametrize("fault", FAULTS)
def test_certificate_is_refused_for_a_planted_fault(anton_certificate, fault):
    table = anton("small", torus="4x2x2", grid=4, fault=fault)
    assert check(table, "static").verdict == "violated"
    assert recheck(table, anton_certificate).status == "refused"


def set_key(client, index, **keys):
    return lambda document: document["clients"][client]["steps"][0][index].update(keys)


def narrow_counters(document):
    document["counter_bits"] = 1


def start_flag_at_1(document):
    document["clients"]["a"]["flags"]["seq"]["start"] = 1


def limit_counters(document):
    for client in document["clients"].values():
        client["limits"] = dict.fromkeys(client.get("start", ()), 1)


def shrink_fifo(document):
    document["clients"]["b"]["fifo"] = 1


@pytest.mark.parametrize(
    ("name", "edit", "reason"),
    [
        ("reset-then-ack", set_key("b", 0, count=2), "counter 'n' at 'b' is not waited for"),
        ("migration", set_key("a", 1, ordered=False), "does not follow by its rule"),
        ("credits-ordered", narrow_counters, "the wait at 'a', step 0, op 0, is not shown to find"),
        ("reset-then-ack", set_key("b", 1, lag=1), "op 0, is not shown to land after the reads"),
        ("clear-last-step", set_key("home", 0, lag=0), "is not shown to land before the reads"),
        ("migration-deep-fifo", shrink_fifo, "is not shown to escape a full FIFO"),
        (
            "halves",
            set_key("c", 1, range=[0, 9]),
            "send at 'b', step 0, op 0, is not shown to land",
        ),
        ("fence", set_key("a", 1, fence=False), "does not follow by its rule"),
        ("barrier-stored", set_key("a", 0, ordered=False), "flag 'seq' at 'b' has stores"),
        ("barrier-stored", set_key("a", 1, value=0), "op 1, is not shown to wait for its store"),
        ("barrier-stored", set_key("a", 1, test="=="), "op 1, is not shown to pass before another"),
        ("barrier-stored", start_flag_at_1, "op 1, is not shown to wait for its store"),
        ("ring-buffer", limit_counters, "is not shown to find few enough counts"),
    ],
)
def test_refusal_names_the_place_and_the_cause(name, edit, reason):
    document = litmus_document(name)
    data = certificate_of(table_of(document))
    edit(document)
    outcome = recheck(table_of(document), data)
    assert outcome.status == "refused"
    assert reason in outcome.reason


@pytest.mark.parametrize("spoiler", [2**61, NO_STORE - 1])
def test_a_far_spoiler_is_refused_without_a_walk_to_it(spoiler):
    table = table_of(litmus_document("barrier-stored"))
    certificate = unpack(certificate_of(table))
    certificate.awaits[:, 3] = spoiler
    assert recheck(table, pack(certificate), timeout=60).status == "refused"


def scaled_exchange(packets, sends):
    send = {"op": "send", "to": "a", "counter": "n", "packets": packets}
    wait = {"op": "wait", "counter": "n", "count": packets}
    return {"format": 1, "counter_bits": 64, "clients": {"a": {"steps": [[send, wait] * sends]}}}


def test_the_largest_count_is_certified():
    assert check(table_of(scaled_exchange(2**53, 1))).evidence == ("static", "coq")


def test_totals_past_63_bits_are_not_wrapped():
    data = certificate_of(table_of(scaled_exchange(1, 512)))
    assert recheck(table_of(scaled_exchange(2**53, 512)), data).status == "too-large"


@pytest.mark.parametrize(
    "seeds", [range(24), pytest.param(range(24, 300), marks=pytest.mark.slow)], ids=str
)
@each_format
def test_random_changes_never_get_an_unsafe_table_accepted(seeds, format):
    accepted = unsafe = 0
    for seed in seeds:
        rng = random.Random(seed)
        litmus = seed % 3 == 0
        table = load(rng.choice(SAFE[format]).path) if litmus else random_table(seed, format=format)
        data = certificate_of(table)
        for _ in range(12 if data else 0):
            try:
                changed = change_table(rng, table)
            except InputError:
                continue
            if changed == table:
                continue
            certificates = [data, *(change_certificate(rng, data) for _ in range(3))]
            passed = any(recheck(changed, one).status == "accepted" for one in certificates)
            kind = explore(changed, 2000 if passed else 100).kind
            assert not (passed and kind), f"seed {seed}: accepted in spite of {kind}"
            accepted += passed
            unsafe += kind is not None
    assert min(accepted, unsafe) > len(seeds) / 3
