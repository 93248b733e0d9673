"""From a table to a verdict."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec.structs import replace

from tallyproof.base.deadline import Deadline, OutOfTime
from tallyproof.base.memory import release_freed_arrays
from tallyproof.check.papers import papers_of
from tallyproof.counterexample import confirm
from tallyproof.errors import InputError, ToolError
from tallyproof.prover.certificate import pack
from tallyproof.prover.contributions import find_collectives, wrong_result
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.prove import Proof, prove
from tallyproof.prover.schedule import Schedule, Unsettled
from tallyproof.prover.suspicion import Suspicion
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.flat import MESSAGE, Flat
from tallyproof.table.remarks import remarks_of

Engine = Literal["auto", "static", "tlc", "apalache"]
DEFAULT_DEPTH = 10
SAFE = "safe in every interleaving, for any number of steps"
SEARCHABLE_OPS = 400  # the largest table that a search of states is tried on
SEARCH_STATES = 20_000
FALLBACK_SECONDS = 120.0


def check(
    table: Table,
    engine: Engine = "auto",
    *,
    certify: bool = True,
    depth: int = DEFAULT_DEPTH,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Prove the table safe or find a counterexample. Raises `InputError` if it is ill formed.

    "auto" is the static prover, and then TLC if a small table defeats its FIFO rules. With
    `certify`, a static proof goes to the verified checker. `depth` bounds Apalache.
    """
    return Check(table, timeout, progress).run(engine, certify, depth)


