"""Repairs for a violated table, cheapest first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec

from tallyproof.base.jobs import running_on
from tallyproof.changes.bench import Bench, Change, changed
from tallyproof.changes.costs import Cost, cost_of, latency_of
from tallyproof.changes.fix.proposals import KINDS, Clues
from tallyproof.changes.fix.search import Changes, Search, tightened
from tallyproof.check import SEARCHABLE_OPS, check
from tallyproof.errors import InputError
from tallyproof.result import Result, Verdict
from tallyproof.table import Table
from tallyproof.table.alike import client_kinds

MOST_REPAIRS = 3  # that are listed
MOST_TIMED = 8  # of the repairs found
MOST_FOR_TLC = 2  # of the changes that the static prover left open, if it proved none


class Edit(msgspec.Struct, frozen=True, kw_only=True):
    """One change to make in the model."""

    kind: str
    where: str
    change: str
    only: tuple[str, ...]  # the clients that change, unless all that run the line do


class Repair(msgspec.Struct, frozen=True, kw_only=True):
    edits: list[Edit]
    cost: Cost  # what it adds
    latency_us: float | None  # of a step of the repaired table
    proof: Result


class Tried(msgspec.Struct, frozen=True):
    """The verdicts on the changes of one kind. "error": no table, or one with other data."""

    kind: str
    verdicts: dict[Verdict, int]


class Fixed(msgspec.Struct, frozen=True, kw_only=True):
    """`verdict` is that of the first repair, or without one that of the original. It is unknown if
    time ran out before there was one."""

    format: Literal[1] = 1
    verdict: Verdict
    original: Result
    latency_us: float | None = None  # of the original
    repairs: list[Repair] = []
    tried: list[Tried] = []
    searched_on: str | None = None  # a smaller torus
    timed_out: bool = False


def fix(
    table: Table,
    path: Path | None = None,
    settings: Sequence[str] = (),
    *,
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> tuple[Fixed, list[Table]]:
    """The repairs, and the table of each. Given the `path` and `settings` that a large table was
    built from, the search begins on a smaller torus. `timeout` is for all of the work."""
    full = Bench(table, timeout, progress)
    original = check(table, timeout=timeout, progress=progress).without_trace()
    if original.kind in (None, "wrong-result"):  # that is a mistake in the data itself
        return Fixed(verdict=original.verdict, original=original), []
    tried: Counter[tuple[str, Verdict]] = Counter()
    for bench, result in _benches(full, original, path, settings):
        search = Search(bench, tried)
        search.run(result)
        for_tlc = search.undecided[:MOST_FOR_TLC] if table.operations <= SEARCHABLE_OPS else []
        if proved := _proved(full, _ranked(search) or for_tlc):
            break
    verdicts = {kind: {it: n for (k, it), n in tried.items() if k == kind} for kind in KINDS}
    outcome = Fixed(
        verdict="proved" if proved else "unknown" if full.is_late() else "violated",
        original=original,
        latency_us=latency_of(table) if proved else None,
        repairs=[repair for repair, _ in proved],
        tried=[Tried(kind, own) for kind, own in verdicts.items() if own],
        searched_on=bench.torus,
        timed_out=full.is_late(),
    )
    return outcome, [repaired for _, repaired in proved]


def _benches(
    full: Bench, original: Result, path: Path | None, settings: Sequence[str]
) -> Iterator[tuple[Bench, Result]]:
    """Where to search, each with its counterexample: a smaller torus only if it fails alike."""
    if small := full.smaller(path, settings):
        (result,) = small.attempts(small.table, [[]])
        if Clues(small.table, result).complaint == Clues(full.table, original).complaint:
            yield small, result
    yield full, original


def _ranked(search: Search) -> list[Changes]:
    """The cheapest that were found. One of more changes than another has to cost less."""
    bench, kinds = search.bench, list(KINDS)
    found: list[tuple[Cost, Changes, Table]] = []
    for cost, changes in sorted(search.found.values(), key=lambda it: (it[0], len(it[1]))):
        if len(found) < MOST_TIMED and all(len(changes) <= len(it[1]) for it in found):
            found.append((cost, changes, changed(bench.table, changes)))
    jobs = [("estimating a repair", partial(latency_of, table)) for *_, table in found]
    with running_on(None):  # where the machine file is
        timed = bench.run(jobs, lambda *_: None) if found[1:] else [None] * len(found)
    latencies = [latency or 0 for latency in timed]
    least = min(filter(None, latencies), default=1)

    def rank(k: int) -> tuple[Cost, int, int, int, list[int]]:
        """Latencies within about 1% of each other count as equal."""
        cost, changes, table = found[k]
        clients, order = _differing(bench.table, table), [kinds.index(it.kind) for it in changes]
        return cost, round(100 * latencies[k] / least), len(changes), len(clients), order

    return [found[k][1] for k in sorted(range(len(found)), key=rank)]


def _proved(full: Bench, ranked: list[Changes]) -> list[tuple[Repair, Table]]:
    proved: list[tuple[Repair, Table]] = []
    unchanged = cost_of(full.original)
    for changes in ranked:
        if len(proved) == MOST_REPAIRS or full.is_late(1):
            break
        table, edits = full.table, []
        try:
            for change in tightened(full, changes):
                before, table = table, changed(table, [change])
                edits.append(_edit(change, before, table))
        except InputError:  # it could be made only on the smaller torus
            continue
        table, proof = full.prove(table)
        if proof.verdict == "proved":
            cost, latency = cost_of(table) - unchanged, latency_of(table)
            proved.append((Repair(edits=edits, cost=cost, latency_us=latency, proof=proof), table))
    return sorted(proved, key=lambda it: it[0].cost)


def _differing(before: Table, after: Table) -> list[str]:
    return [name for name, client in before.clients.items() if client != after.clients[name]]


def _edit(change: Change, before: Table, after: Table) -> Edit:
    kinds, differing = client_kinds(before), _differing(before, after)
    meant = sum(
        kinds[name] == change.where or any(op.line == change.where for op in client.distinct_ops())
        for name, client in before.clients.items()
    )
    only = tuple(differing) if len(differing) < meant else ()
    return Edit(kind=change.kind, where=change.where, change=change.text, only=only)
