"""The model API: a protocol says what one node does. docs/models.md is the reference."""

from tallyproof.model.client import Client
from tallyproof.model.model import Model, ModelError, check_size
from tallyproof.model.node import Node
from tallyproof.model.numbers import Number, Variable
from tallyproof.model.places import Ref
from tallyproof.table.edit import rewrite
from tallyproof.table.torus import Torus

__all__ = [
    "Client",
    "Model",
    "ModelError",
    "Node",
    "Number",
    "Ref",
    "Torus",
    "Variable",
    "check_size",
    "rewrite",
]
