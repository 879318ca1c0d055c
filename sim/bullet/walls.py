"""Blocked cells as few boxes."""

from collections.abc import Iterator
from typing import NamedTuple

from dustloop.hal.cells import Cell, wall_distance_m
from dustloop.sim.world import World

WALL_HEIGHT_M = 0.3


class Box(NamedTuple):
    """A footprint: its centre, and half its extent along each axis."""

    x_m: float
    y_m: float
    half_x_m: float
    half_y_m: float


def wall_boxes(world: World) -> list[Box]:
    """One box for each straight run of the blocked cells that border on floor."""
    around = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
    blocked = {(x + dx, y + dy) for x, y in world.floor for dx, dy in around} - world.floor
    across, upward = set(_runs(blocked, 1, 0)), set(_runs(blocked, 0, 1))
    # A run of one cell lies inside a longer one, unless it stands alone in both directions.
    runs = {(first, last) for first, last in across | upward if first != last} | across & upward
    cell_m = world.cell_m
    reach_m = cell_m - wall_distance_m(cell_m)
    return [
        Box(
            (west + east) / 2 * cell_m,
            (south + north) / 2 * cell_m,
            (east - west) / 2 * cell_m + reach_m,
            (north - south) / 2 * cell_m + reach_m,
        )
        for (west, south), (east, north) in sorted(runs)
    ]


def _runs(cells: set[Cell], dx: int, dy: int) -> Iterator[tuple[Cell, Cell]]:
    for first in cells:
        x, y = first
        if (x - dx, y - dy) not in cells:
            while (x + dx, y + dy) in cells:
                x, y = x + dx, y + dy
            yield first, (x, y)
