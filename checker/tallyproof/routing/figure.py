"""A cycle of channels, drawn."""

from graphviz import Digraph

from tallyproof.base.dot import label, new_graph
from tallyproof.routing.scheme import Channel, Routing


def describe_channel(channel: Channel) -> str:
    return f"({','.join(map(str, channel.node))}) {channel.direction}, channel {channel.virtual}"


def cycle_figure(routing: Routing) -> Digraph:
    """Each arrow is a packet that holds one channel and waits for the next."""
    graph = new_graph(layout="circo", mindist="0.2", bgcolor="white")
    for number, channel in enumerate(routing.cycle):
        graph.node(str(number), label(describe_channel(channel)), fillcolor="#fbdcd9")
        graph.edge(str(number), str((number + 1) % len(routing.cycle)))
    return graph
