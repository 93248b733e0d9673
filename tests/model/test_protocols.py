"""What the model API makes of a protocol."""

import pytest
from msgspec.structs import replace

from support.in_process import tallyproof
from support.models import operations, write_model
from tallyproof.errors import InputError
from tallyproof.load import load_unchecked
from tallyproof.model import Torus, rewrite
from tallyproof.table import Clear, Compute, Drain, Post, Read, Reset, Send, Wait, Write
from tallyproof.table.codec import parse_table, table_json


@pytest.fixture
def build(tmp_path):
    return lambda body, *settings, **more: load_unchecked(
        write_model(tmp_path, body, **more), settings
    )


def bare(ops):
    return [replace(op, line=None) for op in ops]


def counts(table, client="a@0"):
    return [[op.count for op in operations(table, client, t, Wait)] for t in range(table.period)]


def test_each_method_gives_its_operations(build):
    table = build("""
        b = node.client("b", fifo=3, polls=True, unit="u", priority=2, start={"c": 4})
        b.send(a, "x", packets=2, bytes=8, slot=16, uses=a["y"].ago(1), hook="h", args=[7])
        b.send(a, "z", counter=False, source=a["y"].ago(2), done="d", ordered=True, drain=False)
        b.wait(a["d"])
        b.compute("f", uses=["p", "q"], writes={"r": 4}, adds=a["s"], work=9)
        b.write("w", accumulate=True)
        b.clear(a["s"].ago(1))
        b.reset(a["d"])
        b.post(b, "m", max=5)
        b.drain()
    """)
    b = table.clients["b@0"]
    assert (b.fifo, b.unit, b.priority, b.start, b.node, b.role) == (3, "u", 2, {"c": 4}, (0,), "b")
    assert bare(b.steps[0]) == [
        Read("y", "a@0", 1),
        Send("a@0", "x", "x", 2, drain=True, bytes=8, slot=16, hook="h", args=(7,), inputs=("y",)),
        Send("a@0", "z", ordered=True, source="y", from_="a@0", lag=2, done="d"),
        Wait("d", 1, "a@0", drain=True),
        Read("p"),
        Read("q"),
        Compute("f", inputs=("p", "q"), outputs=("r", "s"), work=9),
        Write("r", bytes=4),
        Write("s", "a@0", accumulate=True),
        Write("w", accumulate=True),
        Clear("s", "a@0", 1),
        Reset("d", "a@0"),
        Post("b@0", "m", 5, drain=True),
        Drain(),
    ]
    assert [op.line for op in b.steps[0][:3]] == ["proto.py:4", "proto.py:4", "proto.py:5"]
    assert not table.clients["a@0"].active
    assert parse_table(b"".join(table_json(table))) == table


def test_counts_follow_the_senders_step_by_step(build):
    table = build("""
        a.send(a, counter="c", packets=2)
        with node.every(2):
            a.send(a, counter="c", packets=10)
            with node.every(3):
                a.send(a, counter="c", packets=100)
        a.wait("c")
    """)
    assert counts(table) == [[112], [2], [12], [2], [12], [2]]
    steps = table.clients["a@0"].steps
    assert steps[1] is steps[3] is steps[5]
    assert steps[0][0] is steps[1][0]


def test_a_wait_is_left_out_where_nothing_comes_and_a_stated_count_stands(build):
    table = build("""
        with node.during([1, 2], of=4):
            a.send(a, counter="c", packets=3)
        a.wait("c")
        a.wait("other", 5)
    """)
    assert counts(table) == [[5], [3, 5], [3, 5], [5]]


def test_waiting_for_earlier_steps_starts_with_credit(build):
    table = build("""
        a.wait(a["c"].ago(3))
        a.send(a, counter="c")
        with node.every(2, 1):
            a.send(a, counter="c", packets=10)
    """)
    assert counts(table) == [[11], [1]]
    assert table.clients["a@0"].start == {"c": 11 + 1 + 11}


@pytest.mark.parametrize(
    ("torus", "neighbours"),
    [("1x1x1", 0), ("2x1x1", 1), ("2x2x2", 7), ("3x4x3", 26), ("3x2x2x1", 11)],
)
def test_offsets_that_wrap_get_one_copy(build, torus, neighbours):
    table = build(
        """
        a.send([peer["a"] for peer in [node, *node.neighbours(), node.at(1), node.at(-1)]], "x")
        a.wait("x")
        """,
        f"torus={torus}",
    )
    assert {counts(table, name)[0][0] for name in table.clients} == {neighbours + 1}


def test_rings_and_distances(build):
    table = build('a.send([peer["a"] for peer in node.ring(1)], "x")', "torus=2x3")
    assert table.clients["a@1,2"].steps[0][0].to == ("a@1,0", "a@1,1", "a@1,2")
    assert Torus("8x5x2x1").shortest((-4, 3, -1, 6)) == (4, -2, 1, 0)
    assert Torus("8x8").hops((7, 4)) == 5


