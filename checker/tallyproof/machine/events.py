"""The moves that `counterexample.confirm` takes, under their released path."""

from tallyproof.table.events import Event, Move, Repeat, Run

__all__ = ["Event", "Move", "Repeat", "Run"]
