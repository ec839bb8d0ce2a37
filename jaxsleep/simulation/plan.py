"""How a run is cut into blocks that suit the device, and whether it fits in memory at all."""

import functools
import itertools
from typing import Any, NamedTuple

import jax
import numpy as np
import psutil

from jaxsleep.game.errors import TooLargeError
from jaxsleep.game.rounds import PyTree
from jaxsleep.game.sums import Ledger
from jaxsleep.simulation.block import Block
from jaxsleep.simulation.draws import Stream
from jaxsleep.simulation.lane_rules import Lanes
from jaxsleep.simulation.lanes import varying_outputs
from jaxsleep.simulation.program import Program, Skeleton, num_bytes, shape_of
from jaxsleep.simulation.resources import Resources

KIB, MIB, GIB = 2**10, 2**20, 2**30
LARGEST_BLOCK = 2 * GIB  # Keeps every position in a block's tables within int32.
# The most state that a block of each width may have. Width pays for the cost of a call and for a round's shared
# work, but the state should stay in a cache. Under 128 seeds, LLVM unrolls some loops in place of vectorising.
CPU_BUDGETS = {4: GIB, 16: GIB, 32: 256 * MIB, 128: 16 * MIB, 256: MIB, 1024: 128 * KIB}


class Job(NamedTuple):
    """A program to run for some seeds, from round `stops[0]`, with a report at each later stop.

    Attributes:
        seeds: Their indices. One that is repeated meets the same draws again.
        given: Input for `Program.start`, with the seeds first.
        carry: Where to take up from instead of starting, with the seeds first.
    """

    program: Program
    key: Any
    seeds: range | np.ndarray
    stops: np.ndarray
    given: PyTree = None
    carry: PyTree = None
    keep_carry: bool = False


class Plan(NamedTuple):
    """The block to run, and the shapes of one seed's input, carry and report."""

    block: Block
    given: PyTree
    carry: PyTree
    report: PyTree


def make_plan(job: Job, skeleton: Skeleton, resources: Resources) -> Plan:
    given = jax.tree.map(lambda array: shape_of(array).update(shape=array.shape[1:]), job.given)
    carry, report, common = _seed_shapes(skeleton, Skeleton.of_shapes(given), jax.enable_x64.value)
    draw_bytes = 4 * sum(job.program.draw_counts().values())
    common_bytes = num_bytes(list(itertools.compress(jax.tree.leaves(carry), common)))
    seed_bytes = num_bytes(carry) - common_bytes + draw_bytes
    share, workers = -(-len(job.seeds) // resources.num_processes()), resources.workers()
    on_cpu = workers[0].platform == "cpu"

    width = resources.block_size or _width(
        seed_bytes, -(-share // len(workers)), on_cpu, common_bytes > seed_bytes
    )
    if width * seed_bytes > LARGEST_BLOCK:
        fix = "Use fewer actions, or a learner with a smaller state" if width == 1 else "Lower block_size"
        raise TooLargeError(
            f"A block of {width} seed(s) would need {_readable(width * seed_bytes)} of state, "
            f"and the limit is {_readable(LARGEST_BLOCK)}. {fix}."
        )
    kept = len(job.seeds) * ((len(job.stops) - 1) * num_bytes(report) + job.keep_carry * num_bytes(carry))
    working = 3 * (width * seed_bytes + common_bytes) * min(len(workers), -(-share // width))
    if 2 * kept + working > (memory := _physical_memory()):
        raise TooLargeError(
            f"This run would need {_readable(2 * kept + working)} of memory, and the machine has "
            f"{_readable(memory)}. Use fewer seeds or checkpoints, record less, or do not keep the states."
        )

    chunk = 2 * int(np.clip((4 * KIB if on_cpu else 256 * MIB) // (width * max(draw_bytes, 1)), 1, 16))
    num_stops = int(np.clip(32 * MIB // (width * (seed_bytes + num_bytes(report))), 1, 32))
    light = on_cpu and _dense_bytes(carry) <= 64 * KIB
    return Plan(Block(skeleton, Lanes(width, on_cpu), chunk, num_stops, common, light), given, carry, report)


def _dense_bytes(carry: PyTree) -> int:
    """The size of the state that a round may sweep over. Of a ledger it touches only a few cells."""
    parts = jax.tree.leaves(carry, is_leaf=lambda part: isinstance(part, Ledger))
    return num_bytes([part for part in parts if not isinstance(part, Ledger)])


def _width(seed_bytes: int, seeds_per_worker: int, on_cpu: bool, shares_state: bool) -> int:
    """Seeds to a block. The seeds ask for a power of 4, so that few counts compile anew."""
    budgets = CPU_BUDGETS if on_cpu else {4**power: GIB for power in range(1, 10)}
    widest = max((width for width, budget in budgets.items() if width * seed_bytes <= budget), default=1)
    wanted = 4 ** ((seeds_per_worker - 1).bit_length() // 2)
    if on_cpu and wanted == 4 and not shares_state:
        return 1  # Four lanes take as long as four blocks of one.
    # Past 256 a CPU gains little, and less than it would lose to a last block that is half empty.
    return min(widest, 256 if on_cpu and wanted == 1024 else wanted)


@functools.lru_cache(maxsize=256)
def _seed_shapes(skeleton: Skeleton, given: Skeleton, x64: bool) -> tuple[PyTree, PyTree, tuple[bool, ...]]:
    def start_and_report(arrays: list, given: PyTree) -> tuple[PyTree, PyTree]:
        program = skeleton.fill(arrays)
        carry = program.start(jax.random.key(0, impl="threefry2x32"), given)
        if num_bytes(carry) > LARGEST_BLOCK:  # Too large to index, and about to be refused.
            return carry, None
        return carry, program.report(carry)

    carry, report = jax.eval_shape(start_and_report, skeleton.shapes, given.fill(given.shapes))
    varying = [True] * len(jax.tree.leaves(carry))
    if report is not None and not skeleton.fill(skeleton.shapes).draw_counts()[Stream.ADVERSARY]:
        varying = _varying_leaves(skeleton, given, carry)
    return carry, report, tuple(not varies for varies in varying)


def _varying_leaves(skeleton: Skeleton, given: Skeleton, carry: PyTree) -> list[bool]:
    """The leaves of the carry that a seed's draws ever reach.

    On a replayed table the state of a learner such as Hedge is the same for all seeds, and is computed once.
    """
    fixed, counts = [False] * len(skeleton.shapes), skeleton.fill(skeleton.shapes).draw_counts()
    start = jax.make_jaxpr(lambda arrays, key, own: skeleton.fill(arrays).start(key, given.fill(own)))(
        skeleton.shapes, jax.eval_shape(lambda: jax.random.key(0, impl="threefry2x32")), given.shapes
    )
    step = jax.make_jaxpr(lambda arrays, t, carry, draws: skeleton.fill(arrays).step(carry, t, draws))(
        skeleton.shapes, np.array(0), carry, {stream: np.zeros(count) for stream, count in counts.items()}
    )
    varying = varying_outputs(start, fixed + [True] * (1 + len(given.shapes)))
    while True:
        after = varying_outputs(step, [*fixed, False, *varying, *[True] * len(counts)])
        if (either := [old or new for old, new in zip(varying, after, strict=True)]) == varying:
            return varying
        varying = either


@functools.cache
def _physical_memory() -> int:
    return psutil.virtual_memory().total


def _readable(num_bytes: int) -> str:
    return f"{num_bytes / GIB:,.1f} GiB"
