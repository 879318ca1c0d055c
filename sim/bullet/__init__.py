"""A vacuum robot that drives in PyBullet."""

from dustloop.hal.errors import InputError
from dustloop.hal.profile import Profile
from dustloop.sim.realtime import FreeRunning
from dustloop.sim.truth import SimulatedChassis
from dustloop.sim.world import World


def open_bullet(
    world: World,
    profile: Profile,
    gui: bool = False,
    realtime: bool = False,
    wheel_scale: float = 1.0,
) -> SimulatedChassis:
    if not 0.5 <= wheel_scale <= 2:
        raise InputError(f"wheel_scale must be from 0.5 to 2, not {wheel_scale:g}.")
    from dustloop.sim.bullet.chassis import BulletChassis  # Imports PyBullet.

    chassis = BulletChassis(world, profile, gui=gui, wheel_scale=wheel_scale)
    return FreeRunning(chassis) if realtime else chassis
