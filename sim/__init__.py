"""Simulated worlds and robots."""
