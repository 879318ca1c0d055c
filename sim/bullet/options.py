"""How a simulated body is shown and paced, and how it differs from its profile."""

from dataclasses import dataclass

from dustloop.hal.errors import InputError, unknown

CLIFF, WHEEL_DROP, FLAT_BATTERY = "cliff", "wheel-drop", "flat-battery"
DEAD_LEFT_ENCODER, DEAD_RIGHT_ENCODER = "dead-left-encoder", "dead-right-encoder"
MOTOR_FAULTS = {"stall": (0, 0), "swapped-left-motor": (-1, 1), "swapped-right-motor": (1, -1)}
"""What each makes of the left and the right motor's drive."""
_FAULTS = (CLIFF, WHEEL_DROP, FLAT_BATTERY, DEAD_LEFT_ENCODER, DEAD_RIGHT_ENCODER, *MOTOR_FAULTS)
_RANGES = {
    "wheel_scale": (0.5, 2),
    "base_scale": (0.5, 1.4),
    "gyro_scale": (0, 2),
    "gyro_bias": (-20, 20),
}


@dataclass(frozen=True)
class BodyOptions:
    """The query of every `bullet` robot. docs/robots.md explains each."""

    gui: bool = False
    realtime: bool = False
    dock: bool = False
    wheel_scale: float = 1.0
    base_scale: float = 1.0
    gyro_scale: float = 1.0
    gyro_bias: float = 0.0
    fault: str = ""
    fault_at: float = 0.0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")
        if self.fault and self.fault not in _FAULTS:
            raise unknown("fault", self.fault, _FAULTS)


PERFECT = BodyOptions()
