"""A limit on a job's memory, the scratch folder that takes what does not fit, and the cluster that shares it."""

import contextlib
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from treewright.errors import TreewrightError
from treewright.runtime.kernels import Array
from treewright.runtime.mapping import Order, Shape, mapped_file, mapping_of


class Cluster(Protocol):
    """Other processes, which may run a task more than once."""

    @property
    def n_workers(self) -> int:
        """How many tasks run at once."""

    @property
    def is_one_machine(self) -> bool:
        """Whether all workers are on this machine, and so see its writes without their going to disk."""

    def run(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], report: Callable[[float], None]
    ) -> list[Any]:
        """``[function(*task) for task in tasks]``. Several threads may call this at once."""


class Budget:
    """A limit in bytes, for this process or for each task of a cluster. Its folder lasts for the ``with``."""

    def __init__(self, limit: int, parent_folder: Path | str | None = None, cluster: Cluster | None = None) -> None:
        self.limit, self.cluster, self._parent = int(limit), cluster, parent_folder

    def __enter__(self) -> Self:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="treewright-", dir=self._parent)).resolve()
        except OSError as error:
            raise TreewrightError(
                f"Cannot make a scratch folder in {self._parent or tempfile.gettempdir()} ({error.strerror}). "
                "Choose a folder that exists and can be written to."
            ) from None
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "cluster": None}

    def mapped(self, shape: Shape, dtype: Any, order: Order = "C") -> Array:
        """Zeros on a scratch file, which is removed when the array and all its views are gone."""
        path = self.folder / uuid.uuid4().hex
        array = mapped_file(path, shape, dtype, order)
        weakref.finalize(mapping_of(array), _remove, path)
        return array


def _remove(path: Path) -> None:
    # Windows refuses while another process has the file open. It then goes with the folder.
    with contextlib.suppress(OSError):
        path.unlink()
