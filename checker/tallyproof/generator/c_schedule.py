"""schedule.c: the table as constant arrays of the types in runtime/tp_schedule.h."""

from tallyproof.errors import InputError
from tallyproof.generator.c_operations import Operations
from tallyproof.generator.c_places import Places
from tallyproof.generator.c_text import array, identifier, number_lines, string
from tallyproof.generator.lowering import Lowering
from tallyproof.table import Op


def schedule_source(
    lowering: Lowering, digest: str, *, checked: bool
) -> tuple[str, dict[str, bool]]:
    """The text, and each function that the kernel must define with whether a post calls it."""
    table, places = lowering.table, Places(lowering)
    buffers, counters, tallies = places.buffer_rows(), places.counter_rows(), places.tally_rows()
    flags, watchers = places.flag_rows()
    program, cells = Operations(places), places.cells
    hooks = _hook_functions(program)
    torus = table.hardware.torus if table.hardware else ()
    clients, islands = places.client_rows(
        program.first_step, program.output_bytes, program.receipts
    )
    units, members = places.unit_rows()
    nodes, coordinates = places.node_rows(torus)
    first_lines, lines = _source_lines(places)
    texts = [f"{string(text)}, /* {index} */" for text, index in places.texts.items()]
    arrays = [
        (
            "tp_client clients",
            clients.lines,
            "name, JSON, role, node, unit, island, steps, FIFO, outputs, rank, buffers, receipts",
        ),
        ("tp_unit units", units.lines, "bytes of memory, members"),
        ("uint32_t members", number_lines(members), "Each unit's active clients, by priority"),
        ("tp_range nodes", nodes.lines, "Each node's coordinates"),
        ("uint32_t coordinates", number_lines(coordinates), "The torus's sizes, then the nodes"),
        ("tp_range steps", program.step_lines, "Each client's round, as parts of the program"),
        ("uint32_t program", program.program_lines, "The operations of each different step"),
        ("tp_op ops", program.ops.lines, "Each different operation"),
        (
            "tp_link links",
            program.links.lines,
            "client, buffer, part, counter, flag, lanes, offset",
        ),
        ("tp_buffer buffers", buffers.lines, "client, name, address, bytes, cells, type, constant"),
        ("tp_part parts", cells.parts.lines, "first byte, bytes, cells"),
        ("tp_cell cells", cells.cells.lines, "dues of writes, and of posts"),
        ("tp_dues dues", cells.dues.lines, "due before label 0, totals"),
        ("tp_total totals", cells.totals.lines, "label, due by then in its round"),
        ("uint64_t versions", number_lines(cells.versions), "The table's versions"),
        ("tp_counter counters", counters.lines, "client, name, start, limit, tallies"),
        ("tp_tally tallies", tallies.lines, "counter, waiting client"),
        ("tp_flag flags", flags.lines, "client, name, address, start, stride, watchers"),
        ("uint32_t watchers", number_lines(watchers), "The clients that await each flag"),
        ("tp_call_site calls", program.calls.lines, "hook, args, inputs, outputs"),
        ("tp_callback hooks", [f"{function}," for function in hooks], "The kernel's functions"),
        ("int64_t args", program.args.lines, "The arguments of calls"),
        ("tp_access inputs", program.inputs.lines, "buffer, part, label"),
        ("tp_call_output outputs", program.outputs.lines, "offset, bytes"),
        ("uint32_t first_lines", number_lines(first_lines), "Where each step's source lines start"),
        ("uint32_t lines", number_lines(lines), "Each operation's source line, as a text"),
        ("char *const texts", texts, "Names and source lines"),
    ]
    fields: dict[str, object] = {
        "digest": string(digest),
        "checked": str(checked).lower(),
        "jams": str(table.backpressure == "network").lower(),
        "counter_capacity": f"UINT64_C({min(table.counter_capacity, 2**64 - 1)})",
        "period": table.period,
        "labels_a_step": cells.labels_a_step,
        "format": table.format,
        "dimensions": len(torus),
        "client_count": len(clients),
        "unit_count": len(units),
        "node_count": len(nodes),
        "island_count": islands,
        "buffer_count": len(buffers),
        "counter_count": len(counters),
        "tally_count": len(tallies),
        "flag_count": len(flags),
        "lane_count": len(program.lanes) + 1,
    }
    parts = ['#include "tp_schedule.h"\n', "\n" * bool(hooks)]
    parts += [f"tp_hook {function};\n" for function in hooks]
    for declaration, entries, about in arrays:
        parts.append(array(f"const {declaration}", entries, about))
        name = declaration.split()[-1]
        fields[name] = name
    parts.append("\nconst tp_schedule tp_table = {\n")
    parts += [f"    .{field} = {value},\n" for field, value in fields.items()]
    parts.append("};\n")
    return "".join(parts), hooks


def _source_lines(places: Places) -> tuple[list[int], list[int]]:
    """They stand apart from the operations, whose numbers thus do not depend on them."""
    firsts, lines, known = [0], list[int](), dict[tuple[str | None, ...], int]()

    def first_of(step: list[Op]) -> int:
        if (key := tuple([op.line for op in step])) not in known:
            known[key] = len(lines)
            lines.extend(places.text(line or "") for line in key)
        return known[key]

    for client in places.table.clients.values():
        firsts += client.map_steps(first_of) if client.active else []
    return firsts, lines


def _hook_functions(program: Operations) -> dict[str, bool]:
    named: dict[str, str] = {}
    for hook in program.hooks:
        function = f"tp_hook_{identifier(hook)}"
        if named.setdefault(function, hook) != hook:
            raise InputError(f"hooks {named[function]!r} and {hook!r} are both {function} in C")
    return {function: hook in program.post_hooks for function, hook in named.items()}
