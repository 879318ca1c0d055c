"""The wire protocol's frames, as docs/protocol.md specifies them."""

import re
from binascii import crc_hqx
from enum import IntEnum

from dustloop.hal.chassis import Reading, wrap32

PROTOCOL_VERSION = 1
MAX_LINE_BYTES = 96
SEQUENCE_MODULUS = 0x10000
MAX_SPEED_MM_S = 32767
LEASE_S = 2.0
"""A session lapses when its host has been silent this long."""

HELLO, DRIVE, KEEP_ALIVE, BYE, STOP_ALL = b"H", b"D", b"K", b"B", b"S"
WELCOME, READING, REFUSAL = b"W", b"R", b"E"
_FIELD_COUNTS = {
    HELLO: 2,  # host, version
    DRIVE: 5,  # session, sequence, left, right, suction
    KEEP_ALIVE: 1,  # session
    BYE: 1,  # session
    STOP_ALL: 0,
    WELCOME: 4,  # host, version, session, boot
    READING: 8,  # session, sequence, clock, left, right, gyro, dirt, flags
    REFUSAL: 3,  # host or session, reason, boot
}
_BUMP, _HOME, _TIMED_OUT = 1, 2, 4
_LINE = re.compile(rb"([A-Z](?: -?[0-9]{1,10})*)\*([0-9A-F]{4})\r?\n?")


class Refusal(IntEnum):
    BUSY = 1
    LAPSED = 2
    STOPPED = 3
    UNKNOWN_SESSION = 4
    FAULT = 5


def encode(kind: bytes, *fields: int) -> bytes:
    body = kind + b" %d" * len(fields) % fields
    return b"%b*%04X\n" % (body, crc_hqx(body, 0xFFFF))


def decode(line: bytes) -> tuple[bytes, list[int]] | None:
    """A frame's kind and fields, or None for anything else.

    Fields past those of this version are dropped, so that later versions can add some.
    """
    match = _LINE.fullmatch(line)
    if match is None or match.end(2) > MAX_LINE_BYTES:
        return None
    body, crc = match.groups()
    if crc_hqx(body, 0xFFFF) != int(crc, 16):
        return None
    kind, *words = body.split()
    fields = list(map(int, words))
    count = _FIELD_COUNTS.get(kind)
    if count is None or len(fields) < count:
        return None
    if fields and (min(fields) < -0x8000_0000 or max(fields) > 0x7FFF_FFFF):
        return None
    return kind, fields[:count]


def reading_to_fields(reading: Reading) -> tuple[int, ...]:
    clock_ms, left, right, gyro_mdeg, dirt_level, bump, home, timed_out = reading
    flags = bump * _BUMP | home * _HOME | timed_out * _TIMED_OUT
    return wrap32(clock_ms), wrap32(left), wrap32(right), wrap32(gyro_mdeg), dirt_level, flags


def reading_from_fields(fields: list[int]) -> Reading:
    clock_ms, left, right, gyro_mdeg, dirt_level, flags = fields
    bump, home, timed_out = flags & _BUMP > 0, flags & _HOME > 0, flags & _TIMED_OUT > 0
    return Reading(clock_ms, left, right, gyro_mdeg, dirt_level, bump, home, timed_out)
