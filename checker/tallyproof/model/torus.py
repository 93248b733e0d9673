"""The torus, under the path that released models import it from."""

from tallyproof.table.torus import Torus, parse_sizes

__all__ = ["Torus", "parse_sizes"]
