"""How many iterations one pipeline can do before another has begun."""

from collections import Counter
from collections.abc import Hashable, Iterator

from tallyproof.plans.mscclpp.decode import semaphore
from tallyproof.plans.mscclpp.document import Document
from tallyproof.plans.mscclpp.effects import (
    PACKETS,
    Address,
    Code,
    Effect,
    Move,
    Request,
    Signal,
    Stretch,
    Sync,
    Take,
    move_of,
)


def slack(document: Document, codes: list[Code]) -> int:
    """If a pipeline waits for another's end, that one has to get there on credits alone, and those
    of all stages add up. A signal outside a pipeline is a credit too."""
    credits = Counter[Hashable]()
    for gpu in document.gpus:
        credits.update({semaphore(gpu.id, n): it.init_value for n, it in enumerate(gpu.semaphores)})
    if not _waits_for_an_end(codes):
        return max(credits.values(), default=0)
    stretches = [(code, it) for code in codes for it in code.stretches]
    for code, stretch in stretches:
        for effect in _effects(stretch) if stretch.loop is None else ():
            credits.update(() if isinstance(effect, Sync) else _gives(code, effect))
    return sum(
        max((credits[it.counter] for it in _effects(stretch) if isinstance(it, Take)), default=0)
        for _, stretch in stretches
        if stretch.loop is not None
    )


def _waits_for_an_end(codes: list[Code]) -> bool:
    """Whether any pipeline may depend on something that comes after one."""
    late: set[Hashable] = set()
    while True:
        known = len(late)
        for code in codes:
            waited = ended = False
            for stretch in code.stretches:
                for effect in _effects(stretch):
                    waited |= not late.isdisjoint(_takes(code, effect))
                    late.update(_gives(code, effect) if waited or ended else ())
                if stretch.loop is not None and (waited or ended):
                    return True
                ended |= stretch.loop is not None
        if len(late) == known:
            return False


def _effects(stretch: Stretch) -> Iterator[Effect]:
    return (effect for step in stretch.steps for effect in step.effects)


def _takes(code: Code, effect: Effect) -> list[Hashable]:
    if isinstance(effect, Move):
        return _packets(effect.sources)
    return [effect.counter] if isinstance(effect, Take) else _barrier(code, effect)


def _gives(code: Code, effect: Effect) -> list[Hashable]:
    packets = _packets(move.targets) if (move := move_of(effect)) else []
    if isinstance(effect, Request) and effect.signal is not None:
        return [effect.signal, *packets]
    return [effect.counter] if isinstance(effect, Signal) else packets + _barrier(code, effect)


def _barrier(code: Code, effect: Effect) -> list[Hashable]:
    return [(code.gpu, effect.barrier)] if isinstance(effect, Sync) and effect.blocks > 1 else []


def _packets(addresses: tuple[Address, ...]) -> list[Hashable]:
    return [(it.gpu, PACKETS) for it in addresses if it.buffer == PACKETS]
