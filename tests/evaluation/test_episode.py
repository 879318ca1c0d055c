import asyncio
import sys

import pytest

import dustloop
from dustloop import Action, AgentError, RobotError
from parts import IdealChassis
from shell import cli_json, write


def spin(percept):
    return Action.LEFT


@pytest.mark.parametrize(("n", "limit"), [(6, 1000), (10, 2000)])
def test_the_step_limit_grows_with_the_floor(n, limit):
    result = dustloop.run(spin, f"square:n={n}")
    assert (result.steps, result.ended, result.score) == (limit, "step_limit", -limit)


def test_being_away_at_the_limit_costs_as_shutting_off_there():
    assert dustloop.run("script:FF", steps=2).score == dustloop.run("script:F").score == -1002


def test_an_agent_that_crashes_shuts_off_where_it_stood():
    def agent(percept):
        return {True: Action.FORWARD}[percept.home]

    result = dustloop.run(agent)
    assert (result.ended, result.actions, result.score) == ("agent_error", "FX", -1002)
    assert "in agent" in result.error
    assert result.error.count("File ") == 1


def test_parity_blames_an_agent_that_does_not_repeat_itself():
    code = (
        "import dustloop\nturns = iter('LLLR')\ndef agent(_): return dustloop.Action(next(turns))"
    )
    agent = write("agent.py", code) + ":agent"
    report = cli_json("parity", "--agent", agent, "--robots", "grid,grid", "--steps", 2, exits=1)
    assert report["first_divergence"].items() >= {"step": 1, "what": "action"}.items()


def test_any_way_out_of_an_agent_is_its_failure():
    class Quitter:
        def __init__(self):
            sys.exit(0)

    def cancelled(percept):
        raise asyncio.CancelledError("http://localhost:80 gave a @ b; mqtt://lab:secret@host")

    with pytest.raises(AgentError, match="SystemExit"):
        dustloop.run(Quitter)
    result = dustloop.run(cancelled)
    assert result.ended == "agent_error"
    assert result.error.endswith("http://localhost:80 gave a @ b; mqtt://lab:***@host")


def test_a_driver_that_fails_at_the_start_is_a_robot_error():
    class Unplugged(IdealChassis):
        def exchange(self, command):
            raise OSError("unplugged")

    with pytest.raises(RobotError, match="OSError: unplugged"):
        dustloop.run("reflex", robot=Unplugged())


def test_a_driver_that_fails_to_close_costs_no_result(caplog):
    code = """
from parts import IdealChassis
class Stubborn(IdealChassis):
    def close(self):
        raise OSError
"""
    robot = write("driver.py", code) + ":Stubborn"
    assert dustloop.run("script:L", robot=robot, profile=IdealChassis.PROFILE).score == -2
    assert "check that the robot has stopped" in caplog.text
