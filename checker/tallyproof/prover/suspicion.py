"""How a proof attempt ends when it fails."""

from collections.abc import Iterable

from tallyproof.table.events import Move


class Suspicion(Exception):
    """A rule does not hold. `traces` are executions that may show a violation, best first."""

    def __init__(self, reason: str, traces: Iterable[list[Move]] = ()) -> None:
        super().__init__(reason)
        self.traces = traces
