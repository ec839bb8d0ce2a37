"""The adversaries. Each seed draws its own instance and sequence, except in a `Replay`."""
