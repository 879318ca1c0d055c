"""An agent that cleans a room it has never seen."""

from collections import deque

from dustloop.agents.mapping import HOME, Map
from dustloop.hal.robot import Action, Percept

_MAX_SUCKS_IN_A_ROW = 3
"""A stain reads as dirt for ever."""


class Explorer:
    """Tries the nearest unexplored cell until none is left, then goes home and shuts off."""

    def __init__(self) -> None:
        self._map = Map()
        self._route: deque[Action] = deque()
        self._last_action: Action | None = None
        self._sucks_in_a_row = 0

    def __call__(self, percept: Percept) -> Action:
        if self._last_action:
            self._map.update(self._last_action, percept)
        if percept.bump:
            self._route.clear()
        if percept.dirt and self._sucks_in_a_row < _MAX_SUCKS_IN_A_ROW:
            self._sucks_in_a_row += 1
            self._last_action = Action.SUCK
        else:
            self._sucks_in_a_row = 0
            self._route = self._route or self._plan()
            self._last_action = self._route.popleft() if self._route else Action.SHUT_OFF
        return self._last_action

    def _plan(self) -> deque[Action]:
        route = self._map.route(self._map.is_unexplored)
        if route or self._map.cell == HOME:
            return route
        return self._map.route(lambda cell: cell == HOME and cell in self._map.floor)
