"""Agents and a stage, put together and played on a robot."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dustloop import run_logs
from dustloop.evaluation.episode import Episode, default_step_limit
from dustloop.evaluation.measures import Result, Tally
from dustloop.evaluation.player import Player, describe_fault
from dustloop.evaluation.records import Observer, Terms
from dustloop.hal.chassis import Chassis
from dustloop.hal.errors import InputError
from dustloop.hal.passwords import redact
from dustloop.hal.robot import Robot
from dustloop.names.agents import AgentSpec
from dustloop.names.robots import RobotSpec
from dustloop.sim.dirt import regrowth
from dustloop.sim.observable import with_full_view
from dustloop.sim.seeds import stream
from dustloop.sim.truth import Simulated
from dustloop.sim.unreliable import Unreliable
from dustloop.sim.world import World
from dustloop.stage import Stage

_log = logging.getLogger(__name__)


class Seat(NamedTuple):
    """What one agent brings to an episode, and takes away."""

    log: Path | None = None
    memory: dict[str, Any] | None = None
    observers: Sequence[Observer] = ()


class Session(NamedTuple):
    episode: Episode
    tallies: list[Tally]


@dataclass(frozen=True)
class Trial:
    agents: Sequence[AgentSpec]
    """Each gets a robot of its own."""
    stage: Stage
    step_limit: int | None = None

    def __post_init__(self) -> None:
        if self.step_limit is not None and self.step_limit < 0:
            raise InputError(f"steps must be 0 or more, not {self.step_limit}.")

    def play(
        self,
        robot: RobotSpec,
        seed: int,
        seats: Sequence[Seat] = (),
        *,
        visit: int = 0,
        trace: bool = True,
    ) -> list[Result]:
        """Run one episode. A fault or a signal in mid-run is in the results, not raised."""
        with self.open(robot, seed, seats, visit=visit, trace=trace) as session:
            session.episode.play()
        return [tally.result() for tally in session.tallies]

    @contextmanager
    def open(
        self, robot: RobotSpec, seed: int, seats: Sequence[Seat], *, visit: int, trace: bool
    ) -> Iterator[Session]:
        """An episode that is ready to begin. Leaving closes its robots and logs."""
        stage, world = self.stage, self._world(seed, visit)
        step_limit = self.step_limit
        if step_limit is None:
            step_limit = default_step_limit(len(world.floor) if world else 0)
        profile = stage.profile_of(robot)
        terms = Terms(profile.has_dirt_sensor, stage.variant.think)
        with ExitStack() as stack:
            # All that can fail by the user's input comes before any robot is opened.
            agents, tallies, audiences = [], [], []
            for index, spec in enumerate(self.agents):
                log, memory, observers = seats[index] if seats else Seat()
                view = world.seen_from(world.homes[index]) if world else None
                rng = stream(seed, _purpose("agent", index, visit))
                agents.append(spec.build(rng, step_limit, view, {} if memory is None else memory))
                log = log or (None if robot.is_simulated else run_logs.new_field_log())
                tallies.append(tally := Tally(trace=trace, log=log))
                audiences.append([tally, *observers])
                if log:
                    run = self._describe(spec, robot, view, seed, visit, step_limit)
                    writer = run_logs.open_writer(log, run, durable=not robot.is_simulated)
                    audiences[-1].insert(0, stack.enter_context(writer))

            drivers = robot.open_team(world, profile, stage.cell_m)
            for driver in drivers:
                if driver is not robot.source:  # Whoever opened a robot closes it.
                    stack.callback(_close, driver)
            players = []
            for index, (agent, driver) in enumerate(zip(agents, drivers, strict=True)):
                if stage.variant.observable and world:
                    agent = with_full_view(agent, _simulation(driver), world, world.homes[index])
                piloted = self._pilot(driver, robot, seed, _purpose("noise", index, visit))
                truth = driver.truth if isinstance(driver, Simulated) else lambda: None
                players.append(Player(agent, piloted, truth, terms, audiences[index]))
            change_world = self._regrowth(world, drivers[0], seed, visit)
            yield Session(Episode(players, step_limit, change_world), tallies)

    def _world(self, seed: int, visit: int) -> World | None:
        if self.stage.world is None:
            if len(self.agents) > 1:
                raise InputError("several robots can share a world on grid and bullet only.")
            return None
        world = self.stage.world.build(seed, visit).with_homes(len(self.agents))
        if len(world.homes) > len(self.agents):
            raise InputError(
                f"{self.stage.world.label} has {len(world.homes)} homes. "
                "Keep one H, or give an --agent for each."
            )
        return world

    def _pilot(self, driver: Robot | Chassis, spec: RobotSpec, seed: int, purpose: str) -> Robot:
        stage, variant = self.stage, self.stage.variant
        if isinstance(driver, Chassis):
            from dustloop.hal.pilot import Pilot  # NumPy is slow to import.

            driver = Pilot(
                driver,
                stage.profile_of(spec),
                stage.cell_m,
                aligned=spec.aligned,
                has_company=len(self.agents) > 1,
            )
        is_unreliable = variant.slip or variant.err
        return Unreliable(driver, variant, stream(seed, purpose)) if is_unreliable else driver

    def _regrowth(
        self, world: World | None, driver: Robot | Chassis, seed: int, visit: int
    ) -> Callable[[], None] | None:
        spec = self.stage.world
        if not (spec and world and spec.variant.regrow):
            return None
        simulation, rng = _simulation(driver), stream(seed, _purpose("regrowth", 0, visit))
        rounds = regrowth(world, spec.variant.regrow, rng, spec.dirt_weights(world, seed))
        return lambda: simulation.drop_dirt(next(rounds))

    def _describe(
        self,
        agent: AgentSpec,
        robot: RobotSpec,
        world: World | None,
        seed: int,
        visit: int,
        step_limit: int,
    ) -> dict[str, Any]:
        return {
            "agent": agent.label,
            "agent_was_given": agent.asks_for,
            "team": [each.label for each in self.agents],
            "robot": robot.label,
            "world": self.stage.world.label if self.stage.world else None,
            "world_rows": world.rows if world else None,
            "cell_m": self.stage.cell_m,
            "seed": seed,
            "visit": visit,
            "step_limit": step_limit,
            "profile": asdict(self.stage.profile_of(robot)),
        }


def _purpose(name: str, robot_index: int, visit: int) -> str:
    """The name of a random stream. A lone robot's first visit has the plain one."""
    return f"{name}/{robot_index}/{visit}" if robot_index or visit else name


def _simulation(driver: Robot | Chassis) -> Simulated:
    if not isinstance(driver, Simulated):
        raise InputError("regrow and observable need a simulated robot. Leave them out.")
    return driver


def _close(driver: Robot | Chassis) -> None:
    """A failure here must not cost the user the run's result."""
    try:
        driver.close()
    except Exception as error:
        _log.error("check that the robot has stopped: %s", redact(describe_fault(error)))
