"""A map of a real floor in pixels, and the cells on it where a robot can stand."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dustloop.hal.errors import InputError
from dustloop.sim.world import FLOOR, HOME, MAX_SIDE_CELLS, WALL, World

_SHIFTS_PER_AXIS = 5
_MAX_HOME_SNAP_M = 0.5

_log = logging.getLogger(__name__)

Point = tuple[float, float]


class _Layout(NamedTuple):
    """One placing of the grid on the map."""

    floor: NDArray[np.bool_]
    """By row from the top, and column: the cells that home reaches."""
    home: tuple[int, int]
    home_m: Point

    def size(self) -> int:
        return int(self.floor.sum())


@dataclass(frozen=True, eq=False)
class FloorMap:
    free: NDArray[np.bool_]
    """By row from the top, and column."""
    occupied: NDArray[np.bool_]
    resolution_m: float
    origin: tuple[float, float, float]
    """The bottom-left corner's x and y in map metres, and the image's yaw about it."""

    def pixel_counts(self) -> dict[str, int]:
        height, width = self.free.shape
        free, occupied = int(self.free.sum()), int(self.occupied.sum())
        unknown = width * height - free - occupied
        return {
            "width": width,
            "height": height,
            "free": free,
            "occupied": occupied,
            "unknown": unknown,
        }

    def to_world(self, cell_m: float, body_radius_m: float, home_m: Point | None) -> World:
        """Lay the grid, square to the image, where it keeps most floor that home can reach.

        With no `home_m`, home is the cell of the largest area that is nearest the map's (0, 0):
        mapping starts there, usually on the dock.
        """
        # Discs at least as wide as the step touch, so no wall can slip between two free cells.
        radius_m = max(body_radius_m, cell_m / 2)
        best = max(self._layouts(cell_m, radius_m, None), key=_Layout.size, default=None)
        if best is None:
            raise InputError(
                "the robot fits nowhere on the map's free pixels. Check resolution and negate."
            )
        if home_m is None:
            return _draw(best, cell_m)

        layouts = _nearest_to(home_m, list(self._layouts(cell_m, radius_m, home_m)), cell_m)
        chosen = max(layouts, key=_Layout.size)
        if math.dist(home_m, chosen.home_m) > cell_m:
            _log.warning("the robot cannot stand at --home; moved it to %.2f,%.2f", *chosen.home_m)
        if chosen.size() < best.size() / 2:
            _log.warning(
                "from --home the robot reaches only %d cells; from %.2f,%.2f it would reach %d",
                chosen.size(),
                *best.home_m,
                best.size(),
            )
        return _draw(chosen, cell_m)

    def _layouts(self, cell_m: float, radius_m: float, home_m: Point | None) -> Iterator[_Layout]:
        rows, columns = (np.flatnonzero(self.free.any(axis=axis)) for axis in (1, 0))
        if rows.size == 0:
            return
        step_px = cell_m / self.resolution_m
        if max(np.ptp(rows), np.ptp(columns)) / step_px > MAX_SIDE_CELLS - 3:
            raise InputError(
                f"the map's floor is over {MAX_SIDE_CELLS} cells along a side. "
                "Check its resolution, crop it, or raise --cell."
            )
        walled_in = np.pad(self.free, 1).astype(np.uint8)
        clearance_px = cv2.distanceTransform(walled_in, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # That is to a pixel's centre, and its edge is half a pixel nearer.
        fits = clearance_px[1:-1, 1:-1] - 0.5 > radius_m / self.resolution_m
        shifts_px = np.arange(_SHIFTS_PER_AXIS) * step_px / _SHIFTS_PER_AXIS
        for down_px, right_px in product(shifts_px, repeat=2):
            rows_px = np.arange(rows[0] + down_px, rows[-1] + 0.5, step_px).round().astype(int)
            columns_px = np.arange(columns[0] + right_px, columns[-1] + 0.5, step_px)
            columns_px = columns_px.round().astype(int)
            cells = fits[np.ix_(rows_px, columns_px)]
            if cells.any():
                yield self._settle(cells, rows_px, columns_px, home_m)

    def _settle(
        self,
        cells: NDArray[np.bool_],
        rows_px: NDArray[np.int_],
        columns_px: NDArray[np.int_],
        home_m: Point | None,
    ) -> _Layout:
        """Choose home among the free cells, and drop those that it cannot reach."""
        areas = np.asarray(cv2.connectedComponents(cells.astype(np.uint8), connectivity=4)[1], int)
        if home_m is None:
            cells = areas == np.bincount(areas[cells]).argmax()
        rows, columns = np.nonzero(cells)
        right_m = (columns_px[columns] + 0.5) * self.resolution_m
        up_m = (self.free.shape[0] - rows_px[rows] - 0.5) * self.resolution_m
        origin_x_m, origin_y_m, yaw_rad = self.origin
        x_m = origin_x_m + right_m * math.cos(yaw_rad) - up_m * math.sin(yaw_rad)
        y_m = origin_y_m + right_m * math.sin(yaw_rad) + up_m * math.cos(yaw_rad)
        wanted_x_m, wanted_y_m = home_m or (0.0, 0.0)
        nearest = np.hypot(x_m - wanted_x_m, y_m - wanted_y_m).argmin()
        home = int(rows[nearest]), int(columns[nearest])
        return _Layout(areas == areas[home], home, (float(x_m[nearest]), float(y_m[nearest])))


def _nearest_to(home_m: Point, layouts: list[_Layout], cell_m: float) -> list[_Layout]:
    """The layouts whose home is about as near to the one asked for as any can be."""
    nearest_m = min((layout.home_m for layout in layouts), key=lambda at: math.dist(at, home_m))
    miss_m = math.dist(nearest_m, home_m)
    if miss_m > max(_MAX_HOME_SNAP_M, cell_m):
        raise InputError(
            f"--home {home_m[0]:g},{home_m[1]:g} is {miss_m:.1f} m from any place where the robot "
            f"fits. The nearest is {nearest_m[0]:.2f},{nearest_m[1]:.2f}."
        )
    return [layout for layout in layouts if math.dist(layout.home_m, home_m) <= miss_m + cell_m]


def _draw(layout: _Layout, cell_m: float) -> World:
    symbols = np.where(layout.floor, FLOOR, WALL)
    symbols[layout.home] = HOME
    rows, columns = np.nonzero(layout.floor)
    cropped = symbols[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    walled = np.pad(cropped, 1, constant_values=WALL)
    return World(tuple("".join(row) for row in walled), cell_m)
