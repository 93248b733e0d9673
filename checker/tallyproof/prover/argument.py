"""The proof by a graph of precedences: steps 2 to 6 of docs/prover.md."""

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.awaits import Awaits
from tallyproof.prover.backlogs import gate_increments, prove_backlogs
from tallyproof.prover.buffers import prove_buffers
from tallyproof.prover.certificate import Certificate
from tallyproof.prover.counting import BaseFacts, Counting
from tallyproof.prover.fifos import find_pops, prove_fifos
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.search import Search

FIRST_PATIENCE = 4  # failed searches, before looking for the damage that they suggest
NO_FACTS = BaseFacts._make([np.zeros(0, np.int32)] * 4)


class Argument:
    """Shows that a balanced table has no violation but perhaps a wait that is never satisfied, or
    raises `Suspicion`. The `given` facts are taken on trust, and are the first of its own."""

    def __init__(self, counting: Counting, order: Array, given: BaseFacts = NO_FACTS) -> None:
        schedule, rank, patience = counting.schedule, counting.rank, FIRST_PATIENCE
        self._awaits, self._increments = Awaits(schedule, rank), counting.increment

        def graph() -> tuple[Search, Holdback]:
            base = given.joined(counting.base_facts().joined(self._awaits.base_facts()))
            search = Search(schedule, order, rank, base)
            return search, Holdback(search, self._awaits.edges())

        search, holdback = graph()
        while True:
            schedule.progress("checking that counters are tight")
            gates, loose = gate_increments(search, counting, patience)
            if refuted := loose or self._awaits.drop_unsure(search, holdback, patience):
                del gates, search, holdback
                schedule.spend(patience)
                (search, holdback), patience = graph(), 8 * patience
            schedule.progress("checking buffers")
            find_pops(search, holdback)
            self.certifiable = prove_buffers(search, holdback)
            self._awaits.prove(search, holdback)
            if not refuted:  # only now is every edge that was used known to hold
                break
        schedule.progress("checking counter widths and FIFOs")
        self.search, self.edges, self._gates = search, holdback.edges, gates
        self.backlogs = prove_backlogs(gates, counting, holdback)  # by mark
        self._post_gates, self._posts, self.fifo_backlog = prove_fifos(search, holdback)

    @property
    def counter_backlog(self) -> int:
        return int(self.backlogs.max(initial=0))

    def certificate(self, digest: str) -> Certificate:
        def gate_rows(names: Array, found: Gates) -> Array:
            rows = np.flatnonzero(found.gate > NO_GATE)
            rows = rows[np.argsort(names[rows], kind="stable")]
            return np.stack([names[rows], *found.decode(rows, found.gate[rows])], axis=1)

        schedule, facts = self.search.schedule, self.search.facts
        event, _, target, rule, first, second = (column[: facts.used[0]] for column in facts[:-1])
        shift, op = np.divmod(target, schedule.size)
        return Certificate(
            digest=digest,
            order=self.search.graph.order[:, None],
            gates=gate_rows(self._increments, self._gates),
            post_gates=gate_rows(self._posts, self._post_gates),
            facts=np.stack([event, op, shift, rule, first, second], axis=1),
            hubs=np.array(self.search.hub_clients, np.int64)[:, None],
            awaits=self._awaits.rows() if schedule.flat.table.format > 1 else None,
        )
