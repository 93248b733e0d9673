"""What `check` says of images that have been changed."""

import codecs
import json
import random
import re
from collections import Counter
from contextlib import nullcontext

import pytest

from support.images import decoded, edited, images_of, small, words
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.table.codec import digest

# On a ring: `a` and `m` at node 0, `b` at 1 and `c` at 2.
TABLE = table(
    {
        "a": {
            "constants": ["k"],
            "steps": [
                [
                    send("b", "n", "x", bytes=8, packets=2),  # row 0 of its program
                    send("b", "p", "y", bytes=8, source="k", done="d", hook=None),
                    send(["b", "c"], "q", "x", bytes=8, flag="f", value=1),
                    wait("back", 2),
                    wait("d"),
                    op("write", buffer="z", at="m", bytes=8, hook="h", args=[7], version=1),
                    read("z", at="m", version=1),
                ]
            ],
        },
        "m": {},
        "b": {
            "flags": {"f": {"stride": 1}},
            "steps": [
                [
                    wait("p"),
                    read("y"),
                    wait("n", 2),
                    wait("q"),
                    op("await", flag="f", value=1),
                    read("x"),
                    send("a", "back"),
                ]
            ],
        },
        "c": {"flags": {"f": {"stride": 1}}, "steps": [[wait("q"), read("x"), send("a", "back")]]},
    },
    format=2,
)
FILES = images_of(TABLE)
DIGEST = digest(decoded(FILES))


def test_untouched_they_are_proved_with_no_assumption_about_slots():
    result = check(decoded(FILES))
    assert (result.evidence, result.digest, result.disjoint_slots) == (
        ("static", "coq"),
        DIGEST,
        (),
    )
    assert check(TABLE, certify=False).disjoint_slots == ("x",)


@pytest.mark.parametrize(
    ("memory", "node", "row", "changes", "cause"),
    [
        ("buffers", 1, 1, {"address": 16}, r"row 1, on node \(1,\): at address 0x10 it overlaps"),
        ("flags", 1, 0, {"address": 24}, "it overlaps"),
        ("buffers", 1, 1, {"address": 2**32 - 4}, "past the last address"),
        ("buffers", 1, 0, {"client": 3}, r"node \(1,\) has no row 3 of clients"),
        ("clients", 0, 1, {"unit": 0}, "it overlaps"),
        ("clients", 1, 0, {"period": 2}, "has no row 1 of steps"),
        ("steps", 2, 0, {"length": 0}, "no instruction in any"),
        ("steps", 2, 0, {"length": 4}, "has no row 3 of listing"),
        ("listing", 2, 0, {"instruction": 9}, "has no row 9 of program"),
        ("program", 0, 0, {"address": 8}, "writes the same bytes as program_0.hex, row 0"),
        ("program", 0, 0, {"address": 16}, "its bytes leave its buffer"),
        ("program", 0, 0, {"address": 4096}, "'b' has no buffer at address 0x1000"),
        ("program", 0, 0, {"node": 3}, "offset is not on the torus"),
        ("program", 0, 0, {"node": 5}, "offset is not on the torus"),
        ("program", 0, 0, {"count": 0}, "`count` is 0"),
        ("program", 0, 0, {"kind": 15}, "no such `kind`"),
        ("program", 0, 0, {"hook": 2}, "no such hook"),
        ("program", 0, 0, {"counter": 9}, "has no row 9 of counters"),
        ("program", 0, 2, {"node": 1}, r"pattern 1 reaches node \(0,\), which has no entry"),
        ("program", 0, 3, {"ordered": 1}, "`ordered` is set"),
        ("program", 0, 4, {"address": 0}, "tally is also another"),
        ("program", 0, 4, {"address": 2000}, "no such tally"),
        ("program", 0, 4, {"address": 2}, "no such tally"),
        ("program", 0, 4, {"counter": 0}, "another tally of this counter"),
        ("program", 0, 6, {"bytes": 0}, "reads no bytes"),
        ("counters", 1, 0, {"used": 0}, "counter 0 does not belong to 'b'"),
        ("counters", 0, 0, {"client": 1}, "counter 0 does not belong to 'a'"),
        ("multicast", 1, 0, {"ports": 1}, r"reaches node \(2,\) twice"),
        ("multicast", 1, 0, {"ports": 4}, "no such link or row"),
        ("multicast", 1, 0, {"copies": 2}, "no such link or row"),
        ("deliveries", 1, 0, {"flag": 25}, "'b' has no flag at"),
        ("operands", 0, 1, {"source": 4}, "its bytes leave its buffer"),
        ("operands", 0, 2, {"stride": 2}, "another stride"),
        ("operands", 0, 0, {"fetches": 1}, "row 3.*`fetches` of its operands does not fit"),
        ("operands", 0, 2, {"signals": 1}, "`signals` of its operands does not fit"),
        ("operands", 0, 2, {"at_least": 1}, "`at_least` of its operands does not fit"),
        ("operands", 1, 1, {"flagged": 0}, "`flagged` of its operands does not fit"),
        ("arguments", 0, 1, {"value": 2}, "has no row 3 of arguments"),
        ("arguments", 0, 1, {"value": 2**32 - 1}, "length is negative"),
        ("labels", 0, 0, {"end": 16}, "its range is not in its buffer"),
        ("labels", 0, 1, {"row": 5}, "the rows do not rise"),
    ],
)
def test_bits_that_mean_no_table_are_an_error(memory, node, row, changes, cause):
    with pytest.raises(InputError, match=cause):
        decoded(edited(FILES, memory, row, node, **changes))


