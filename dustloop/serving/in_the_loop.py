"""A simulated chassis in another process, driven by the real driver over a real link."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from dustloop.hal.chassis import Command, Reading
from dustloop.hal.errors import DustloopError, RobotError
from dustloop.hal.links import open_link
from dustloop.hal.wire_chassis import WireChassis
from dustloop.sim.truth import SimulatedChassis, Truth

_EXIT_S = 3.0
_PACKAGE_PARENT = Path(__file__).absolute().parents[2]


class InTheLoop(SimulatedChassis):
    """The server's standard input and output are the side channel, for set-up and truth.

    The server ends when that input does, so it cannot outlive this process, even after a kill.
    """

    def __init__(
        self, open_chassis: Callable[[], SimulatedChassis], where: str, ca: str | None = None
    ) -> None:
        ca = str(Path(ca).absolute()) if ca else None
        with ExitStack() as stack:
            self._server = subprocess.Popen(
                [sys.executable, "-m", "dustloop.serving.server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # -m imports from the working folder first; here it finds this very package.
                cwd=_PACKAGE_PARENT,
                # Ctrl-C is for us: the server must stay until the robot has been stopped.
                start_new_session=True,
            )
            stack.callback(self._end_server)
            address = self._ask((open_chassis, where, ca))
            link = open_link(where if "://" in where else address, ca=ca)
            self._wire = stack.enter_context(WireChassis(link))
            self._resources = stack.pop_all()

    def exchange(self, command: Command) -> Reading:
        return self._wire.exchange(command)

    def stop(self) -> None:
        self._wire.stop()

    def truth(self) -> Truth:
        truth: Truth = self._ask("truth")
        return truth

    def close(self) -> None:
        self._resources.close()

    def _ask(self, request: object) -> Any:
        assert self._server.stdin
        assert self._server.stdout
        try:
            pickle.dump(request, self._server.stdin)
            self._server.stdin.flush()
            answer = pickle.load(self._server.stdout)
        except (OSError, EOFError):
            raise RobotError("the simulated robot's process ended unexpectedly.") from None
        if isinstance(answer, DustloopError):
            raise answer
        return answer

    def _end_server(self) -> None:
        with suppress(OSError), self._server as server:
            try:
                server.communicate(timeout=_EXIT_S)
            except subprocess.TimeoutExpired:
                pass
            finally:
                server.kill()