def check_with_certificate(
    table: Table,
    engine: Engine = "auto",
    *,
    certify: bool = True,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> tuple[Result, bytes | None]:
    """Like `check`, with the proof's certificate if it has one."""
    job = Check(table, timeout, progress, keep_certificate=True)
    return job.run(engine, certify, DEFAULT_DEPTH), job.certificate


class Check:
    """One check of a table, and the certificate of its proof."""

    def __init__(
        self,
        table: Table,
        timeout: float | None,
        progress: Callable[[str], None] | None,
        keep_certificate: bool = False,
        search_states: int = SEARCH_STATES,
        compiled: bool = False,  # at any size, as that pays over many checks
        like: Flat | None = None,  # of a well-formed table that may have the same operations
    ) -> None:
        self.table, self.timeout, self.deadline = table, timeout, Deadline(timeout)
        self.progress = progress or (lambda stage: None)
        self.keep_certificate, self.search_states = keep_certificate, search_states
        self.compiled, self._like = compiled, like
        self.certificate: bytes | None = None
        self.digest = ""

    def run(self, engine: Engine, certify: bool, depth: int) -> Result:
        self.progress("checking the table's form")
        with papers_of(
            self.table, engine in ("auto", "static"), certify, self._like
        ) as self._papers:
            flat = self._papers.flat
            result = self._verdict(flat, engine, certify, depth)
            self.digest, warnings, shared = self._papers.findings()
        del self._papers
        if result.verdict != "proved":
            self.certificate = None
        sizes = {
            "clients": len(flat.names),
            "period": flat.period,
            "operations": flat.size,
            "copies": len(flat.copies.op),
        }
        remarks = remarks_of(self.table)
        if result.verdict == "proved" and not remarks.slots_checked:
            result = replace(result, disjoint_slots=tuple(shared))
        return replace(
            result,
            digest=self.digest,
            notes=(*result.notes, *remarks.notes),
            warnings=(*warnings, *result.warnings, *remarks.warnings),
            stats=sizes | result.stats,
        )

    def _verdict(self, flat: Flat, engine: Engine, certify: bool, depth: int) -> Result:
        collectives = find_collectives(self.table)
        try:
            if engine in ("auto", "static"):
                result = self._static(flat, certify, fall_back=engine == "auto")
            elif engine == "tlc":
                result = self._tlc(self.deadline.remaining())
            elif engine == "apalache":
                from tallyproof.engines import apalache

                self.progress("running Apalache")
                result = apalache.check(self.table, depth, self.deadline.remaining())
            else:
                raise InputError(f"there is no engine {engine!r}")
            if result.verdict == "proved":
                self.progress("following the collectives' contributions")
                orders: list[str] = []
                known = flat.distinct_effects
                wrong = wrong_result(self.table, collectives, self.deadline, orders.append, known)
                result = wrong or replace(result, warnings=(*result.warnings, *orders))
        except OutOfTime:
            result = out_of_time(self.timeout or 0)
        return result

    def _static(self, flat: Flat, certify: bool, fall_back: bool) -> Result:
        try:
            made_for = "" if certify or self.keep_certificate else None  # the digest may come later
            proof = self._prove(
                Schedule(flat, self.deadline, self.progress, self.compiled), made_for
            )
        except TooLarge:
            return Result(verdict="unknown", message="its counts are too large for the prover")
        except Suspicion as suspicion:
            return self._replay(flat, suspicion) or self._investigate(flat, suspicion, fall_back)
        if isinstance(proof, Result):
            return proof
        stats = {"counter_backlog": proof.counter_backlog, "fifo_backlog": proof.fifo_backlog}
        if proof.laps > 1:
            stats["laps"] = proof.laps
        result = Result(verdict="proved", message=SAFE, evidence=("static",), stats=stats)
        if proof.certificate is not None:
            self.certificate = pack(
                proof.certificate._replace(digest=self._papers.findings().digest)
            )
        if not certify:
            return replace(result, notes=("the verified checker was not asked",))
        why_not = proof.uncertified_because
        del proof  # its arrays are as large as the certificate
        return self._certify(result, why_not)

    def _prove(self, schedule: Schedule, digest: str | None) -> Proof | Result:
        """A large table is first tried by its strands, which may show a counterexample too."""
        if schedule.large:
            from tallyproof.prover.folded import prove_folded

            try:
                return prove_folded(schedule, digest)
            except Suspicion as suspicion:
                if violated := self._replay(schedule.flat, suspicion):
                    return violated
        return prove(schedule, digest)

    def _certify(self, result: Result, why_not: str) -> Result:
        if self.certificate is None:
            return replace(result, notes=(f"this proof has no certificate yet: {why_not}",))
        from tallyproof import verified

        self.progress("running the verified checker")
        checker = self._papers.checker or partial(verified.run_checker, self.table)
        started = time.monotonic()
        try:
            outcome = checker(self.certificate, self.deadline.remaining())
        except OutOfTime:
            outcome = verified.Outcome("timeout")
        if outcome.status == "accepted":
            stats = result.stats | {"coq_seconds": round(time.monotonic() - started, 3)}
            return replace(result, evidence=("static", "coq"), stats=stats)
        if outcome.status == "timeout":
            late = out_of_time(self.timeout or 0)
            message = (
                f"{late.message}: the static prover found a proof, but the verified checker did "
                "not finish with it; allow more time, or use `check --no-coq`"
            )
            return replace(late, message=message)
        if outcome.status == "refused":  # one of the two is wrong, and we cannot tell which
            message = f"the verified checker refused the static prover's proof: {outcome.reason}"
            return Result(verdict="unknown", message=message)
        return replace(result, notes=(f"the verified checker did not run: {outcome.reason}",))

    def _replay(self, flat: Flat, suspicion: Suspicion) -> Result | None:
        """The first violation in the runs that a failed rule suggests."""
        suspicion.__traceback__ = suspicion.__context__ = None  # which hold the prover's arrays
        from tallyproof.machine.wiring import Wiring

        wiring = None
        with contextlib.suppress(TooLarge, Unsettled):
            for trace in suspicion.traces:
                self.progress("replaying a counterexample")
                release_freed_arrays()
                wiring = wiring or Wiring(self.table, flat.distinct_effects)
                result = confirm(self.table, trace, ("static",), self.deadline, wiring)
                if result.verdict == "violated":
                    return result
        return None

    def _investigate(self, flat: Flat, suspicion: Suspicion, fall_back: bool) -> Result:
        """Try a short search, and then TLC."""
        unknown = Result(verdict="unknown", message=f"no proof and no counterexample: {suspicion}")
        bursts = flat.ops.amount[flat.ops.sort == MESSAGE]
        if flat.size > SEARCHABLE_OPS:
            return unknown
        if bursts.max(initial=0) <= SEARCH_STATES // 100:
            from tallyproof.machine.explore import explore

            self.progress("searching for a counterexample")
            found = explore(self.table, self.search_states, self.deadline)
            if found.kind is not None:
                return confirm(self.table, found.trace, ("static",), self.deadline)
        if not fall_back:
            return unknown
        try:
            result = self._tlc(self.deadline.remaining() or FALLBACK_SECONDS)
        except ToolError as error:
            return replace(unknown, notes=(f"TLC could not be tried: {error}",))
        if result.verdict == "unknown":
            return replace(unknown, bound=result.bound, notes=(f"TLC: {result.message}",))
        note = f"the static rules did not decide this, so there is no certificate: {suspicion}"
        return replace(result, notes=(*result.notes, note))

    def _tlc(self, timeout: float | None) -> Result:
        from tallyproof.engines import tlc

        self.progress("running TLC")
        return tlc.check(self.table, timeout)


def out_of_time(seconds: float) -> Result:
    message = f"no verdict within the time limit of {seconds:g} s"
    return Result(verdict="unknown", message=message, bound={"seconds": round(seconds)})
