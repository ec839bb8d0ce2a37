"""What a search minimises.

An objective turns `[adversaries, ..., seeds]` losses into `[..., seeds]` *scores*. Their mean is its value, and
to first order they change as it does, so one estimator gives every objective's gradient and margin.
"""

import abc
import dataclasses
import math
from typing import ClassVar

import numpy as np

from jaxsleep.game.errors import InputError
from jaxsleep.tuning.trials import Losses


@dataclasses.dataclass(frozen=True)
class Objective(abc.ABC):
    """A statistic of L - αL*, which is the loss itself where α is 0."""

    alpha: float
    maximised: ClassVar[bool] = False

    @property
    def measure(self) -> str:
        return {0.0: "loss", 1.0: "regret"}.get(self.alpha, f"L - {self.alpha:.4g} L*")

    @property
    def name(self) -> str:
        return f"mean {self.measure}"

    @abc.abstractmethod
    def scores(self, losses: Losses) -> np.ndarray: ...

    def check_runs(self, count: int) -> None:  # noqa: B027
        """Refuse a number of runs that is too small to estimate it from."""

    def remarks(self, start: Losses, end: Losses) -> list[str]:
        """What a reader must know about its values before and after a search."""
        return []


class Mean(Objective):
    def scores(self, losses: Losses) -> np.ndarray:
        return (losses.expected - self.alpha * losses.best).mean(axis=0)


class Worst(Objective):
    @property
    def name(self) -> str:
        return f"worst mean {self.measure}"

    def scores(self, losses: Losses) -> np.ndarray:
        return max(losses.expected - self.alpha * losses.best, key=np.mean)


@dataclasses.dataclass(frozen=True)
class Tail(Objective):
    """CVaR: the mean of the worst `share` of runs, in the form of Rockafellar and Uryasev."""

    share: float

    @property
    def name(self) -> str:
        return f"mean {self.measure} of the worst {100 * self.share:.3g}% of runs"

    def check_runs(self, count: int) -> None:
        if self.share * count < 10:
            raise InputError(
                f"A tail of {self.share:g} holds fewer than 10 of {count} runs. Raise the tail, or ask for at "
                f"least {math.ceil(5 / self.share)} pairs and {math.ceil(10 / self.share)} seeds."
            )

    def scores(self, losses: Losses) -> np.ndarray:
        values = losses.paid - self.alpha * losses.best
        threshold = np.quantile(values, 1 - self.share, method="inverted_cdf")
        return threshold + np.maximum(values - threshold, 0).mean(axis=0) / self.share


class Inflicted(Mean):
    """What an adversary seeks."""

    maximised = True

    def scores(self, losses: Losses) -> np.ndarray:
        return -super().scores(losses)


@dataclasses.dataclass(frozen=True)
class Ratio(Objective):
    """(mean L - additive) / mean L*, which counts in full only once mean L* is at least `floor`."""

    additive: float
    floor: float
    maximised = True

    @property
    def name(self) -> str:
        return f"(mean L - {self.additive:,.1f}) / mean L*"

    def scores(self, losses: Losses) -> np.ndarray:
        excess, best = losses.expected[0] - self.additive, losses.best[0]
        # Below the floor the ratio is scaled down by (L* / floor)², so that a search gains by raising L*.
        if best.mean() < self.floor:
            return -(excess * best.mean() + excess.mean() * (best - best.mean())) / self.floor**2
        ratio = excess.mean() / best.mean()
        return -(ratio + (excess - ratio * best) / best.mean())

    def remarks(self, start: Losses, end: Losses) -> list[str]:
        before, after = start.best.mean(), end.best.mean()
        notes = [f"Mean L* went from {before:,.1f} to {after:,.1f}, against a floor of {self.floor:,.1f}."]
        if low := [name for name, best in (("start", before), ("found", after)) if best < self.floor]:
            notes.append(
                f"Below the floor the ratio is scaled by (L* / floor)², as it is for: {', '.join(low)}."
            )
        return notes + ["Play more rounds."] * bool(after < self.floor)
