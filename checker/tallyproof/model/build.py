"""From a model's TOML to its table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import msgspec

from tallyproof.base.memory import without_cycle_collection
from tallyproof.base.text import printable
from tallyproof.errors import InputError, blaming
from tallyproof.model.assemble import assemble
from tallyproof.model.config import Config, choices, parse_settings, read_config
from tallyproof.model.model import Model, ModelError, check_size
from tallyproof.model.node import Node, Nodes
from tallyproof.model.parameters import resolve
from tallyproof.model.resolve import Resolver
from tallyproof.model.source import Lines, running
from tallyproof.table import Assumption, Hardware, Table
from tallyproof.table.effects import Place
from tallyproof.table.origins import origin_of
from tallyproof.table.remarks import Remarks, attach_remarks

_SAMPLE = 4  # the nodes after which the size of the whole table is estimated


class Draft(NamedTuple):
    """A model's table, before `load` has made the reference run that finishes it."""

    table: Table
    reused: list[Place]  # the buffers that are to get versions
    needs_run: bool
    drift: str | None  # see `Resolver`


def draft_model(path: str | Path, settings: Sequence[str] = ()) -> Draft:
    """Run the protocol that `path` names on every node. Each setting is KEY=VALUE."""
    path = Path(path)
    overrides = parse_settings(settings)
    config = read_config(path)
    if config.protocol is None:
        raise InputError(f'{path}: no protocol; add protocol = "FILE.py" or extends = "FILE.toml"')
    with without_cycle_collection(), running(config.protocol, path) as module:
        return _build(module, config, overrides, path)


def _build(module: ModuleType, config: Config, overrides: dict[str, str], path: Path) -> Draft:
    if not callable(getattr(module, "protocol", None)):
        raise InputError(f"{config.protocol}: no function protocol(node, parameters)")
    declared = getattr(module, "Parameters", None)
    parameters, values, torus = resolve(config, overrides, declared, str(path))
    with blaming(f"{path}: [hardware]", msgspec.ValidationError):
        hardware = msgspec.convert(config.hardware | {"torus": torus.shape}, Hardware)
    if "torus" in config.hardware:
        raise InputError(f"{path}: [hardware]: torus goes under [parameters]")
    for name in config.assumptions:
        if name not in values:
            raise InputError(
                f"{path}: [assumptions]: no parameter {name!r}; {choices(name, values)}"
            )

    files = {name: Path(file) for name, file in config.origins.items() if name not in overrides}
    model = Model(parameters, torus, hardware, files)
    plan = module.prepare(model) if hasattr(module, "prepare") else parameters
    machine = Nodes(torus, Lines(Path(str(module.__file__)).parent))
    _run(module.protocol, plan, machine)
    programs = machine.declared
    resolver = Resolver(programs, machine.calendar.period)
    if resolver.period > machine.calendar.period:
        operations = sum(program.operations() for program in programs)
        check_size(operations=operations * resolver.period // machine.calendar.period)
    table = Table(
        format=2 if any(program.needs_format_2 for program in programs) else 1,
        description=config.description,
        hardware=hardware,
        parameters=dict(sorted(values.items())),
        assumptions=tuple(
            Assumption(
                name=name, value=values[name], reason=it.reason, alternatives=it.alternatives
            )
            for name, it in config.assumptions.items()
        ),
        margins=tuple(model.margins),
        attachments=model.attachments,
        kernel=model.kernel,
        clients=assemble(programs, resolver),
        **{name: values[name] for name in ("backpressure", "counter_bits") if name in values},
    )
    amended = module.amend(table, plan) if hasattr(module, "amend") else table
    if not isinstance(amended, Table):
        raise InputError(f"{config.protocol}: amend must return the table")
    warnings = _texts([*model.warnings, *resolver.warnings.values()])
    attach_remarks(amended, Remarks(_texts(model.notes), warnings))
    reused = [(p.name, name) for p in programs for name, it in p.buffers.items() if it.reused]
    needs_run = bool(reused or resolver.drift) or any(program.asks_latest for program in programs)
    machine.dismantle()
    return Draft(amended, reused, needs_run, resolver.drift)


def _texts(remarks: Sequence[object]) -> tuple[str, ...]:
    return tuple(printable(str(remark)) for remark in remarks)


def _run(protocol: Callable[[Node, Any], object], plan: Any, machine: Nodes) -> None:
    sizes = []  # of each node: its clients and operations
    clients = operations = 0
    for node in machine.nodes:
        if protocol(node, plan) is not None:
            raise ModelError("protocol must call the clients' methods and return nothing")
        new = machine.declared[clients:]
        sizes.append((len(new), sum(program.operations() for program in new)))
        clients, operations = clients + sizes[-1][0], operations + sizes[-1][1]
        check_size(clients, operations)
        if len(sizes) == _SAMPLE:
            check_size(*(min(column) * machine.torus.size for column in zip(*sizes, strict=True)))
    for line in machine.calendar.unopened.values():
        raise ModelError(
            f"{origin_of(line)}: `every` and `during` do nothing outside a `with` statement"
        )
    for program in machine.mentioned:
        if program.unit is None:
            roles = {other.role for other in machine.declared if other.node == program.node}
            raise ModelError(
                f"{origin_of(program.line)}: no node declares client {program.name}; "
                f"{choices(program.role, roles)}"
            )
