"""What the two formats of plan have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import PurePath
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from tallyproof.errors import InputError
from tallyproof.plans.launch import Draft, Launch
from tallyproof.plans.parameters import Parameters, limit_text, setting, size_text


class Unmodelled(InputError):
    """The plan does something for which there is no sound table. To `check` that is unknown."""


def refusal(line: int, cause: str, kind: type[InputError] = InputError) -> InputError:
    return kind(f"line {line}: {cause}")


class SizeClass(NamedTuple):
    """Message sizes that share a table, in bytes. Other classes may lie among them."""

    size: int  # the one that the table is built for
    least: int
    most: int


class Sizes(NamedTuple):
    """The classes of all multiples of `multiple` from the least of them to the greatest."""

    classes: list[SizeClass]
    multiple: int
    assumption: str = ""  # by which larger sizes behave as these do
    note: str = ""  # on sizes that no class stands for
    gap: str = ""  # why some sizes that the plan allows are left open

    def __str__(self) -> str:
        least, most = min(it.least for it in self.classes), max(it.most for it in self.classes)
        if least == most:
            return f"at {size_text(least)}"
        every = f"every multiple of {size_text(self.multiple)}" if self.multiple > 1 else "any size"
        return f"at {every} from {size_text(least)} to {limit_text(most, self.multiple)}"


class Call(NamedTuple):
    """One way to call a plan, which has one table."""

    sizes: SizeClass
    inplace: bool

    def only(self, parameters: Parameters) -> Parameters:
        """The parameters that choose this call alone."""
        return replace(parameters, bytes=self.sizes.size, inplace=self.inplace)

    def __str__(self) -> str:
        return f"{placement(self.inplace)} at {size_text(self.sizes.size)}"


def placement(inplace: bool) -> str:
    return "in place" if inplace else "out of place"


@dataclass(frozen=True, kw_only=True)
class Plan(ABC):
    """A parsed plan. It is plain data, and needs its file no more."""

    FORMAT: ClassVar[str]
    PARAMETERS: ClassVar[tuple[str, ...]]  # those of this format alone

    origin: str
    name: str
    collective: str
    placements: tuple[bool, ...]  # whether in place, for each way in which it may be called
    least_bytes: int
    most_bytes: int | None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def block_counts(self) -> list[int]:
        """By GPU."""

    @abstractmethod
    def size_multiple(self) -> int:
        """The executor takes only the sizes that are multiples of this."""

    @abstractmethod
    def size_classes(self, least: int, most: int | None, parameters: Parameters) -> Sizes:
        """Of the sizes from `least` to `most` times `size_multiple`."""

    @abstractmethod
    def launch(self, call: Call, parameters: Parameters) -> Launch: ...

    @abstractmethod
    def executor_assumptions(self, parameters: Parameters) -> list[str]: ...

    @property
    def file(self) -> str:
        return PurePath(self.origin).name

    def sizes(self, parameters: Parameters) -> Sizes:
        """Those that the plan allows, or the one that was asked for."""
        multiple, size, most = self.size_multiple(), parameters.bytes, self.most_bytes
        if size is None:
            least, last = max(1, -(-self.least_bytes // multiple)), most and most // multiple
            if last is not None and last < least:
                raise InputError(
                    f"no size from {self.least_bytes:,} to {most:,} bytes is a multiple of "
                    f"{multiple:,}, so the plan is never run; give one with --set bytes=N"
                )
            return self.size_classes(least, last, parameters)
        if size % multiple:
            raise InputError(f"--set bytes={size}: this plan takes multiples of {multiple:,} only")
        allowed = self.least_bytes <= size <= (size if most is None else most)
        note = "" if allowed else f"{size_text(size)} is outside the sizes that the plan states"
        return Sizes([SizeClass(size, size, size)], multiple, note=note)

    def calls(self, sizes: Sizes, parameters: Parameters) -> list[Call]:
        placements = self.placements if parameters.inplace is None else (parameters.inplace,)
        return [Call(its, inplace) for inplace in placements for its in sizes.classes]

    def draft(self, call: Call, parameters: Parameters) -> Draft:
        """The table of one call, with no versions yet."""
        blocks, resident = max(self.block_counts()), parameters.resident_blocks
        if resident is not None and blocks > resident:
            raise Unmodelled(
                f"GPU {self.block_counts().index(blocks)} has {blocks} blocks and only {resident} "
                "are resident, so it is up to the GPU which of them run"
            )
        description = f"{self.FORMAT} plan {self.name}, {call}"
        return self.launch(call, parameters).draft(description, call.only(parameters))

    def assumptions(self, parameters: Parameters) -> list[str]:
        """Each with the parameter that changes it."""
        before, after = parameters.barrier_before, parameters.barrier_after
        resident = parameters.resident_blocks or max(self.block_counts())
        return [
            assumed(
                "a caller reads its output and refills its buffers "
                + ("once the kernels of all GPUs have ended" if after else "as its kernel ends"),
                "barrier_after",
                after,
            ),
            assumed(
                f"it launches {'once all have refilled' if before else 'at once'}",
                "barrier_before",
                before,
            ),
            assumed("all blocks of a GPU run at once", "resident_blocks", resident),
            *self.executor_assumptions(parameters),
        ]

    def idle_parameters(self, parameters: Parameters) -> list[str]:
        """Those that were set, and belong to the other format."""
        common = "bytes", "inplace", "barrier_before", "barrier_after", "resident_blocks"
        return [
            name
            for name in parameters.__struct_fields__
            if name not in common + self.PARAMETERS
            and getattr(parameters, name) != getattr(Parameters(), name)
        ]


class Planned(NamedTuple):
    """A plan, and what was set for it."""

    plan: Plan
    parameters: Parameters


def assumed(claim: str, name: str, value: object) -> str:
    return f"{claim} ({setting(name, value)})"
