"""The progress line of a long job."""

import sys
import threading
import time

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_REDRAWS = 0.2
# A pipe or a file keeps every line, so its first one waits this much longer too.
SECONDS_BETWEEN_LOG_LINES = 20.0


class Progress:
    """A job's progress on standard error: none if it ends soon, and otherwise a line that a terminal redraws."""

    def __init__(self) -> None:
        self._drawn, self._lock = 0, threading.Lock()
        self._shown: dict[str, float] = {}
        self.postpone()

    def postpone(self) -> None:
        """Stay silent for as long as at the start of a job."""
        self._due = time.monotonic() + QUIET_SECONDS + (0 if _is_terminal() else SECONDS_BETWEEN_LOG_LINES)

    def show(self, stage: str, share_done: float) -> None:
        """Show how far a stage has come, if a line is due.

        Threads report out of turn and some stages start again, so a share below one that was shown is passed over.
        """
        if time.monotonic() < self._due or sys.stderr is None:
            return
        with self._lock:
            if share_done < self._shown.get(stage, 0.0):
                return
            self._shown[stage] = share_done
            line = f"{stage}: {min(share_done, 1.0):.0%}"
            if _is_terminal():
                self._due = time.monotonic() + SECONDS_BETWEEN_REDRAWS
                self._draw(line)
            else:
                self._due = time.monotonic() + SECONDS_BETWEEN_LOG_LINES
                print(line, file=sys.stderr, flush=True)

    def say(self, step: str) -> None:
        """Name a step of unknown length at once, on a terminal."""
        if _is_terminal():
            with self._lock:
                self._draw(step)

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._drawn}}", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def clear(self) -> None:
        """Erase the line from a terminal."""
        if self._drawn:
            print(f"\r{'':<{self._drawn}}\r", end="", file=sys.stderr, flush=True)
            self._drawn = 0


def _is_terminal() -> bool:
    """Whether standard error is a terminal. It may also be absent, closed, or a stand-in that can only write."""
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):
        return False
