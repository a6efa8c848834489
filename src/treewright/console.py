"""How every command writes, and how it ends."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from treewright.errors import TreewrightError

INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def keep_text_intact() -> None:
    """Set the standard streams so that no text is lost.

    Files and pipes hold UTF-8 whatever the locale. A terminal keeps its encoding, and gets escapes for the rest.
    """
    for stream, errors in ((sys.stdin, "strict"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper) and not stream.closed:
            is_settled = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            # It is too late to change a stream that has been read from.
            with suppress(io.UnsupportedOperation):
                stream.reconfigure(encoding=stream.encoding if is_settled else "utf-8", errors=errors)


@contextmanager
def as_command(name: str) -> Iterator[None]:
    """Turn a user's mistake, Ctrl-C or a closed pipe into at most one line and an exit status."""
    # Looking for garbage among all that Numba and pandas have made would add a fifth of a second.
    atexit.register(gc.freeze)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with _stopping_tidily(name):
            yield
        sys.stdout.flush()
    except TreewrightError as error:
        sys.exit(f"{name}: {error}")
    except MemoryError as error:
        [cure, *_] = getattr(error, "__notes__", ["Use fewer rows or columns, or a machine with more."])
        sys.exit(f"{name}: out of memory. {cure}")
    except KeyboardInterrupt:
        print(f"\n{name}: interrupted.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Otherwise Python would try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"{name}: {error}")


@contextmanager
def _stopping_tidily(command: str) -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exit that tidies up. By default they would leave scratch files and drafts."""

    def stop(number: int, _: object) -> NoReturn:
        with suppress(OSError):
            os.write(2, f"\n{command}: stopped by {signal.Signals(number).name}.\n".encode())
        sys.exit(128 + number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
