"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "advice", "failed", "skipped"]
    detail: str


def judge(check: str, passed: bool, if_ok: str, if_not: str) -> Finding:
    return Finding(check, "ok", if_ok) if passed else Finding(check, "failed", if_not)


def needs_real_time(check: str) -> Finding:
    return Finding(check, "skipped", "its clock waits for commands; give a simulation realtime=1")
