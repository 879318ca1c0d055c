"""What calibration asks of the world outside the robot."""

from abc import ABC, abstractmethod

RUN_M = 1.0


class Operator(ABC):
    """Whoever holds the tape measure."""

    @abstractmethod
    def prepare(self, instruction: str) -> None:
        """Return once it has been done."""

    @abstractmethod
    def measure_run_m(self) -> float: ...

    @abstractmethod
    def measure_overshoot_deg(self) -> float:
        """How far past its starting heading the robot points, after turning to the left."""
