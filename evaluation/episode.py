"""The one episode loop."""

import reprlib
import time
import traceback
from collections.abc import Callable, Sequence

from dustloop.evaluation.interrupts import Interrupts
from dustloop.evaluation.records import CUT_SHORT, End, Ending, Observer, Start, Step
from dustloop.hal.errors import RobotError
from dustloop.hal.passwords import redact
from dustloop.hal.robot import Action, Agent, Percept, Report, Robot, build
from dustloop.sim.truth import Truth

_SHUT_OFF = Action.SHUT_OFF


def default_step_limit(free_cells: int) -> int:
    return max(1000, 20 * free_cells)


class Episode:
    """One agent on one robot, from reset to the end. The caller closes the robot."""

    def __init__(
        self,
        agent: Agent,
        robot: Robot,
        truth: Callable[[], Truth | None],
        step_limit: int,
        observers: Sequence[Observer],
        *,
        senses_dirt: bool,
    ) -> None:
        self._senses_dirt = senses_dirt
        self._agent = agent
        self._robot = robot
        self._truth = truth
        self._step_limit = step_limit
        self._observers = observers
        self._interrupts = Interrupts()
        self._steps = 0
        self._error = ""

    def play(self) -> None:
        """Once the robot has been reset, observers hear of an end, whatever it is."""
        start = self._reset()
        self._percept = start.report.percept
        with self._interrupts as interrupts:
            # Signals wait while observers work, so that a log and the score hold the same steps.
            interrupts.held = True
            for observer in self._observers:
                observer.begin(start)
            started_s = time.perf_counter()
            ended: Ending | None = None
            try:
                while ended is None:
                    ended = self._round()
                wall_s = time.perf_counter() - started_s
                if ended not in CUT_SHORT:
                    interrupts.held = False
                    self._dock()
            except KeyboardInterrupt:
                ended, wall_s = "interrupted", time.perf_counter() - started_s
            interrupts.held = True
            end = End(ended, wall_s, redact(self._error))
            for observer in self._observers:
                observer.finish(end)

    def _reset(self) -> Start:
        try:
            self._robot.undock()
            report: object = self._robot.reset()
        except RobotError:
            raise
        except Exception as error:
            raise RobotError(redact(describe_fault(error))) from error
        if not (isinstance(report, Report) and isinstance(report.percept, Percept)):
            raise RobotError(
                f"the robot's driver returned {reprlib.repr(report)} from reset. "
                "Return a dustloop.hal.Report that holds a Percept."
            )
        return Start(report, self._truth(), self._senses_dirt)

    def _dock(self) -> None:
        """The score stands, whatever happens here."""
        try:
            self._robot.dock()
        except Exception as error:
            failure = f"the robot did not get back to its dock: {describe_fault(error)}"
            self._error = f"{self._error}\n{failure}".lstrip()

    def _round(self) -> Ending | None:
        """Perceive, choose, act and record. Returns the ending if this round was the last."""
        if self._steps >= self._step_limit:
            return "step_limit"
        interrupts = self._interrupts
        interrupts.held = False
        if interrupts.pending:
            return "interrupted"

        percept = self._percept
        try:
            action: object = self._agent(percept)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            action, self._error = _SHUT_OFF, f"the agent failed.\n{traceback_below_caller(error)}"
        if type(action) is not Action:
            self._error = (
                f"the agent returned {reprlib.repr(action)} at step {self._steps}, which is no "
                "action. Return a member of dustloop.Action, such as Action.FORWARD."
            )
            action = _SHUT_OFF

        try:
            report = self._robot.step(action)
            self._percept = report.percept
            step = build(Step, (self._steps, percept, action, report, self._truth()))
        except Exception as error:
            self._error = describe_fault(error)
            return "fault"

        interrupts.held = True
        self._steps += 1
        for observer in self._observers:
            observer.add(step)
        if action is _SHUT_OFF:
            return "agent_error" if self._error else "shut_off"
        return None


def describe_fault(error: Exception) -> str:
    if isinstance(error, RobotError):
        return str(error)
    return f"the robot's driver failed.\n{traceback_below_caller(error)}"


def traceback_below_caller(error: BaseException) -> str:
    """An exception from the user's code, without the frame of ours that caught it."""
    frames = error.__traceback__.tb_next if error.__traceback__ else None
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
