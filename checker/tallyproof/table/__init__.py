"""Schedule tables: their types, their JSON form, what their operations do, and their rules."""

from tallyproof.table.effects import polls as polls
from tallyproof.table.ops import *  # noqa: F403
from tallyproof.table.schema import Assumption as Assumption
from tallyproof.table.schema import Client as Client
from tallyproof.table.schema import Hardware as Hardware
from tallyproof.table.schema import Table as Table
