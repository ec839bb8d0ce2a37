"""How long a search may go on."""

import time


class Budget:
    """Seconds to spend: by the clock, or by estimates of the work done, which makes the outcome repeatable."""

    def __init__(self, seconds: float, *, clocked: bool) -> None:
        self.seconds, self.clocked = seconds, clocked
        self._started, self._estimated = time.monotonic(), 0.0

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self._started if self.clocked else self._estimated)

    def affords(self, seconds: float) -> bool:
        """Whether work that should take this long fits. If so, it is counted as done."""
        if fits := seconds <= self.left:
            self._estimated += seconds
        return fits
