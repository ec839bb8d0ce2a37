"""Run a job from Python: blocks of seeds on every core or device, in calls short enough to interrupt."""

import concurrent.futures
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsleep.game.digest import digest
from jaxsleep.game.rounds import PyTree
from jaxsleep.simulation import journal
from jaxsleep.simulation.kernels import compile_block
from jaxsleep.simulation.plan import Job, Plan, Resources
from jaxsleep.simulation.program import NO_FAULT, Skeleton
from jaxsleep.simulation.progress import progress_bar


def dispatch(job: Job, plan: Plan, arrays: list[Any], resources: Resources) -> tuple[PyTree, PyTree]:
    """The reports as `[seeds, stops, ...]`, and the last carries as `[seeds, ...]` if they are to be kept."""
    offsets = range(0, len(job.seeds), plan.block.lanes.width)
    workers = resources.workers()[: len(offsets)]
    run, idle = _Run(job, plan, arrays, set(workers)), queue.SimpleQueue[Any]()
    for device in workers:
        idle.put(device)

    def work(offset: int) -> None:
        device = idle.get()
        try:
            with jax.enable_x64(run.x64):  # Threads do not inherit the caller's setting.
                run.play_block(offset, device, advance_bar)
        finally:
            idle.put(device)

    total = len(job.seeds) * int(job.stops[-1] - job.stops[0])
    with (
        progress_bar(total, "rounds", resources.progress) as advance_bar,
        concurrent.futures.ThreadPoolExecutor(len(workers)) as pool,
    ):
        try:
            list(pool.map(work, offsets))
        finally:
            run.cancelled.set()
    return run.reports, run.carries


class _Run:
    """What the threads of one job share. Each block fills its own rows of `reports` and `carries`."""

    def __init__(self, job: Job, plan: Plan, arrays: list[Any], devices: set[Any]) -> None:
        self.job, self.plan, self.x64, self.cancelled = job, plan, jax.enable_x64.value, threading.Event()
        self.seeds = np.asarray(job.seeds, jax.dtypes.canonicalize_dtype(int))
        self.reports = _empty(plan.report, len(job.seeds), len(job.stops) - 1)
        self.carries = _empty(plan.carry, len(job.seeds)) if job.keep_carry else None
        given = Skeleton.of_shapes(plan.given)
        self.kernels = {device: compile_block(plan.block, given, device, self.x64) for device in devices}
        self.inputs = {device: jax.device_put((arrays, job.key), device) for device in devices}
        self.journal = journal.current.get()
        kind = type(job.program).__name__, str(plan.carry), str(plan.report), plan.block.lanes.width
        self.name = self.journal and digest(
            kind, arrays, job.key, self.seeds, job.stops, job.given, job.carry
        )

    def play_block(self, offset: int, device: Any, advance_bar: Callable[[int], Any]) -> None:
        job, block, kernel, name = self.job, self.plan.block, self.kernels[device], f"{self.name}-{offset}"
        rows = slice(offset, min(offset + block.lanes.width, len(self.seeds)))
        size, reports = rows.stop - offset, [leaf[rows] for leaf in jax.tree.leaves(self.reports)]
        seeds, given, carry = _to_lanes((self.seeds, job.given, job.carry), rows, block.lanes.width)
        t, common, carry = int(job.stops[0]), (*self.inputs[device], seeds), carry and block.narrow(carry)
        if self.journal and (kept := self.journal.recall(name)):
            t, carry = int(kept[0]), kept[1 + len(reports) :] or None
            carry = carry and jax.tree.unflatten(jax.tree.structure(self.plan.carry), carry)
            for own, earlier in zip(reports, kept[1:], strict=False):
                own[:] = earlier
            advance_bar(size * int(t - job.stops[0]))
        if carry is not None:
            carry = jax.device_put(carry, device, may_alias=False)
        elif t < job.stops[-1]:
            carry = kernel.start(*common, given)

        while t < job.stops[-1] and not self.cancelled.is_set():
            done = int(np.searchsorted(job.stops, t, "right")) - 1
            stops, count = _next_stops(t, job.stops[done + 1 :], kernel.pace, block.num_stops)
            padded, started = np.zeros(block.num_stops + 1, seeds.dtype), time.perf_counter()
            padded[: len(stops)] = stops
            carry, reported, faults = kernel.advance(*common, carry, padded, seeds.dtype.type(count))
            faults, played, t = np.asarray(faults)[:size], stops[-1] - t, stops[-1]
            kernel.note_call(played, time.perf_counter() - started)
            if faults.min() != NO_FAULT:
                raise job.program.explain(int(seeds[faults.argmin()]), int(faults.min()))
            for own, new in zip(reports, jax.tree.leaves(reported), strict=True):
                own[:, done : done + count] = np.moveaxis(np.asarray(new)[:count, ..., :size], -1, 0)
            if self.journal and self.journal.is_due(name, finished := t == job.stops[-1]):
                needed = [] if finished and not job.keep_carry else jax.tree.leaves(carry)
                self.journal.keep(name, [np.array(t), *reports, *map(np.array, needed)])
            advance_bar(size * played)
        if job.keep_carry:
            for own, new, shared in zip(
                *map(jax.tree.leaves, (self.carries, carry)), block.common, strict=True
            ):
                own[rows] = new if shared else np.moveaxis(np.asarray(new)[..., :size], -1, 0)


def _empty(shapes: PyTree, *leading: int) -> PyTree:
    return jax.tree.map(lambda shape: np.zeros((*leading, *shape.shape), shape.dtype), shapes)


def _next_stops(t: int, checkpoints: np.ndarray, pace: int, most: int) -> tuple[list[int], int]:
    """Where one call that starts at round `t` should stop, and how many of those stops are checkpoints."""
    near = checkpoints[:most]
    reached = near[near <= t + pace].tolist()
    return [t, *(reached or [t + pace])], len(reached)


def _to_lanes(per_seed: PyTree, rows: slice, width: int) -> PyTree:
    """One block's rows with the seeds last. Spare lanes repeat the last seed's."""
    chosen = np.minimum(np.arange(rows.start, rows.start + width), rows.stop - 1)
    return jax.tree.map(lambda array: np.moveaxis(np.asarray(array)[chosen], 0, -1), per_seed)
