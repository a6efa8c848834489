"""How every command ends."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from treewright.errors import TreewrightError

INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def as_command(name: str) -> Iterator[None]:
    """Turn a user's mistake, Ctrl-C or a closed pipe into at most one line and an exit status."""
    # Looking for garbage among all that Numba and pandas have made would add a fifth of a second.
    atexit.register(gc.freeze)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
        sys.stdout.flush()
    except TreewrightError as error:
        sys.exit(f"{name}: {error}")
    except MemoryError:
        sys.exit(f"{name}: out of memory. Use fewer rows or columns, or a machine with more.")
    except KeyboardInterrupt:
        print(f"\n{name}: interrupted.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Otherwise Python would try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"{name}: {error}")
