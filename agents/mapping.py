"""An agent's own map, built from its actions and bumps, and routes across it."""

from collections import deque
from collections.abc import Callable

from dustloop.hal.cells import DIRECTIONS, Cell
from dustloop.hal.robot import Action, Percept

HOME: Cell = (0, 0)

_Stance = tuple[Cell, int]
"""A cell, and an index into `DIRECTIONS`."""


class Map:
    """Starts at home, facing east. A cell in neither `floor` nor `blocked` is unexplored."""

    def __init__(self) -> None:
        self.cell = HOME
        self.direction = 0
        self.floor = {HOME}
        self.blocked: set[Cell] = set()

    def update(self, action: Action, percept: Percept) -> None:
        """Take in an action and the percept that followed it."""
        cell, direction = _after((self.cell, self.direction), action)
        if action is Action.FORWARD and percept.bump:
            self.floor.discard(cell)
            self.blocked.add(cell)
        else:
            self.floor.add(cell)
            self.cell, self.direction = cell, direction

    def is_unexplored(self, cell: Cell) -> bool:
        return cell not in self.floor and cell not in self.blocked

    def route(self, is_goal: Callable[[Cell], bool]) -> deque[Action]:
        """The fewest actions that enter a goal cell over known floor. Empty if none do."""
        start = (self.cell, self.direction)
        came_from: dict[_Stance, tuple[_Stance, Action] | None] = {start: None}
        frontier = deque([start])
        while frontier:
            stance = frontier.popleft()
            for action in (Action.FORWARD, Action.LEFT, Action.RIGHT):
                reached = _after(stance, action)
                if reached in came_from:
                    continue
                came_from[reached] = (stance, action)
                if action is Action.FORWARD and is_goal(reached[0]):
                    actions: deque[Action] = deque()
                    while link := came_from[reached]:
                        reached, taken = link
                        actions.appendleft(taken)
                    return actions
                if reached[0] in self.floor:
                    frontier.append(reached)
        return deque()


def _after(stance: _Stance, action: Action) -> _Stance:
    (x, y), direction = stance
    if action is Action.FORWARD:
        east, north = DIRECTIONS[direction]
        return (x + east, y + north), direction
    return (x, y), (direction + (action is Action.LEFT) - (action is Action.RIGHT)) % 4
