"""The papers read plainly, one seed and one round at a time, sharing no code with the package.

A learner here is told the awake actions in slot order, their losses, the advice, and the round's draws.
"""

import collections
import itertools
import math

import numpy as np


def pick(weights, draw):
    """The index whose share of the unit interval holds the draw."""
    cumulative = np.cumsum(weights)
    return int(np.searchsorted(cumulative, draw * cumulative[-1], side="right"))


def hedge(losses, eta):
    weights = np.exp(-eta * (np.asarray(losses, float) - min(losses)))
    return weights / weights.sum()


def rounds_of(trace, row):
    for t, ids in enumerate(trace.ids[row]):
        awake = [int(action) for action in ids if action >= 0]
        losses = dict(zip(awake, trace.losses[row, t].astype(float), strict=False))
        advice = None if trace.advice is None else trace.advice[row, t]
        yield awake, losses, advice, trace.draws[row, t].astype(float)


def ranking_loss(table, order):
    """What a ranking loses on a [T, N] table with NaN for asleep."""
    ranked = np.asarray(table)[:, list(order)]
    return ranked[np.arange(len(ranked)), np.isnan(ranked).argmin(axis=1)].sum()


def best_ranking_loss(table):
    return min(ranking_loss(table, order) for order in itertools.permutations(range(np.shape(table)[1])))


class Uniform:
    def play(self, awake, losses, advice, draws):
        return awake[math.floor(draws[0] * len(awake))]


class Hedge:
    def __init__(self, n, eta):
        self.totals, self.eta = np.zeros(n), eta

    def play(self, awake, losses, advice, draws):
        action = pick(hedge(self.totals, self.eta), draws[0])
        self.totals += [losses[a] for a in awake]
        return action


class EXP4:
    """With no advice it is EXP3: expert e always advises arm e."""

    def __init__(self, m, eta, gamma):
        self.totals, self.eta, self.gamma = np.zeros(m), eta, gamma

    def play(self, awake, losses, advice, draws):
        k, p = len(awake), hedge(self.totals, self.eta)
        shares = np.eye(k) if advice is None else np.eye(k)[advice] if advice.ndim == 1 else advice
        q = (1 - self.gamma) * p @ shares + self.gamma / k
        if advice is None:
            arm = pick(q, draws[0])
        else:
            arm = pick(np.ones(k) if draws[2] < self.gamma else shares[pick(p, draws[0])], draws[1])
        self.totals += shares[:, arm] * losses[arm] / q[arm]
        return arm


class Level:
    def __init__(self, n):
        self.levels = np.zeros(n, int)

    def play(self, awake, losses, advice, draws):
        action = min(awake, key=lambda a: (self.levels[a], a))
        self.levels[action] += (draws[0] if len(draws) else 0.5) < losses[action]
        return action


class HATT:
    def __init__(self, k, eta):
        self.k, self.eta = k, eta
        self.charged = collections.defaultdict(float)  # (a, b): a's loss in the Hedge of a and b

    def tournament(self, awake, draws):
        """Draws are set aside for a full bracket of K, stage by stage."""
        matches, seats = [], self.k
        while len(awake) > 1:
            through = []
            for draw, *pair in zip(draws, awake[::2], awake[1::2], strict=False):
                a, b = sorted(pair)
                through.append((a, b)[pick(hedge([self.charged[a, b], self.charged[b, a]], self.eta), draw)])
                matches.append((a, b))
            awake, draws, seats = through + awake[2 * len(through) :], draws[seats // 2 :], (seats + 1) // 2
        return awake[0], matches

    def play(self, awake, losses, advice, draws):
        champion, matches = self.tournament(awake, draws)
        for a, b in matches:
            self.charged[a, b] += losses[a]
            self.charged[b, a] += losses[b]
        return champion

    def leads(self, n):
        return [self.charged[b, a] - self.charged[a, b] for b in range(n) for a in range(b)]


class BanditHATT(HATT):
    def __init__(self, k, eta, gamma):
        super().__init__(k, eta)
        self.gamma = gamma

    def play(self, awake, losses, advice, draws):
        champion, matches = self.tournament(awake, draws)
        if draws[-2] >= self.gamma:
            return champion
        guess = awake[math.floor(draws[-1] * len(awake))]
        for a, b in matches:
            if losses[guess] == 0 and guess in (a, b):
                self.charged[a + b - guess, guess] += len(awake) / self.gamma
        return guess


def colex(items, size):
    return sorted(itertools.combinations(items, size), key=lambda subset: subset[::-1])


def duels(items):
    for a, b, c, d in colex(items, 4):
        yield from [((a, b), (c, d)), ((a, c), (b, d)), ((a, d), (b, c))]


class HOPP:
    def __init__(self, eta):
        self.eta, self.cases = eta, collections.Counter()
        self.in_duel, self.in_triple = collections.Counter(), collections.Counter()

    def choose(self, awake, draws):
        good = set(itertools.combinations(awake, 2))
        for draw, (x, y) in zip(draws, duels(awake), strict=False):
            good.discard((y, x)[pick(hedge([self.in_duel[x, y], self.in_duel[y, x]], self.eta), draw)])
        common = [a for a in awake if all(a in pair for pair in good)]
        self.cases["none" if not good else "common" if common else "triangle"] += 1
        if common:
            return common[pick(np.ones(len(common)), draws[-1])]
        triple = tuple(sorted(set().union(*good)))
        return triple[pick(hedge([self.in_triple[triple, a] for a in triple], self.eta), draws[-1])]

    def play(self, awake, losses, advice, draws):
        awake = sorted(awake)
        action, winners = self.choose(awake, draws), tuple(a for a in awake if losses[a] == 0)
        if len(winners) == 2:
            others = [a for a in awake if a not in winners]
            self.in_duel.update((pair, winners) for pair in itertools.combinations(others, 2))
            self.in_triple.update((tuple(sorted((*winners, a))), a) for a in others)
        return action

    def leads(self, n):
        return [self.in_duel[y, x] - self.in_duel[x, y] for x, y in duels(range(n))]

    def triples(self, n):
        return [self.in_triple[triple, a] for triple in colex(range(n), 3) for a in triple]
