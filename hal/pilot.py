"""The one pilot: it makes a `Robot` of any `Chassis`."""

import logging
import math

from dustloop.hal.cells import DIRECTIONS, Cell, wall_distance_m
from dustloop.hal.chassis import Chassis
from dustloop.hal.errors import RobotError
from dustloop.hal.motion import Motion
from dustloop.hal.profile import Profile
from dustloop.hal.robot import Action, Percept, Report, Robot

_HOME: Cell = (0, 0)
_BUMPER_TRAVEL_M = 0.004
_CONTACT_MARGIN_M = 0.03
"""A bump this close to where a wall would be is taken for a wall's."""

_log = logging.getLogger(__name__)


class Pilot(Robot):
    """Aims at absolute cell centres and compass headings, so that small misses do not add up.

    `aligned` declares that obstacles stand where a world built from cells has them. Then the
    pilot slows only where it may meet one, and corrects its pose when it does.
    """

    def __init__(self, chassis: Chassis, profile: Profile, cell_m: float, *, aligned: bool) -> None:
        self._chassis = chassis
        self._profile = profile
        self._cell_m = cell_m
        self._aligned = aligned
        clearance_m = wall_distance_m(cell_m) - profile.body_radius_m - _BUMPER_TRAVEL_M
        self._to_go_at_wall_m = cell_m - clearance_m

    def reset(self) -> Report:
        self._motion = Motion(self._chassis, self._profile)
        self._cell = _HOME
        self._quarter_turns = 0
        self._visited = {_HOME}
        self._warnings_shown = {""}
        if self._profile.has_beacon and not self._motion.reading.home:
            raise RobotError(
                "the robot does not see its home beacon. Put it at home, facing east; "
                "if it has no beacon, set has_beacon = false in its profile."
            )
        return self._report(bump=False)

    def step(self, action: Action) -> Report:
        bump = False
        try:
            self._motion.wake()
            if action is Action.FORWARD:
                bump = not self._try_next_cell()
            elif action is Action.SUCK:
                self._motion.suck()
            elif action is not Action.SHUT_OFF:
                self._quarter_turns += 1 if action is Action.LEFT else -1
                self._motion.turn_to(self._quarter_turns * math.pi / 2)
        except BaseException:
            self._chassis.stop()
            raise
        return self._report(bump)

    def close(self) -> None:
        self._chassis.close()

    def _try_next_cell(self) -> bool:
        """Move one cell ahead or, if something is in the way, back to where the move began."""
        east, north = DIRECTIONS[self._quarter_turns % 4]
        ahead = (self._cell[0] + east, self._cell[1] + north)
        to_go_m = self._drive_to(ahead)
        if to_go_m is None:
            self._cell = ahead
            self._visited.add(ahead)
            return True
        early_m = to_go_m - self._to_go_at_wall_m
        if self._aligned and abs(early_m) < _CONTACT_MARGIN_M and ahead not in self._visited:
            self._motion.odometry.correct(east, north, early_m)
        self._visited.discard(ahead)
        self._drive_to(self._cell)
        return False

    def _drive_to(self, cell: Cell) -> float | None:
        if cell in self._visited:
            slow_from_m = slow_until_m = math.inf
        elif self._aligned:
            slow_from_m = self._to_go_at_wall_m + _CONTACT_MARGIN_M
            slow_until_m = self._to_go_at_wall_m - _CONTACT_MARGIN_M
        else:
            slow_from_m, slow_until_m = math.inf, 0.0
        x_m, y_m = cell[0] * self._cell_m, cell[1] * self._cell_m
        return self._motion.drive_to(x_m, y_m, self._quarter_turns, slow_from_m, slow_until_m)

    def _report(self, bump: bool) -> Report:
        motion = self._motion
        in_home_cell = self._cell == _HOME
        sees_beacon = motion.reading.home if self._profile.has_beacon else in_home_cell
        warning = ""
        if in_home_cell and not sees_beacon:
            warning = "odometry places the robot at home, but it does not see the beacon"
        elif sees_beacon and not in_home_cell:
            warning = "the robot sees the home beacon, but odometry places it elsewhere"
        if warning not in self._warnings_shown:
            self._warnings_shown.add(warning)
            _log.warning(warning)
        dirt = motion.reading.dirt_level >= self._profile.dirt_threshold
        percept = Percept(bump, dirt, home=bool(in_home_cell and sees_beacon))
        return Report(percept, motion.odometry.pose, motion.clock_ms / 1000, warning)
