"""The operations that a protocol gives a client."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from operator import index
from sys import intern
from typing import TYPE_CHECKING, Any, Literal, get_args

from msgspec.structs import replace

from tallyproof.base.limits import MAX_COUNT
from tallyproof.model.arrays import declare_buffer
from tallyproof.model.config import choices
from tallyproof.model.numbers import Number, number
from tallyproof.model.places import Outputs, Part, Place, Places, Ref, numbers_in
from tallyproof.model.program import DerivedWait, Fence, Pending, Program, truth, whole
from tallyproof.model.source import Lines
from tallyproof.table import (
    LATEST,
    Await,
    Clear,
    Compute,
    Drain,
    Op,
    Post,
    Quiet,
    Read,
    Reset,
    Send,
    Store,
    Wait,
    Write,
)
from tallyproof.table.origins import mark
from tallyproof.table.schema import CollectiveKind, Element, Membership

if TYPE_CHECKING:
    from tallyproof.model.node import Node

Tuples = dict[tuple[Any, ...], tuple[Any, ...]]
_WHOLE: Part = ()


class Client:
    """A program with a memory and counters. Each method appends to its step."""

    def __init__(self, node: "Node", program: Program, lines: Lines, tuples: Tuples) -> None:
        self.node = node
        self.name = program.name
        self.program = program
        self._line = lines.of_caller
        self._tuples = tuples

    def __repr__(self) -> str:
        return self.name

    def __getitem__(self, name: str) -> Ref:
        return Ref(self, intern(name))

    def buffer(
        self,
        name: str,
        *,
        reused: bool = False,
        constant: bool = False,
        type: Element | None = None,
    ) -> Ref:
        """Declare a buffer. One that is `reused` may be written and read again within a step."""
        declare_buffer(
            self.program, name, truth("reused", reused), truth("constant", constant), type
        )
        return self[name]

    def array(
        self,
        name: str,
        length: int,
        *,
        bytes: int | None = None,
        constant: bool = False,
        type: Element | None = None,
    ) -> Ref:
        """Declare a reused buffer of `length` items, each of `bytes`: by default one element."""
        constant, length = truth("constant", constant), whole("length", length, 1)
        declare_buffer(self.program, name, not constant, constant, type, length, bytes)
        return self[name]

    def flag(self, name: str, start: int = 0) -> Ref:
        """Declare a word that holds the value last stored in it."""
        if name in self.program.flags:
            raise ValueError(f"flag {name!r} of {self.name} is declared twice")
        self.program.flags[intern(name)] = whole("start", start, -MAX_COUNT)
        return self[name]

    def barrier(self, name: str, arrivals: int) -> Ref:
        """Declare a counter that shows only a phase bit, which flips after so many `arrivals`."""
        if name in self.program.limits:
            raise ValueError(f"counter {name!r} of {self.name} has a limit already")
        self.program.barriers[intern(name)] = arrivals = whole("arrivals", arrivals, 1)
        self.program.limits[intern(name)] = whole("twice the arrivals", 2 * arrivals) - 1
        return self[name]

    def send(
        self,
        to: "Client | Ref | Iterable[Client] | Iterable[Ref]",
        buffer: str | None = None,
        *,
        counter: str | Literal[False] | None = None,
        packets: int = 1,
        bytes: int = 0,
        uses: Places = (),
        ordered: bool = False,
        accumulate: bool = False,
        source: Place | None = None,
        done: str | None = None,
        slot: int | None = None,
        hook: str | None = None,
        args: Iterable[int] = (),
        drain: bool | None = None,
        only_for: "Iterable[Client] | None" = None,
        flag: str | None = None,
        value: Number | int | None = None,
        fence: bool = False,
    ) -> None:
        """Write `buffer` at each client in `to`, count on `counter`, and store `value` in `flag`.

        `to` may name the buffer too, as `peer["x"][2]`. The counter is named like the buffer,
        unless it or a flag is given; False counts nothing. A client that is in `to` twice gets one
        copy, and with nobody in `to` nothing happens.
        """
        line = self._line()
        program = self.program
        names: str | tuple[str, ...]
        if type(to) is Client:
            targets, part, names = [to], _WHOLE, to.name
        else:
            targets, buffer, part = _targets(to, buffer)
            if not targets:
                return
            names = targets[0].name if len(targets) == 1 else tuple([t.name for t in targets])
        if type(buffer) is not str and isinstance(buffer, Ref):
            raise TypeError("to write a part of an array, make it the destination: peer['x'][i]")
        if (flag is None) != (value is None):
            raise ValueError("`flag` and `value` go together")
        packets = whole("packets", packets, 1)
        counted = buffer if counter is None and flag is None else counter or None
        if counted is not None:
            counted = intern(counted)
            for target in targets:
                target.program.expect(counted, packets)
        origin, lag, source_part = None, 0, _WHOLE
        if source is not None:
            owner, source, origin, lag, source_part = self._locate(source)
            if done is not None:
                owner.program.expect(intern(done), packets * len(targets))
        elif done is not None:
            raise ValueError("`done` counts the fetches from a `source`, and this send has none")
        if fence is not False:
            program.orders |= (fence := truth("fence", fence))
        send = Send(
            names,
            buffer and intern(buffer),
            counted,
            packets,
            ordered is not False and truth("ordered", ordered),
            accumulate is not False and truth("accumulate", accumulate),
            source,
            origin,
            lag or None,
            done,
            program.polls if drain is None else truth("drain", drain),
            whole("bytes", bytes),
            None if slot is None else whole("slot", slot),
            hook and intern(hook),
            self._args(args),
            self._use(uses, line) if uses else (),
            None if only_for is None else tuple([client.name for client in only_for]),
            line=line,
        )
        if fence or flag is not None:
            send = replace(send, flag=flag and intern(flag), fence=fence)
        if part or source_part or value is not None:
            self._add(send, source_part, part, value)
        else:
            program.add(send)

    def wait(self, counter: Place, count: int | None = None, *, drain: bool | None = None) -> None:
        """Block until `count` more packets have come: by default, all that this step sends."""
        owner, name, at, lag = self._word(counter)
        drain = self.program.polls if drain is None else truth("drain", drain)
        if count is None:
            wait = Wait(name, 1, at, drain, line=self._line())
            self.program.add_derived(DerivedWait(wait, owner.program, lag))
        elif lag:
            raise ValueError("`ago` says how to derive a count, so it cannot go with a stated one")
        else:
            wait = Wait(name, whole("count", count, 1), at, drain, line=self._line())
            self.program.add(self.program.waits.setdefault((wait, id(wait.line)), wait))

    def store(self, flag: Place, value: Number | int) -> None:
        """Put a value in a flag at once. A store that can be delayed is a `send` with `flag`."""
        name, at = self._current(flag)
        self._add(Store(name, 0, at, line=self._line()), value=number(value))

    def wait_until(
        self,
        flag: Place,
        equals: Number | int | None = None,
        *,
        at_least: Number | int | None = None,
        drain: bool | None = None,
    ) -> None:
        """Block until a flag `equals` a value, or is `at_least` one."""
        if (equals is None) == (at_least is None):
            raise TypeError("wait_until takes either a value to equal, or `at_least`")
        name, at = self._current(flag)
        drain = self.program.polls if drain is None else truth("drain", drain)
        if equals is None:
            self._add(Await(name, 0, ">=", at, drain, line=self._line()), value=at_least)
        else:
            self._add(Await(name, 0, "==", at, drain, line=self._line()), value=equals)

    def fence(self) -> None:
        """Keep the next send to each client behind all that was sent to that client before."""
        self.program.fences = True
        self.program.add(Fence(self._line()))

    def quiet(self, *, drain: bool | None = None) -> None:
        """Block until all that this client has sent has arrived."""
        self.program.orders = True
        drain = self.program.polls if drain is None else truth("drain", drain)
        self.program.add(Quiet(drain, line=self._line()))

    def compute(
        self,
        hook: str,
        *,
        uses: Places = (),
        writes: Outputs = (),
        adds: Outputs = (),
        work: int = 0,
        args: Iterable[int] = (),
    ) -> None:
        """A stage that reads `uses`, then stores to `writes` and accumulates into `adds`."""
        line = self._line()
        inputs = self._use(uses, line) if uses else ()
        stores = self._stores(writes, False, line) if writes else []
        stores += self._stores(adds, True, line) if adds else []
        outputs = tuple([store.buffer for store, _ in stores]) if stores else ()
        work = whole("work", work)
        self.program.add(Compute(intern(hook), self._args(args), inputs, outputs, work, line=line))
        for store, part in stores:
            self._add(store, written=part)

    def read(self, *buffers: Place) -> None:
        """Use buffers outside any stage."""
        self._use(buffers, self._line())

    def write(
        self,
        buffer: Place,
        *,
        bytes: int = 0,
        uses: Places = (),
        accumulate: bool = False,
        slot: int | None = None,
        hook: str | None = None,
        args: Iterable[int] = (),
    ) -> None:
        """A store that lands at once."""
        line = self._line()
        name, at, part = self._target(buffer)
        self._add(
            Write(
                name,
                at,
                truth("accumulate", accumulate),
                whole("bytes", bytes),
                None if slot is None else whole("slot", slot),
                hook and intern(hook),
                self._args(args),
                self._use(uses, line),
                line=line,
            ),
            written=part,
        )

    def clear(self, buffer: Place) -> None:
        """Zero an accumulator."""
        _, name, at, lag, part = self._locate(buffer)
        self._add(Clear(name, at, lag, line=self._line()), part)

    def reset(self, counter: Place) -> None:
        """Zero a counter that only this client waits on."""
        self.program.add(Reset(*self._current(counter), line=self._line()))

    def post(
        self,
        to: "Client | Ref",
        buffer: str | None = None,
        *,
        max: int = 1,
        bytes: int = 0,
        uses: Places = (),
        ordered: bool = False,
        hook: str | None = None,
        args: Iterable[int] = (),
        drain: bool | None = None,
    ) -> None:
        """Put up to `max` messages into the FIFO of `to`. They land in `buffer` when popped."""
        line = self._line()
        part = _WHOLE
        if type(to) is Ref:
            (to,), buffer, part = _targets(to, buffer)
        if type(to) is not Client:
            raise TypeError(f"a post goes to one client, such as node['role'], not {to!r}")
        if buffer is None:
            raise TypeError("a post needs the buffer that its messages land in")
        self._add(
            Post(
                to.name,
                intern(buffer),
                whole("max", max, 1),
                truth("ordered", ordered),
                self.program.polls if drain is None else truth("drain", drain),
                whole("bytes", bytes),
                hook and intern(hook),
                self._args(args),
                self._use(uses, line) if uses else (),
                line=line,
            ),
            written=part,
        )

    def drain(self) -> None:
        """Pop messages until the FIFO is empty."""
        self.program.add(Drain(line=self._line()))

    def takes_part(
        self,
        collective: str,
        *,
        input: Place | None = None,
        output: Place | None = None,
        expects: "Iterable[Client] | None" = None,
        personalised: bool = False,
        kind: CollectiveKind | None = None,
    ) -> None:
        """Have `check` see that `output` gets the `input` of each member in `expects` just once."""
        membership = Membership(
            name=collective,
            steps=(),
            input=None if input is None else self._whole(input),
            output=None if output is None else self._whole(output),
            kind=kind and _known(kind),
            expects=None if expects is None else tuple(c.name for c in dict.fromkeys(expects)),
            personalised=truth("personalised", personalised),
            line=self._line(),
        )
        self.program.join(membership)

    def collective(
        self,
        name: str,
        kind: CollectiveKind,
        *,
        input: Place | None = None,
        output: Place | None = None,
    ) -> AbstractContextManager[None]:
        """A block that reads `input` as it begins and `output` as it ends. `check` sees that what
        happens between is a collective of that kind."""
        line = mark(self._line(), len(self.program.collectives))
        names = [None if it is None else self._own(it) for it in (input, output)]
        if isinstance(output, Ref) and output.lag:
            raise ValueError(
                "a collective's output is of this step, so it has no `ago` or `latest`"
            )
        self.program.join(
            Membership(
                name=name, steps=(), input=names[0], output=names[1], kind=_known(kind), line=line
            )
        )
        return self._between_reads(input, output, line)

    @contextmanager
    def _between_reads(self, first: Place | None, last: Place | None, line: str) -> Iterator[None]:
        self._use(() if first is None else first, line)
        yield
        self._use(() if last is None else last, line)

    def _own(self, place: Place) -> str:
        _, name, at, _, _ = self._locate(place)
        if at is not None:
            raise ValueError(f"{name!r} is a buffer of {at}, which has to take part itself")
        return name

    def _whole(self, place: Place) -> str:
        if isinstance(place, Ref) and (place.part or place.lag):
            raise ValueError(
                "for a part of a buffer or an earlier step, use `with collective(...)`"
            )
        return self._own(place)

    def _add(
        self, op: Op, read: Part = (), written: Part = (), value: Number | int | None = None
    ) -> None:
        if value is None and not read and not written:
            self.program.add(op)
            return
        stored = None if value is None else number(value)
        numbers = numbers_in(read + written) + ([] if stored is None else [stored])
        self.program.add_pending(Pending(op, read, written, stored, tuple(numbers)))

    def _locate(self, place: Place) -> tuple["Client", str, str | None, int, Part]:
        """The owner, the name, the table's `at`, the lag and the part."""
        if isinstance(place, str):
            return self, intern(place), None, 0, ()
        if not isinstance(place, Ref):
            raise TypeError(f"expected a name or client['name'], not {place!r}")
        owner = place.client
        if place.lag == LATEST:
            self.program.asks_latest = True
        return owner, place.name, None if owner is self else owner.name, place.lag, place.part

    def _word(self, place: Place) -> tuple["Client", str, str | None, int]:
        """`_locate` for a counter or a flag."""
        owner, name, at, lag, part = self._locate(place)
        if part or lag == LATEST:
            raise ValueError(
                f"{name!r} is a counter or a flag here, so it has no index or `latest`"
            )
        return owner, name, at, lag

    def _current(self, place: Place) -> tuple[str, str | None]:
        _, name, at, lag = self._word(place)
        if lag:
            raise ValueError(f"`ago` has no meaning for a flag or a reset, as of {name!r}")
        return name, at

    def _target(self, place: Place) -> tuple[str, str | None, Part]:
        _, name, at, lag, part = self._locate(place)
        _refuse_ago(name, lag)
        return name, at, part

    def _args(self, args: Iterable[int]) -> tuple[int, ...]:
        numbers = []
        for it in args:  # quicker than `map` for so few
            numbers.append(index(it))
        return self._tuples.setdefault(key := tuple(numbers), key) if numbers else ()

    def _use(self, places: Places, line: str) -> tuple[str, ...]:
        names = []
        for place in _each(places):
            _, name, at, lag, part = self._locate(place)
            self._add(Read(name, at, lag, line=line), part)
            names.append(name)
        return self._tuples.setdefault(key := tuple(names), key)

    def _stores(self, outputs: Outputs, accumulate: bool, line: str) -> list[tuple[Write, Part]]:
        sizes: Iterable[tuple[Place, int]] = (
            outputs.items() if isinstance(outputs, Mapping) else [(p, 0) for p in _each(outputs)]
        )
        targets = [(*self._target(place), whole("bytes", size)) for place, size in sizes]
        return [
            (Write(name, at, accumulate, size, line=line), part) for name, at, part, size in targets
        ]


