"""`run` and `score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from dustloop import api
from dustloop.cli import options, output
from dustloop.evaluation.measures import Result
from dustloop.names.agents import resolve_agent
from dustloop.names.robots import resolve_robot
from dustloop.trial import Stage, Trial


def run(
    agent: options.AgentOption = "explorer",
    world: options.WorldOption = None,
    robot: options.RobotOption = "grid",
    seed: options.SeedOption = 0,
    steps: options.StepsOption = None,
    dirt: options.DirtOption = None,
    cell: options.CellOption = None,
    home: options.HomeOption = None,
    profile: options.ProfileOption = None,
    log: options.LogOption = None,
    as_json: options.JsonOption = False,
) -> int:
    """Run one episode, and score it."""
    with output.only_json_on_stdout(as_json):
        spec = resolve_robot(robot)
        home_m = options.parse_home(home)
        stage = Stage.resolve([spec], world, dirt=dirt, cell_m=cell, home_m=home_m, profile=profile)
        trial = Trial(resolve_agent(agent), stage, steps)
        with output.progress(spec.label) as progress:
            result = trial.play(spec, seed, log=log, trace=as_json, observers=progress)
    return conclude(result, as_json)


def score(
    log: Annotated[Path, Argument(metavar="LOG", help="A log that `run` wrote.")],
    as_json: options.JsonOption = False,
) -> None:
    """Score a log again."""
    result = api.score(log, trace=as_json)
    _show(result, as_json)
    if result.cut_short:
        output.tell(f"warning: this run was cut short after {result.steps} steps")
    if result.error:
        output.tell(f"The run ended with: {result.error}")


def conclude(result: Result, as_json: bool) -> int:
    _show(result, as_json)
    output.complain_of(result)
    return output.exit_code_of(result)


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        output.print_json(result.to_json())
    else:
        output.print_results([result])
