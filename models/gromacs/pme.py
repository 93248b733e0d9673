"""A PME rank. It stands at the first of the PP ranks that it serves."""

from tallyproof.model import Client, Node, Number

from .domains import ZONE, Plan


def pme_rank_of(node: Node, plan: Plan) -> Client:
    return node.nodes[node.rank - node.rank % plan.p.pp_per_pme]["pme"]


def pp_ranks_of(pme: Client, plan: Plan) -> list[Client]:
    return [node["gpu"] for node in pme.node.nodes[pme.node.rank :][: plan.p.pp_per_pme]]


def receive_coordinates(pme: Client, plan: Plan) -> None:
    """By MPI, and from an empty rank too. Nothing else tells PME that its last forces were used."""
    for pp in pp_ranks_of(pme, plan):
        pme.wait(f"coordinates{pp.node.rank}", 1)
    pme.compute("spread_and_solve")


def gather_and_signal(pme: Client, plan: Plan, counter: Number) -> None:
    """`pme_gather_kernel`, and then `nvshmemSignalKernel`."""
    ranks = pp_ranks_of(pme, plan)
    for k, pp in enumerate(ranks):
        if not plan.has_atoms(pp.node):
            continue
        if plan.direct(pme.node, pp.node):
            pme.send(pp["pme_f"], bytes=ZONE, counter=False)
        else:
            pme.write(pme["forces"][k])
            pme.send(pp["pme_f"], source=pme["forces"][k], counter=False)
    pme.fence()
    for pp in ranks:
        pme.send(pp, flag="forces_ready", value=counter)
