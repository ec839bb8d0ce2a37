"""Surrogate losses, the optax loop, and the search for worst cases."""
