"""The built-in agents, which run on every robot, and the parts that they are made of."""

from dustloop.agents.bounce import Bounce
from dustloop.agents.designs import (
    GoalBased,
    Learning,
    Prospect,
    ReflexWithState,
    SimpleReflex,
    Skeleton,
    TableDriven,
    UtilityBased,
    tabulate,
)
from dustloop.agents.explorer import Explorer
from dustloop.agents.goals import GoalVacuum, clean_all, clean_area, go_home
from dustloop.agents.learning import LearningVacuum
from dustloop.agents.mapping import Map
from dustloop.agents.reflexes import RuleVacuum, StatefulVacuum, TableVacuum
from dustloop.agents.simple import RandomAgent, Reflex, Script
from dustloop.agents.utility import UtilityVacuum

__all__ = [
    "Bounce",
    "Explorer",
    "GoalBased",
    "GoalVacuum",
    "Learning",
    "LearningVacuum",
    "Map",
    "Prospect",
    "RandomAgent",
    "Reflex",
    "ReflexWithState",
    "RuleVacuum",
    "Script",
    "SimpleReflex",
    "Skeleton",
    "StatefulVacuum",
    "TableDriven",
    "TableVacuum",
    "UtilityBased",
    "UtilityVacuum",
    "clean_all",
    "clean_area",
    "go_home",
    "tabulate",
]
