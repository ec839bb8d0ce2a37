"""`vmap` over seeds, with the seeds kept on the last axis of every intermediate array.

`jax.vmap` moves the batch to the front at most operations, which leaves XLA to vectorise over a handful of
slots. With one seed in each SIMD lane the same code runs several times faster. So `vmap_lanes` traces a
single-seed function and replays it one operation at a time. An operation with a rule in `lane_rules` keeps
the seeds last; any other goes through `jax.vmap`, so all JAX code works.
"""

import collections
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend import core

from jaxsleep.game.rounds import PyTree
from jaxsleep.simulation.fusion import CALLS
from jaxsleep.simulation.lane_rules import READS, RULES, SCATTERS, Lanes, Value
from jaxsleep.simulation.rewrites import quick_exp, rewrite

VIEWS = {"reshape", "squeeze", "slice", "split", "unstack", "broadcast_in_dim"}
PRODUCTS = {"mul", "square", "integer_pow"}  # XLA also turns a division by a constant into one.

# XLA recomputes a fused value in every kernel that uses it. Past this many operations, storing it is cheaper.
WORTH_STORING = 6


def vmap_lanes(
    function: Callable[[PyTree, PyTree], PyTree],
    lanes: Lanes,
    common_in: Sequence[bool] = (),
    common_out: Sequence[bool] = (),
) -> Callable[[PyTree, PyTree], PyTree]:
    """Map `function(shared, own)` over seeds, which are the last axis of `own` and of the outputs.

    `common_in` and `common_out` mark, among their first leaves, those that all seeds share and that lack the axis.
    """

    def mapped(shared: PyTree, own: PyTree) -> PyTree:
        leaves, structure = jax.tree.flatten(own)
        values = [Value(leaf, not common) for leaf, common in itertools.zip_longest(leaves, common_in)]
        one_seed = [jax.ShapeDtypeStruct(x.shape[: x.ndim - laned], x.dtype) for x, laned, _ in values]
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(
            shared, jax.tree.unflatten(structure, one_seed)
        )
        outputs = Replayer(lanes).run(
            jaxpr, [*(Value(leaf, False) for leaf in jax.tree.leaves(shared)), *values]
        )
        arrays = [
            x.array if common else lanes.spread(x) for x, common in itertools.zip_longest(outputs, common_out)
        ]
        return jax.tree.unflatten(jax.tree.structure(shapes), arrays)

    return mapped


def varying_outputs(closed: Any, varying: Sequence[bool]) -> list[bool]:
    """Which outputs of a traced function may differ by seed, given which inputs do."""
    tainted = set(itertools.compress(closed.jaxpr.invars, varying))

    def flags(variables: Sequence[Any]) -> list[bool]:
        return [isinstance(variable, core.Var) and variable in tainted for variable in variables]

    for equation in closed.jaxpr.eqns:
        inputs, call = flags(equation.invars), CALLS.get(equation.primitive.name)
        outputs = varying_outputs(equation.params[call], inputs) if call else itertools.repeat(any(inputs))
        tainted.update(itertools.compress(equation.outvars, outputs))
    return flags(closed.jaxpr.outvars)


