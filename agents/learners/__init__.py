"""Reward-driven agents: an observation and a reward in, an action out."""
