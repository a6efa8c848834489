"""What a job may use: how much memory, which folder for scratch files, and which cluster."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from treewright.data.blocks import spans
from treewright.errors import TreewrightError, notice
from treewright.files import PathLike, path_of
from treewright.runtime import Budget, Runner
from treewright.scale.leftovers import marked_in_use, remove_leftovers

NO_LIMIT = "none"
LEAST_LIMIT = 1_000_000
# The rest is for Python, its libraries, and the file pages that make mapped columns quick.
SHARE_OF_AVAILABLE = 0.5
# A cell is copied a few times on its way through a model. Larger pieces than this are no quicker.
BYTES_FOR_EACH_CELL, MOST_PIECE_BYTES, LEAST_PIECE_ROWS = 48, 1 << 27, 256
# Scoring a row takes as much memory for each class as this many of its cells do.
CELLS_FOR_EACH_CLASS = 2
# Where systems that keep /tmp in memory have their temporary files on disk.
LASTING_TEMPORARY_FOLDER = "/var/tmp"
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


@dataclass(frozen=True)
class Resources:
    """The memory, the folders and the cluster that the user gave. ``client`` is a Dask client, or an address."""

    memory_limit: float | str | None = None
    client: Any = None
    scratch: PathLike | None = None
    keep_columns: PathLike | None = None

    @property
    def stays_in_memory(self) -> bool:
        """Whether the user has asked to hold all rows in memory."""
        return isinstance(self.memory_limit, str) and self.memory_limit.lower() == NO_LIMIT

    @property
    def limit(self) -> int | None:
        """The memory limit in bytes, if one was given."""
        return None if self.memory_limit is None or self.stays_in_memory else bytes_in(self.memory_limit)

    def limit_here(self) -> int:
        """The memory limit in bytes, or else a share of what this machine has free."""
        return self.limit or max(int(SHARE_OF_AVAILABLE * available_memory()), LEAST_LIMIT)

    def remove_leftovers(self) -> None:
        """Remove the folders that killed jobs left wherever this one might put its own."""
        with suppress(OSError):
            for parent in _scratch_choices(self.scratch):
                remove_leftovers(parent)

    @contextmanager
    def budget(self) -> Iterator[Budget]:
        """A memory budget with a new scratch folder and any cluster, for the ``with``.

        Without a stated limit, it is a share of the memory that this process and each worker have.
        """
        limit = self.limit_here()
        with ExitStack() as stack:
            cluster = None
            if self.client is not None:
                from treewright.scale.cluster import connected

                cluster = stack.enter_context(connected(self.client))
            if self.limit is None and cluster and cluster.task_bytes:
                limit = min(limit, int(SHARE_OF_AVAILABLE * cluster.task_bytes))
            self.remove_leftovers()
            budget = stack.enter_context(Budget(limit, scratch_parent(self.scratch), cluster))
            stack.enter_context(marked_in_use(budget.folder))
            if cluster is not None:
                cluster.check_workers(budget.folder)
            yield budget

    @contextmanager
    def cluster_budget(self) -> Iterator[Budget | None]:
        """A budget only if there is a cluster to reach, for a job that stays in memory."""
        with ExitStack() as stack:
            yield None if self.client is None else stack.enter_context(self.budget())


def rows_within_budget(n_rows: int, n_columns: int, runner: Runner) -> int:
    """How many of the rows to work on at once, at that many numbers to a row."""
    if runner.budget is None:
        return max(n_rows, 1)
    return max(min(runner.budget.limit, MOST_PIECE_BYTES) // (BYTES_FOR_EACH_CELL * n_columns), LEAST_PIECE_ROWS)


def spans_within_budget(n_rows: int, n_columns: int, runner: Runner) -> Iterator[slice]:
    """Slices that cover the rows, each as long as ``rows_within_budget`` allows."""
    return spans(n_rows, rows_within_budget(n_rows, n_columns, runner))


def bytes_in(size: Any) -> int:
    """Read a memory limit, such as ``2GB``, ``1.5GiB`` or a number of bytes."""
    count: Any = size if isinstance(size, Real) else 0
    if isinstance(size, str) and (parts := _SIZE.fullmatch(size.strip())):
        power = "_kmgt".index((parts[2] or "_").lower())
        count = float(parts[1]) * (1024 if parts[3] else 1000) ** power
    if not LEAST_LIMIT <= count < 2**63:
        raise TreewrightError(f"Cannot take {size!r} as a memory limit. Give 1MB or more, as in 500MB, 2GB or 1.5GiB.")
    return int(count)


def size_text(n_bytes: float) -> str:
    """A number of bytes in MB or GB."""
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"


def available_memory() -> int:
    """What the machine has free, or what a container's limit leaves if that is less."""
    import proclimits
    import psutil

    free, container = psutil.virtual_memory().available, proclimits.get_memory_budget()
    return free if container is None else min(free, container.available)


def scratch_parent(given: PathLike | None) -> Path:
    """Where scratch files go: in the given folder, or else in a temporary one that is on a disk."""
    choices = _scratch_choices(given)
    if (on_disk := next((folder for folder in choices if not _is_in_memory(folder)), None)) is None:
        notice(
            f"Scratch files go in {choices[0]}, which is held in memory. Choose a folder on a disk with --scratch "
            "(scratch= in Python)."
        )
    return on_disk or choices[0]


def _scratch_choices(given: PathLike | None) -> list[Path]:
    usual = [Path(tempfile.gettempdir())]
    if os.access(LASTING_TEMPORARY_FOLDER, os.W_OK):
        usual.append(Path(LASTING_TEMPORARY_FOLDER))
    return usual if given is None else [path_of(given)]


def _is_in_memory(folder: Path) -> bool:
    import psutil

    systems = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    place = Path(os.path.realpath(folder))
    return next((systems[above] for above in (place, *place.parents) if above in systems), "") in ("tmpfs", "ramfs")
