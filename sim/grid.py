"""The rules of the vacuum world, in plain Python."""

import math

from dustloop.hal.cells import DIRECTIONS
from dustloop.hal.errors import RobotError
from dustloop.hal.profile import Profile
from dustloop.hal.robot import PERCEPTS, Action, Pose, Report, Robot, build
from dustloop.sim.truth import Simulated, Truth
from dustloop.sim.world import World

ROUND_S = 1.5
"""Nominal time: about what an action takes the PyBullet robot."""

_HOME = (0, 0)
_HEADINGS_RAD = (0.0, math.pi / 2, math.pi, -math.pi / 2)
# Looking a member up on an enum costs a tenth of a whole step.
_FORWARD, _RIGHT, _LEFT, _SUCK = Action.FORWARD, Action.RIGHT, Action.LEFT, Action.SUCK


class GridRobot(Robot, Simulated):
    def __init__(self, world: World, profile: Profile) -> None:
        self._floor = world.floor
        self._dirt = set(world.dirt)
        self._sensed_dirt = self._dirt if profile.has_dirt_sensor else set()
        self._cell_m = world.cell_m
        self._cell = _HOME
        self._direction = 0
        self._pose = Pose()
        self._dirt_removed = 0
        self._clock_s = 0.0

    def reset(self) -> Report:
        if self._cell != _HOME or self._direction:
            raise RobotError("the robot is not at home, facing east. Build a new one.")
        self._clock_s = 0.0
        return Report(PERCEPTS[1], self._pose, self._clock_s)

    def step(self, action: Action) -> Report:
        cell = self._cell
        bump = False
        if action is _FORWARD:
            east, north = DIRECTIONS[self._direction]
            ahead = (cell[0] + east, cell[1] + north)
            if ahead in self._floor:
                self._cell = cell = ahead
            else:
                bump = True
        elif action is _LEFT:
            self._direction = (self._direction + 1) % 4
        elif action is _RIGHT:
            self._direction = (self._direction - 1) % 4
        elif action is _SUCK and cell in self._dirt:
            self._dirt.remove(cell)
            self._dirt_removed += 1
        x_m, y_m = cell[0] * self._cell_m, cell[1] * self._cell_m
        self._pose = pose = build(Pose, (x_m, y_m, _HEADINGS_RAD[self._direction]))
        self._clock_s = clock_s = self._clock_s + ROUND_S
        percept = PERCEPTS[4 * bump + 2 * (cell in self._sensed_dirt) + (cell == _HOME)]
        return build(Report, (percept, pose, clock_s, ""))

    def truth(self) -> Truth:
        return build(Truth, (self._pose, self._cell == _HOME, self._dirt_removed, len(self._dirt)))

    def close(self) -> None:
        """There are no motors to stop."""
