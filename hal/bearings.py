"""What the pilot does between moves to stay sure of its pose, and whether it still is."""

import math
from collections.abc import Callable

from dustloop.hal.motion import Motion
from dustloop.hal.pose_filter import HEADING
from dustloop.hal.profile import Profile
from dustloop.hal.robot import Pose

Locate = Callable[[Pose, float], Pose | None]
"""From the believed pose and the clock in seconds: a camera's fix, if it has one."""

_FIX_FROM_M, _FIX_FROM_RAD = 0.008, math.radians(0.7)
_FIX_EVERY_ACTIONS = 25
"""However sure it is, since a skid or a push leaves no doubt."""
_SAME_FIX_M = 0.02
_REST_S, _REST_EVERY_S = 2.0, 20.0
_LOST_FROM_M, _FOUND_UNDER_M = 0.038, 0.025
"""Parity ends near 8 cm, where a robot meets walls and misses dirt that it should not."""


class Bearings:
    def __init__(self, motion: Motion, profile: Profile, locate: Locate | None) -> None:
        self._was_lost = False
        self._motion = motion
        self._odometry = motion.odometry
        self._locate = locate
        self._has_a_bias = profile.has_gyro and profile.gyro_bias_error_deg_s > 0
        self._bias_known_at_ms = -math.inf
        self._actions_since_fix = _FIX_EVERY_ACTIONS

    def refresh(self) -> None:
        """With the robot at rest."""
        motion, pose_filter = self._motion, self._odometry.filter
        self._odometry.end_leg()
        if self._has_a_bias and motion.clock_ms - self._bias_known_at_ms > _REST_EVERY_S * 1000:
            motion.rest(_REST_S)
            self._bias_known_at_ms = motion.clock_ms
        self._actions_since_fix += 1
        if self._locate and (
            self._actions_since_fix > _FIX_EVERY_ACTIONS
            or pose_filter.doubt_m > _FIX_FROM_M
            or pose_filter.sigma({HEADING: 1}) > _FIX_FROM_RAD
        ):
            self._take_fix(self._locate)

    def is_lost(self) -> bool:
        limit_m = _FOUND_UNDER_M if self._was_lost else _LOST_FROM_M
        self._was_lost = self._odometry.filter.doubt_m > limit_m
        return self._was_lost

    def _take_fix(self, locate: Locate) -> None:
        motion, odometry = self._motion, self._odometry
        fix = locate(odometry.pose, motion.clock_ms / 1000)
        if fix and not odometry.expects(fix):
            # A late frame shows the robot on its way here. Then the next one differs.
            motion.rest(_REST_S / 4)
            again = locate(odometry.pose, motion.clock_ms / 1000)
            is_steady = again and math.dist(again[:2], fix[:2]) < _SAME_FIX_M
            fix = again if again and (is_steady or odometry.expects(again)) else None
        if fix:
            odometry.take_fix(fix)
            self._actions_since_fix, self._bias_known_at_ms = 0, motion.clock_ms
