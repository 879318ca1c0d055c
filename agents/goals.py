"""Goals over an agent's own map, and the vacuum agent that pursues them."""

from collections.abc import Iterable

from dustloop.agents.designs import Goal, GoalBased
from dustloop.agents.mapping import HOME, Map
from dustloop.agents.search import route
from dustloop.hal.cells import Cell
from dustloop.hal.errors import InputError
from dustloop.hal.robot import Action

_MAX_BUMPS_ON_THE_WAY_HOME = 25
_MAX_AREA_CELLS = 256


def clean_all(map_: Map) -> list[Action]:
    """Always to the nearest cell that has not been visited."""
    if map_.should_suck:
        return [Action.SUCK]
    return route(map_, lambda cell: cell not in map_.visited and cell not in map_.blocked)


def clean_area(cells: Iterable[Cell]) -> Goal[Map]:
    """Cells are counted from home. Dirt on the way there is left alone."""
    area = frozenset(cells)

    def plan(map_: Map) -> list[Action]:
        if map_.cell in area and map_.should_suck:
            return [Action.SUCK]
        if not (left := area - map_.visited - map_.blocked):
            return []
        return route(map_, left.__contains__, _Hopeful(map_, left))

    return plan


def go_home(map_: Map) -> list[Action]:
    """Over known floor. Where that is cut, what was in the way may have been another robot."""
    if map_.cell == HOME:
        return []
    if HOME in map_.floor and (plan := route(map_, HOME.__eq__)):
        return plan
    if map_.in_the_way.total() > _MAX_BUMPS_ON_THE_WAY_HOME:
        return []
    return route(map_, HOME.__eq__, map_.floor.union(map_.in_the_way))


class _Hopeful:
    """All that is not known to be blocked, as far out as a way to the goal could lead."""

    def __init__(self, map_: Map, goals: frozenset[Cell]) -> None:
        self._map = map_
        x, y = map_.cell
        self._margin = 1 + min(max(abs(x - gx), abs(y - gy)) for gx, gy in goals)

    def __contains__(self, cell: object) -> bool:
        assert isinstance(cell, tuple)
        return cell not in self._map.blocked and not self._map.is_beyond(cell, self._margin)


class GoalVacuum(GoalBased[Map]):
    """Pursues `goal`, which is `all`, `area` or `home`, and then goes home.

    `area` gives two corners, in cells from home, as `x/y/x/y`.
    """

    def __init__(self, goal: str = "", area: str = "") -> None:
        goals: dict[str, list[Goal[Map]]] = {"all": [clean_all], "home": []}
        if area:
            goals = {"area": [clean_area(_rectangle(area))]}
        if (goal := goal.lower() or next(iter(goals))) not in goals:
            raise InputError("goal is all or home, or else give an area, as in area=0/0/3/2.")
        super().__init__(Map(), Map.update, [*goals[goal], go_home], Map.is_surprised)


def _rectangle(corners: str) -> list[Cell]:
    try:
        x1, y1, x2, y2 = numbers = [int(word) for word in corners.split("/")]
    except ValueError:
        raise InputError(f"area takes two corners, as in area=0/0/3/2, not {corners!r}.") from None
    if max(map(abs, numbers)) > _MAX_AREA_CELLS:
        raise InputError(f"an area's corners lie within {_MAX_AREA_CELLS} cells of home.")
    xs, ys = range(min(x1, x2), max(x1, x2) + 1), range(min(y1, y2), max(y1, y2) + 1)
    return [(x, y) for x in xs for y in ys]
