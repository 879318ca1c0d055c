"""What an episode leaves behind: a start, steps and an end. Measures and logs see nothing else."""

from typing import Literal, NamedTuple

from dustloop.hal.robot import Action, Percept, Report
from dustloop.sim.truth import Truth

Ending = Literal["shut_off", "step_limit", "agent_error", "fault", "interrupted"]
CUT_SHORT = ("fault", "interrupted")


class Start(NamedTuple):
    report: Report
    truth: Truth | None
    senses_dirt: bool


class Step(NamedTuple):
    number: int
    """From 0."""
    percept: Percept
    """What the agent chose the action on."""
    action: Action
    report: Report
    """After the action, as is `truth`."""
    truth: Truth | None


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
