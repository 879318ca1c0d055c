"""What every driver must do."""

import math
from contextlib import ExitStack
from dataclasses import replace

import pytest

from dustloop import Action, RobotError
from dustloop.hal import Chassis, Command
from dustloop.hal.pilot import Pilot
from dustloop.names.robots import resolve_robot
from dustloop.sim.worlds.text import parse_world
from needs import need_robot

CHASSIS = [
    *("bullet", "bullet?realtime=1", "bullet+serial", "bullet+mqtt", "bullet+avr", "bullet+roomba"),
    *("examples/ros_arduino_bridge.py", "examples/mqtt_topics.py"),
]
ROBOTS = ["grid", *CHASSIS]
ROOM = parse_world(".F\nH*")


@pytest.fixture
def driver_and_profile(name, request):
    need_robot("bullet" if name.startswith("examples") else name)
    with ExitStack() as stack:
        if name.startswith("examples"):
            from owned_robots import stand_in_for

            name = stack.enter_context(stand_in_for(name, ROOM, request))
        spec = resolve_robot(name)
        profile = replace(spec.default_profile, has_dirt_sensor=True)
        yield stack.enter_context(spec.open(ROOM, profile, ROOM.cell_m)), profile


def as_robot(driver, profile):
    is_chassis = isinstance(driver, Chassis)
    return Pilot(driver, profile, ROOM.cell_m, aligned=True) if is_chassis else driver


def hold(chassis, command, ticks):
    return [chassis.exchange(command) for _ in range(ticks)][-1]


@pytest.mark.parametrize("name", ROBOTS)
def test_a_robot_follows_the_rules(driver_and_profile):
    robot = as_robot(*driver_and_profile)
    start = robot.reset()
    assert str(start.percept) == "001"
    assert start.pose == pytest.approx((0, 0, 0), abs=0.001)
    reports = [robot.step(Action(letter)) for letter in "FFSLFLF"]
    percepts = [str(report.percept) for report in reports]
    assert percepts == ["010", "110", "000", "000", "100", "000", "001"]
    assert reports[0].pose == pytest.approx((0.5, 0, 0), abs=0.05)
    assert reports[4].pose == pytest.approx((0.5, 0, math.pi / 2), abs=0.05)
    clocks_s = [report.clock_s for report in [start, *reports]]
    assert clocks_s == sorted(set(clocks_s))

    for letter in "RF":
        robot.step(Action(letter))
    with pytest.raises(RobotError, match="home"):
        robot.reset()


@pytest.mark.parametrize("name", CHASSIS)
def test_a_chassis_keeps_its_promises(driver_and_profile):
    """In one go, since opening some of these takes seconds."""
    chassis, profile = driver_and_profile
    mm = 0.001 / profile.metres_per_count

    before = chassis.exchange(Command())
    turned = hold(chassis, Command(-100, 100), 8)
    assert turned.clock_ms > before.clock_ms
    assert turned.left_counts < before.left_counts, "forward counts up"
    assert turned.right_counts > before.right_counts
    assert (turned.gyro_mdeg > before.gyro_mdeg + 1000) == profile.has_gyro, "left counts up"
    hold(chassis, Command(100, -100), 8)
    chassis.stop()

    assert any(chassis.exchange(Command(200, 200)).bump for _ in range(600))
    pressed = hold(chassis, Command(200, 200), 20)
    pushed = hold(chassis, Command(200, 200), 10)
    assert pushed.bump
    assert pushed.left_counts == pytest.approx(pressed.left_counts, abs=mm), "a bump blocks forward"
    backed = hold(chassis, Command(-100, -100), 20)
    assert not backed.bump
    assert backed.left_counts < pushed.left_counts - 5 * mm, "but not backward"

    chassis.close()
    chassis.close()
    with pytest.raises(RobotError):
        chassis.exchange(Command())
