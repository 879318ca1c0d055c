"""`run` and `score`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dustloop import api
from dustloop.cli import options, output
from dustloop.evaluation.measures import Result
from dustloop.hal.errors import InputError
from dustloop.memory import Memory, kept_in
from dustloop.names.agents import resolve_agent
from dustloop.names.robots import resolve_robot
from dustloop.prompts import confirm_ready
from dustloop.run_logs import numbered
from dustloop.stage import Stage
from dustloop.trial import Seat, Trial


def run(
    agent: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{options.AGENT_HELP} Repeat it for several robots."),
    ] = None,
    world: options.WorldOption = None,
    robot: options.RobotOption = "grid",
    seed: options.SeedOption = 0,
    steps: options.StepsOption = None,
    dirt: options.DirtOption = None,
    cell: options.CellOption = None,
    home: options.HomeOption = None,
    profile: options.ProfileOption = None,
    log: options.LogOption = None,
    visits: Annotated[
        int, Option(metavar="N", min=1, max=100_000, help="Episodes in one layout, with new dirt.")
    ] = 1,
    memory: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Keeps the agent's memory between runs. One for each agent."),
    ] = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> int:
    """Run an episode, and score it."""
    with output.only_json_on_stdout(as_json):
        spec = resolve_robot(robot)
        home_m = options.parse_home(home)
        stage = Stage.resolve([spec], world, dirt=dirt, cell_m=cell, home_m=home_m, profile=profile)
        trial = Trial([resolve_agent(name) for name in agent or ["explorer"]], stage, steps)
        count = len(trial.agents)
        if memory and (len(set(memory)) != count or len(memory) != count):
            raise InputError("give each --agent a --memory of its own.")
        memories: Sequence[Memory | Path] = memory or [{} for _ in range(count)]
        logs = iter(numbered(log, visits * count))
        results: list[Result] = []
        for visit in range(visits):
            if visit and not (spec.is_simulated or yes):
                confirm_ready(spec, stage, seed, visit)
            with ExitStack() as stack:
                bar = stack.enter_context(output.progress(spec.label))
                seats = [Seat(next(logs), stack.enter_context(kept_in(m)), bar) for m in memories]
                results += trial.play(spec, seed, seats, visit=visit, trace=as_json)
            if any(result.cut_short or result.error for result in results[-count:]):
                break
    if visits * count == 1:
        return conclude(results, as_json)
    return conclude(results, as_json, [each.label for each in trial.agents])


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


def conclude(results: Sequence[Result], as_json: bool, agents: Sequence[str] = ()) -> int:
    """Show one result or, given the agents, those of each in each visit. Returns the exit code."""
    if not agents:
        _show(results[0], as_json)
    else:
        labels = [
            (index // len(agents), agents[index % len(agents)]) for index in range(len(results))
        ]
        if as_json:
            pairs = zip(labels, results, strict=True)
            runs = [{"visit": visit, "agent": name, **r.to_json()} for (visit, name), r in pairs]
            output.print_json({"runs": runs})
        else:
            output.print_result_rows(results, ("visit", "agent"), labels)
    for result in results:
        output.complain_of(result)
    return max(map(output.exit_code_of, results))


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        output.print_json(result.to_json())
    else:
        output.print_results([result])
