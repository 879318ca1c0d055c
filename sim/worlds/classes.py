"""Classes of worlds: a seed draws one member."""

import random

from dustloop.hal.errors import InputError
from dustloop.sim.world import FLOOR, FURNITURE, HOME, MAX_SIDE_CELLS, WALL, World
from dustloop.sim.worlds.furniture import place_furniture

MAX_FURNITURE = 0.5


def square(rng: random.Random, n: int = 6, dirt: float = 0.25, furniture: float = 0.0) -> World:
    """A room of `n` by `n` cells, with home in its south-west corner.

    `furniture` is the share of cells that it blocks, and `dirt` each other cell's chance.
    """
    if not 1 <= n <= MAX_SIDE_CELLS - 2:
        raise InputError(f"n must be from 1 to {MAX_SIDE_CELLS - 2}, not {n}.")
    if not 0 <= furniture <= MAX_FURNITURE:
        raise InputError(f"furniture is a share from 0 to {MAX_FURNITURE}, not {furniture:g}.")
    floor = [(x, y) for y in range(n) for x in range(n)]
    symbols = dict.fromkeys(floor, FLOOR)
    symbols[0, 0] = HOME
    for cell in place_furniture(floor, round(furniture * len(floor)), rng):
        symbols[cell] = FURNITURE
    span = range(-1, n + 1)
    rows = ("".join(symbols.get((x, y), WALL) for x in span) for y in reversed(span))
    return World(tuple(rows)).with_dirt(dirt, rng)
