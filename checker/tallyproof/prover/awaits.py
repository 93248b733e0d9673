"""Sufficient rules for flags, under which an await is a wait for one store. See flags.py."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.prover.accesses import Races
from tallyproof.prover.buffers import ROUNDS_TRIED, unshown
from tallyproof.prover.counters import require_small
from tallyproof.prover.counting import BaseFacts
from tallyproof.prover.flags import NO_STORE, Edges, match_awaits
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import ARRIVED, DONE, Schedule
from tallyproof.prover.search import Search
from tallyproof.prover.search_loops import AWAITED
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move


class Awaits:
    """The guess, from one run of a round, of what each await waits for."""

    def __init__(self, schedule: Schedule, rank: Array) -> None:
        self.schedule, flags = schedule, schedule.flags
        self.flag = schedule.ops.flag[flags.await_op]
        keys = flags.site_flag.astype(np.int64) * schedule.size + rank[flags.site_op]
        self.sites = sort_order(keys)  # by flag, in the order of their landing
        self.first = group_starts(flags.site_flag, len(flags.start))
        own = self.flag.astype(np.int64) * schedule.size + rank[flags.await_op]
        seen = keys[self.sites].searchsorted(own) - self.first[self.flag]
        values = np.concatenate([flags.start, flags.site_value, flags.await_value])
        require_small(float(np.abs(values).max(initial=0)) * schedule.size, 58)
        found = np.empty((len(seen), 4), np.int64)
        if len(seen):
            schedule.fast(match_awaits)(
                flags, self.first, flags.site_value[self.sites], seen, found
            )
        self.since, self.awaited, self.spoiler, repeats = found.T
        for op in flags.await_op[repeats == 0][:1]:
            raise Suspicion(
                f"{schedule.flat.describe(op)} passes only on the flag's start value", [[]]
            )

    def _store(self, flag: Array, number: Array) -> tuple[Array, Array]:
        """The site and the round of a flag's store with that number."""
        rounds, place = np.divmod(number, np.diff(self.first)[flag])
        return self.sites[self.first[flag] + place], rounds

    def _landing(self, site: Array) -> Array:
        op, copy = self.schedule.flags.site_op[site], self.schedule.flags.site_copy[site]
        return np.asarray(np.where(copy < 0, 4 * op + DONE, 4 * copy + ARRIVED))

    def _before_awaits(self, numbers: Array) -> tuple[Array, Array, Array]:
        """The awaits that have one of these stores, its site, and the await's stamp when that
        store is of round 0."""
        rows = np.flatnonzero(numbers != NO_STORE)
        site, rounds = self._store(self.flag[rows], numbers[rows])
        return rows, site, self.schedule.flags.await_op[rows] - rounds * self.schedule.size

    def edges(self) -> Edges:
        rows, site, stamp = self._before_awaits(self.awaited)
        edges = Edges(np.full(len(self.flag), -1), np.zeros(len(self.flag), np.int64))
        edges.site[rows], edges.back[rows] = site, stamp // self.schedule.size
        return edges

    def base_facts(self) -> BaseFacts:
        rows, site, stamp = self._before_awaits(self.awaited)
        increment = 2 * self.schedule.flags.site_copy[site]
        return BaseFacts(self._landing(site), stamp, np.full(len(rows), AWAITED), increment)

    def drop_unsure(self, search: Search, holdback: Holdback, patience: int) -> bool:
        """An await that may pass on an old value waits for nothing. Says whether there was one.
        The search stops at `patience` of them."""
        rows, site, stamp = self._before_awaits(self.since)
        races = Races(self._landing(site), stamp, np.full(len(rows), -1), stamp)
        unsure = rows[list(islice(unshown(search, holdback, races), patience))]
        self.since[unsure] = self.awaited[unsure] = NO_STORE
        return len(unsure) > 0

    def prove(self, search: Search, holdback: Holdback) -> None:
        """Raises `Suspicion` unless the stores land in order, and no await is passed by."""
        schedule, flags = self.schedule, self.schedule.flags
        watched = np.isin(flags.site_flag[self.sites], self.flag)
        earlier, flag = self.sites[watched], flags.site_flag[self.sites[watched]]
        later, rounds = self._store(flag, np.flatnonzero(watched) - self.first[flag] + 1)
        rows = np.flatnonzero(self.spoiler != NO_STORE)
        spoiler, lead = self._store(self.flag[rows], self.spoiler[rows])
        event = np.concatenate([self._landing(earlier), 4 * flags.await_op[rows] + DONE])
        site, rounds = np.concatenate([later, spoiler]), np.concatenate([rounds, lead])
        stamp = flags.site_op[site] + rounds * schedule.size
        races = Races(event, stamp, self._landing(site), stamp)
        races = races.select(~schedule.stays_behind(event, races.rival, rounds))
        for row in unshown(search, holdback, races):
            first = schedule.flat.describe(schedule.op_of(races.event[[row]])[0])
            second = schedule.flat.describe(races.deadline[row] % schedule.size)
            traces = _overtaken(schedule, int(races.event[row]), int(races.deadline[row]))
            raise Suspicion(f"the store of {second} is not shown to land after {first}", traces)

    def rows(self) -> Array:
        """The certificate's section."""
        columns = self.schedule.flags.await_op, self.since, self.awaited, self.spoiler
        return np.stack(columns, axis=1)[np.argsort(columns[0])]


def awaited_stores(schedule: Schedule) -> Edges:
    """The guess alone, for those that explain or time a table."""
    run = GreedyRun(schedule)
    if not run.first_round_in_step():
        raise Suspicion("its first round does not run by itself")
    return Awaits(schedule, run.order_and_rank()[1]).edges()


def _overtaken(schedule: Schedule, event: int, store: int) -> Iterator[list[Move]]:
    """Runs in which a store lands while `event` is held back: as short, and as long, as can be."""
    for round_ in range(ROUNDS_TRIED // 2):
        run = GreedyRun(schedule)
        run.hold(event, round_)
        if run.reach(goal := store + round_ * schedule.size):
            yield Script(run).moves(run.trimmed([goal]))
            run.one_more_round()
            yield Script(run).moves(run.stretches)
