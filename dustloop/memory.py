"""An agent's memory, kept in a file between visits."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dustloop.hal.errors import InputError
from dustloop.hal.files import read_text, replace_whole

Memory = dict[str, Any]

MEMORY_VERSION = 1
MAX_MEMORY_BYTES = 32 * 1024 * 1024
_FORMAT = "dustloop-memory"


@contextmanager
def kept_in(place: Memory | str | os.PathLike[str] | None) -> Iterator[Memory]:
    """A file is read if it exists, and written on leaving. A dictionary is used as it is."""
    if place is None or isinstance(place, dict):
        yield {} if place is None else place
        return
    path = Path(place)
    memory = _load(path) if os.path.lexists(path) else {}
    _save(path, memory)  # A place that cannot be written is found before the robot moves.
    yield memory
    _save(path, memory)


def _load(path: Path) -> Memory:
    try:
        document = json.loads(read_text(path, MAX_MEMORY_BYTES))
        version, memory = document[_FORMAT], dict(document["memory"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is no agent's memory. Name a new file, or one that is.") from None
    if version != MEMORY_VERSION:
        raise InputError(
            f"{path} has version {version!r}, and dustloop reads {MEMORY_VERSION}. "
            "Upgrade dustloop."
        )
    return memory


def _save(path: Path, memory: Memory) -> None:
    try:
        text = json.dumps({_FORMAT: MEMORY_VERSION, "memory": memory})
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cannot save the memory to {path}: {error}. Keep to JSON's types."
        ) from None
    replace_whole(path, text.encode())
