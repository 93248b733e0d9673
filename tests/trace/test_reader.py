"""The trace format, through both the plain reader and the streaming validator's quick scanner."""

import gzip
import json
import random

import pytest

from support.traces import START, interpret, outcome, read_trace
from tallyproof.errors import InputError
from tallyproof.table import Client, Compute, Send, Table, Wait
from tallyproof.table.codec import digest
from tallyproof.table.events import Event
from tallyproof.trace import reader
from tallyproof.trace.reader import Parser, blocks
from tallyproof.trace.stream import Stream

ODD = 'é "b"\\\n'
TABLE = Table(
    format=1,
    clients={
        "a": Client(steps=[[Send(to=ODD, counter="n", packets=2)]]),
        ODD: Client(steps=[[Wait(counter="n", count=2), Compute()]]),
    },
)
RECORDS = [
    {"event": "start", "format": 1, "digest": digest(TABLE)},
    {"event": "inject", "client": "a", "step": 0, "op": 0, "count": 2},
    {"event": "land", "client": "a", "step": 0, "op": 0, "to": ODD},
    {"event": "land", "client": "a", "step": 0, "op": 0, "to": ODD},
    {"event": "wait", "client": ODD, "step": 0, "op": 0},
    {"event": "end", "in_flight": 0},
]
INJECT = b'{"event":"inject","client":"a","step":0,"op":0}\n'


def text(records=RECORDS, **style):
    return "".join(json.dumps(record, **style) + "\n" for record in records).encode()


@pytest.fixture(scope="module")
def stream():
    return Stream(TABLE)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "é trace").write_bytes(content)
        return tmp_path / "é trace"

    return save


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(ensure_ascii=False, separators=(",", ":")),
        text(sort_keys=True, separators=(" ,\t", " : ")),
        b"\xef\xbb\xbf" + text(),
        text().replace(b"\n", b"\r\n"),
        b"\n" + text().replace(b"\n", b"\n \r\n\n"),
        text().rstrip(),
        text().replace(b'"a"', b'"\\u0061"').replace(b'"op"', b'"\\u006fp"'),
        text().replace(b'"inject"', b'"\\u0069nject"'),
        text().replace(b'"count": 2', b'"count": 2, "to": null'),
        gzip.compress(text(), mtime=0),
        text().decode().encode("utf-16"),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("block", [70, reader.BLOCK_BYTES])
