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
    _folders: dict[str, Path]  # where each parameter was set
    margins: list[Margin] = field(default_factory=list)
    attachments: dict[str, Attachment] = field(default_factory=dict)
    kernel: Kernel | None = None

    def file(self, parameter: str) -> Path:
        """The file that a parameter names: relative to the TOML that set it, or for `--set` to
        the working directory."""
        name: str = getattr(self.parameters, parameter)
        return self._folders.get(parameter, Path()) / Path(name).expanduser()
