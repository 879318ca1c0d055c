"""A house with people in it: its file, and what happens there."""
