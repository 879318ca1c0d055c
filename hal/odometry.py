"""Where the robot is, by its own encoders and gyro, and by the walls that it meets."""

import math

import numpy as np

from dustloop.hal.chassis import Reading, wrap32
from dustloop.hal.errors import RobotError
from dustloop.hal.profile import Profile
from dustloop.hal.robot import Pose

_TOP_SPEED_M_PER_MS, _SLACK_M = 0.003, 0.08
_MAX_DISCORD_RAD = 0.7
"""Within one leg."""

# How fast errors grow. They share out a wall's correction, and say how far off it may come.
_POSITION_VARIANCE_M2_PER_M = 0.002**2
_GYRO_VARIANCE_RAD2_PER_RAD = 0.0002**2
_ENCODER_VARIANCE_RAD2_PER_RAD = 0.003**2
_WALL_VARIANCE_M2 = 0.003**2


class Odometry:
    """Dead reckoning from a first reading, with a Kalman filter over x, y and heading."""

    def __init__(self, profile: Profile, first: Reading, start: Pose) -> None:
        self.x_m, self.y_m = start.x_m, start.y_m
        self.heading_rad = start.heading_rad
        """Not wrapped: two full turns to the left read 4 pi."""
        self._last = first
        self._has_gyro = profile.has_gyro
        self._gyro_bias_mdeg_per_ms = profile.gyro_bias_deg_s
        self._rad_per_mdeg = math.radians(0.001) / profile.gyro_scale
        self._discord_rad = 0.0
        self._metres_per_count = profile.metres_per_count
        self._wheel_base_m = profile.wheel_base_m
        self._covariance = np.zeros((3, 3))
        self._covariance_pose = start

    @property
    def pose(self) -> Pose:
        return Pose(self.x_m, self.y_m, math.remainder(self.heading_rad, math.tau))

    def advance(self, reading: Reading, *, parked: bool = False) -> bool:
        """Take in a reading, and say whether a wheel turned. Raises if it cannot be believed.

        A gyro drifts, so it is ignored over a time in which a `parked` robot's wheels stood still.
        """
        last, self._last = self._last, reading
        left_m = wrap32(reading.left_counts - last.left_counts) * self._metres_per_count
        right_m = wrap32(reading.right_counts - last.right_counts) * self._metres_per_count
        elapsed_ms = wrap32(reading.clock_ms - last.clock_ms)
        possible_m = _SLACK_M if parked else _SLACK_M + _TOP_SPEED_M_PER_MS * elapsed_ms
        if abs(left_m) > possible_m or abs(right_m) > possible_m:
            raise RobotError(
                "pose lost: the encoders jumped, so the robot restarted or was pushed. "
                "Check its power supply."
            )
        rolled = bool(left_m or right_m)
        turn_rad = (right_m - left_m) / self._wheel_base_m
        if self._has_gyro and (rolled or not parked):
            turn_mdeg = wrap32(reading.gyro_mdeg - last.gyro_mdeg)
            by_gyro_rad = (
                turn_mdeg - self._gyro_bias_mdeg_per_ms * elapsed_ms
            ) * self._rad_per_mdeg
            self._discord_rad += by_gyro_rad - turn_rad
            if abs(self._discord_rad) > _MAX_DISCORD_RAD:
                raise RobotError(
                    "pose lost: the gyro and the encoders disagree, so a wheel is slipping or one "
                    "of them has failed. Check them with `dustloop doctor`."
                )
            turn_rad = by_gyro_rad
        travel_m = (left_m + right_m) / 2
        mean_heading_rad = self.heading_rad + turn_rad / 2
        self.x_m += travel_m * math.cos(mean_heading_rad)
        self.y_m += travel_m * math.sin(mean_heading_rad)
        self.heading_rad += turn_rad
        return rolled

    def end_leg(self) -> None:
        """Grow the uncertainty by one straight run or one turn. Per tick it would cost too much."""
        self._discord_rad = 0.0
        before = self._covariance_pose
        self._covariance_pose = Pose(self.x_m, self.y_m, self.heading_rad)
        east_m, north_m = self.x_m - before.x_m, self.y_m - before.y_m
        travel_m = math.hypot(east_m, north_m)
        # Driving straight costs some heading too; a metre counts as a radian.
        swept_rad = abs(self.heading_rad - before.heading_rad) + travel_m
        per_rad = _GYRO_VARIANCE_RAD2_PER_RAD if self._has_gyro else _ENCODER_VARIANCE_RAD2_PER_RAD
        position_variance_m2 = _POSITION_VARIANCE_M2_PER_M * travel_m
        jacobian = np.array([[1, 0, -north_m], [0, 1, east_m], [0, 0, 1]])
        growth = np.diag([position_variance_m2, position_variance_m2, per_rad * swept_rad])
        self._covariance = jacobian @ self._covariance @ jacobian.T + growth

    def doubt_m(self, east: int, north: int) -> float:
        """The standard deviation of the position along a direction."""
        direction = np.array([east, north, 0.0])
        return math.sqrt(max(0.0, direction @ self._covariance @ direction))

    def correct(self, east: int, north: int, further_m: float) -> None:
        """A wall shows the robot to be `further_m` further along a direction than was believed.

        Heading is corrected too, as far as an error in it would explain the miss.
        """
        direction = np.array([east, north, 0.0])
        spread = self._covariance @ direction
        gain = spread / (direction @ spread + _WALL_VARIANCE_M2)
        self._covariance -= np.outer(gain, spread)
        east_m, north_m, left_rad = (gain * further_m).tolist()
        self.x_m += east_m
        self.y_m += north_m
        self.heading_rad += left_rad
        self._covariance_pose = Pose(self.x_m, self.y_m, self.heading_rad)
