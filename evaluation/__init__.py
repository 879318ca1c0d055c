"""Running episodes, and judging them from outside."""
