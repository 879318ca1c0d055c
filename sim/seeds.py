"""One seed, many independent random streams."""

import random


def stream(seed: int, purpose: str) -> random.Random:
    """Python keeps seeding from text, and `random()`, the same in every version.

    Worlds draw with `random()` alone, so a seed gives the same world in every release.
    """
    return random.Random(f"{seed}/{purpose}")