def test_two_counters_that_share_a_number_are_a_violation():
    n, tally = (words(FILES, "program", 1)[2][key] for key in ("counter", "address"))
    shared = edited(
        edited(FILES, "program", 1, counter=n), "program", 0, 1, counter=n, address=tally
    )
    assert check(decoded(shared)).kind == "premature-read"


def test_a_multicast_goes_only_where_its_entries_lead():
    with pytest.raises(InputError, match="nothing writes buffer '0x0' at 'c'"):
        check(decoded(edited(FILES, "multicast", 0, ports=1)))


def test_a_preset_is_part_of_the_proof():
    assert check(decoded(edited(FILES, "counters", 0, 1, start=1))).kind == "premature-read"


def posting(**keys):
    return op("post", to="b", buffer="m", bytes=8, **keys)


ADDING = send("b", None, "m", bytes=8, accumulate=True)


@pytest.mark.parametrize(
    ("writes", "uses", "ordered"),
    [
        ([[posting()], [posting()]], [[], [read("m")]], False),
        ([[posting()], [posting()]], [[read("m")], []], False),
        ([[posting()], [posting()]], [[read("m", lag=1)], [read("m")]], False),
        ([[posting()], [posting()]], [[], [send("a", source="m")]], False),
        ([[posting()], [ADDING]], [[], [read("m")]], False),
        ([[ADDING], [posting()]], [[], [read("m")]], False),
        ([[posting(), posting(version=1)]], [[read("m", version=1)]], False),
        ([[posting(), posting(version=1)]], [[read("m"), read("m", version=1)]], True),
        ([[posting()], [posting()]], [[], [read("m", lag=1), read("m")]], True),
        ([[posting()], [posting()]], [[send("a", source="m")], [read("m")]], True),
        ([[posting()], [posting()]], [[op("write", buffer="m", version=1)], [read("m")]], True),
        ([[posting(range=[0, 8])], [posting(range=[8, 16])]], [[], [read("m")]], True),
        ([[ADDING], [ADDING], [posting()]], [[], [read("m")], [read("m")]], True),
        ([[posting()], [posting()]], [[], []], True),
    ],
)
def test_an_older_message_must_not_be_able_to_land_on_newer_data(writes, uses, ordered):
    clients = {"a": {"steps": writes}, "b": {"fifo": 2, "steps": uses}}
    files = images_of(table(clients, format=2))
    with nullcontext() if ordered else pytest.raises(InputError, match="no read comes between"):
        assert decoded(files).period == len(writes)


