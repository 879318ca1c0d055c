"""A world as an episode finds it."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from dustloop.hal.cells import DEFAULT_CELL_M, Cell
from dustloop.hal.errors import InputError

WALL, FURNITURE, FLOOR, DIRT, HOME = "#F.*H"
MAX_SIDE_CELLS = 1024


@dataclass(frozen=True)
class World:
    """A drawing with north at the top and exactly one home. All outside it is wall.

    Its cells are counted from home, as poses are.
    """

    rows: tuple[str, ...]
    cell_m: float = DEFAULT_CELL_M

    @cached_property
    def floor(self) -> frozenset[Cell]:
        return frozenset(self.cells_of(FLOOR + DIRT + HOME))

    @cached_property
    def dirt(self) -> frozenset[Cell]:
        return frozenset(self.cells_of(DIRT))

    @cached_property
    def home_in_drawing(self) -> tuple[int, int]:
        """Home's column and row, from the top left."""
        return next((row.index(HOME), index) for index, row in enumerate(self.rows) if HOME in row)

    def cells_of(self, symbols: str) -> Iterable[Cell]:
        home_column, home_row = self.home_in_drawing
        for y, row in zip(range(home_row, -len(self.rows), -1), self.rows, strict=False):
            for x, symbol in enumerate(row, start=-home_column):
                if symbol in symbols:
                    yield x, y

    def with_dirt(self, chance: float, rng: random.Random) -> "World":
        """A copy in which each clean cell but home has had one draw for a piece of dirt."""
        if not 0 <= chance <= 1:
            raise InputError(f"dirt is a chance from 0 to 1, not {chance:g}.")
        rows = (
            "".join(DIRT if symbol == FLOOR and rng.random() < chance else symbol for symbol in row)
            for row in self.rows
        )
        return replace(self, rows=tuple(rows))
