"""What differs between two schedules."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Literal, NamedTuple, get_args

import msgspec

from tallyproof.base.jobs import run_jobs
from tallyproof.changes.mutate import PARALLEL_FROM
from tallyproof.changes.summary import Item, Partners, Summary, Topic, summarise
from tallyproof.changes.traffic import traffic
from tallyproof.check import check
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.rules import checked_flat

_Examined = tuple[Result, Summary, dict[Item, Partners], dict[str, float]]


class Side(msgspec.Struct, frozen=True):
    """An item as one of the tables has it."""

    line: str
    what: str
    figures: dict[str, float]
    caller: str | None = None


class NewPartners(msgspec.Struct, frozen=True):
    """How many clients name other clients in an operation than they did, and one of them. `old` and
    `new` are those that it names in a step; if they vary from step to step, each set in turn."""

    clients: int
    client: str
    old: tuple[tuple[str, ...], ...]
    new: tuple[tuple[str, ...], ...]


class Change(msgspec.Struct, frozen=True):
    """An item that was added (no `old`), removed (no `new`) or altered."""

    topic: Topic
    old: Side | None
    new: Side | None
    partners: NewPartners | None = None


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    old: Result
    new: Result
    settings: dict[str, tuple[object, object]]  # those that differ
    totals: dict[str, tuple[float | None, float | None]]
    changes: list[Change]


def diff(
    old: Table,
    new: Table,
    *,
    certify: bool = True,
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    known: tuple[Result | None, Result | None] = (None, None),
) -> Difference:
    """Check both tables, unless their results are `known`, and compare them. The results come
    without their traces."""
    jobs: dict[str, Callable[[], _Examined]] = {
        f"checking the {side} table": partial(_examine, table, result, certify, timeout)
        for side, table, result in zip(("old", "new"), (old, new), known, strict=True)
    }
    done = run_jobs(jobs, min(old.operations, new.operations) > PARALLEL_FROM, progress)
    results, summaries, partners, totals = zip(*done.values(), strict=True)
    before, after = _settings(old), _settings(new)
    return Difference(
        old=results[0],
        new=results[1],
        settings={k: (v, after[k]) for k, v in before.items() if k in after and v != after[k]},
        totals={key: (totals[0].get(key), totals[1].get(key)) for key in totals[0] | totals[1]},
        changes=_changes(*map(_entries, summaries, partners, [_comparable(old, new)] * 2)),
    )


def _examine(table: Table, known: Result | None, certify: bool, timeout: float | None) -> _Examined:
    result = known or check(table, certify=certify, timeout=timeout).without_trace()
    summary, partners = summarise(table)
    return result, summary, partners, _totals(table, summary)


def _settings(table: Table) -> dict[str, object]:
    stated: dict[str, object] = msgspec.json.decode(msgspec.json.encode(table.parameters))
    return stated | {key: getattr(table, key) for key in ("backpressure", "counter_bits", "period")}


def _totals(table: Table, summary: Summary) -> dict[str, float]:
    def total(key: str, topic: Topic) -> float:
        return sum(figures.get(key, 0) for item, figures in summary.items() if item.topic == topic)

    totals = traffic(checked_flat(table))
    totals["counters a node"] = total("counters", "counters") / totals["nodes"]
    totals["buffer bytes a node"] = total("bytes", "memory") / totals["nodes"]
    return totals


class _Entry(NamedTuple):
    item: Item
    figures: tuple[tuple[str, float], ...]
    partners: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...]

    def side(self) -> Side:
        line, caller = self.item.origin
        return Side(line or "", self.item.what, dict(self.figures), caller)


def _comparable(old: Table, new: Table) -> set[str]:
    """The clients whose partners are compared. On another torus, those of most lines differ."""
    tori = {table.hardware.torus for table in (old, new) if table.hardware}
    return old.clients.keys() & new.clients.keys() if len(tori) < 2 else set()


def _entries(summary: Summary, partners: dict[Item, Partners], clients: set[str]) -> list[_Entry]:
    return [
        _Entry(
            item,
            tuple(figures.items()),
            tuple(sorted(pair for pair in partners.get(item, {}).items() if pair[0] in clients)),
        )
        for item, figures in summary.items()
    ]


def _changes(old: list[_Entry], new: list[_Entry]) -> list[Change]:
    """Pair the items, most alike first, so that a line that has only moved is no change."""
    likenesses: list[Callable[[_Entry], Hashable]] = [
        lambda it: it,
        lambda it: (it.item.topic, it.item.what, it.figures, it.partners),
        lambda it: (it.item, it.figures),
        lambda it: (it.item.topic, it.item.what, it.figures),
        lambda it: it.item,
        lambda it: (it.item.topic, it.item.what),
        lambda it: _same_statement(it.item),
    ]
    changes = []
    removed, added = ({entry.item: entry for entry in entries} for entries in (old, new))
    for likeness in likenesses:
        candidates: dict[Hashable, list[Item]] = defaultdict(list)
        for item, entry in added.items():
            candidates[likeness(entry)].append(item)
        for item, entry in list(removed.items()):
            if matches := candidates[likeness(entry)]:
                match = added.pop(matches.pop(0))
                before, after = removed.pop(item).side(), match.side()
                partners = _new_partners(dict(entry.partners), dict(match.partners))
                if partners or (before.what, before.figures) != (after.what, after.figures):
                    changes.append(Change(item.topic, before, after, partners))
    changes += [Change(item.topic, entry.side(), None) for item, entry in removed.items()]
    changes += [Change(item.topic, None, entry.side()) for item, entry in added.items()]
    return sorted(changes, key=_reading_order)


def _new_partners(old: Partners, new: Partners) -> NewPartners | None:
    changed = [client for client in old | new if old.get(client) != new.get(client)]
    if not changed:
        return None
    return NewPartners(len(changed), changed[0], old.get(changed[0], ()), new.get(changed[0], ()))


def _same_statement(item: Item) -> Hashable:
    """An operation of one kind on one line is the same statement, with other arguments."""
    return (item.origin, *item.what.split()[:2]) if item.topic == "operations" else item


def _reading_order(change: Change) -> tuple[int, str, int]:
    side = change.new or change.old
    assert side is not None
    file, _, number = side.line.rpartition(":")
    return get_args(Topic).index(change.topic), file, int(number) if number.isdecimal() else 0
