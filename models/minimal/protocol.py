"""What one node does in one step."""

from typing import Any

from tallyproof.model import Node


def protocol(node: Node, p: Any) -> None:
    core = node.client("core")
    left, right = node.at(-1)["core"], node.at(1)["core"]

    core.send(right, "positions", packets=p.packets)
    core.wait("positions")
    core.compute("pairs", uses="positions")
    core.send(left, "forces", packets=p.packets)
    core.wait("forces")
    core.compute("integrate", uses="forces")
