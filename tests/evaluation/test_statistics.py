import random

import pytest

from dustloop.evaluation.statistics import estimate


@pytest.mark.parametrize(
    ("count", "t"), [(2, 12.706), (4, 3.182), (5, 2.776), (10, 2.262), (101, 1.984)]
)
def test_the_interval_is_students(count, t):
    samples = [1.0] + [0.0] * (count - 1)
    assert estimate([(1, samples)]) == pytest.approx((1 / count, t / count), rel=0.001)


def test_a_mix_of_unlike_classes_is_covered_95_times_in_100():
    rng, covered = random.Random(0), 0
    for _ in range(2000):
        wide, narrow = [rng.gauss(1000, 90) for _ in range(5)], [rng.gauss(0, 9) for _ in range(15)]
        mean, margin = estimate([(1, wide), (3, narrow)])
        covered += abs(mean - 250) <= margin
    assert 0.93 <= covered / 2000 <= 0.97


def test_one_sample_establishes_nothing():
    assert estimate([(1, [5])]).to_json() == {"mean": 5, "ci95": None}
    assert not estimate([(1, [5]), (1, [])]).is_established
