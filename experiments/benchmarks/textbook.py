"""What a JAX user writes first: one `jit(vmap(scan))`, with a key split every round and `.at[].add`."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from grid import GAP, SPREAD, Cell
from jax import Array, random


class Dealt(NamedTuple):
    awake: Array
    losses: Array
    advice: Array


Player = tuple[Any, Callable[[Any, Array, Dealt], tuple[Any, Array]]]


def hedge(n: int, k: int, eta: float) -> Player:
    def step(totals: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        return totals + dealt.losses, random.categorical(key, -eta * totals)

    return jnp.zeros(n), step


def exp3(n: int, k: int, eta: float, gamma: float) -> Player:
    def step(totals: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        q = (1 - gamma) * jax.nn.softmax(-eta * totals) + gamma / k
        arm = random.categorical(key, jnp.log(q))
        return totals.at[arm].add(dealt.losses[arm] / q[arm]), arm

    return jnp.zeros(n), step


def exp4(n: int, k: int, eta: float, gamma: float) -> Player:
    def step(totals: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        q = (1 - gamma) * jnp.zeros(k).at[dealt.advice].add(jax.nn.softmax(-eta * totals)) + gamma / k
        arm = random.categorical(key, jnp.log(q))
        return totals + (dealt.advice == arm) * dealt.losses[arm] / q[arm], arm

    return jnp.zeros(n), step


def level(n: int, k: int) -> Player:
    def step(levels: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        slot = jnp.argmin(levels[dealt.awake] * n + dealt.awake)
        return levels.at[dealt.awake[slot]].add(random.bernoulli(key, dealt.losses[slot])), slot

    return jnp.zeros(n, int), step


def tournament(charged: Array, key: Array, awake: Array, eta: float) -> tuple[Array, Array, Array]:
    """The champion's slot, and the left and right slots of every match."""
    slots, lefts, rights = jnp.arange(len(awake)), [], []
    while matches := len(slots) // 2:
        key, own = random.split(key)
        left, right = slots[: 2 * matches : 2], slots[1 : 2 * matches : 2]
        lead = charged[awake[right], awake[left]] - charged[awake[left], awake[right]]
        advancing = jnp.where(random.bernoulli(own, jax.nn.sigmoid(eta * lead)), left, right)
        slots, lefts, rights = jnp.append(advancing, slots[2 * matches :]), [*lefts, left], [*rights, right]
    return slots[0], jnp.concatenate(lefts + rights), jnp.concatenate(rights + lefts)


def hatt(n: int, k: int, eta: float) -> Player:
    def step(charged: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        champion, side, rival = tournament(charged, key, dealt.awake, eta)
        return charged.at[dealt.awake[side], dealt.awake[rival]].add(dealt.losses[side]), champion

    return jnp.zeros((n, n)), step


def bandithatt(n: int, k: int, eta: float, gamma: float) -> Player:
    def step(charged: Array, key: Array, dealt: Dealt) -> tuple[Array, Array]:
        key, for_coin, for_guess = random.split(key, 3)
        champion, side, rival = tournament(charged, key, dealt.awake, eta)
        exploring = random.bernoulli(for_coin, gamma)
        slot = jnp.where(exploring, random.randint(for_guess, (), 0, k), champion)
        charges = (exploring & (dealt.losses[slot] == 0) & (rival == slot)) * k / gamma
        return charged.at[dealt.awake[side], dealt.awake[rival]].add(charges), slot

    return jnp.zeros((n, n)), step


def hopp(n: int, k: int, eta: float) -> Player:
    pairs = np.array(list(itertools.combinations(range(k), 2)))
    holds = (pairs[:, :, None] == np.arange(k)).any(axis=1)
    disjoint = ~(holds[:, None] & holds).any(axis=2)

    def rank(i: Array, j: Array) -> Array:
        return jnp.maximum(i, j) * (jnp.maximum(i, j) - 1) // 2 + jnp.minimum(i, j)

    def step(state: tuple[Array, Array], key: Array, dealt: Dealt) -> tuple[Any, Array]:
        (duels, triples), (for_duels, for_pick), ids = state, random.split(key), rank(*dealt.awake[pairs.T])
        charged = duels[ids[:, None], ids]
        upper = jnp.triu(random.bernoulli(for_duels, jax.nn.sigmoid(eta * (charged.T - charged))), 1)
        good = (upper | jnp.tril(~upper.T, -1) | ~disjoint).all(axis=1)
        held = (good[:, None] & holds).sum(axis=0)
        common, opposite = held == good.sum(), jnp.where(good[:, None] & ~holds, ids[:, None], 0).max(axis=0)
        in_triangle = jnp.where(held > 0, -eta * triples[dealt.awake, opposite], -jnp.inf)
        slot = random.categorical(for_pick, jnp.where(common.any(), jnp.log(common * 1.0), in_triangle))
        winners = jnp.argmin(dealt.losses[pairs].sum(axis=1))
        duels = duels.at[ids, ids[winners]].add(jnp.asarray(disjoint, float)[winners])
        return (duels, triples.at[dealt.awake, ids[winners]].add(dealt.losses)), slot

    size = n * (n - 1) // 2
    return (jnp.zeros((size, size)), jnp.zeros((n, size))), step


def own_round(cell: Cell, key: Array, log_strengths: Array) -> Dealt:
    for_field, for_losses = random.split(key)
    arms, advice = jnp.arange(cell.k), random.randint(for_field, (cell.n,), 0, cell.k)
    if not cell.races:
        means = 0.5 - GAP * (arms == advice[0]) if cell.learner == "EXP4" else cell.data.means
        return Dealt(arms, 1.0 * random.bernoulli(for_losses, means), advice)
    awake = random.choice(for_field, cell.n, (cell.k,), replace=False)
    finish = log_strengths[awake] + random.gumbel(for_losses, (cell.k,))
    winners = jax.lax.top_k(finish, 2 if cell.learner == "HOPP" else 1)[1]
    return Dealt(awake, jnp.ones(cell.k).at[winners].set(0), advice)


PLAYERS = {each.__name__: each for each in (hedge, exp3, exp4, level, hatt, bandithatt, hopp)}


def simulator(cell: Cell, player: Player | None = None) -> Callable[[int, int], Array]:
    """A function from the numbers of seeds and rounds to each seed's total loss."""
    start, step = player or PLAYERS[cell.learner.lower()](cell.n, cell.k, **cell.rates)
    replayed = Dealt(*map(jnp.asarray, (cell.data.awake, cell.data.losses, cell.data.advice)))

    def one_seed(key: Array, table: Dealt, rounds: int) -> Array:
        key, for_strengths = random.split(key)
        log_strengths = SPREAD * random.normal(for_strengths, (cell.n,))

        def play_round(t: Array, carry: tuple) -> tuple:
            state, key, total = carry
            key, for_adversary, for_learner = random.split(key, 3)
            dealt = (
                own_round(cell, for_adversary, log_strengths) if cell.own else Dealt(*(x[t] for x in table))
            )
            state, slot = step(state, for_learner, dealt)
            return state, key, total + dealt.losses[slot]

        # `scan` lowers to this same loop, which takes any number of rounds without compiling again.
        return jax.lax.fori_loop(0, rounds, play_round, (start, key, 0.0))[2]

    run = jax.jit(jax.vmap(one_seed, (0, None, None)))
    return lambda seeds, rounds: run(random.split(random.key(0), seeds), replayed, rounds)
