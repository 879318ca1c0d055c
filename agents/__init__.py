"""The built-in agent programs. Each runs on every robot."""

from dustloop.agents.explorer import Explorer
from dustloop.agents.simple import RandomAgent, Reflex, Script

__all__ = ["Explorer", "RandomAgent", "Reflex", "Script"]