def _each(places: Places) -> Iterable[Place]:
    return (places,) if isinstance(places, (str, Ref)) else places


def _known(kind: CollectiveKind) -> CollectiveKind:
    if kind not in (kinds := get_args(CollectiveKind)):
        raise ValueError(f"there is no kind of collective {kind!r}; {choices(str(kind), kinds)}")
    return kind


def _refuse_ago(name: str, lag: int) -> None:
    if lag not in (0, LATEST):
        raise ValueError(f"`ago` has no meaning for a store to {name!r}")


def _targets(to: Any, buffer: str | None) -> tuple[list[Client], str | None, Part]:
    """The distinct destinations of a send, and the buffer and the part that it writes there."""
    # A node can be indexed but not iterated, so ask for __iter__ itself.
    listed = type(to) is list or (
        isinstance(to, Iterable) and not isinstance(to, str | Client | Ref)
    )
    targets: list[Any] = list(dict.fromkeys(to)) if listed else [to]
    part = _WHOLE
    if targets and type(targets[0]) is Ref and all(type(target) is Ref for target in targets):
        if buffer is not None:
            raise TypeError(f"the destination names the buffer already, so leave out {buffer!r}")
        if len({(ref.name, ref.part) for ref in targets}) > 1:
            raise ValueError("a multicast writes the same part of the same buffer everywhere")
        buffer, part = targets[0].name, targets[0].part
        for ref in targets:
            _refuse_ago(ref.name, ref.lag)
        targets = list(dict.fromkeys(ref.client for ref in targets))
    for target in targets:
        if type(target) is not Client:
            raise TypeError(f"a send goes to clients, such as node['role'], not {target!r}")
    return targets, buffer, part
