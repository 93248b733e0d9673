"""Checking a plan that a test has made."""

import json

from support.xml_plans import xml_text
from tallyproof.check.options import Options
from tallyproof.check.plans import PlanCheck
from tallyproof.errors import InputError
from tallyproof.load import plan_parameters
from tallyproof.plans import read_plan
from tallyproof.plans.plan import Planned
from tallyproof.result import Result


def plan_text(plan):
    if isinstance(plan, str):
        return plan
    return xml_text(plan) if "ngpus" in plan else json.dumps(plan, indent=1)


def saved(plan, folder, name=None):
    path = folder / (name or ("plan.xml" if plan_text(plan).startswith("<") else "plan.json"))
    path.write_text(plan_text(plan))
    return path


def planned(plan, **settings):
    parameters = plan_parameters([f"{key}={value}" for key, value in settings.items()])
    return Planned(read_plan(plan_text(plan).encode(), "plan"), parameters)


def verdict_on(plan, certify=False, **settings):
    """In this process, with an error as a result."""
    try:
        check = PlanCheck(planned(plan, **settings), Options("static", certify))
    except InputError as error:
        return Result(verdict="error", message=str(error))
    return check.conclude([job() for job in check.jobs().values()]).result


def line_of(plan, text, nth=0):
    """The number of a line that holds `text`."""
    return [n for n, line in enumerate(plan_text(plan).split("\n"), 1) if text in line][nth]
