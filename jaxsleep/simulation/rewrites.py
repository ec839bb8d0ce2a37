"""Single-seed operations spelled out as plain elementwise steps.

XLA chooses the order of a sum by the shape of the batch, and a bandit run that differs in one last bit soon
differs outright. Spelling the order out makes a seed's run the same in any batch, for any learner. Short
reductions and look-ups also run faster this way, as they join the kernels around them.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

SHORT = 16
LARGEST_PRODUCT = 2**16  # Past this many multiplications a matrix product is left to the library.
REDUCTIONS = {
    "reduce_sum": lax.add,
    "reduce_prod": lax.mul,
    "reduce_min": lax.min,
    "reduce_max": lax.max,
    "reduce_and": lax.bitwise_and,
    "reduce_or": lax.bitwise_or,
}


def rewrite(equation: Any, laned: list[bool]) -> Callable[..., Array] | None:
    """A function to run in place of the equation, if any. `laned` marks the inputs that vary by seed."""
    name, params = equation.primitive.name, equation.params
    if not equation.invars or not math.prod(shape := equation.invars[0].aval.shape):
        return None
    if name in REDUCTIONS:
        return functools.partial(_reduce, combine=REDUCTIONS[name], axes=params["axes"])
    if name == "cumsum":
        return functools.partial(
            lax.associative_scan, lax.add, axis=params["axis"], reverse=params["reverse"]
        )
    if name == "dynamic_slice" and params["slice_sizes"] == (1,) and laned[1] and shape[0] <= SHORT:
        return _look_up
    if name == "dot_general":
        result, dimensions = equation.outvars[0].aval, params["dimension_numbers"]
        if result.size * math.prod(shape[axis] for axis in dimensions[0][0]) <= LARGEST_PRODUCT:
            return functools.partial(_product, dimensions=dimensions, dtype=result.dtype)
    return None


def _reduce(array: Array, combine: Callable[[Array, Array], Array], axes: tuple[int, ...]) -> Array:
    kept = [length for axis, length in enumerate(array.shape) if axis not in axes]
    terms = jnp.moveaxis(array, axes, range(len(axes))).reshape(-1, *kept)
    while len(terms) > SHORT:
        whole = len(terms) // SHORT * SHORT
        folded = functools.reduce(combine, terms[:whole].reshape(SHORT, -1, *kept))
        terms = lax.optimization_barrier(jnp.concatenate([folded, terms[whole:]]))
    return functools.reduce(combine, terms)


def _look_up(table: Array, index: Array) -> Array:
    found = table[0]
    for position in range(1, len(table)):
        found = lax.select(index >= position, table[position], found)
    return found[None]


def _product(left: Array, right: Array, dimensions: Any, dtype: Any) -> Array:
    def grouped(array: Array, contracted: tuple[int, ...], batch: tuple[int, ...]) -> Array:
        return jnp.moveaxis(array.astype(dtype), (*contracted, *batch), range(len(contracted) + len(batch)))

    (left_contracted, right_contracted), (left_batch, right_batch) = dimensions
    left, right = grouped(left, left_contracted, left_batch), grouped(right, right_contracted, right_batch)
    num_common = len(left_contracted) + len(left_batch)
    wide_left = jnp.expand_dims(left, range(left.ndim, left.ndim + right.ndim - num_common))
    wide_right = jnp.expand_dims(right, range(num_common, left.ndim))
    return jnp.sum(wide_left * wide_right, axis=range(len(left_contracted)), dtype=dtype)
