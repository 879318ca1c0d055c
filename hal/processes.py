"""Child processes that run one of our modules, and end when their standard input does."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_EXIT_S = 3.0
_PACKAGE_PARENT = Path(__file__).absolute().parents[2]


def start_child(
    module: str, *arguments: str, pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=pass_fds,
        # -m imports from the working folder first; here it finds this very package.
        cwd=_PACKAGE_PARENT,
        # Ctrl-C is for us: the child must stay until the robot has been stopped.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def end_child(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, ValueError, subprocess.TimeoutExpired), child:
        try:
            child.communicate(timeout=_EXIT_S)
        finally:
            child.kill()
