"""Who sends how many items to whom, and where they land."""

from typing import NamedTuple

import numpy as np

from .atoms import Ints


class Traffic(NamedTuple):
    """By rank, a row for each peer: its rank; the items between the two; those between this node
    and its peers of lower rank; and those between the peer and its peers of lower rank."""

    outgoing: list[Ints]
    incoming: list[Ints]

    def reversed(self) -> "Traffic":
        """The same items going back."""
        return Traffic(self.incoming, self.outgoing)


def traffic(senders: Ints, receivers: Ints, nodes: int, most: int | None = None) -> Traffic:
    """Count items, each with a sender and a receiver. No pair has more than `most`."""
    pairs, items = np.unique(senders * nodes + receivers, return_counts=True)
    (senders, receivers), items = np.divmod(pairs, nodes), items.clip(0, most)
    sent, received = _before(senders, items), _before(receivers, items)
    return Traffic(
        _rows(senders, nodes, receivers, items, sent, received),
        _rows(receivers, nodes, senders, items, received, sent),
    )


def _before(owners: Ints, items: Ints) -> Ints:
    """For each pair, the items of the earlier ones with the same owner."""
    order = owners.argsort(kind="stable")
    sums, before = items[order].cumsum() - items[order], np.empty_like(items)
    before[order] = sums - sums[owners[order].searchsorted(owners[order])]
    return before


def _rows(owners: Ints, nodes: int, *columns: Ints) -> list[Ints]:
    rows = np.column_stack(columns)[owners.argsort(kind="stable")]
    return np.split(rows, np.bincount(owners, minlength=nodes).cumsum()[:-1])
