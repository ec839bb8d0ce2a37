"""A horizon split into equal phases."""

import jax.numpy as jnp
from jax import Array


def phase_at(t: Array, horizon: Array, num_phases: int) -> Array:
    """The phase of round `t`. Their lengths differ by at most a round, and the last outlives the horizon."""
    length, num_longer = jnp.divmod(horizon, num_phases)
    # Dividing first keeps this inside int32, which t × num_phases would leave.
    phase = jnp.maximum(t // (length + 1), (t - num_longer) // jnp.maximum(length, 1))
    return jnp.minimum(phase, num_phases - 1)
