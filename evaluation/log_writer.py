"""Writing an MCAP log that survives its writer."""

import errno
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcap.writer import CompressionType, Writer

from dustloop.evaluation import log_format
from dustloop.evaluation.log_format import END_TOPIC, START_TOPIC, STEP_TOPIC, Message
from dustloop.evaluation.records import End, Observer, Start, Step
from dustloop.hal.errors import InputError
from dustloop.hal.files import check_unused
from dustloop.hal.resource import Resource

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class LogWriter(Observer, Resource):
    """Unchunked, and flushed after each step: a chunk would be lost with the process.

    `run` describes the run. `durable` also waits for the disk, against a power cut. The file is
    made when the episode begins, so that a robot that fails to start leaves none.
    """

    def __init__(self, path: Path, run: Message, *, durable: bool) -> None:
        check_unused(path)
        self._path = path
        self._run = run
        self._durable = durable
        self._file: BinaryIO | None = None

    def begin(self, start: Start) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
        except OSError as error:
            raise self._failure(error) from None
        self._mcap = Writer(
            self._file, use_chunking=False, compression=CompressionType.NONE, enable_data_crcs=True
        )
        self._mcap.start(library="dustloop")
        self._channels = {topic: self._register(topic) for topic in log_format.SCHEMAS}
        # Messages are timed from one look at the wall clock, which may jump during a run.
        self._epoch_ns = time.time_ns() - time.monotonic_ns()
        self._write(START_TOPIC, log_format.encode_start(start, self._run))

    def add(self, step: Step) -> None:
        self._write(STEP_TOPIC, log_format.encode_step(step))

    def finish(self, end: End) -> None:
        self._write(END_TOPIC, log_format.encode_end(end), is_last=True)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # Only after a failed write, which has been reported.
                self._file.close()

    def _register(self, topic: str) -> int:
        schema = json.dumps(log_format.SCHEMAS[topic]).encode()
        name = topic.strip("/").replace("/", ".")
        schema_id = self._mcap.register_schema(name, "jsonschema", schema)
        return self._mcap.register_channel(topic, "json", schema_id)

    def _write(self, topic: str, message: Message, *, is_last: bool = False) -> None:
        assert self._file is not None
        now_ns = self._epoch_ns + time.monotonic_ns()
        try:
            self._mcap.add_message(
                self._channels[topic], now_ns, _to_json(message).encode(), now_ns
            )
            if is_last:
                self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            if self._durable:
                os.fsync(self._file.fileno())
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> InputError:
        advice = "Free some space" if error.errno == errno.ENOSPC else "Check its folder"
        return InputError(
            f"cannot write the log {self._path}: {error.strerror}. "
            f"{advice}, or choose another place with --log."
        )
