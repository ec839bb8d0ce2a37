"""What the benchmarks share: timing, fresh processes, and putting a table in the docs."""

import json
import os
import pathlib
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "speed.md"


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    value = work(*arguments)
    return time.perf_counter() - started, value


def in_fresh_process(script: str, *arguments: str, python: str = sys.executable) -> Any:
    """The JSON that the script prints last, from a process that has compiled nothing."""
    environment = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    child = subprocess.run([python, script, *arguments], env=environment, stdout=subprocess.PIPE, text=True)
    if child.returncode:
        sys.exit(child.returncode)
    return json.loads(child.stdout.splitlines()[-1])


def machine() -> str:
    import jax

    from jaxsleep.simulation.resources import num_cores

    info = pathlib.Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    accelerator = "" if jax.default_backend() == "cpu" else f"{jax.devices()[0].device_kind}, "
    processor = f"{num_cores()} cores of {named[1] if named else platform.machine()}"
    return f"{accelerator}{processor}, Python {platform.python_version()}, JAX {jax.__version__}"


def table(header: list[str], rows: Iterable[list[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def brief(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def publish(section: str, text: str, write: bool) -> None:
    """Print the text and, if asked, put it between the section's marks in the docs."""
    print(text)
    if write:
        before, _, after = PAGE.read_text(encoding="utf-8").split(mark := f"<!-- {section} -->")
        PAGE.write_text(f"{before}{mark}\n{text}\n{mark}{after}", encoding="utf-8")
