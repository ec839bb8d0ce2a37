"""Every way of playing a cell, each as a function from the numbers of seeds and rounds to total losses."""

import importlib.util
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import textbook
from grid import GAP, Cell

import jaxsleep as js

Run = Callable[[int, int], Any]


def ours(cell: Cell, devices: list[Any] | None = None) -> Run:
    players, options = cell.players, {"progress": False, "devices": devices}
    return lambda seeds, rounds: js.simulate(*players, rounds=rounds, seeds=seeds, **options).total_loss


def textbook_seeds(cell: Cell) -> int:
    """It holds all its seeds' tables at once, so it gets as many seeds as fit."""
    table_bytes = {"HATT": 4 * cell.n**2, "BanditHATT": 4 * cell.n**2, "HOPP": cell.n**4}.get(
        cell.learner, 4 * cell.n
    )
    return min(cell.seeds, (2**28 if jax.default_backend() == "cpu" else 2**33) // table_bytes)


def numba(cell: Cell) -> Run:
    import compiled_loops as loops

    data, rates, own = cell.data, cell.rates.values(), cell.own

    def run(seeds: int, rounds: int) -> np.ndarray:
        losses = data.losses[:rounds]
        match cell.learner, own:
            case "Hedge", True:
                return loops.hedge_own(data.means, rounds, *rates, seeds)
            case "Hedge", False:
                return loops.hedge_replay(losses, *rates, seeds)
            case "EXP3", _:
                return loops.exp3(data.means[None] if own else losses, own, rounds, *rates, seeds)
            case "EXP4", True:
                return loops.exp4_own(cell.n, cell.k, GAP, rounds, *rates, seeds)
            case "EXP4", False:
                return loops.exp4_replay(losses, data.advice, *rates, seeds)
            case "Level", True:
                return loops.level_own(data.strengths[:seeds], cell.k, rounds)
            case "Level", False:
                return loops.level_replay(data.awake[:rounds], losses, cell.n, seeds)
        loop = {"HATT": loops.hatt, "BanditHATT": loops.bandit_hatt, "HOPP": loops.hopp}[cell.learner]
        return loop(data.awake, data.winners, data.strengths, own, rounds, *rates, seeds)

    return run


def river(cell: Cell) -> Run:
    from river.bandit import Exp3

    def one_seed(seed: int, rounds: int) -> float:
        policy, arms, total = Exp3(cell.rates["gamma"], seed=seed), range(cell.k), 0.0
        own = np.random.default_rng(seed).random((rounds, cell.k)) < cell.data.means if cell.own else None
        for losses in cell.data.losses[:rounds] if own is None else own:
            arm = policy.pull(arms)
            policy.update(arm, 1 - (loss := float(losses[arm])))
            total += loss
        return total

    return lambda seeds, rounds: [one_seed(seed, rounds) for seed in range(seeds)]


def reinforced_lib(cell: Cell) -> Run:
    from reinforced_lib.agents.mab import Exp3

    agent = Exp3(cell.k, cell.rates["gamma"], min_reward=0, max_reward=1)

    def step(state: Any, key: jax.Array, dealt: textbook.Dealt) -> tuple[Any, jax.Array]:
        arm = agent.sample(state, key)
        return agent.update(state, key, arm, 1 - dealt.losses[arm]), arm

    return textbook.simulator(cell, (agent.init(jax.random.key(0)), step))


def peers(cell: Cell) -> dict[str, tuple[Run, int]]:
    """The installed libraries that have this learner, each with the most seeds that it need be timed on."""
    known = (
        {"River": (river, 4), "reinforced-lib": (reinforced_lib, cell.seeds)}
        if cell.learner == "EXP3"
        else {}
    )
    return {
        name: (build(cell), seeds)
        for name, (build, seeds) in known.items()
        if importlib.util.find_spec(build.__name__)
    }
