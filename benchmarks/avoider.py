"""An agent that wanders without ever touching a wall, so that no bump corrects its pose."""

import random

from dustloop import Action, Percept
from dustloop.agents import Map

_MOVES = (Action.FORWARD,) * 3 + (Action.RIGHT, Action.LEFT)


class Avoider:
    def __init__(self, rng: random.Random, floor_plan) -> None:
        self._rng, self._floor = rng, floor_plan.floor
        self._map, self._action = Map(), None

    def __call__(self, percept: Percept) -> Action:
        self._map.update(self._action, percept)
        moves = _MOVES if self._map.beside(0) in self._floor else _MOVES[3:]
        self._action = Action.SUCK if percept.dirt else moves[int(self._rng.random() * len(moves))]
        return self._action