def test_files_as_people_save_them(content, block, saved, stream, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", block)
    trace = read_trace(saved(content), TABLE)
    assert (trace.events, trace.in_flight) == ([Event(**record) for record in RECORDS[1:-1]], 0)
    result = stream.validate(blocks(saved(content)), "t")
    assert (result.verdict, result.events) == ("valid", 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no events"),
        (b"\n\r\n", "has no events"),
        (START + b'{"event":"end","in_flight":0}', "has no events"),
        (INJECT, ":1: a trace begins with"),
        (b'{"event":"start"}\n' + INJECT, ":1: .*`format`"),
        (b'{"event":"start","format":3}\n' + INJECT, ":1: trace format 3 is unknown"),
        (b'{"event":"start","format":true}\n' + INJECT, ":1: Expected `int`"),
        (b'{"event":"start","format":1,"digest":"00"}\n', ":1: .*digest '00'.*--set"),
        (START + INJECT + START, ":3: a second start"),
        (text() + INJECT, ":7: .*after its end record, on line 6"),
        (START + b"\n" + INJECT.replace(b"}", b',"op":0}'), ":3: duplicate key 'op'"),
        (START + INJECT.replace(b"}", b',"\\u006fp":1}'), ":2: duplicate key 'op'"),
        (START + INJECT.replace(b"}", b',"to":null,"to":null}'), ":2: duplicate key 'to'"),
        (START + INJECT.replace(b"}", b',"to":n ull}'), ":2: not one JSON object"),
        (START + INJECT.replace(b"}", b',"cycle":7}'), ":2: .*unknown field `cycle`"),
        (START + INJECT.replace(b"}", b',"to":"a"}'), ":2: 'inject' takes no `to`"),
        (START + INJECT.replace(b"inject", b"land"), ":2: 'land' needs `to`"),
        (START + INJECT.replace(b"inject", b"jump"), ":2: .*'jump'"),
        (START + INJECT.replace(b"}", b',"count":0}'), ":2: `count` must be between 1"),
        (START + INJECT.replace(b'inject"', b'wait","count":2'), ":2: 'wait' takes no `count`"),
        (START + INJECT.replace(b'p":0,', b'p":-1,'), ":2: `step` must be"),
        (START + INJECT.replace(b'p":0,', b'p":%d,' % 2**64), ":2: `step` must be"),
        (START + INJECT.replace(b'p":0,', b'p":00,'), ":2: not one JSON object"),
        (START + INJECT.replace(b'p":0,', b'p":0.0,'), ":2: Expected `int`"),
        (START + INJECT.replace(b',"op":0', b""), ":2: .*`op`"),
        (START + INJECT.replace(b'"a"', b'"\xe9"'), ":2: the line is not UTF-8"),
        (START + INJECT + INJECT[:20], ":3: not one JSON object"),
        (START + INJECT.rstrip() + INJECT, ":2: not one JSON object: extra data"),
        (text().replace(b"\n", b"\r"), ":1: lines end in a bare carriage return"),
        (START + b"[1]\n", ":2: not a JSON object"),
        (START + b"[" * 10**5, ":2: .*nested too deeply"),
        (START + b" " * 2**22 + b"\n" + INJECT, ":2: the line is too long"),
        (START + INJECT.rstrip() + b" " * 2**22 + b"!", ":2: the line is too long"),
        (gzip.compress(text(), mtime=0)[:-9], "ended before"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_line(content, message, saved, stream):
    path = saved(content)
    with pytest.raises(InputError, match=message):
        read_trace(path, TABLE)
    with pytest.raises(InputError, match=message):
        stream.validate(blocks(path), str(path))


def plainly(content):
    """The outcome by the plain parser and the interpreter, a line at a time."""
    parser, events, in_flight = Parser("t", TABLE), [], 0
    for line in content.split(b"\n")[:-1]:
        if event := parser.parse(line):
            events.append(event)
            (verdict, _, kind), in_flight = interpret(TABLE, events)
            if verdict != "valid":
                return verdict, parser.line, kind
    parser.finish(len(events))
    if parser.in_flight in (None, in_flight):
        return "valid", None, None
    return "rejected", parser.end_line, None


@pytest.mark.parametrize("cases", [1000, pytest.param(4000, marks=pytest.mark.slow)])
def test_fuzzed_text_means_the_same_to_the_scanner_and_the_parser(cases, stream):
    def attempt(run, content):
        try:
            return run(content)
        except InputError as error:
            return "error", str(error)

    rng, seen = random.Random(cases), set()
    pieces = [bytes([byte]) for byte in b'{}[]":,\\ \t\r\n\x00\x0c\xff-+.e0129a']
    pieces += [
        b',"count":1',
        b',"op":0',
        b',"to":"a"',
        b',"to":null',
        b"\\ud800",
        b"null",
        b"9" * 19,
        b"",
    ]
    for _ in range(cases):
        body = bytearray(text(RECORDS[1:], ensure_ascii=rng.random() < 0.5))
        for _ in range(rng.choice([1, 1, 2, 4])):
            at = rng.randrange(len(body))
            body[at : at + rng.choice([0, 0, 1, 1, 9])] = rng.choice(pieces)
        content = START + bytes(body) + b"\n"
        expected = attempt(plainly, content)
        assert attempt(lambda c: outcome(stream.validate([c], "t")), content) == expected, content
        seen.add(expected[0])
    assert seen == {"valid", "rejected", "error"}
