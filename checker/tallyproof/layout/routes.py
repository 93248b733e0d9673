"""A torus for asking many routes of."""

from functools import cache

from tallyproof.table.torus import Link, Node, Torus


class Routes(Torus):
    """Routes share their legs along each dimension, so each leg is walked once."""

    def __init__(self, torus: Torus) -> None:
        super().__init__(torus.shape)
        self._leg = cache(self._walk)

    def route(self, source: Node, target: Node) -> list[Link]:
        links: list[Link] = []
        for dimension, end in enumerate(target):
            if source[dimension] != end:
                leg, source = self._leg(source, dimension, end)
                links += leg
        return links

    def _walk(self, source: Node, dimension: int, end: int) -> tuple[list[Link], Node]:
        corner = (*source[:dimension], end, *source[dimension + 1 :])
        return super().route(source, corner), corner