def test_a_file_that_lacks_its_last_lines_is_an_error():
    for name, text in FILES.items():
        lines = text.splitlines(keepends=True)
        for kept in range(1, len(lines)) if name.endswith(".hex") else ():
            with pytest.raises(InputError, match=f"{name}: it has {kept - 1} words, and"):
                decoded(FILES | {name: b"".join(lines[:kept])})


def with_index(**changes):
    return FILES | {"images.json": json.dumps(json.loads(FILES["images.json"]) | changes).encode()}


PROGRAM, PACKAGE = FILES["program_0.hex"], "tallyproof_images_pkg.sv"
NODES = json.loads(FILES["images.json"])["nodes"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (FILES | {"program_0.hex": None}, "program_0.hex: this file is missing"),
        (FILES | {"program_0.hex": PROGRAM[:-1]}, "does not end in a newline"),
        (FILES | {"program_0.hex": PROGRAM[:-2] + b"\n"}, "line 8: .* is not a word of"),
        (FILES | {"program_0.hex": PROGRAM + b"@10\n"}, "line 9: '@10' is not a word"),
        (FILES | {"program_0.hex": codecs.BOM_UTF8 + PROGRAM}, "byte-order mark"),
        (FILES | {"program_0.hex": images_of(small())["program_0.hex"]}, "names another table"),
        (FILES | {"listing_0.hex": b"000\n" * 4097}, "has 4,097 words; the memory has 4,096"),
        (FILES | {"multicast_0.hex": b"200000000\n"}, "not a word of 33 bits"),
        (FILES | {PACKAGE: FILES[PACKAGE].replace(b"[23:0]", b"[22:0]")}, "not what the widths"),
        (with_index(format=2), "reads format 1, not 2"),
        (with_index(widths={}), "'count' is missing"),
        (with_index(counter_bits=33), "a counter has only 32 bits"),
        (with_index(torus=[4]), "3 are listed for a 4 torus"),
        (with_index(nodes=[NODES[0], NODES[1], NODES[1]]), "two clients have one name"),
        (with_index(nodes=[NODES[0] | {"clients": ["a"]}, *NODES[1:]]), "has 2 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(files, cause):
    with pytest.raises(InputError, match=cause):
        decoded(files)


def test_the_digest_is_of_the_bits_and_not_of_how_they_are_saved():
    resaved = {name: text.replace(b"\n", b" \r\n\r\n") for name, text in FILES.items()}
    resaved["program_0.hex"] = PROGRAM.upper() + b"// patched\n"
    resaved["images.json"] = json.dumps(json.loads(FILES["images.json"]), sort_keys=True).encode(
        "utf-16"
    )
    del resaved[PACKAGE]
    assert digest(decoded(resaved)) == DIGEST


@pytest.mark.parametrize(
    "source", [lambda: TABLE, lambda: small(torus="2x1x1")], ids=["all", "anton"]
)
def test_a_changed_digit_never_gives_the_same_proof(source):
    files, rng, outcomes = images_of(source()), random.Random(1), Counter()
    original = digest(decoded(files))
    digits = [
        (name, found.start())
        for name, text in files.items()
        for found in re.finditer(rb"[0-9]|(?<=[0-9])[a-f]", text)
    ]
    in_words = [(name, at) for name, at in digits if name.endswith(".hex") and at > 100]
    for name, at in rng.sample(in_words, 160) + rng.sample(digits, 40):
        text = files[name]
        other = rng.choice([digit for digit in b"0123456789abcdef" if digit != text[at]])
        try:
            changed = decoded(files | {name: text[:at] + bytes([other]) + text[at + 1 :]})
            result = check(changed, "static", certify=False, timeout=20)
        except InputError:
            outcomes["error"] += 1
        else:
            assert result.digest != original, (name, at)
            outcomes[result.verdict] += 1
    assert min(outcomes[it] for it in ("error", "violated", "proved")) > 0, outcomes
