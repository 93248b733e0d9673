"""How a protocol names buffers, parts of arrays, counters and flags."""

from collections.abc import Iterable, Mapping
from operator import index
from typing import TYPE_CHECKING, NoReturn

import msgspec
from msgspec.structs import replace

from tallyproof.model.numbers import Number
from tallyproof.model.program import whole
from tallyproof.table.ops import LATEST

if TYPE_CHECKING:
    from tallyproof.model.client import Client

Index = int | Number
Subscript = Index | tuple[Index | None, Index | None]  # an item, or the ends of a slice
Part = tuple[Subscript, ...]  # of an array: its subscripts, one after the other


class Ref(msgspec.Struct, frozen=True):
    """A buffer, counter or flag of some client, written `client["name"]`."""

    client: "Client"
    name: str
    lag: int = 0
    part: Part = ()

    def ago(self, steps: int) -> "Ref":
        """The same, with the data or counts of `steps` steps before."""
        return replace(self, lag=whole("lag", steps))

    def latest(self) -> "Ref":
        """The same, with the data that was written last, however many steps before."""
        return replace(self, lag=LATEST)

    def __getitem__(self, key: Index | slice) -> "Ref":
        """An item or a slice of an array."""
        if not isinstance(key, slice):
            return Ref(self.client, self.name, self.lag, (*self.part, _index(key)))
        if key.step not in (None, 1):
            raise ValueError("a slice of an array takes no step: name each part by itself")
        first, end = (None if it is None else _index(it) for it in (key.start, key.stop))
        return Ref(self.client, self.name, self.lag, (*self.part, (first, end)))

    def __iter__(self) -> NoReturn:  # which would otherwise index without end
        raise TypeError(f"{self.name!r} cannot be iterated over; loop over a range, and index it")


def numbers_in(part: Part) -> list[Number]:
    """The indices that change with the step."""
    ends = (
        end for it in part if type(it) is not int for end in (it if type(it) is tuple else (it,))
    )
    return [end for end in ends if isinstance(end, Number)]


def _index(key: Index) -> Index:
    return key.now() if isinstance(key, Number) else index(key)


Place = str | Ref  # a plain name is the client's own
Places = Place | Iterable[Place]
Outputs = Places | Mapping[str, int] | Mapping[Ref, int]  # a mapping gives each one's bytes
