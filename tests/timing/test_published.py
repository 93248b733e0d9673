"""Machine files: their form, their fit, and their estimates beside the published figures."""

import re
from pathlib import Path

import pytest

from support.models import anton
from tallyproof.errors import InputError
from tallyproof.resources import bundled
from tallyproof.timing.estimate import estimate
from tallyproof.timing.fit import Bench, comparison, fit, rewrite
from tallyproof.timing.machine_file import machine_path, read_machine

FOLDER = bundled("models") / "machines"
MANUAL = Path(__file__).parents[2] / "docs" / "timing.md"
LINK = '[costs]\nlink_gbit_s = { value = 8, source = "published" }\n'


def write_machine(folder, text):
    path = folder / "my machine é.toml"
    path.write_text(f'format = 1\nname = "mine"\n{text}', "utf-8")
    return path


def assert_within_tolerance(machine, names):
    figures = [machine.figures[name] for name in names]
    for name, figure, value in zip(
        names, figures, Bench(FOLDER).measure(machine, figures), strict=True
    ):
        assert value == pytest.approx(figure.published, rel=figure.tolerance), name


def test_antons_ping_and_all_reduces_match():
    machine = read_machine(machine_path("anton"))
    names = [name for name, figure in machine.figures.items() if "dhfr" not in figure.model]
    assert len(names) == 8
    assert_within_tolerance(machine, names)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.stem)
def test_every_figure_is_within_its_tolerance(path):
    machine = read_machine(path)
    assert_within_tolerance(machine, list(machine.figures))


def test_antons_parameters_are_published_or_fitted_and_the_manual_has_each_figure():
    machine = read_machine(machine_path("anton"))
    fitted = {key for stage in machine.fit for key in stage.parameters}
    for key, parameter in machine.parameters().items():
        assert parameter.source == ("fitted" if key in fitted else "published"), key
    for name, figure in machine.figures.items():
        assert f"| {name} | {figure.published:g} |" in MANUAL.read_text("utf-8")


def test_an_all_reduce_grows_by_the_hops_of_the_dimension_that_grows():
    machine = read_machine(machine_path("anton"))

    def time_ns(torus):
        return 1000 * estimate(anton("allreduce", torus=torus, bytes=0)).latency_us

    for dimension, torus in enumerate(("8x4x4", "4x8x4", "4x4x8")):
        longer = time_ns(torus) - time_ns("4x4x4")
        assert longer == pytest.approx(2 * machine.hop_ns(dimension), rel=0.05)
    assert machine.hop_ns(0) > max(machine.hop_ns(1), machine.hop_ns(2))


def test_a_fit_finds_the_costs_that_explain_its_figures(tmp_path):
    ping = (bundled("models") / "anton" / "ping.toml").as_posix()
    path = write_machine(
        tmp_path,
        LINK
        + f"""router_ns = {{ value = 1, source = "fitted", start = 10 }}  # kept
        send_ns = {{ value = 1, source = "fitted", start = 100 }}
        [figures]
        near = {{ model = "{ping}", published = 0.1, tolerance = 0.01 }}
        far = {{ model = "{ping}", set = ["offset=[3,0,0]"], published = 0.16, tolerance = 0.01 }}
        [[fit]]
        parameters = ["router_ns", "send_ns"]
        figures = ["near", "far"]
        """.replace("\n        ", "\n"),
    )
    bench = Bench(tmp_path)
    values = fit(read_machine(path), bench)
    assert values == pytest.approx({"router_ns": 30, "send_ns": 70}, rel=0.01)
    path.write_text(rewrite(path.read_text("utf-8"), values), "utf-8")
    assert "start = 10 }  # kept" in path.read_text("utf-8")
    assert "| far | 0.16 | 0.16 |" in comparison(read_machine(path), bench)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "missing required field `costs`"),
        ("[costs]", "costs.link_gbit_s: must be given"),
        ("[costs", "not a machine file"),
        (LINK + "send_ns = 3", "costs.send_ns: Expected `object`"),
        (LINK + "send_ns = { value = 3 }", "costs.send_ns: Object missing required field `source`"),
        (
            LINK + 'send_ns = { value = -3, source = "fitted" }',
            "costs.send_ns: Expected `float` >=",
        ),
        (LINK + 'send_ns = { value = nan, source = "fitted" }', "costs.send_ns: Expected `float`"),
        (LINK + 'sned_ns = { value = 3, source = "fitted" }', "costs.sned_ns: no such cost"),
        ('topology = "fat-tree"\n' + LINK, "costs.radix"),
    ],
)
def test_a_bad_machine_file_is_refused_with_its_place(tmp_path, text, message):
    path = write_machine(tmp_path, text)
    with pytest.raises(InputError, match=f"{re.escape(str(path))}: .*{re.escape(message)}"):
        read_machine(path)


def test_a_machine_file_may_have_a_byte_order_mark_and_crlf(tmp_path):
    path = tmp_path / "saved.toml"
    path.write_bytes(b"\xef\xbb\xbf" + machine_path("anton").read_bytes().replace(b"\n", b"\r\n"))
    assert read_machine(path) == read_machine(machine_path("anton"))


def test_an_unknown_machine_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no machine file for 'cray'.*anton"):
        machine_path("cray")
