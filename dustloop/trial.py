"""An agent, a world and a profile, put together and played on a robot."""

import itertools
import logging
import os
import platform
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from dustloop._version import __version__
from dustloop.evaluation.episode import Episode, default_step_limit, describe_fault
from dustloop.evaluation.measures import Result, Tally
from dustloop.evaluation.records import Observer
from dustloop.hal.cells import DEFAULT_CELL_M, check_cell_size
from dustloop.hal.chassis import Chassis
from dustloop.hal.errors import InputError
from dustloop.hal.passwords import redact
from dustloop.hal.profile import Profile
from dustloop.hal.protocol import PROTOCOL_VERSION
from dustloop.hal.robot import Robot
from dustloop.names.agents import AgentSpec
from dustloop.names.profiles import resolve_profile
from dustloop.names.robots import RobotSpec
from dustloop.names.worlds import DEFAULT_WORLD, WorldSpec, resolve_world
from dustloop.sim.truth import Simulated
from dustloop.sim.world import World

PathLike = str | os.PathLike[str]

FIELD_LOG_FOLDER = Path("dustloop-logs")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """Where robots run. Only real ones can do without a world."""

    world: WorldSpec | None
    profile_settings: Mapping[str, Any]
    """What the user gave. Each robot has its own defaults for the rest."""
    cell_m: float

    @classmethod
    def resolve(
        cls,
        robots: Sequence[RobotSpec],
        world: PathLike | World | None,
        *,
        dirt: float | None = None,
        cell_m: float | None = None,
        home_m: tuple[float, float] | None = None,
        profile: Profile | PathLike | None = None,
    ) -> "Stage":
        settings = resolve_profile(profile)
        if world is None and any(robot.is_simulated for robot in robots):
            world = DEFAULT_WORLD
        if world is not None:
            bodies = [robot.default_profile for robot in robots] or [Profile()]
            radius_m = max(replace(body, **settings).body_radius_m for body in bodies)
            spec = resolve_world(world, radius_m, dirt, cell_m, home_m)
            return cls(spec, settings, spec.cell_m)
        if dirt is not None or home_m is not None:
            raise InputError("--dirt and --home change a world. Name one with --world.")
        return cls(None, settings, DEFAULT_CELL_M if cell_m is None else check_cell_size(cell_m))

    def profile_of(self, robot: RobotSpec) -> Profile:
        return replace(robot.default_profile, **self.profile_settings)

    def open_chassis(self, robot: RobotSpec, seed: int = 0) -> Chassis:
        """For tools that work below the pilot."""
        world = self.world.build(seed) if self.world else None
        driver = robot.open(world, self.profile_of(robot), self.cell_m)
        if not isinstance(driver, Chassis):
            driver.close()
            raise InputError(
                f"{robot.label} has no wheels to drive. Name a chassis, such as bullet."
            )
        return driver


@dataclass(frozen=True)
class Trial:
    agent: AgentSpec
    stage: Stage
    step_limit: int | None = None

    def __post_init__(self) -> None:
        if self.step_limit is not None and self.step_limit < 0:
            raise InputError(f"steps must be 0 or more, not {self.step_limit}.")

    def play(
        self,
        robot: RobotSpec,
        seed: int,
        *,
        log: Path | None = None,
        trace: bool = True,
        memory: dict[str, Any] | None = None,
        observers: Sequence[Observer] = (),
    ) -> Result:
        """Run one episode. A fault or a signal in mid-run is in the result, not raised."""
        world = self.stage.world.build(seed) if self.stage.world else None
        step_limit = self.step_limit
        if step_limit is None:
            step_limit = default_step_limit(len(world.floor) if world else 0)
        agent = self.agent.build(seed, step_limit, world, {} if memory is None else memory)
        if log is None and not robot.is_simulated:
            log = _new_field_log()

        profile = self.stage.profile_of(robot)
        tally = Tally(trace=trace)
        observers = [tally, *observers]
        with ExitStack() as stack:
            if log:
                from dustloop.evaluation.log_writer import LogWriter  # mcap is slow to import.

                run = self._describe(robot, world, seed, step_limit)
                writer = stack.enter_context(LogWriter(log, run, durable=not robot.is_simulated))
                observers.insert(0, writer)
            driver = robot.open(world, profile, self.stage.cell_m)
            if driver is not robot.source:  # Whoever opened a robot closes it.
                stack.callback(_close, driver)
            truth = driver.truth if isinstance(driver, Simulated) else lambda: None
            piloted = self._pilot(driver, robot)
            Episode(
                agent, piloted, truth, step_limit, observers, senses_dirt=profile.has_dirt_sensor
            ).play()
        return tally.result(log)

    def _pilot(self, driver: Robot | Chassis, robot: RobotSpec) -> Robot:
        if isinstance(driver, Robot):
            return driver
        from dustloop.hal.pilot import Pilot  # NumPy is slow to import.

        return Pilot(driver, self.stage.profile_of(robot), self.stage.cell_m, aligned=robot.aligned)

    def _describe(
        self, robot: RobotSpec, world: World | None, seed: int, step_limit: int
    ) -> dict[str, Any]:
        return {
            "agent": self.agent.label,
            "agent_was_given": self.agent.asks_for,
            "robot": robot.label,
            "world": self.stage.world.label if self.stage.world else None,
            "world_rows": world.rows if world else None,
            "cell_m": self.stage.cell_m,
            "seed": seed,
            "step_limit": step_limit,
            "profile": asdict(self.stage.profile_of(robot)),
            "versions": _versions(),
        }


def _close(driver: Robot | Chassis) -> None:
    """A failure here must not cost the user the run's result."""
    try:
        driver.close()
    except Exception as error:
        _log.error("check that the robot has stopped: %s", redact(describe_fault(error)))


def _new_field_log() -> Path:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (f"{stamp}-{os.getpid()}-{number}.mcap" for number in itertools.count(1))
    return next(path for name in names if not os.path.lexists(path := FIELD_LOG_FOLDER / name))


def _versions() -> dict[str, object]:
    from importlib.metadata import PackageNotFoundError, version  # Slow to import.

    versions: dict[str, object] = {
        "dustloop": __version__,
        "protocol": PROTOCOL_VERSION,
        "python": platform.python_version(),
    }
    for package in ("numpy", "paho-mqtt", "pybullet", "pyserial"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
