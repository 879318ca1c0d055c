"""The PyBullet body as a `Chassis`: what a controller board would add to it."""

import math
from dataclasses import replace

from dustloop.hal.chassis import STOP, TICK_MS, Command, Reading
from dustloop.hal.errors import RobotError
from dustloop.hal.profile import Profile
from dustloop.sim.bullet.body import Body
from dustloop.sim.bullet.engine import pybullet
from dustloop.sim.bullet.room import Room
from dustloop.sim.truth import SimulatedChassis, Truth
from dustloop.sim.world import World

_MDEG_PER_RAD = math.degrees(1000)


class BulletChassis(SimulatedChassis):
    """Advances one tick per command.

    `wheel_scale` plants an error: the wheels are that many times the size that the profile says.
    """

    lockstep = True

    def __init__(
        self, world: World, profile: Profile, *, gui: bool = False, wheel_scale: float = 1.0
    ) -> None:
        as_built = replace(profile, wheel_radius_m=profile.wheel_radius_m * wheel_scale)
        self._room = Room(world, gui=gui)
        try:
            self._body = Body(self._room, as_built)
        except BaseException:
            self._room.close()
            raise
        self._rad_per_mm = 0.001 / profile.wheel_radius_m
        self._counts_per_rad = profile.counts_per_turn / math.tau
        self._has_gyro, self._has_beacon = profile.has_gyro, profile.has_beacon
        self._clock_ms = 0
        self._closed = False

    def exchange(self, command: Command) -> Reading:
        if self._closed:
            raise RobotError("the simulation is closed.")
        body = self._body
        try:
            self._apply(STOP if body.bumper_pressed and command.is_forward else command)
            self._room.tick()
            body.sense()
        except pybullet.error as error:
            raise RobotError(f"PyBullet stopped: {error} Was its window closed?") from None
        self._clock_ms += TICK_MS
        left_rad, right_rad = body.wheel_angles_rad
        return Reading(
            self._clock_ms,
            round(left_rad * self._counts_per_rad),
            round(right_rad * self._counts_per_rad),
            round(body.gyro_rad * _MDEG_PER_RAD) if self._has_gyro else 0,
            body.dirt_level,
            body.bumper_pressed,
            self._has_beacon and body.sees_beacon,
        )

    def stop(self) -> None:
        """Nothing moves between commands."""

    def truth(self) -> Truth:
        return self._body.truth()

    def close(self) -> None:
        self._closed = True
        self._room.close()

    def _apply(self, command: Command) -> None:
        left_mm_s, right_mm_s, self._body.suction = command
        self._body.turn_wheels(left_mm_s * self._rad_per_mm, right_mm_s * self._rad_per_mm)
