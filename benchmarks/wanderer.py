"""The benchmarks' agent."""

import random

from dustloop import Action, Percept

_MOVES = (Action.FORWARD,) * 3 + (Action.RIGHT, Action.LEFT)


class Wanderer:
    """Moves at random, sucks on dirt, and never shuts off."""

    def __init__(self, rng: random.Random) -> None:
        self._draw = rng.random

    def __call__(self, percept: Percept) -> Action:
        return Action.SUCK if percept.dirt else _MOVES[int(self._draw() * 5)]
