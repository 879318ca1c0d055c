"""One seed, many independent random streams."""

import random
from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def stream(seed: int, purpose: str) -> random.Random:
    """Python keeps seeding from text, and `random()`, the same in every version.

    Worlds draw with `random()` alone, so a seed gives the same world in every release.
    """
    return random.Random(f"{seed}/{purpose}")


def between(low: int, high: int, rng: random.Random) -> int:
    """Both ends included."""
    return low + int(rng.random() * (high - low + 1))


def shuffled(items: Iterable[_Item], rng: random.Random) -> list[_Item]:
    return sorted(items, key=lambda _: rng.random())
