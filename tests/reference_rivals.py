"""Plain readings of the rival learners, in the style of `reference`."""

import collections
import itertools
import math

import numpy as np
from reference import hedge, pick
from scipy import optimize


class Mixing:
    def play(self, awake, losses, advice, draws):
        self.t = getattr(self, "t", 0) + 1
        p = np.array(self.chances(awake), float)
        p = p / p.sum() if p.any() else np.full(len(p), 1 / len(p))
        slot = pick(p, draws[0])
        self.learn(awake, np.array([losses[a] for a in awake]), p, slot)
        return awake[slot]


class Rankings(Mixing):
    """Every ranking written out. With a gamma it is EXP4, and otherwise Hedge."""

    def __init__(self, n, eta, gamma=None):
        self.places = np.argsort(list(itertools.permutations(range(n))), axis=1)
        self.totals, self.eta, self.gamma = np.zeros(len(self.places)), eta, gamma

    def chances(self, awake):
        self.tops = self.places[:, awake].argmin(axis=1)
        p = np.bincount(self.tops, hedge(self.totals, self.eta), len(awake))
        return p if self.gamma is None else (1 - self.gamma) * p + self.gamma / len(awake)

    def learn(self, awake, losses, p, slot):
        self.totals += (
            losses[self.tops] if self.gamma is None else (self.tops == slot) * losses[slot] / p[slot]
        )


class PerSet(Mixing):
    def __init__(self, eta, bandit):
        self.totals, self.eta, self.bandit = collections.defaultdict(float), eta, bandit

    def chances(self, awake):
        return hedge([self.totals[frozenset(awake), a] for a in awake], self.eta)

    def learn(self, awake, losses, p, slot):
        for index, a in enumerate(awake):
            self.totals[frozenset(awake), a] += losses[index] * (
                (index == slot) / p[slot] if self.bandit else 1
            )


class Specialists(Mixing):
    def __init__(self, weight):
        self.regrets, self.weight = collections.defaultdict(list), weight

    def chances(self, awake):
        return [self.weight(np.array(self.regrets[a])) for a in awake]

    def learn(self, awake, losses, p, slot):
        for a, loss in zip(awake, losses, strict=True):
            self.regrets[a].append(p @ losses - loss)


def ada_normal_weight(r):
    potential = [math.exp(max(r.sum() + step, 0) ** 2 / (3 * (abs(r).sum() + 1))) for step in (1, -1)]
    return (potential[0] - potential[1]) / 2


def ml_poly_weight(r):
    return max(r.sum(), 0) / (1 + (r**2).sum())


class Leader:
    """FTAL, or AUER if there is a confidence. The paper maximises rewards."""

    def __init__(self, confidence=None):
        self.rewards, self.confidence, self.t = collections.defaultdict(list), confidence, 0

    def play(self, awake, losses, advice, draws):
        self.t += 1

        def index(a):
            if not (seen := self.rewards[a]):
                return math.inf
            return np.mean(seen) + math.sqrt((self.confidence or 0) * math.log(self.t) / len(seen))

        action = max(sorted(awake), key=index)
        for a in awake if self.confidence is None else [action]:
            self.rewards[a].append(1 - losses[a])
        return action


class EXP3IX(Mixing):
    def __init__(self, n, eta, bias):
        self.totals, self.eta, self.bias = np.zeros(n), eta, bias

    def chances(self, awake):
        return hedge(self.totals, self.eta)

    def learn(self, awake, losses, p, slot):
        self.totals[slot] += losses[slot] / (p[slot] + self.bias)


def tsallis_chances(totals, rate):
    def weights(x):
        return 4 / (rate * (totals - x)) ** 2

    return weights(optimize.brentq(lambda x: weights(x).sum() - 1, totals.min() - 1e6, totals.min() - 1e-6))


class TsallisINF(EXP3IX):
    def chances(self, awake):
        return tsallis_chances(self.totals, self.eta / math.sqrt(self.t))


class PlackettLuce:
    def __init__(self, n, eta):
        self.scores, self.eta = np.zeros(n), eta

    def play(self, awake, losses, advice, draws):
        action = max(sorted(awake), key=lambda a: self.scores[a])
        won = np.array([losses[a] == min(losses.values()) for a in awake])
        self.scores[awake] += self.eta * (won / won.sum() - hedge(-self.scores[awake], 1))
        return action


class Blend:
    def __init__(self, members, draw_counts, eta):
        self.members, self.edges, self.eta, self.totals = (
            members,
            np.cumsum(draw_counts),
            eta,
            np.zeros(len(members)),
        )

    def play(self, awake, losses, advice, draws):
        shares = zip(self.members, np.split(draws, self.edges), strict=False)
        votes = [member.play(awake, losses, advice, own) for member, own in shares]
        action = votes[pick(hedge(self.totals, self.eta), draws[-1])]
        self.totals += [losses[vote] for vote in votes]
        return action


class BSFPL:
    def __init__(self, n, epsilon, gamma, beta, warmup):
        self.epsilon, self.gamma, self.beta, self.warmup = epsilon, gamma, beta, warmup
        self.counts, self.rewards, self.t = np.zeros(n), np.zeros(n), 0

    def play(self, awake, losses, advice, draws):
        self.t += 1
        leader = awake[np.argmax(self.rewards[awake] + draws[: len(awake)] / self.epsilon)]
        if self.t <= self.warmup:
            self.counts[awake] += 1
        elif draws[-2] < self.gamma:
            p = self.counts / self.warmup
            self.rewards += 1
            if (target := pick(p >= self.beta, draws[-1])) in awake:
                self.rewards[target] += len(p) * (1 - losses[target]) / (self.gamma * p[target])
                return target
        return leader


class SleepingCat:
    """With a cap on resampling it is the bandit form."""

    def __init__(self, n, k, eta, cap=None):
        self.totals, self.latest, self.k, self.eta, self.cap = np.zeros(n), np.zeros(n), k, eta, cap

    def play(self, awake, losses, advice, draws):
        exponentials = -np.log(draws.reshape(-1, self.k)[:, : len(awake)])
        action, *again = (awake[np.argmin(self.eta * self.totals[awake] - z)] for z in exponentials)
        for a in awake:
            self.latest[a] = losses[a] * (
                1 if self.cap is None else (a == action) * ([*again, action].index(action) + 1)
            )
        self.totals += self.latest
        return action


class SleepingEXP3(Mixing):
    def __init__(self, n, eta, log_term):
        self.totals, self.counts, self.eta, self.log_term = np.zeros(n), np.zeros(n), eta, log_term

    def chances(self, awake):
        return hedge(self.totals[awake], self.eta)

    def learn(self, awake, losses, p, slot):
        self.counts[awake] += 1
        n, t, action, weights = len(self.counts), self.t, awake[slot], hedge(self.totals, self.eta)
        sets = np.array([each for each in itertools.product([0, 1], repeat=n) if each[action]])
        chance = np.where(sets, self.counts / t, 1 - self.counts / t).prod(axis=1) @ (
            weights[action] / (sets @ weights)
        )
        bias = min(2 * n * math.sqrt(2 * self.log_term / t) + 8 * n * self.log_term / (3 * t), 1)
        self.totals[action] += losses[slot] / (chance + bias)
