"""Random tables for tests."""

import numpy as np


def random_table(rounds, n, *, seed=0, asleep=0.4, binary=False):
    """[T, N] losses with exact zeros and ones among them, and somebody awake in every round."""
    generator = np.random.default_rng(seed)
    losses = np.clip(generator.uniform(-0.6, 0.6, (rounds, n)) + generator.random(n), 0, 1)
    sleeping = generator.random((rounds, n)) < asleep
    sleeping[np.arange(rounds), generator.integers(n, size=rounds)] = False
    return np.where(sleeping, np.nan, losses.round() if binary else losses)
