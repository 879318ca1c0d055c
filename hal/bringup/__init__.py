"""Checking and measuring a robot that has just been built."""
