"""A vacuum robot that drives in PyBullet."""

from dustloop.hal.errors import InputError
from dustloop.hal.profile import Profile
from dustloop.sim.bullet.options import PERFECT, BodyOptions
from dustloop.sim.realtime import FreeRunning
from dustloop.sim.truth import SimulatedChassis
from dustloop.sim.world import World


def open_bullet(world: World, profile: Profile, body: BodyOptions = PERFECT) -> SimulatedChassis:
    from dustloop.sim.bullet.chassis import BulletChassis  # Imports PyBullet.

    refuse_dock(body)
    chassis = BulletChassis(world, profile, body)
    return FreeRunning(chassis) if body.realtime else chassis


def refuse_dock(body: BodyOptions) -> None:
    if body.dock:
        raise InputError("only bullet+roomba can seek a dock. Leave dock=1 out.")
