"""`dustloop/Vacuum-v0`, registered whether Gymnasium is imported before dustloop or after it."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from dustloop.hal.robot import Action

ENVIRONMENT_ID = "dustloop/Vacuum-v0"
ACTIONS = tuple(Action)
"""By their number in the action space."""


def register_on_import() -> None:
    """Importing Gymnasium here would double the start-up time of every command."""
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _Watcher())


def _register(gymnasium: ModuleType) -> None:
    gymnasium.register(
        ENVIRONMENT_ID,
        entry_point="dustloop.gym.env:VacuumEnv",
        vector_entry_point="dustloop.gym.vector_env:VacuumVectorEnv",
    )


class _Watcher:
    """Lets Gymnasium be found as usual, and registers once it has been run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "gymnasium" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