class Replayer(NamedTuple):
    lanes: Lanes

    def run(self, closed: Any, inputs: Sequence[Value]) -> list[Value]:
        jaxpr = closed.jaxpr
        reused = _reused_variables(jaxpr)
        values: dict[Any, Value] = {}

        def read(variable: Any) -> Value:
            if isinstance(variable, core.Literal):
                return Value(jnp.asarray(variable.val, _shape_of(variable.aval).dtype), False)
            return values[variable]

        def write(variables: Sequence[Any], results: Sequence[Value]) -> None:
            for variable, value in zip(variables, results, strict=True):
                values[variable] = (
                    self.store(value) if variable in reused and value.cost >= WORTH_STORING else value
                )

        write(jaxpr.constvars, [Value(jnp.asarray(constant), False) for constant in closed.consts])
        write(jaxpr.invars, inputs)
        for equation in jaxpr.eqns:
            with equation.ctx.manager:
                write(
                    equation.outvars, self.apply(equation, [read(variable) for variable in equation.invars])
                )
        return [read(variable) for variable in jaxpr.outvars]

    def apply(self, equation: Any, inputs: list[Value]) -> list[Value]:
        primitive, params, name = equation.primitive, equation.params, equation.primitive.name
        laned = any(value.laned for value in inputs)
        if name in CALLS:
            return self.run(params[CALLS[name]], inputs)
        if name == "optimization_barrier":
            return [self.store(value) for value in inputs]
        if name == "scan" and laned:
            return [
                self.store(value) for value in self.scan(equation, [self.store(value) for value in inputs])
            ]
        if rewritten := rewrite(equation, [value.laned for value in inputs], self.lanes):
            return self.run(jax.make_jaxpr(rewritten)(*(_shape_of(v.aval) for v in equation.invars)), inputs)

        if (
            name == "dot_general" and params["precision"] is None
        ):  # A GPU would keep only 10 bits of each factor.
            params = params | {"precision": (lax.Precision.HIGHEST,) * 2}

        def bind(*arrays: Any) -> Any:
            return primitive.bind(*arrays, **primitive.get_bind_params(params))

        arrays = [value.array for value in inputs]
        if name == "exp" and self.lanes.on_cpu and arrays[0].dtype == jnp.float32:
            return [Value(quick_exp(arrays[0]), laned, WORTH_STORING)]
        has_rule = name in (RULES if laned else SCATTERS)
        if not has_rule or (result := RULES[name](equation, inputs, self.lanes, bind)) is None:
            axes = [-1 if value.laned else None for value in inputs]
            result = jax.vmap(bind, in_axes=axes, out_axes=-1)(*arrays) if laned else bind(*arrays)

        if name in PRODUCTS or (name == "div" and not inputs[1].laned):
            result = _rounded(result)
        if name in READS:
            # XLA does not vectorise a kernel that a read is fused into, unless all lanes read the same rows.
            spreads_rows = laned and not any(x.laned for x in inputs[1:]) and result.size > arrays[0].size
            return [
                Value(result, laned)
                if spreads_rows and self.lanes.whole
                else self.store(Value(result, laned))
            ]
        cost = (
            0 if name in SCATTERS else (name not in VIEWS) + sum(v.cost for v in inputs if v.laned == laned)
        )
        return [Value(array, laned, cost) for array in (result if primitive.multiple_results else [result])]

    def store(self, value: Value) -> Value:
        return Value(self.lanes.store(value.array), value.laned)

    def scan(self, equation: Any, inputs: list[Value]) -> list[Value]:
        params, body = equation.params, equation.params["jaxpr"]
        # Scanned arrays are those with one axis more outside the body than in it. They come last.
        num_carry = sum(a.aval.ndim == b.ndim for a, b in zip(equation.outvars, body.out_avals, strict=True))
        num_whole = sum(a.aval.ndim == b.ndim for a, b in zip(equation.invars, body.in_avals, strict=True))
        fixed, scanned = inputs[: num_whole - num_carry], inputs[num_whole:]

        def step(carry: list, items: list) -> tuple[list, list]:
            own = [Value(item, source.laned) for item, source in zip(items, scanned, strict=True)]
            outputs = self.run(body, [*fixed, *(Value(array, True) for array in carry), *own])
            arrays = [self.lanes.spread(output) for output in outputs]
            return arrays[:num_carry], arrays[num_carry:]

        start = [self.lanes.spread(value) for value in inputs[len(fixed) : num_whole]]
        options = {name: params[name] for name in ("length", "reverse", "unroll")}
        carry, stacked = lax.scan(step, start, [value.array for value in scanned], **options)
        return [Value(array, True) for array in carry] + [Value(array, True) for array in stacked]


def _rounded(product: Any) -> Any:
    """The product, in a form that the compiler cannot fuse into a multiply-add.

    It fuses in some kernels and not in others, so two copies of one value could differ, and `x == x.min()` fail.
    """
    if not jnp.issubdtype(product.dtype, jnp.floating):
        return product
    return lax.select(product == product, product, lax.full_like(product, jnp.nan))


def _reused_variables(jaxpr: Any) -> set[Any]:
    """The variables whose entries are read more than once: by two operations, or by one that broadcasts."""
    reads: collections.Counter[Any] = collections.Counter(v for v in jaxpr.outvars if isinstance(v, core.Var))
    for equation in jaxpr.eqns:
        largest = max((_size(variable) for variable in equation.outvars), default=0)
        joins = equation.primitive.name in {"concatenate", "stack", "scatter", "scatter-add"}
        for variable in equation.invars:
            if isinstance(variable, core.Var):
                reads[variable] += 1 if joins or _size(variable) >= largest else 2
    return {variable for variable, count in reads.items() if count > 1}


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))


def _shape_of(aval: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype)
