"""What every driver must do."""

import math
from contextlib import contextmanager

import pytest

from dustloop import Action, RobotError
from dustloop.hal import Chassis, Command, Profile
from dustloop.hal.pilot import Pilot
from dustloop.names.robots import resolve_robot
from dustloop.sim.worlds.text import parse_world
from needs import need_robot

CHASSIS = ["bullet", "bullet?realtime=1", "bullet+serial", "bullet+mqtt"]
ROBOTS = ["grid", *CHASSIS]
ROOM = parse_world(".F\nH*")


@contextmanager
def opened(name):
    need_robot(name)
    with resolve_robot(name).open(ROOM, Profile(), ROOM.cell_m) as driver:
        yield driver


@pytest.fixture(params=CHASSIS)
def chassis(request):
    with opened(request.param) as driver:
        yield driver


@pytest.fixture(params=ROBOTS)
def robot(request):
    with opened(request.param) as driver:
        is_chassis = isinstance(driver, Chassis)
        yield Pilot(driver, Profile(), ROOM.cell_m, aligned=True) if is_chassis else driver


def hold(chassis, command, ticks):
    return [chassis.exchange(command) for _ in range(ticks)][-1]


def test_a_robot_follows_the_rules(robot):
    start = robot.reset()
    assert (str(start.percept), start.pose) == ("001", (0, 0, 0))
    reports = [robot.step(Action(letter)) for letter in "FFSLFLF"]
    percepts = [str(report.percept) for report in reports]
    assert percepts == ["010", "110", "000", "000", "100", "000", "001"]
    assert reports[0].pose == pytest.approx((0.5, 0, 0), abs=0.03)
    assert reports[4].pose == pytest.approx((0.5, 0, math.pi / 2), abs=0.03)
    clocks_s = [report.clock_s for report in [start, *reports]]
    assert clocks_s == sorted(set(clocks_s))


def test_a_robot_refuses_to_start_away_from_home(robot):
    robot.reset()
    robot.step(Action.FORWARD)
    with pytest.raises(RobotError, match="home"):
        robot.reset()
    robot.close()
    robot.close()


def test_a_chassis_counts_forward_and_left_as_positive(chassis):
    before = chassis.exchange(Command())
    after = hold(chassis, Command(-100, 100), 20)
    assert after.clock_ms > before.clock_ms
    assert after.left_counts < before.left_counts
    assert after.right_counts > before.right_counts
    assert after.gyro_mdeg > before.gyro_mdeg + 5000


def test_a_bump_blocks_forward_motion_only(chassis):
    assert any(chassis.exchange(Command(200, 200)).bump for _ in range(400))
    pressed = hold(chassis, Command(200, 200), 15)
    pushed = hold(chassis, Command(200, 200), 10)
    assert pushed.bump
    assert pushed.left_counts == pytest.approx(pressed.left_counts, abs=3)
    backed = hold(chassis, Command(-100, -100), 20)
    assert not backed.bump
    assert backed.left_counts < pushed.left_counts - 30


def test_a_chassis_goes_on_after_a_stop_but_not_after_closing(chassis):
    before = chassis.exchange(Command(100, 100))
    chassis.stop()
    assert hold(chassis, Command(100, 100), 15).left_counts > before.left_counts
    chassis.close()
    chassis.close()
    with pytest.raises(RobotError):
        chassis.exchange(Command())
