"""The public functions."""

import logging
from pathlib import Path
from typing import Any

from dustloop.evaluation.measures import Result, Tally
from dustloop.hal.profile import Profile
from dustloop.names.agents import AgentLike, resolve_agent
from dustloop.names.robots import RobotLike, resolve_robot
from dustloop.trial import PathLike, Stage, Trial

_log = logging.getLogger(__name__)


def run(
    agent: AgentLike,
    world: PathLike | None = None,
    robot: RobotLike = "grid",
    *,
    seed: int = 0,
    steps: int | None = None,
    dirt: float | None = None,
    cell: float | None = None,
    home: tuple[float, float] | None = None,
    profile: Profile | PathLike | None = None,
    log: PathLike | None = None,
    memory: dict[str, Any] | None = None,
    trace: bool = True,
) -> Result:
    """Run one episode, and score it by the `classic` measure.

    The arguments are the options of `dustloop run`, with `cell` and `home` in metres. `agent` may
    also be a class or any callable, and `robot` an open `Robot` or `Chassis`, which is left open.
    `memory` goes to an agent class that asks for it. Without `trace` the result holds no actions
    or percepts, and a run of any length needs the same memory.

    A run that cannot start raises a `DustloopError`. Once it has started, an agent's exception or
    a robot's fault is in the result's `ended` and `error`. Ctrl-C stops the motors and closes the
    log, then raises `KeyboardInterrupt`.
    """
    spec = resolve_robot(robot)
    stage = Stage.resolve([spec], world, dirt=dirt, cell_m=cell, home_m=home, profile=profile)
    result = Trial(resolve_agent(agent), stage, steps).play(
        spec, seed, log=None if log is None else Path(log), trace=trace, memory=memory
    )
    if result.ended == "interrupted":
        raise KeyboardInterrupt
    if result.error:
        _log.error("%s", result.error)
    return result


def score(log: PathLike, *, trace: bool = True) -> Result:
    """Score a log again. One whose writer was killed ends as `"interrupted"`."""
    from dustloop.evaluation.log_reader import read_log  # mcap is slow to import.

    tally = Tally(trace=trace)
    read_log(Path(log), tally)
    return tally.result(Path(log))
