"""Reading a log, whole or cut off at any byte."""

import json
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader

from dustloop.evaluation import log_format
from dustloop.evaluation.log_format import END_TOPIC, LOG_VERSION, START_TOPIC, STEP_TOPIC
from dustloop.evaluation.records import End, Observer
from dustloop.hal.errors import InputError

MAX_RECORD_BYTES = 64 * 1024 * 1024
_MAGIC = b"\x89MCAP0\r\n"
_UNREADABLE = (McapError, struct.error, ValueError, KeyError, TypeError, RecursionError)


def read_log(path: Path, observer: Observer) -> None:
    """Show the observer the logged episode. One with no end was interrupted."""
    try:
        with path.open("rb") as file:
            _play_back(file, observer)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _play_back(file: BinaryIO, observer: Observer) -> None:
    is_whole = _check_framing(file)
    started_ns: int | None = None
    steps, wall_s = 0, 0.0
    end: End | None = None
    try:
        for topic, time_ns, message in _messages(file):
            if topic == START_TOPIC and started_ns is None:
                _check_version(message["version"])
                observer.begin(log_format.decode_start(message))
                started_ns = time_ns
            elif topic == STEP_TOPIC and started_ns is not None and message["step"] == steps:
                observer.add(log_format.decode_step(message))
                steps, wall_s = steps + 1, (time_ns - started_ns) / 1e9
            elif topic == END_TOPIC and end is None:
                end = log_format.decode_end(message)
            else:
                raise ValueError("its messages are out of order")
    except _UNREADABLE as error:
        if is_whole or not _only_zeros_remain(file):
            cause = "a record is too long" if isinstance(error, EndOfFile) else error
            raise InputError(
                f"the log is damaged ({cause}), found after {steps} steps. Use another copy."
            ) from None
    if started_ns is None:
        raise InputError(
            "this MCAP file holds no dustloop run. Give a log that `dustloop run` wrote."
            if is_whole
            else "the log was cut short before its run began, so there is nothing to score."
        )
    observer.finish(end or End("interrupted", wall_s))


def _messages(file: BinaryIO) -> Iterator[tuple[str, int, log_format.Message]]:
    topics: dict[int, str] = {}
    for record in StreamReader(
        file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
    ).records:
        if isinstance(record, Channel) and record.topic in log_format.SCHEMAS:
            topics[record.id] = record.topic
        elif isinstance(record, Message) and record.channel_id in topics:
            yield topics[record.channel_id], record.log_time, json.loads(record.data)


def _check_framing(file: BinaryIO) -> bool:
    """Refuse what is no MCAP file, and say whether its writer finished it."""
    if not _MAGIC.startswith(file.read(len(_MAGIC))):
        raise InputError("this is no MCAP file. Give a log that `dustloop run` wrote.")
    size = file.seek(0, os.SEEK_END)
    file.seek(max(len(_MAGIC), size - len(_MAGIC)))
    is_whole = file.read() == _MAGIC
    file.seek(0)
    return is_whole


def _only_zeros_remain(file: BinaryIO) -> bool:
    """A kill leaves nothing after a torn record, and a power cut may leave zeros."""
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 16), b""))


def _check_version(version: object) -> None:
    if version != LOG_VERSION:
        raise InputError(
            f"this log has version {version!r}, and dustloop reads {LOG_VERSION}. Upgrade dustloop."
        )
