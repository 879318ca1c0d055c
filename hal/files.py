"""Users' files: limits on size, no overwriting, and errors that name the file."""

import os
from contextlib import suppress
from pathlib import Path

from dustloop.hal.errors import InputError


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit_bytes:
        raise InputError(
            f"{path} is larger than {limit_bytes // 1024:,} KiB, the limit for its kind. "
            "Check that it is the right file."
        )
    return content


def read_text(path: Path, limit_bytes: int) -> str:
    try:
        return read_bytes(path, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def check_unused(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, content: bytes) -> None:
    check_unused(path)
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another name.") from None


def replace_whole(path: Path, content: bytes) -> None:
    """A kill leaves the old file or the new one, never a part of either."""
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another name.") from None
