"""The progress line of a long job."""

import sys
import time

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_REDRAWS = 0.2
SECONDS_BETWEEN_LOG_LINES = 5.0


class Progress:
    """Silent for a job that ends soon; then one line on standard error, redrawn if that is a terminal."""

    def __init__(self) -> None:
        self._drawn = 0
        self.postpone()

    def postpone(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS

    def show(self, stage: str, share_done: float) -> None:
        now = time.monotonic()
        if now < self._due or sys.stderr is None:
            return
        line = f"{stage}: {min(share_done, 1.0):.0%}"
        if sys.stderr.isatty():
            self._due = now + SECONDS_BETWEEN_REDRAWS
            print(f"\r{line:<{self._drawn}}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)
        else:
            self._due = now + SECONDS_BETWEEN_LOG_LINES
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            print(f"\r{'':<{self._drawn}}\r", end="", file=sys.stderr, flush=True)
            self._drawn = 0
