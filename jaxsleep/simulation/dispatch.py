"""Run a job from Python: blocks of seeds on every core or device, in calls short enough to interrupt."""

import concurrent.futures
import dataclasses
import functools
import math
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsleep.game.rounds import PyTree
from jaxsleep.simulation.plan import Job, Plan, Resources
from jaxsleep.simulation.program import NO_FAULT, Block, Skeleton, num_bytes
from jaxsleep.simulation.progress import progress_bar

SECONDS_A_CALL = 0.2
CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # Blocks already occupy every core. The barriers that `vmap_lanes` places must last until fusion, and a
    # loop that is hoisted into one kernel cannot hold them.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander,small-while-loop-hoisting",
}


@dataclasses.dataclass
class Kernel:
    """A block compiled for one device, and how many rounds it has been seen to play in a short call."""

    start: Callable
    advance: Callable
    pace: int
    quickest: float = math.inf

    def note_call(self, rounds: int, seconds: float) -> None:
        # With a very large state even one round is a slow call, so aim for a few times that.
        self.quickest = min(self.quickest, seconds)
        affordable = int(rounds * max(SECONDS_A_CALL, 4 * self.quickest) / seconds)
        self.pace = max(min(affordable, 8 * self.pace, 2**30), 1)


@functools.lru_cache(maxsize=128)
def _compile(block: Block, given: Skeleton, device: Any, x64: bool) -> Kernel:
    def on_device(shapes: PyTree, *lanes: int) -> PyTree:
        place = jax.sharding.make_single_device_sharding(device)
        return jax.tree.map(
            lambda s: jax.ShapeDtypeStruct((*s.shape, *lanes), s.dtype, sharding=place), shapes
        )

    whole = jax.dtypes.canonicalize_dtype(int)
    key, index, stops = on_device(
        [np.zeros(2, np.uint32), np.zeros((), whole), np.zeros(block.num_stops + 1, whole)]
    )
    common = on_device(block.skeleton.shapes), key, on_device(index, block.lanes.width)
    jit = functools.partial(jax.jit, compiler_options=CPU_OPTIONS if device.platform == "cpu" else None)
    start = jit(block.start, keep_unused=True).lower(
        *common, on_device(given.fill(given.shapes), block.lanes.width)
    )
    carry = on_device(start.out_info)
    advance = jit(block.advance, donate_argnums=3).lower(*common, carry, stops, index)
    return Kernel(start.compile(), advance.compile(), pace=max(2**24 // num_bytes(carry), 1))


def dispatch(job: Job, plan: Plan, arrays: list[Any], resources: Resources) -> tuple[PyTree, PyTree]:
    """The reports as `[seeds, stops, ...]`, and the last carries as `[seeds, ...]` if they are to be kept."""
    num_seeds, width, x64 = len(job.seeds), plan.block.lanes.width, jax.enable_x64.value
    reports = jax.tree.map(
        lambda s: np.empty((num_seeds, len(job.stops) - 1, *s.shape), s.dtype), plan.report
    )
    carries = (
        jax.tree.map(lambda s: np.empty((num_seeds, *s.shape), s.dtype), plan.carry)
        if job.keep_carry
        else None
    )
    whole = jax.dtypes.canonicalize_dtype(int)

    seeds, offsets = np.asarray(job.seeds, whole), range(0, num_seeds, width)
    workers = resources.workers()[: len(offsets)]
    kernels = {
        device: _compile(plan.block, Skeleton.of_shapes(plan.given), device, x64) for device in workers
    }
    placed = {device: jax.device_put((arrays, job.key), device) for device in kernels}
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for device in workers:
        idle.put(device)
    cancelled = threading.Event()

    def play_block(offset: int, device: Any) -> None:
        rows, kernel = slice(offset, min(offset + width, num_seeds)), kernels[device]
        size, common = rows.stop - offset, (*placed[device], _to_lanes(seeds, rows, width))
        if job.carry is None:
            carry = kernel.start(*common, _to_lanes(job.given, rows, width))
        else:
            carry = jax.device_put(_to_lanes(job.carry, rows, width), device, may_alias=False)
        t, done = int(job.stops[0]), 0
        while t < job.stops[-1] and not cancelled.is_set():
            stops, num_reports = _next_stops(t, job.stops[done + 1 :], kernel.pace, plan.block.num_stops)
            padded = np.zeros(plan.block.num_stops + 1, whole)
            padded[: len(stops)] = stops
            started = time.perf_counter()
            carry, reported, faults = kernel.advance(*common, carry, padded, whole.type(num_reports))
            faults, played = np.asarray(faults)[:size], stops[-1] - t
            kernel.note_call(played, time.perf_counter() - started)
            if faults.min() != NO_FAULT:
                raise job.program.explain(job.seeds[offset + int(faults.argmin())], int(faults.min()))
            for kept, new in zip(jax.tree.leaves(reports), jax.tree.leaves(reported), strict=True):
                kept[rows, done : done + num_reports] = np.moveaxis(
                    np.asarray(new)[:num_reports, ..., :size], -1, 0
                )
            t, done = stops[-1], done + num_reports
            advance_bar(size * played)
        if job.keep_carry:
            for kept, new in zip(jax.tree.leaves(carries), jax.tree.leaves(carry), strict=True):
                kept[rows] = np.moveaxis(np.asarray(new)[..., :size], -1, 0)

    def work(offset: int) -> None:
        device = idle.get()
        try:
            with jax.enable_x64(x64):  # Threads do not inherit the caller's setting.
                play_block(offset, device)
        finally:
            idle.put(device)

    total = num_seeds * int(job.stops[-1] - job.stops[0])
    with (
        progress_bar(total, "rounds", resources.progress) as advance_bar,
        concurrent.futures.ThreadPoolExecutor(len(workers)) as pool,
    ):
        try:
            list(pool.map(work, offsets))
        finally:
            cancelled.set()
    return reports, carries


def _next_stops(t: int, checkpoints: np.ndarray, pace: int, most: int) -> tuple[list[int], int]:
    """Where one call that starts at round `t` should stop, and how many of those stops are checkpoints."""
    near = checkpoints[:most]
    reached = near[near <= t + pace].tolist()
    return [t, *(reached or [t + pace])], len(reached)


def _to_lanes(per_seed: PyTree, rows: slice, width: int) -> PyTree:
    """One block's rows with the seeds last. Spare lanes repeat the last seed's."""
    chosen = np.minimum(np.arange(rows.start, rows.start + width), rows.stop - 1)
    return jax.tree.map(lambda array: np.moveaxis(np.asarray(array)[chosen], 0, -1), per_seed)
