"""The robots that come with dustloop. Each imports its libraries only when it is chosen.

They are written as an outside package's would be: docs/drivers.md explains the parameters.
"""

import os
from collections.abc import Callable
from functools import partial

from dustloop.hal.chassis import Chassis
from dustloop.hal.errors import InputError
from dustloop.hal.links import DEFAULT_BAUD, open_link
from dustloop.hal.profile import Profile
from dustloop.hal.robot import Robot
from dustloop.hal.wire_chassis import WireChassis
from dustloop.sim.bullet import open_bullet
from dustloop.sim.grid import GridRobot
from dustloop.sim.world import World


def _bullet_over_serial(
    world: World,
    profile: Profile,
    gui: bool = False,
    realtime: bool = False,
    wheel_scale: float = 1.0,
) -> Chassis:
    from dustloop.serving.in_the_loop import InTheLoop

    return InTheLoop(partial(open_bullet, world, profile, gui, realtime, wheel_scale), "serial")


def _bullet_over_mqtt(
    world: World,
    profile: Profile,
    gui: bool = False,
    realtime: bool = False,
    wheel_scale: float = 1.0,
    broker: str = "",
    ca: str | None = None,
) -> Chassis:
    from dustloop.serving.in_the_loop import InTheLoop

    if broker and "://" not in broker:
        raise InputError("broker= takes a URL. Write broker=mqtt[s]://host[:port].")
    where = f"{broker.rstrip('/')}/bullet-{os.urandom(6).hex()}" if broker else "mqtt"
    return InTheLoop(partial(open_bullet, world, profile, gui, realtime, wheel_scale), where, ca)


def _serial(address: str, baud: int = DEFAULT_BAUD) -> Chassis:
    return WireChassis(open_link(address, baud=baud))


def _mqtt(address: str, ca: str | None = None) -> Chassis:
    return WireChassis(open_link(address, ca=ca))


BUILT_IN: dict[str, Callable[..., Robot | Chassis]] = {
    "grid": GridRobot,
    "bullet": open_bullet,
    "bullet+serial": _bullet_over_serial,
    "bullet+mqtt": _bullet_over_mqtt,
    "serial": _serial,
    "serial+tcp": _serial,
    "mqtt": _mqtt,
    "mqtts": _mqtt,
}
