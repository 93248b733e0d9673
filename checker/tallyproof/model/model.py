"""What a model's `prepare` function sees, and what it may add to the table."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tallyproof.base.limits import MAX_CLIENTS, MAX_OPERATIONS
from tallyproof.table.schema import Attachment, Hardware, Kernel, Margin
from tallyproof.table.torus import Torus


class ModelError(Exception):
    """Raise this in a model to refuse its parameters. Name the place and the remedy."""


def check_size(clients: int = 0, operations: int = 0) -> None:
    """Refuse a table that will have at least so many, before they are made."""
    if clients > MAX_CLIENTS:
        raise ModelError(f"about {clients:,} clients are over the limit of {MAX_CLIENTS:,}")
    if operations > MAX_OPERATIONS:
        raise ModelError(
            f"about {operations:,} operations a round are over the limit of {MAX_OPERATIONS:,}; "
            "use a smaller torus or shorter intervals"
        )


@dataclass
class Model:
    """One configuration of a protocol."""

    parameters: Any
    torus: Torus
    hardware: Hardware
    _files: dict[str, Path]  # the TOML that set each parameter
    margins: list[Margin] = field(default_factory=list)
    attachments: dict[str, Attachment] = field(default_factory=dict)
    kernel: Kernel | None = None
    # For the user of `check`, and not part of the table.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def set_in(self, parameter: str) -> Path | None:
        """The TOML that gave a parameter its value. None for `--set`, and for a default."""
        return self._files.get(parameter)

    def file(self, parameter: str) -> Path:
        """The file that a parameter names: relative to the TOML that set it, or for `--set` to
        the working directory."""
        name: str = getattr(self.parameters, parameter)
        return (self.set_in(parameter) or Path()).parent / Path(name).expanduser()
