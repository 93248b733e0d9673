"""What differs between two schedules."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Literal, get_args

import msgspec

from tallyproof.base.jobs import run_jobs
from tallyproof.changes.mutate import PARALLEL_FROM
from tallyproof.changes.summary import Item, Summary, Topic, summarise
from tallyproof.changes.traffic import traffic
from tallyproof.check import check
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.rules import checked_flat

_Examined = tuple[Result, Summary, dict[str, float]]


class Side(msgspec.Struct, frozen=True):
    """An item as one of the tables has it."""

    line: str
    what: str
    figures: dict[str, float]


class Change(msgspec.Struct, frozen=True):
    """An item that was added (no `old`), removed (no `new`) or altered."""

    topic: Topic
    old: Side | None
    new: Side | None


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
) -> Difference:
    """Check both tables and compare them. The results come without their traces."""
    jobs: dict[str, Callable[[], _Examined]] = {
        f"checking the {side} table": partial(_examine, table, certify, timeout)
        for side, table in (("old", old), ("new", new))
    }
    done = run_jobs(jobs, min(old.operations, new.operations) > PARALLEL_FROM, progress)
    results, summaries, totals = zip(*done.values(), strict=True)
    before, after = _settings(old), _settings(new)
    return Difference(
        old=results[0],
        new=results[1],
        settings={k: (v, after[k]) for k, v in before.items() if k in after and v != after[k]},
        totals={key: (totals[0].get(key), totals[1].get(key)) for key in totals[0] | totals[1]},
        changes=_changes(*summaries),
    )


def _examine(table: Table, certify: bool, timeout: float | None) -> _Examined:
    result = check(table, certify=certify, timeout=timeout).without_trace()
    summary = summarise(table)
    return result, summary, _totals(table, summary)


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


def _changes(old: Summary, new: Summary) -> list[Change]:
    """Pair the items, most alike first, so that a line that has only moved is no change."""
    old, new = dict(old), dict(new)
    likenesses: list[Callable[[Item, dict[str, float]], Hashable]] = [
        lambda item, figures: (item, tuple(figures.items())),
        lambda item, figures: (item.topic, item.what, tuple(figures.items())),
        lambda item, _: item,
        lambda item, _: (item.topic, item.what),
        lambda item, _: _same_statement(item),
    ]
    changes = []
    for likeness in likenesses:
        candidates: dict[Hashable, list[Item]] = defaultdict(list)
        for item, figures in new.items():
            candidates[likeness(item, figures)].append(item)
        for item, figures in list(old.items()):
            if matches := candidates[likeness(item, figures)]:
                match = matches.pop(0)
                before, after = Side(*item[1:], old.pop(item)), Side(*match[1:], new.pop(match))
                if (before.what, before.figures) != (after.what, after.figures):
                    changes.append(Change(item.topic, before, after))
    changes += [Change(item.topic, Side(*item[1:], figures), None) for item, figures in old.items()]
    changes += [Change(item.topic, None, Side(*item[1:], figures)) for item, figures in new.items()]
    return sorted(changes, key=_reading_order)


def _same_statement(item: Item) -> Hashable:
    """An operation of one kind on one line is the same statement, with other arguments."""
    return (item.line, *item.what.split()[:2]) if item.topic == "operations" else item


def _reading_order(change: Change) -> tuple[int, str, int]:
    side = change.new or change.old
    assert side is not None
    file, _, number = side.line.rpartition(":")
    return get_args(Topic).index(change.topic), file, int(number) if number.isdecimal() else 0
