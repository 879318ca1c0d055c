"""Generative agents, after Park and others (2023): they remember, reflect, plan and talk."""
