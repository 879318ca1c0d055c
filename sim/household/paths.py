"""Where people stand, and the ways between."""

import math
from collections.abc import Container, Mapping, Set
from functools import lru_cache, partial

from dustloop.hal.cells import Cell, distances_from, neighbours

_CACHED_GOALS = 512


class Paths:
    """Everybody takes the same way between two places, so that paths get worn."""

    def __init__(self, rooms: Mapping[str, Set[Cell]], docks: Set[Cell]) -> None:
        self._rooms = {name: sorted(cells - docks) for name, cells in rooms.items()}
        self.room_of = {cell: name for name, cells in rooms.items() for cell in cells}
        self._walkable = self.room_of.keys() - docks
        self._distances = lru_cache(_CACHED_GOALS)(partial(distances_from, floor=self._walkable))

    def spot(self, room: str, near: Cell | None, taken: Container[Cell | None]) -> Cell | None:
        """The free cell of a room that is nearest to a place, or else to its middle."""
        if not (cells := self._rooms[room]):
            return None
        place = near or [sum(axis) / len(cells) for axis in zip(*cells, strict=True)]
        return min(cells, key=lambda cell: (cell in taken, _squared(cell, *place)))

    def nearest_first(self, room: str) -> list[str]:
        start = self.spot(room, None, ())
        reached = (self.room_of[cell] for cell in self._distances(start)) if start else ()
        return list(dict.fromkeys([room, *reached]))

    def way(self, start: Cell, goal: Cell, around: Set[Cell] = frozenset()) -> list[Cell]:
        """The cells to step on, last first. Empty if there is no way."""
        distances = (
            distances_from(goal, self._walkable - around) if around else self._distances(goal)
        )
        way, cell = [], start
        while distances.get(cell):
            cell = min(neighbours(cell), key=lambda near: distances.get(near, math.inf))
            way.append(cell)
        return way[::-1]


def _squared(cell: Cell, x: float, y: float) -> float:
    return (cell[0] - x) ** 2 + (cell[1] - y) ** 2
