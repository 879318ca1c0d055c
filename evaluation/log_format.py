"""Records as the JSON messages of a log. docs/logs.md specifies them."""

from typing import Any, get_args

from dustloop.evaluation.records import End, Ending, Start, Step, Terms
from dustloop.hal.robot import PERCEPTS, Action, Pose, Report
from dustloop.sim.truth import Truth

LOG_VERSION = 1
START_TOPIC, STEP_TOPIC, END_TOPIC = "/dustloop/start", "/dustloop/step", "/dustloop/end"

Message = dict[str, Any]
_PERCEPTS_BY_TEXT = {str(percept): percept for percept in PERCEPTS}


def _object(**properties: str | Message) -> Message:
    typed = {key: {"type": of} if isinstance(of, str) else of for key, of in properties.items()}
    return {"type": "object", "properties": typed}


_POSE = _object(x_m="number", y_m="number", heading_rad="number")
_STATE: dict[str, str | Message] = {
    "next_percept": "string",
    "robot_s": "number",
    "pose": _POSE,
    "warning": "string",
    "truth": _object(pose=_POSE, at_home="boolean", dirt_removed="integer", dirt_left="integer"),
}
SCHEMAS = {
    START_TOPIC: _object(
        version="integer", agent="string", robot="string", seed="integer", **_STATE
    ),
    STEP_TOPIC: _object(step="integer", percept="string", action="string", **_STATE),
    END_TOPIC: _object(ended="string", wall_s="number", error="string"),
}
"""JSON schemas by topic, from which viewers learn what they can plot."""


def encode_start(start: Start, run: Message) -> Message:
    return {
        "version": LOG_VERSION,
        **run,
        **start.terms._asdict(),
        **_encode_state(start.report, start.truth),
    }


def decode_start(message: Message) -> Start:
    terms = Terms(bool(message.get("senses_dirt", True)), float(message.get("think_cost_per_s", 0)))
    return Start(*_decode_state(message), terms)


def encode_step(step: Step) -> Message:
    choice = {"step": step.number, "percept": str(step.percept), "action": step.action.value}
    if step.think_s:
        choice["think_s"] = step.think_s
    return choice | _encode_state(step.report, step.truth)


def decode_step(message: Message) -> Step:
    percept, action = _PERCEPTS_BY_TEXT[message["percept"]], Action(message["action"])
    return Step(
        message["step"], percept, action, *_decode_state(message), float(message.get("think_s", 0))
    )


def encode_end(end: End) -> Message:
    return end._asdict()


def decode_end(message: Message) -> End:
    if message["ended"] not in get_args(Ending):
        raise ValueError(f"unknown ending {message['ended']!r}")
    return End(message["ended"], float(message["wall_s"]), str(message["error"]))


def _encode_state(report: Report, truth: Truth | None) -> Message:
    state = {
        "next_percept": str(report.percept),
        "robot_s": float(report.clock_s),
        "pose": _encode_pose(report.pose),
    }
    if report.warning:
        state["warning"] = report.warning
    if truth:
        state["truth"] = truth._asdict() | {"pose": _encode_pose(truth.pose)}
    return state


def _decode_state(message: Message) -> tuple[Report, Truth | None]:
    report = Report(
        _PERCEPTS_BY_TEXT[message["next_percept"]],
        Pose(**message["pose"]),
        float(message["robot_s"]),
        message.get("warning", ""),
    )
    if "truth" not in message:
        return report, None
    truth = message["truth"]
    counts = int(truth["dirt_removed"]), int(truth["dirt_left"])
    return report, Truth(Pose(**truth["pose"]), bool(truth["at_home"]), *counts)


def _encode_pose(pose: Pose) -> Message:
    x_m, y_m, heading_rad = map(float, pose)  # A driver may give NumPy's numbers.
    return {"x_m": round(x_m, 4), "y_m": round(y_m, 4), "heading_rad": round(heading_rad, 4)}
