"""How each common JAX operation runs with the seeds on the last axis.

A rule takes the single-seed equation, its inputs, the lanes and a function that applies the
operation as traced. It returns the result, or None to leave the case to `jax.vmap`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

ELEMENTWISE = """
    abs add add_any and ceil clamp clz convert_element_type cos div eq erf erf_inv exp expm1 floor ge gt
    integer_pow is_finite le log log1p logistic lt max min mul ne neg not or population_count pow rem round
    rsqrt select_n shift_left shift_right_arithmetic shift_right_logical sign sin sqrt square stop_gradient
    sub tanh xor
"""
DROP = lax.GatherScatterMode.FILL_OR_DROP
SCATTERS: dict[str, Callable[..., Array]] = {
    "scatter": lax.scatter,
    "scatter-add": lax.scatter_add,
    "scatter-mul": lax.scatter_mul,
    "scatter-min": lax.scatter_min,
    "scatter-max": lax.scatter_max,
}


class Value(NamedTuple):
    """An array during the replay.

    Attributes:
        laned: Whether it has a last axis of seeds. If not, all seeds share it.
        cost: How many operations XLA would repeat to compute it again.
    """

    array: Any
    laned: bool
    cost: int = 0


class Lanes(NamedTuple):
    """A batch of seeds.

    Attributes:
        staged: Whether the code is part of a caller's `jit`, where we cannot set compiler options.
    """

    width: int
    staged: bool = False

    def spread(self, value: Value, shape: tuple[int, ...] | None = None) -> Array:
        """`value` with a last axis of seeds, and broadcast to one seed's `shape` if that is given."""
        array = value.array if value.laned else jnp.expand_dims(value.array, -1)
        return jnp.broadcast_to(array, (*(array.shape[:-1] if shape is None else shape), self.width))

    def store(self, array: Array) -> Array:
        """Make XLA write `array` to memory, and not fuse its computation into the kernels that read it."""
        if self.staged and jax.__version_info__ < (0, 12) and jax.default_backend() == "cpu":
            # These versions drop barriers before they fuse, but a call that stays a call works as one.
            with set_xla_metadata(inlineable="false"):
                return jax.jit(lax.optimization_barrier)(array)
        return lax.optimization_barrier(array)


def _out_shape(equation: Any) -> tuple[int, ...]:
    return equation.outvars[0].aval.shape


def _elementwise(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array:
    return bind(*(lanes.spread(value, _out_shape(equation)) for value in inputs))


def _along_leading_axes(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array:
    """For operations that name their axes from the front, a further last axis changes nothing."""
    return bind(*(lanes.spread(value) for value in inputs))


def _broadcast(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array:
    shape, kept = _out_shape(equation), equation.params["broadcast_dimensions"]
    return lax.broadcast_in_dim(inputs[0].array, (*shape, lanes.width), (*kept, len(shape)))


def _reshape(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array | None:
    return (
        None if equation.params["dimensions"] else inputs[0].array.reshape(*_out_shape(equation), lanes.width)
    )


def _transpose(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array:
    order = equation.params["permutation"]
    return lax.transpose(inputs[0].array, (*order, len(order)))


def _flat_cells(
    table: Value, shape: tuple[int, ...], indices: dict[int, Array], width: int
) -> tuple[Array, Array]:
    """Per-axis indices as positions in the flattened table, and whether each was in range."""
    cells, in_range = jnp.int32(0), jnp.bool_(True)
    for axis, length in enumerate(shape):
        index = indices[axis].astype(jnp.int32)
        cells, in_range = (
            cells * length + jnp.clip(index, 0, length - 1),
            in_range & (index >= 0) & (index < length),
        )
    return (cells * width + jnp.arange(width, dtype=jnp.int32) if table.laned else cells), in_range


def _read_cells(table: Value, cells: Array, lanes: Lanes) -> Array:
    # Left free, XLA fuses the index arithmetic into the gather's loop, which it does not vectorise.
    cells = lanes.store(cells)
    return table.array.ravel().at[cells].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _gather(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array | None:
    (table, indices), params, shape = inputs, equation.params, equation.invars[0].aval.shape
    axes = params["dimension_numbers"]
    if not indices.laned:
        whole_rows = axes._replace(offset_dims=(*axes.offset_dims, len(_out_shape(equation))))
        options = {"mode": params["mode"], "fill_value": params["fill_value"]}
        return lax.gather(
            table.array, indices.array, whole_rows, (*params["slice_sizes"], lanes.width), **options
        )
    if axes.offset_dims or len(axes.start_index_map) != len(shape) or not math.prod(shape):
        return None
    by_axis = {axis: indices.array[..., column, :] for column, axis in enumerate(axes.start_index_map)}
    cells, in_range = _flat_cells(table, shape, by_axis, lanes.width)
    found = _read_cells(table, cells, lanes)
    return (
        jnp.where(in_range, found, jnp.array(params["fill_value"], found.dtype))
        if params["mode"] == DROP
        else found
    )


def _dynamic_slice(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array:
    (table, *starts), shape, sizes = inputs, equation.invars[0].aval.shape, _out_shape(equation)
    if not any(start.laned for start in starts):
        corner = [start.array for start in starts]
        return lax.dynamic_slice(table.array, (*corner, jnp.zeros_like(corner[0])), (*sizes, lanes.width))
    by_axis = {
        axis: jnp.clip(start.array, 0, shape[axis] - sizes[axis]).astype(jnp.int32)
        + lax.broadcasted_iota(jnp.int32, (*sizes, lanes.width), axis)
        for axis, start in enumerate(starts)
    }
    return _read_cells(table, _flat_cells(table, shape, by_axis, lanes.width)[0], lanes)


def _scatter(equation: Any, inputs: list[Value], lanes: Lanes, bind: Callable) -> Array | None:
    (table, indices, updates), params, shape = inputs, equation.params, _out_shape(equation)
    axes, write = params["dimension_numbers"], SCATTERS[equation.primitive.name]
    if equation.primitive.name == "scatter" and params["update_jaxpr"] is not None:
        return None
    table, changes = Value(lanes.spread(table), True), lanes.spread(updates)
    if not indices.laned:
        whole_rows = axes._replace(update_window_dims=(*axes.update_window_dims, changes.ndim - 1))
        return write(table.array, indices.array, changes, whole_rows, mode=params["mode"])
    if (
        axes.update_window_dims
        or len(axes.scatter_dims_to_operand_dims) != len(shape)
        or not math.prod(shape)
    ):
        return None
    by_axis = {
        axis: indices.array[..., column, :] for column, axis in enumerate(axes.scatter_dims_to_operand_dims)
    }
    cells, in_range = _flat_cells(table, shape, by_axis, lanes.width)
    if params["mode"] == DROP:
        cells = jnp.where(in_range, cells, table.array.size)
    cells, changes = lanes.store(cells), lanes.store(changes)
    single_cells = lax.ScatterDimensionNumbers((), (0,), (0,))
    return write(table.array.ravel(), cells.reshape(-1, 1), changes.ravel(), single_cells).reshape(
        *shape, lanes.width
    )


RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(["concatenate", "split", "squeeze", "stack", "unstack"], _along_leading_axes),
    **dict.fromkeys(SCATTERS, _scatter),
    "broadcast_in_dim": _broadcast,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "reshape": _reshape,
    "transpose": _transpose,
}
