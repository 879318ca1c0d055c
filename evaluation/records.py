"""What an episode leaves behind: a start, steps and an end. Measures and logs see nothing else."""

from typing import Literal, NamedTuple

from dustloop.hal.robot import Action, Percept, Report
from dustloop.sim.truth import Truth

Ending = Literal["shut_off", "step_limit", "agent_error", "fault", "interrupted"]
CUT_SHORT = ("fault", "interrupted")


class Terms(NamedTuple):
    """What a measure must know besides the steps."""

    senses_dirt: bool = True
    think_cost_per_s: float = 0.0


class Start(NamedTuple):
    report: Report
    truth: Truth | None
    terms: Terms


class Step(NamedTuple):
    number: int
    """From 0."""
    percept: Percept
    """What the agent chose the action on."""
    action: Action
    report: Report
    """After the action, as is `truth`."""
    truth: Truth | None
    think_s: float
    """Timed only where the score charges for it."""


class End(NamedTuple):
    ended: Ending
    wall_s: float
    error: str = ""


class Observer:
    """Follows an episode, live or from its log."""

    def begin(self, start: Start) -> None:
        pass

    def add(self, step: Step) -> None:
        pass

    def finish(self, end: End) -> None:
        pass
