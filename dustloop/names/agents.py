"""What `--agent` takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dustloop import agents
from dustloop.evaluation.player import users_traceback
from dustloop.evaluation.records import Run
from dustloop.hal.cells import FloorPlan
from dustloop.hal.errors import AgentError, InputError, unknown
from dustloop.hal.passwords import redact
from dustloop.hal.robot import Agent
from dustloop.names import user_code
from dustloop.names.recipe import Recipe, split_options
from dustloop.sim.seeds import purpose_of, stream

AgentLike = str | Agent | Callable[..., Agent]

_BUILT_IN: dict[str, type] = {
    "bounce": agents.Bounce,
    "explorer": agents.Explorer,
    "goal": agents.GoalVacuum,
    "learning": agents.LearningVacuum,
    "random": agents.RandomAgent,
    "reflex": agents.Reflex,
    "rules": agents.RuleVacuum,
    "script": agents.Script,
    "stateful": agents.StatefulVacuum,
    "table": agents.TableVacuum,
    "utility": agents.UtilityVacuum,
}
_OFFERS = ("rng", "step_limit", "floor_plan", "memory")


@dataclass(frozen=True)
class AgentSpec:
    label: str
    source: Recipe | Agent
    """A class is built anew for each episode. Any other callable is the agent itself."""

    @property
    def asks_for(self) -> tuple[str, ...]:
        return self.source.asks_for if isinstance(self.source, Recipe) else ()

    def build(self, run: Run, memory: dict[str, Any]) -> Agent:
        if not isinstance(self.source, Recipe):
            return self.source
        offers: dict[str, object] = {"step_limit": run.step_limit, "memory": memory}
        if "rng" in self.asks_for:
            offers["rng"] = stream(run.seed, purpose_of("agent", run.seat, run.visit))
        if "floor_plan" in self.asks_for:
            if not (world := run.drawn_world()):
                raise InputError(f"{self.label} asks for a floor plan. Give one with --world.")
            offers["floor_plan"] = FloorPlan(world.floor, world.cell_m)
        try:
            agent: Agent = self.source.make(offers)
        except (InputError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise AgentError(
                f"{self.label} could not be built.\n{users_traceback(error)}"
            ) from error
        if not callable(agent):
            raise InputError(f"{self.label} is no agent. Give it a method __call__(self, percept).")
        return agent


def resolve_agent(agent: AgentLike) -> AgentSpec:
    if isinstance(agent, str):
        return _specify(redact(agent), *_look_up(agent.strip()))
    if not callable(agent):
        raise InputError(f"an agent is a name or a callable, not {type(agent).__name__}.")
    named = agent if hasattr(agent, "__qualname__") else type(agent)
    return _specify(f"{named.__module__}:{named.__qualname__}", agent, {})


def is_built_in(name: str) -> bool:
    return name.strip().partition(":")[0].lower() in _BUILT_IN


def _specify(label: str, program: Callable[..., Any], options: dict[str, str]) -> AgentSpec:
    if isinstance(program, type):
        return AgentSpec(label, Recipe.check(program.__name__, program, options, _OFFERS))
    if options:
        raise InputError(f"{label} is no class, so it takes no options. Leave them out.")
    return AgentSpec(label, program)


def _look_up(text: str) -> tuple[Callable[..., Any], dict[str, str]]:
    name, _, rest = text.partition(":")
    if name.lower() == "script" and "=" not in rest:
        return agents.Script, {"actions": rest}
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()], split_options(rest, ",")
    found = user_code.split_reference(text)
    if found is None or found[1][:1] not in ("", ":"):
        raise unknown("agent", name, _BUILT_IN, ", or give file.py:Name or module:Name")
    return user_code.load(found[0]), split_options(found[1][1:], ",")
