"""Proves a round that repeats its steps by its two strands: see strands.py."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from tallyproof.base.arrays import expand
from tallyproof.prover.accesses import Races, races
from tallyproof.prover.argument import NO_FACTS, Argument
from tallyproof.prover.buffers import LostRace, lost_races
from tallyproof.prover.certificate import folded
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import BaseFacts, Counting
from tallyproof.prover.prove import Proof
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import DONE, Schedule, Unsettled
from tallyproof.prover.search import Search
from tallyproof.prover.search_loops import GIVEN
from tallyproof.prover.strands import Strand, Strands, may_split, split
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move
from tallyproof.table.flat import MESSAGE, Flat

LAPS_TRIED = 3  # for a race of the core, which the rest may settle in some laps
PATIENCE = 16  # searches of the whole core that fail, before the others are kept nearby


def prove_folded(schedule: Schedule, digest: str | None) -> Proof:
    """Like `prove`, and quicker. But a `Suspicion` may be of a table that `prove` proves."""
    flat = schedule.flat
    suits = may_split(flat) and schedule.balanced and not flat.ops.awaits.any()
    if not (suits and _polls_everywhere(flat) and (strands := split(flat))):
        raise Suspicion("its round does not fold")
    strand = strands.core
    try:
        arguments = [_argue(schedule.attempt(strand.flat))]
        if (strand := strands.rest).flat.size:
            rest = schedule.attempt(strand.flat)
            arguments.append(_argue(rest, _given(strands, arguments[0].search, rest)))
    except LostRace as lost:
        whole = schedule.attempt(flat)
        raise Suspicion(str(lost), _lost_in_whole(whole, strand, lost.race)) from None
    except (TooLarge, Unsettled, Suspicion):
        raise Suspicion("a strand is not shown to be safe") from None
    if not all(it.certifiable for it in arguments):
        raise Suspicion("a strand has no certificate")
    schedule.progress("running one round")
    turns, certificate = flat.ops.client[_first_round(schedule).order()], None
    if digest is not None:
        rows = np.stack([strands.rest.kept, strands.anchors], axis=1)
        parts = (it.certificate(digest) for it in arguments)
        certificate = folded(turns, strands.core.laps, rows, *parts)
    return Proof(
        max(it.counter_backlog for it in arguments), 1, certificate, laps=strands.core.laps
    )


def _polls_everywhere(flat: Flat) -> bool:
    """Whether each client that is posted to polls, and does so wherever it can block."""
    ops, posted_to, polls = flat.ops, *np.zeros((2, len(flat.names)), np.bool_)
    posted_to[flat.copies.to[(ops.sort == MESSAGE)[flat.copies.op]]] = True
    polls[ops.client[ops.polls]] = True
    polls[ops.client[(ops.injects | ops.waits | ops.quiets) & ~ops.polls]] = False
    return bool(polls[posted_to].all())


def _first_round(schedule: Schedule) -> GreedyRun:
    run = GreedyRun(schedule)
    if not schedule.balanced or run.has_overflowed() or not run.first_round_in_step():
        raise Suspicion("its round does not run by itself and restore the counters")
    return run


def _argue(schedule: Schedule, given: BaseFacts = NO_FACTS) -> Argument:
    order, rank = _first_round(schedule).order_and_rank()
    return Argument(Counting(schedule, rank), order, given)


def _given(strands: Strands, core: Search, rest: Schedule) -> BaseFacts:
    """What the core shows of the rest: where an operation needs another client to be done with
    its earlier steps, that the anchor before it follows those."""
    ops, size, counters = rest.ops, rest.size, rest.counters
    increment, tally = expand(rest.tallies.first, counters.increment_counter)
    needy, others = [counters.increment_op[increment]], [rest.tallies.client[tally]]
    for batch in races(rest):
        local = batch.event & 3 == DONE
        needy.append(batch.deadline[local] % size)
        others.append(ops.client[batch.event[local] >> 2])
    op, other = np.concatenate(needy).astype(np.int64), np.concatenate(others)
    anchor = rest.nearest_stamp(op, np.flatnonzero(strands.anchors), -1) % size
    anchor, other = np.divmod(np.unique(anchor * len(rest.active) + other), len(rest.active))
    useful = strands.anchors[anchor] & (other != ops.client[anchor])
    useful &= np.diff(strands.core.flat.first_op)[other] > 0
    anchor, other = anchor[useful], other[useful]

    real, period = np.flatnonzero(~strands.anchors), rest.flat.period
    times = ops.client[real].astype(np.int64) * period + ops.step[real]
    first, end = (times.searchsorted((other + k) * period) for k in (0, 1))
    latest = times.searchsorted(other * period + ops.step[anchor]) - 1
    rounds = (latest < first).astype(np.int64)  # by which the source lies before the anchor
    source = real[np.where(rounds, end - 1, latest)]

    lap, event = np.divmod(strands.core.next_stamp(strands.rest.kept[source]), core.schedule.size)
    deadline = strands.core.next_stamp(strands.rest.kept[anchor])
    deadline += (rounds * strands.core.laps - lap) * core.schedule.size
    failed = [*islice(core.failures(4 * event + DONE, deadline), PATIENCE)]
    shown = ~np.isin(np.arange(len(event)), failed)
    if len(failed) == PATIENCE:
        shown = core.shows(4 * event + DONE, deadline)
    source, target = source[shown], (anchor + rounds * size)[shown]
    return BaseFacts(
        4 * source + DONE, target, np.full(len(source), GIVEN), np.full(len(source), -1)
    )


def _lost_in_whole(schedule: Schedule, strand: Strand, race: Races) -> Iterator[list[Move]]:
    first = max(0, -(int(race.deadline[0]) // strand.flat.size))
    with suppress(Unsettled):
        for lap in range(first, first + min(LAPS_TRIED, strand.laps)):
            yield from lost_races(schedule, strand.whole_race(race, lap % strand.laps), 0)
