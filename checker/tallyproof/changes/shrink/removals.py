"""The synchronisation to try without: the weakenings of `mutate`, and signals and barriers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

from msgspec.structs import replace

from tallyproof.changes import flips
from tallyproof.changes.barriers import barrier_of, barriers, without_barrier
from tallyproof.changes.bench import Change, changed
from tallyproof.changes.mutations import WEAKENINGS
from tallyproof.changes.same_data import is_signal
from tallyproof.changes.sites import Site, edit_phases, instances, site_of
from tallyproof.result import Result
from tallyproof.table import Client, Op, Table
from tallyproof.table.alike import family
from tallyproof.table.edit import edit_clients, edit_ops
from tallyproof.table.effects import Effects, Place, all_effects, effects

MOST_TOGETHER = 8  # signals that can only go with each other


def signals(table: Table) -> Iterator[Change]:
    """Those that save the most packets come first."""
    for names, line in {(family(name), line): None for name, line in barriers(table).items()}:
        yield Change("barrier", line, f"drop the barrier {names}", _without_barriers, (names, line))
    packets: Counter[Site] = Counter()
    for _, op in instances(table, is_signal):
        packets[site_of(op)] += op.amount * len(op.to)
    for site, _ in packets.most_common():
        yield _dropping((site,))


def removals(table: Table) -> Iterator[Change]:
    yield from signals(table)
    whole = barriers(table)
    ops = [op for op in all_effects(table) if not whole or barrier_of(op) not in whole]
    called = _names({site_of(op) for op in ops})
    for sort, text, edit, name in WEAKENINGS:
        for site, named in {site_of(op): name(op) for op in ops if name(op)}.items():
            words = text.format(named) if sort == "wait" else text.replace("the {}", called[site])
            words = "drop the drain" if site.kind == "drain" else words
            yield Change(sort, site.line, words, _weakened, (edit, site))
    heard = _heard(table)
    for site in {site_of(op): None for op in ops if _less_unheard(op, heard) is not None}:
        text = f"drop what {called[site]} counts or stores for nobody"
        yield Change("count", site.line, text, _weakened, (_without_unheard, site))


def _names(sites: set[Site]) -> dict[Site, str]:
    """The search knows a change by its words, so sends of one line and buffer need their signal."""
    alike = Counter((site.line, str(site)) for site in sites)
    return {
        site: f"{site} on {site.signal}"
        if site.signal and alike[site.line, str(site)] > 1
        else str(site)
        for site in sites
    }


def widened(table: Table, change: Change, result: Result) -> Change | None:
    """Without one signal, a client may be free to flood or to outrun another signal, as in the two
    halves of a barrier. Then the two may go together."""
    if change.kind != "signal" or result.kind not in ("counter-overflow", "lost-count", "deadlock"):
        return None
    sites, clients = change.arguments[1], changed(table, [change]).clients
    for link in reversed(result.chain if len(sites) < MOST_TOGETHER else ()):
        steps = clients[link.client].steps
        if is_signal(op := effects(steps[link.step % len(steps)][link.op], link.client)):
            return _dropping((*sites, site_of(op)))
    return None


def _without_barriers(table: Table, names: str, line: str) -> Table:
    own = (name for name, at in barriers(table).items() if (family(name), at) == (names, line))
    return reduce(without_barrier, own, table)


def _dropping(sites: tuple[Site, ...]) -> Change:
    others = "".join(f", and {site} at {site.line}" for site in sites[1:])
    text = f"drop {sites[0]}{others}, with the waiting for {'them' if others else 'it'}"
    return Change("signal", sites[0].line, text, _weakened, (_without_signals, sites))


def _weakened(table: Table, edit: Callable[[Table, object], Table], chosen: object) -> Table:
    """The edited table, less what it declares of counters and flags that nothing names."""
    table = edit(table, chosen)
    named = {
        place
        for op in all_effects(table)
        for place in (*op.raised, *op.flagged, op.watched, (op.at, op.tally))
    }

    def tidy(name: str, client: Client) -> Client:
        keys = {key: getattr(client, key) for key in ("start", "limits", "flags")}
        for key, own in keys.items():
            keys[key] = {place: it for place, it in own.items() if (name, place) in named}
        return replace(client, **keys)

    return edit_clients(table, tidy)


def _without_signals(table: Table, sites: tuple[Site, ...]) -> Table:
    """The waits for their counts take so many fewer, and the awaits of their values go."""

    def chosen(op: Effects) -> bool:
        return any(site(op) for site in sites) and is_signal(op)

    missing: dict[Place, Counter[int]] = defaultdict(Counter)  # by phase
    unstored: set[tuple[Place, int]] = set()
    for phase, op in instances(table, chosen):
        unstored.update((flag, op.value) for flag in op.flagged)
        for counter in op.counted:
            missing[counter][phase] += op.amount
    table = flips.without(table, chosen)
    unstored -= {(flag, op.value) for op in all_effects(table) for flag in op.flagged}
    fed = {place for op in all_effects(table) for place in (*op.raised, *op.flagged)}

    def is_unfed(op: Effects) -> bool:
        place = op.watched or (op.tally and (op.at, op.tally))
        return bool(place) and (place not in fed or (op.watched, op.value) in unstored)

    table = flips.without(table, is_unfed)
    owed: Counter[tuple[str, Place]] = Counter()

    def take(client: str, phase: int, step: list[Op]) -> list[Op]:
        """From the step's last wait on the counter first. What is left falls to the next step."""
        for counter in waited[client]:
            owed[client, counter] += missing[counter][phase]
        for k, op in reversed([*enumerate(effects(op, client) for op in step)]):
            if op.awaited and (less := min(op.amount, owed[client, op.awaited])):
                owed[client, op.awaited] -= less
                step[k : k + 1] = [replace(op.op, count=op.amount - less)] * (op.amount > less)
        return step

    waited: dict[str, set[Place]] = defaultdict(set)
    for op in all_effects(table):
        if op.awaited and op.awaited in missing:
            waited[op.client].add(op.awaited)
    return edit_phases(table, waited, take)


def _heard(table: Table) -> set[Place | None]:
    return {op.waits_on for op in all_effects(table)}


def _less_unheard(op: Effects, heard: set[Place | None]) -> list[Op] | None:
    """A send without the counts and the store that nobody waits for, if it has any."""
    if not op.injects:
        return None
    if is_signal(op):
        to = tuple(it for it in op.to if {(it, op.counts), (it, op.flag)} & heard)
        return [replace(op.op, to=to)] if 0 < len(to) < len(op.to) else None
    places = {"counter": op.counted, "flag": op.flagged, "done": op.raised[len(op.counted) :]}
    keys = [key for key, own in places.items() if own and heard.isdisjoint(own)]
    return [replace(op.op, **dict.fromkeys(keys + ["value"] * ("flag" in keys)))] if keys else None


def _without_unheard(table: Table, site: Site) -> Table:
    heard = _heard(table)
    return edit_ops(table, lambda op: _less_unheard(op, heard) if site(op) else None)
