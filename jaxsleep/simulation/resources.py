"""The cores, devices and processes that a run may use."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import jax

from jaxsleep.game.errors import InputError
from jaxsleep.game.parameters import whole_number


@dataclasses.dataclass(frozen=True)
class Resources:
    """Where and how to run. None of it changes a seed's result."""

    block_size: int | None = None
    devices: Sequence[Any] | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.block_size is not None:
            whole_number("block_size", self.block_size, 1)
        if self.devices is not None:
            object.__setattr__(self, "devices", tuple(self.devices))
            if not self.devices:
                raise InputError("devices is empty. Omit it, or list some of jax.devices().")

    def workers(self) -> list[Any]:
        """A local device for each thread that feeds blocks. One CPU device runs a block on each core at once."""
        if self.devices is not None:
            devices = [device for device in self.devices if device.process_index == jax.process_index()]
        else:
            chosen = jax.default_device.value
            devices = jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]
            devices = devices[:1] if devices[0].platform == "cpu" else devices
        return devices * max(num_cores() // len(devices), 1) if devices[0].platform == "cpu" else devices

    def num_processes(self) -> int:
        if self.devices is None:
            return jax.process_count()
        owners = {device.process_index for device in self.devices}
        if owners != {jax.process_index()} and len(owners) != jax.process_count():
            raise InputError("devices must all belong to this process, or include some of every process's.")
        return len(owners)

    def alone(self) -> "Resources":
        """This process's part of them."""
        if self.num_processes() == 1:
            return self
        return dataclasses.replace(self, devices=list(dict.fromkeys(self.workers())))


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
