"""What a simulator knows and a robot cannot. It goes to measures and logs, never to the pilot."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from dustloop.hal.chassis import Chassis
from dustloop.hal.robot import Pose


class Truth(NamedTuple):
    pose: Pose
    at_home: bool
    dirt_removed: int
    dirt_left: int


class Simulated(ABC):
    """A robot or chassis whose world can be asked what really happened."""

    @abstractmethod
    def truth(self) -> Truth: ...


class SimulatedChassis(Chassis, Simulated):
    pass
