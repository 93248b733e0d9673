"""Checking files, one or many. They are read here, and the jobs that check them read none."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from tallyproof.base.deadline import OutOfTime, alarm
from tallyproof.base.jobs import run_jobs, width
from tallyproof.check import out_of_time
from tallyproof.check.options import Options, Outcome, Progress
from tallyproof.errors import InputError, TallyproofError, blaming
from tallyproof.images.folder import images_folder
from tallyproof.load import open_source
from tallyproof.result import EXIT_CODES, WORST_FIRST, Result, Verdict, not_done
from tallyproof.table import Table

if TYPE_CHECKING:
    from tallyproof.plans.plan import Planned

SUFFIXES = ".xml", ".json", ".toml"
BATCH = 4  # jobs for each worker, after which no more files are read until they are done


class FileResult(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    seconds: float  # of its jobs together
    result: Result  # without the trace


class Results(msgspec.Struct, frozen=True, kw_only=True):
    """The verdicts on several files, and the worst of them."""

    format: Literal[1] = 1
    verdict: Verdict
    files: tuple[FileResult, ...]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


def gathered(files: Iterable[FileResult]) -> Results:
    found = tuple(files)
    worst = min((it.result.verdict for it in found), key=WORST_FIRST.index)
    return Results(verdict=worst, files=found)


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Each once. A folder stands for all the files below it that have one of `SUFFIXES`."""
    files: list[Path] = []
    for path in paths:
        found = sorted(_below(path)) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: this folder has no {', '.join(SUFFIXES)} files")
        files += found
    return list(dict.fromkeys(files))


def _below(folder: Path) -> Iterator[Path]:
    if images_folder(folder):
        yield folder
        return
    for path in (it for it in folder.iterdir() if not it.name.startswith(".")):
        if path.is_dir():
            yield from () if path.is_symlink() else _below(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path


def check_file(path: str | Path, settings: Sequence[str] = ()) -> Result:
    """The verdict on a table, a model, or all the sizes of a plan. Raises `InputError`."""
    return check_one(Path(path), settings, Options(), lambda stage: None).result


def check_one(path: Path, settings: Sequence[str], options: Options, progress: Progress) -> Outcome:
    return check_source(open_source(path, settings), path, options, progress)


def check_source(
    source: "Table | Planned", path: Path, options: Options, progress: Progress = lambda stage: None
) -> Outcome:
    if isinstance(source, Table):
        with blaming(path):
            return options.check(source, progress)
    from tallyproof.check.plans import PlanCheck

    plan = PlanCheck(source, options)
    jobs = plan.jobs()
    outcome = plan.conclude(list(run_jobs(jobs, len(jobs) > 1, progress, _not_done).values()))
    if outcome.result.verdict == "error":
        raise InputError(outcome.result.message)
    return outcome


class _Work(NamedTuple):
    path: Path
    jobs: dict[str, Callable[[], Outcome]]
    conclude: Callable[[list[Outcome]], Outcome]
    seconds: float


def check_files(
    paths: Iterable[Path], settings: Sequence[str], options: Options, progress: Progress
) -> Iterator[FileResult]:
    """In their order. The time limit is for each job, and an error is a file's verdict."""
    batch: list[_Work] = []
    for path in paths:
        progress(f"reading {path}")
        batch.append(_prepare(path, settings, options))
        if sum(len(work.jobs) for work in batch) >= BATCH * max(width(), 1):
            yield from _run(batch, progress)
            batch = []
    yield from _run(batch, progress)


def _prepare(path: Path, settings: Sequence[str], options: Options) -> _Work:
    started, jobs = time.monotonic(), dict[str, Callable[[], Outcome]]()
    conclude: Callable[[list[Outcome]], Outcome] = _only
    try:
        with alarm(options.timeout):
            source = open_source(path, settings)
            if isinstance(source, Table):
                jobs[str(path)] = partial(check_table, str(path), source, options)
            else:
                from tallyproof.check.plans import PlanCheck

                plan = PlanCheck(source, options)
                jobs = {f"{path}, {name}": job for name, job in plan.jobs().items()}
                conclude = plan.conclude
    except (TallyproofError, OutOfTime) as failure:
        jobs, conclude = {}, partial(_failed, _as_result(failure, options.timeout))
    guarded: dict[str, Callable[[], Outcome]] = {
        name: partial(run_guarded, job, options.timeout) for name, job in jobs.items()
    }
    return _Work(path, guarded, conclude, time.monotonic() - started)


def check_table(origin: str, table: Table, options: Options) -> Outcome:
    with blaming(origin):
        return options.check(table)


def run_guarded(job: Callable[[], Outcome], timeout: float | None) -> Outcome:
    """A job that times another, and gives whatever stops it as its result."""
    started = time.monotonic()
    try:
        with alarm(timeout):
            result = job().result.without_trace()
    except (TallyproofError, OutOfTime, MemoryError) as failure:
        result = _as_result(failure, timeout)
    return Outcome(result, seconds=time.monotonic() - started)


def _as_result(failure: BaseException, timeout: float | None) -> Result:
    if isinstance(failure, OutOfTime):
        return out_of_time(timeout or 0)
    return Result(verdict="error", message=str(failure) or "out of memory")


def _not_done(name: str, reason: str) -> Outcome:
    return Outcome(not_done(name, reason))


def _only(outcomes: list[Outcome]) -> Outcome:
    return outcomes[0]


def _failed(result: Result, _: list[Outcome]) -> Outcome:
    return Outcome(result)


def _run(batch: list[_Work], progress: Progress) -> Iterator[FileResult]:
    jobs = {name: job for work in batch for name, job in work.jobs.items()}
    done = run_jobs(jobs, len(jobs) > 1, progress, _not_done)
    for path, its, conclude, seconds in batch:
        outcomes = [done[name] for name in its]
        seconds += sum(outcome.seconds for outcome in outcomes)
        yield FileResult(
            file=str(path), seconds=round(seconds, 3), result=conclude(outcomes).result
        )
