"""What a search minimises.

An objective turns `[adversaries, ..., seeds]` losses into `[..., seeds]` *scores*. Their mean is its value, and
to first order they change as it does, so one estimator gives every objective's gradient and margin.
"""

import abc
import dataclasses
from typing import ClassVar

import numpy as np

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

    def remarks(self, losses: Losses) -> list[str]:
        """What a reader must know about the value of these losses."""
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

    def remarks(self, losses: Losses) -> list[str]:
        best = f"Mean L* is {losses.best.mean():,.1f}"
        if losses.best.mean() >= self.floor:
            return [f"{best}, against a floor of {self.floor:,.1f}."]
        return [
            f"{best}, below its floor of {self.floor:,.1f}, so the ratio is scaled down. Play more rounds."
        ]
