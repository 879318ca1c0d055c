"""The files that an agent's behaviour rests on, so that a change to one is noticed."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from dustloop.hal.files import digest
from dustloop.names import user_code

_OPTION_VALUE = re.compile(r"=([^,&]+)")


def digests(names: Iterable[str]) -> dict[str, str]:
    """Of the users' code that is loaded, and of the files that these names' options point to.

    Paths are relative where they can be, so that a project may be moved, or mounted elsewhere.
    """
    files = {Path(value.strip()) for name in names for value in _OPTION_VALUE.findall(name)}
    files.update(_users_modules())
    here = Path.cwd()
    paths = (path.relative_to(here) if path.is_relative_to(here) else path for path in files)
    return {path.as_posix(): digest(path) for path in sorted(paths) if os.path.isfile(path)}  # noqa: PTH113


def _users_modules() -> Iterator[Path]:
    """Those that were named, and those in or below their folders that are not installed."""
    yield from user_code.loaded_files
    folders = {path.parent for path in user_code.loaded_files}
    libraries = {Path(sys.prefix), Path(sys.base_prefix)}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if isinstance(file, str) and name.partition(".")[0] not in ("dustloop", "__main__"):
            parents = set(Path(file).parents)
            if parents & folders and not parents & libraries:
                yield Path(file)
