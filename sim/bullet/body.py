"""The robot's body in a room: its motors and raw sensors, with no logic of its own."""

import math

from dustloop.hal.cells import nearest_cell, wall_distance_m
from dustloop.hal.chassis import TICK_MS
from dustloop.hal.errors import InputError
from dustloop.hal.profile import Profile
from dustloop.hal.robot import Pose
from dustloop.sim.bullet.engine import pybullet
from dustloop.sim.bullet.model import MASS_BEHIND_AXLE_M, WHEELS, build_robot
from dustloop.sim.bullet.room import Room
from dustloop.sim.truth import Truth

_TICK_S = TICK_MS / 1000
_MOTOR_ACCELERATION_M_S2 = 3.3
"""Sizes the motors to the robot: 0.4 N m each for the default profile."""
_GYRO_STEP_RAD = math.radians(1 / 131) * _TICK_S
"""An MPU-6050 counts 131 per degree a second."""

_BUMPER_TRAVEL_M = 0.004
_BUMPER_HALF_ARC_COS = math.cos(math.radians(85))
_BUMPER_SEARCH_M = 0.1
_REACH_M = 0.10
"""Of the suction and of the home beacon, from the axle's midpoint."""
_LIFT_TICKS = 10
_CLEAN_LEVEL, _DIRTY_LEVEL = 100, 900


class Body:
    """Set the motors, tick the room, then call `sense`."""

    def __init__(self, room: Room, profile: Profile) -> None:
        if profile.body_radius_m + 2 * _BUMPER_TRAVEL_M > wall_distance_m(room.cell_m):
            raise InputError(
                f"a body_radius_m of {profile.body_radius_m:g} does not fit: simulated walls stand "
                f"{wall_distance_m(room.cell_m):g} m from a cell's centre. Use a smaller body."
            )
        self._room = room
        self._client = room.client
        self._profile = profile
        self._id = build_robot(room.client, profile)
        torque_n_m = profile.mass_kg * _MOTOR_ACCELERATION_M_S2 * profile.wheel_radius_m
        self._torques_n_m = (torque_n_m, torque_n_m)
        self._wheel_rates_rad_s = (math.nan, math.nan)
        self._x_m = self._y_m = self._heading_rad = 0.0
        self._gyro_steps = 0
        self._bumper_checked_at_m = (0.0, 0.0)
        self._clear_for_m = 0.0
        self._ticks_over_dirt = 0
        self._dirt_removed = 0

        self.suction = False
        self.wheel_angles_rad = (0.0, 0.0)
        self.bumper_pressed = False
        self.dirt_level = _CLEAN_LEVEL
        self.turn_wheels(0.0, 0.0)

    @property
    def gyro_rad(self) -> float:
        return self._gyro_steps * _GYRO_STEP_RAD

    @property
    def sees_beacon(self) -> bool:
        return math.hypot(self._x_m, self._y_m) <= _REACH_M

    def turn_wheels(self, left_rad_s: float, right_rad_s: float) -> None:
        if (left_rad_s, right_rad_s) != self._wheel_rates_rad_s:
            self._wheel_rates_rad_s = (left_rad_s, right_rad_s)
            pybullet.setJointMotorControlArray(
                self._id,
                WHEELS,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=self._wheel_rates_rad_s,
                forces=self._torques_n_m,
                physicsClientId=self._client,
            )

    def sense(self) -> None:
        (x_m, y_m, _), (_, _, z, w) = pybullet.getBasePositionAndOrientation(self._id, self._client)
        heading_rad = math.remainder(2 * math.atan2(z, w), math.tau)
        turn_rad = math.remainder(heading_rad - self._heading_rad, math.tau)
        self._gyro_steps += round(turn_rad / _GYRO_STEP_RAD)
        self._heading_rad = heading_rad
        # PyBullet gives the centre of mass.
        self._x_m = x_m = x_m + MASS_BEHIND_AXLE_M * math.cos(heading_rad)
        self._y_m = y_m = y_m + MASS_BEHIND_AXLE_M * math.sin(heading_rad)

        left, right = pybullet.getJointStates(self._id, WHEELS, self._client)
        self.wheel_angles_rad = (left[0], right[0])
        if math.dist((x_m, y_m), self._bumper_checked_at_m) >= self._clear_for_m:
            self._check_bumper()
        self._check_floor()

    def truth(self) -> Truth:
        at_home = nearest_cell(self._x_m, self._y_m, self._room.cell_m) == (0, 0)
        pose = Pose(self._x_m, self._y_m, self._heading_rad)
        return Truth(pose, at_home, self._dirt_removed, len(self._room.dirt))

    def _check_bumper(self) -> None:
        """Ask the engine what touches the front, and how far the body may go before it matters."""
        x_m, y_m = self._bumper_checked_at_m = self._x_m, self._y_m
        ahead_x, ahead_y = math.cos(self._heading_rad), math.sin(self._heading_rad)
        nearest_m = _BUMPER_SEARCH_M
        self.bumper_pressed = False
        for wall in self._room.walls_near(x_m, y_m, self._profile.body_radius_m + nearest_m):
            for point in pybullet.getClosestPoints(
                self._id, wall, _BUMPER_SEARCH_M, linkIndexA=-1, physicsClientId=self._client
            ):
                (push_x, push_y, _), gap_m = point[7:9]
                nearest_m = min(nearest_m, gap_m)
                in_front = -(push_x * ahead_x + push_y * ahead_y) > _BUMPER_HALF_ARC_COS
                self.bumper_pressed |= in_front and gap_m <= _BUMPER_TRAVEL_M
        self._clear_for_m = nearest_m - _BUMPER_TRAVEL_M

    def _check_floor(self) -> None:
        cell, distance_m = self._room.nearest_dirt(self._x_m, self._y_m)
        self._ticks_over_dirt = (
            self._ticks_over_dirt + 1 if self.suction and distance_m <= _REACH_M else 0
        )
        if self._ticks_over_dirt >= _LIFT_TICKS:
            self._room.remove_dirt(cell)
            self._dirt_removed += 1
            distance_m = math.inf
        # The photo-sensor's level falls off with distance, and is halfway at the suction's reach.
        darkness = max(0.0, 1 - distance_m / (2 * _REACH_M))
        self.dirt_level = round(_CLEAN_LEVEL + darkness * (_DIRTY_LEVEL - _CLEAN_LEVEL))
