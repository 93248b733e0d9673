"""The verdict on a plan, from those on its tables: one for each class of sizes and placement."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from tallyproof.check.options import Options, Outcome
from tallyproof.check.plan_words import in_plan_words, reworded
from tallyproof.errors import InputError, blaming
from tallyproof.load import plan_draft
from tallyproof.plans.buffers import KINDS
from tallyproof.plans.parameters import Parameters, limit_text, settings_of, size_text
from tallyproof.plans.plan import Call, Plan, Planned, Unmodelled, placement
from tallyproof.result import WORST_FIRST, Case, Coverage, Result

TINY = 32  # elements a chunk


def check_call(plan: Plan, call: Call, parameters: Parameters, options: Options) -> Outcome:
    """A job: it needs nothing but its arguments."""
    try:
        draft = plan_draft(plan, call, parameters)
    except Unmodelled as cause:
        return Outcome(Result(verdict="unknown", message=str(cause)))
    except InputError as error:
        return Outcome(Result(verdict="error", message=str(error)))
    with blaming(plan.origin):
        outcome = options.check(draft.table)
    result = in_plan_words(outcome.result, draft)
    if result.kind == "counter-overflow":  # real counts have 64 bits, and real queues push back
        cause_ = f"signals can pile up without bound: {result.message}"
        result = Result(verdict="unknown", message=next(iter(draft.doubts), cause_))
    if draft.doubts and result.verdict != "violated":
        return Outcome(Result(verdict="unknown", message=draft.doubts[0], warnings=draft.warnings))
    # The table's own warnings are about buffers and counters that the plan does not have.
    kept = (reworded(it, draft) for it in result.warnings if not it.startswith("nobody "))
    return outcome._replace(result=replace(result, warnings=(*draft.warnings, *kept)))


class PlanCheck:
    """The jobs that a plan needs, and the verdict that their outcomes make."""

    def __init__(self, planned: Planned, options: Options) -> None:
        self.plan, self.parameters, self.options = *planned, options
        self.calls: list[Call] = []
        with blaming(self.plan.origin):
            try:
                self.sizes = self.plan.sizes(self.parameters)
                self.calls = self.plan.calls(self.sizes, self.parameters)
            except Unmodelled as cause:
                self._unmodelled = str(cause)
        if options.keep_certificate and self.calls[1:]:
            raise InputError(
                f"--certificate: {self.plan.origin} has {len(self.calls)} tables; choose one, as "
                f"with {self._flags(self.calls[-1])}"
            )

    def jobs(self) -> dict[str, Callable[[], Outcome]]:
        return {
            str(call): partial(check_call, self.plan, call, self.parameters, self.options)
            for call in self.calls
        }

    def conclude(self, outcomes: list[Outcome]) -> Outcome:
        plan, results = self.plan, [it.result for it in outcomes]
        if not self.calls:
            message = f"{plan.origin}: {self._unmodelled}"
            return Outcome(Result(verdict="unknown", message=message, warnings=plan.warnings))
        call, result = min(zip(self.calls, results, strict=True), key=self._interest)
        if result.verdict == "proved":
            result = self._of_all(results)
        else:
            place = f"{plan.origin}: " * (result.verdict != "violated")
            notes = *result.notes, *self._others(call, results)
            result = replace(result, message=f"{place}{call}: {result.message}", notes=notes)
        coverage = Coverage(
            assumes=(*plan.assumptions(self.parameters), *filter(None, [self.sizes.assumption])),
            cases=tuple(map(_case, self.calls, results)),
            settings=settings_of(call.only(self.parameters)) if result.digest else (),
        )
        result = replace(
            result,
            notes=_distinct([*result.notes, *self._notes()]),
            warnings=_distinct([*plan.warnings, *_first_warnings(results)]),
            plan=coverage,
        )
        certificate = outcomes[0].certificate if result.verdict == "proved" else None
        return Outcome(result, certificate)

    def _interest(self, case: tuple[Call, Result]) -> tuple[int, bool]:
        """The worst comes first, and of those one that is large enough for many threads."""
        tiny = case[0].sizes.size < TINY * self.sizes.multiple
        return WORST_FIRST.index(case[1].verdict), tiny

    def _of_all(self, results: list[Result]) -> Result:
        """For tables that are all proved. Evidence counts only if each has it."""
        places = " and ".join(_distinct(placement(call.inplace) for call in self.calls))
        kind = KINDS.get(self.plan.collective)
        right = f", and the {kind} is right" if kind else ""
        covered = f"{places}, {self.sizes}"
        if self.sizes.gap:
            message = f"{self.plan.origin}: {self.sizes.gap}; it is proved only {covered}"
            return Result(verdict="unknown", message=message)
        safe = "safe in every interleaving, for any number of launches of one size"
        proved = replace(
            results[0],
            message=f"{safe}{right}: {covered}",
            evidence=tuple(e for e in results[0].evidence if all(e in r.evidence for r in results)),
            notes=tuple(note for result in results for note in result.notes),
        )
        return (
            replace(proved, digest=None, stats={"tables": len(results)}) if results[1:] else proved
        )

    def _others(self, call: Call, results: list[Result]) -> list[str]:
        if not results[1:]:
            return []
        failing = [
            it for it, its in zip(self.calls, results, strict=True) if its.verdict != "proved"
        ]
        least, most = min(it.sizes.least for it in failing), max(it.sizes.most for it in failing)
        sizes = f"from {size_text(least)} to {limit_text(most, self.sizes.multiple)}"
        return [
            f"{len(failing)} of its {len(results)} tables are not proved"
            + f", of sizes {sizes}" * (least < most),
            f"{self._flags(call)} checks this one alone",
        ]

    def _flags(self, call: Call) -> str:
        return " ".join(f"--set {it}" for it in settings_of(call.only(self.parameters)))

    def _notes(self) -> list[str]:
        plan, notes = self.plan, [*filter(None, [self.sizes.note]), *self.plan.notes]
        if plan.collective not in KINDS:
            notes.append(
                f"a plan does not state the result of {plan.collective!r}: it is not checked"
            )
        idle = plan.idle_parameters(self.parameters)
        return notes + [f"{name} means nothing to an {plan.FORMAT} plan" for name in idle]


def _case(call: Call, result: Result) -> Case:
    return Case(
        inplace=call.inplace,
        bytes=call.sizes.size,
        least_bytes=call.sizes.least,
        most_bytes=call.sizes.most,
        verdict=result.verdict,
        kind=result.kind,
        evidence=result.evidence,
        digest=result.digest,
    )


def _first_warnings(results: list[Result]) -> Iterable[str]:
    """Of those that differ only in their numbers."""
    by_words: dict[str, str] = {}
    for warning in (it for result in results for it in result.warnings):
        by_words.setdefault("".join(filter(str.isalpha, warning.replace("bytes", ""))), warning)
    return by_words.values()


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