def test_rewrite_keeps_sharing_and_the_original(build):
    table = build('a.write("x")\nwith node.every(3):\n    a.read("x")')
    steps = rewrite(table, "a@0", lambda ops: [*ops, Drain()]).clients["a@0"].steps
    assert [len(step) for step in steps] == [3, 2, 2]
    assert steps[1] is steps[2]
    assert [len(step) for step in table.clients["a@0"].steps] == [2, 1, 1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", r"proto.py:3: ZeroDivisionError: division by zero"),
        ("a.send(", r"proto.py:3: SyntaxError"),
        ("raise SystemExit(0)", r"proto.py:3: SystemExit"),
        ("import nowhere", r"proto.py:3: ModuleNotFoundError"),
        ("p.missing", r"proto.py:3: AttributeError.*missing"),
        ('a.send(node, "x")', r"proto.py:3: TypeError: a send goes to clients.*node 0"),
        ('a.send("a", "x")', r"proto.py:3: TypeError: a send goes to clients"),
        ('a.send(a, "x", packets=0)', r"proto.py:3: ValueError: packets must be a whole number"),
        ('a.send(a, "x", packets=1.5)', r"proto.py:3: ValueError: packets must be a whole number"),
        ('a.send(a, "x", done="d")', r"proto.py:3: ValueError: `done`"),
        ('a.send(a, a["x"])', r"proto.py:3: TypeError"),
        ('a.send(node["b"], "x")', r"proto.py:3: no node declares client b@0"),
        ('a.send(a, "force")\na.wait("forse")', r"proto.py:4: nothing is sent.*mean 'force'"),
        ('a.send(a, "x")\na.wait("x")\na.wait("x")', r"proto.py:5: a@0 waits twice"),
        ('a.send(a, "x")\na.wait("x")\na.wait("x", 1)', r"proto.py:5: .*state both counts"),
        ('node.client("a")', r"proto.py:3: ValueError: client a@0 is declared twice"),
        ('node.client("b", polls=True)', r"proto.py:3: .*has no fifo"),
        ("node.at(1, 1)", r"proto.py:3: .*more dimensions"),
        ("with node.every(0): pass", r"proto.py:3: .*at least 1 step"),
        ("with node.every(10**12): pass", r"proto.py:3: .*over the limit"),
        ("with node.every(999), node.every(1000): pass", r"999,000 steps is over the limit"),
        ("yield", r"return nothing"),
        ("node.every(2)", r"proto.py:3: .*outside a `with`"),
        ("node.during([0], of=2)", r"proto.py:3: .*outside a `with`"),
        ('a.send(a, "x", ordered="no")', r"proto.py:3: .*ordered must be True or False"),
        ('a.write("x", accumulate="no")', r"proto.py:3: .*accumulate must be True or False"),
        ('a.wait("x", drain="no")', r"proto.py:3: .*drain must be True or False"),
        ('node.client("b", fifo=1, polls="no")', r"proto.py:3: .*polls must be True or False"),
    ],
)
def test_a_mistake_is_named_with_its_line(build, body, message):
    with pytest.raises(InputError, match=message):
        build(body)


@pytest.mark.parametrize("command", ["table", "check"])
def test_a_lone_surrogate_is_refused_before_any_output(command, tmp_path, capfd):
    code, text = tallyproof(capfd, command, write_model(tmp_path, r'a.write("x\ud800")'))
    assert code == 2 and text.startswith("error:") and "lone surrogate" in text


def test_too_many_operations_are_refused_after_a_few_nodes(build):
    body = """
        assert node.rank < 4
        with node.every(2**16):
            pass
        for _ in range(100):
            a.write("x")
    """
    with pytest.raises(InputError, match="operations a round are over the limit"):
        build(body, "torus=10x10")


@pytest.mark.parametrize("statement", ["from . import helper", "import helper"])
def test_siblings_are_imported_afresh(build, tmp_path, statement):
    for name in "xy":
        (tmp_path / "helper.py").write_text(f"def run(a):\n    a.write({name!r})\n")
        (op,) = build(f"{statement}\nhelper.run(a)").clients["a@0"].steps[0]
        assert (op.buffer, op.line) == (name, "helper.py:2")
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.parametrize(
    "statement",
    [
        "from lib import helper",
        "import sys, os; sys.path.append(os.path.dirname(__file__) + '/lib'); import helper",
    ],
)
def test_a_model_never_gets_the_modules_of_an_earlier_one(tmp_path, statement):
    for name in "old", "new":
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "lib/helper.py").write_text(f"def run(a):\n    a.write({name!r})\n")
        table = load_unchecked(write_model(tmp_path / name, f"{statement}\nhelper.run(a)"))
        assert table.clients["a@0"].steps[0][0].buffer == name


def test_prepare_and_amend_wrap_the_protocol_and_printing_avoids_stdout(build, capsys):
    hooks = """
        from msgspec.structs import replace
        def prepare(model):
            print("hello")
            return model.torus.size
        def amend(table, plan):
            return replace(table, description=f"{plan} nodes")
    """
    table = build('a.write("x", bytes=p)', "torus=3", after=hooks)
    assert (table.description, table.clients["a@2"].steps[0][0].bytes) == ("3 nodes", 3)
    assert capsys.readouterr() == ("", "hello\n")
