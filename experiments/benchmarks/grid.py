"""The benchmark's cells, and the rounds that every contender plays in each."""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

import jaxsleep as js

GAP, SPREAD, MANY_SEEDS = 0.2, 2.0, 1024


class Rounds(NamedTuple):
    """A cell's adversary as plain arrays. Where seeds draw their own rounds, the tables have one unused row.

    Attributes:
        awake: `[T, K]` ascending ids.
        losses: `[T, K]`, the slots' losses.
        winners: `[T, 2]`, the ids that finish first and second.
        advice: `[T, N]` arms.
        means: `[K]`, each arm's mean loss.
        strengths: `[seeds, N]`.
    """

    awake: np.ndarray
    losses: np.ndarray
    winners: np.ndarray
    advice: np.ndarray
    means: np.ndarray
    strengths: np.ndarray


@dataclasses.dataclass(frozen=True)
class Cell:
    """`n` actions or experts, `k` awake actions or arms, and whether each seed draws its `own` rounds."""

    learner: str
    n: int
    k: int
    own: bool
    seeds: int
    rounds: int

    @property
    def name(self) -> str:
        return f"{self.learner} N={self.n} K={self.k} {'own' if self.own else 'replayed'} seeds={self.seeds}"

    @property
    def races(self) -> bool:
        return self.learner not in ("Hedge", "EXP3", "EXP4")

    @property
    def rates(self) -> dict[str, float]:
        """Fixed, so that a shorter run of a slow contender is the start of the same game."""
        bandit = {"eta": 0.1 / math.sqrt(self.k), "gamma": 0.05}
        special = {"Hedge": {"eta": 0.05}, "EXP3": bandit, "EXP4": bandit, "Level": {}}
        return (special | {"BanditHATT": {"eta": 0.2 / self.k, "gamma": 0.2}}).get(self.learner, {"eta": 1.0})

    @functools.cached_property
    def data(self) -> Rounds:
        generator, length = np.random.default_rng(0), 1 if self.own else self.rounds
        means, log_strengths = np.linspace(0.3, 0.7, self.k), SPREAD * generator.normal(size=self.n)
        awake = np.sort(generator.random((length, self.n)).argsort(axis=1)[:, : self.k])
        finish = log_strengths[awake] + generator.gumbel(size=awake.shape)
        winners = np.take_along_axis(awake, (-finish).argsort(axis=1)[:, :2], axis=1)
        advice, coins = generator.integers(self.k, size=(length, self.n)), generator.random(awake.shape)
        if self.learner == "Level":  # On binary losses it would be deterministic.
            losses = 1 / (1 + np.exp(finish))
        elif self.races:
            losses = (awake != winners[:, :1]) & ((awake != winners[:, 1:]) | (self.learner != "HOPP"))
        else:
            losses = coins < (
                0.5 - GAP * (np.arange(self.k) == advice[:, :1]) if self.learner == "EXP4" else means
            )
        strengths = np.exp(SPREAD * generator.normal(size=(self.seeds, self.n)))
        fields = awake, losses, winners, advice, means, strengths
        return Rounds(*(x.astype(np.int32 if x.dtype.kind == "i" else np.float32) for x in fields))

    @functools.cached_property
    def players(self) -> tuple[js.Learner, js.Adversary]:
        return getattr(js, self.learner)(**self.rates), self._generator() if self.own else self._replay()

    def _generator(self) -> js.Adversary:
        if self.races:
            return js.HorseRace(self.n, self.k, 2 if self.learner == "HOPP" else 1, spread=SPREAD)
        return (
            js.PlantedExpert(self.k, self.n, gap=GAP)
            if self.learner == "EXP4"
            else js.Bernoulli(means=self.data.means)
        )

    def _replay(self) -> js.Replay:
        if not self.races:
            return js.Replay(self.data.losses, self.data.advice if self.learner == "EXP4" else None)
        table = np.full((self.rounds, self.n), np.nan, np.float32)
        np.put_along_axis(table, self.data.awake, self.data.losses, axis=1)
        return js.Replay(table)


# Sizes of each learner as (N, K, seeds, rounds), each against both kinds of adversary.
SIZES = {
    "Hedge": [(4, 4, 100_000, 500), (37, 37, 4096, 2000), (1024, 1024, 1024, 500)],
    "EXP3": [(10, 10, 4096, 4000), (101, 101, 2000, 2000), (1024, 1024, 1024, 500)],
    "EXP4": [(9, 2, 10_000, 1000), (33, 5, 4096, 1000), (256, 16, 1024, 1000)],
    "Level": [(5, 2, 100_000, 300), (32, 8, 4096, 4000), (1024, 40, 1024, 4000)],
    "HATT": [(4, 2, 100_000, 300), (32, 8, 4096, 4000), (128, 16, 2048, 4000), (1024, 40, 1024, 4000)],
    "BanditHATT": [(12, 3, 10_000, 2000), (32, 8, 4096, 4000), (101, 13, 1024, 10_000)],
    "HOPP": [(8, 4, 4096, 1000), (13, 7, 1024, 1000), (32, 9, 1024, 1000)],
}
FEW_SEEDS = [
    Cell(learner, n, k, own, seeds, rounds)
    for learner, n, k, own in [("EXP3", 10, 10, False), ("HATT", 32, 8, True)]
    for seeds, rounds in [(1, 1_000_000), (10, 200_000), (100, 50_000)]
]
CELLS = [
    Cell(learner, n, k, own, seeds, rounds)
    for learner, sizes in SIZES.items()
    for n, k, seeds, rounds in sizes
    for own in (False, True)
] + FEW_SEEDS
GPU_CELLS = [Cell("EXP3", 10, 10, False, 2**20, 2000), Cell("HATT", 32, 8, False, 2**20, 2000)]
