"""An Arduino with our firmware, in simavr."""
