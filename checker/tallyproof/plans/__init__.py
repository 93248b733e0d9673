"""The plans of MSCCL, RCCL and MSCCL++, as tables. docs/plans.md gives the mapping."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from tallyproof.base.text import decode

if TYPE_CHECKING:
    from tallyproof.plans.plan import Plan

PLAN_KEYS = {"gpus", "collective"}


def read_plan(data: bytes, origin: str) -> "Plan | None":
    """The plan in a file's contents, or None if it is meant to be something else."""
    if decode(data[:4096], origin, "ignore").lstrip().startswith("<"):
        from tallyproof.plans.msccl import XmlPlan

        return XmlPlan.parse(decode(data, origin), origin)
    if _is_json_plan(data, origin):
        from tallyproof.plans.mscclpp import JsonPlan

        return JsonPlan.parse(data, origin)
    return None


def _is_json_plan(data: bytes, origin: str) -> bool:
    """Text that is no JSON goes by the keys that it mentions."""
    text = decode(data, origin)
    if not any(f'"{key}"' in text for key in PLAN_KEYS):
        return False
    with suppress(msgspec.DecodeError, RecursionError):
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw]).keys()
        return bool(keys & PLAN_KEYS) and "clients" not in keys
    return not re.search(r'"clients"\s*:', text)
