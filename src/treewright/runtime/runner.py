"""Running one job's kernels: in which mode, and on how many threads."""

import copy
import functools
import math
import mmap
import os
import pickle
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, ClassVar, ParamSpec, Self, TypeVar

import numpy as np

from treewright.errors import TreewrightError
from treewright.runtime.budget import Budget
from treewright.runtime.kernels import Array
from treewright.runtime.loading import Compiled, load, load_or_compile, say_once
from treewright.runtime.mapping import Order, Shape, by_reference, flush_mappings, transient
from treewright.runtime.progress import Progress
from treewright.runtime.variants import Variant, types_of

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

# A process loads the kernels that are ready once it has interpreted for about as long as loading takes.
SECONDS_BEFORE_LOADING = 0.02
# One call can take longer than that, so a job of more cells loads them from the start.
CELLS_BEFORE_LOADING = 1_000
# Compiling takes far longer, and so is only for a larger job, or for many small ones, as in a grid search. Those must
# first spend as long in one kernel as the largest takes to compile, or as long in all as compiling them all would.
CELLS_BEFORE_COMPILING = 12_000
SECONDS_BEFORE_COMPILING_ONE, SECONDS_BEFORE_COMPILING_ALL = 10.0, 60.0
SECONDS_BEFORE_ADVICE = 5.0
# Below this, waking a thread costs more than it saves.
LEAST_THREADED_CELLS = 50_000
# Under a budget, a smaller array is not worth a file.
LEAST_MAPPED_BYTES = 1 << 16
# A thread's scratch stays in memory while each array takes no more than this share of its budget.
MOST_SPARE_SHARE = 1 / 16


class Runner:
    """Runs the kernels of one job, whose size is given in table cells.

    The environment variable ``TREEWRIGHT_KERNELS`` (``compiled`` or ``interpreted``) overrides the choice of mode.
    """

    _interpreted_seconds: ClassVar[float] = 0.0
    _seconds_by_variant: ClassVar[defaultdict[Variant, float]] = defaultdict(float)
    _has_loaded: ClassVar[bool] = False

    def __init__(self, cells: float, n_jobs: int | None = None, budget: Budget | None = None) -> None:
        self._mode = os.environ.get("TREEWRIGHT_KERNELS") or None
        if self._mode not in (None, "compiled", "interpreted"):
            raise TreewrightError(f"TREEWRIGHT_KERNELS is {self._mode!r}. Use 'compiled', 'interpreted' or nothing.")
        self._n_jobs, self.threads, self.budget = n_jobs, 1, budget
        self._progress = Progress()
        self._is_part, self._cells = False, 0.0
        self._cancelled = threading.Event()
        self.expect(cells)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._progress.clear()

    def expect(self, cells: float, n_learners: int = 1) -> None:
        """Learn that the job is at least this large, for each of so many learners with kernels of their own."""
        self._cells = max(self._cells, cells)
        if self._mode is None and cells > CELLS_BEFORE_COMPILING:
            self._mode = "compiled"
        if cells * n_learners >= LEAST_THREADED_CELLS and not self._is_part:
            self.threads = thread_count(self._n_jobs)

    def part(self) -> Self:
        """A runner for one of many parts of the job that run side by side: one thread, and no progress of its own."""
        part = copy.copy(self)
        part.threads, part._is_part = 1, True
        return part

    def in_memory(self) -> Self:
        """The same runner for work that is known to fit the budget."""
        unlimited = copy.copy(self)
        unlimited.budget = None
        return unlimited

    @property
    def n_workers(self) -> int:
        """How many tasks ``spread`` runs at once."""
        return self.budget.cluster.n_workers if self.budget and self.budget.cluster else self.threads

    @property
    def task_bytes(self) -> float:
        """The part of the budget that one task may use."""
        if self.budget is None:
            return math.inf
        return self.budget.limit / (1 if self.budget.cluster else thread_count(self._n_jobs))

    def empty(self, shape: Shape, dtype: Any = np.float64, order: Order = "C") -> Array:
        """An array that grows with the table. Under a budget it is on disk, where any task can read it."""
        return self._mapped_beyond(LEAST_MAPPED_BYTES, shape, dtype, order)

    def spare(self, shape: Shape, dtype: Any = np.float64) -> Array:
        """Scratch for this thread alone, which goes to disk only if the budget has no room for it."""
        return self._mapped_beyond(max(self.task_bytes * MOST_SPARE_SHARE, LEAST_MAPPED_BYTES), shape, dtype, "C")

    def draft_of(self, shared: Array) -> Array:
        """Where a task works out the contents of a shared array, to copy them there at the end.

        A task under a budget may run twice at once, so it must write only what is final. Any other works in place.
        """
        return shared if self.budget is None else self.spare(len(shared), shared.dtype)

    def for_tasks(self, n_rows: int, length: int, dtype: Any) -> Array:
        """A matrix of which each task fills a row. On disk the rows are longer, so that no two share a page."""
        if self.budget is None:
            return np.empty((n_rows, length), dtype)
        return self.budget.mapped((n_rows, length + -length % mmap.PAGESIZE), dtype)

    def _mapped_beyond(self, most_bytes: float, shape: Shape, dtype: Any, order: Order) -> Array:
        if self.budget is None or np.prod(shape) * np.dtype(dtype).itemsize <= most_bytes:
            return transient(shape, dtype) if order == "C" else np.empty(shape, dtype, order)
        return self.budget.mapped(shape, dtype, order)

    def spread(self, work: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], stage: str = "") -> list[Result]:
        """``[work(runner, *task) for task in tasks]``, on the budget's cluster if it has one, or else on threads.

        ``work`` is a module's function. It may be run twice, so it must not change what it reads.
        """
        cluster = self.budget and self.budget.cluster
        if not cluster:
            return self.map(lambda task: work(self.part(), *task), tasks, stage)
        if not cluster.is_one_machine:
            flush_mappings()
        parcels = [(by_reference((work, self.budget, self._mode, task)), cluster.is_one_machine) for task in tasks]
        results = cluster.run(_run_parcel, parcels, lambda share: self.report(stage, share))
        return [pickle.loads(result) for result in results]

    def call(self, kernel: Callable[Arguments, Result], *args: Arguments.args, **_: Arguments.kwargs) -> Result:
        """Call a kernel, in the interpreter or in its compiled form."""
        variant = None if self._mode == "interpreted" else Variant(kernel, types_of(args))
        if variant and (compiled := self._compiled(variant)):
            return compiled(args)
        started = time.perf_counter()
        # Hashes wrap round and infinities meet on purpose, and compiled code lets them silently.
        with np.errstate(all="ignore"):
            result = kernel(*args, **_)
        if variant:
            self._count_interpreted(variant, time.perf_counter() - started)
        return result

    @staticmethod
    def _count_interpreted(variant: Variant, seconds: float) -> None:
        Runner._interpreted_seconds += seconds
        Runner._seconds_by_variant[variant] += seconds
        if Runner._interpreted_seconds > SECONDS_BEFORE_ADVICE:
            say_once(
                "This job needs kernels that were not built with treewright. Compiling would take longer than running "
                "them slowly, but would make later jobs quick: to do that, set TREEWRIGHT_KERNELS=compiled."
            )

    def _compiled(self, variant: Variant) -> Compiled | None:
        """A variant's compiled form, unless the interpreter would be done sooner."""
        must_compile = (
            self._mode == "compiled"
            or self._interpreted_seconds > SECONDS_BEFORE_COMPILING_ALL
            or self._seconds_by_variant.get(variant, 0.0) > SECONDS_BEFORE_COMPILING_ONE
        )
        is_short = self._cells <= CELLS_BEFORE_LOADING and self._interpreted_seconds <= SECONDS_BEFORE_LOADING
        if is_short and not must_compile and not self._has_loaded:
            return None
        Runner._has_loaded = True
        compiled = load(variant)
        if compiled is None and must_compile:
            compiled = load_or_compile(variant, lambda: self._progress.say(f"Compiling {variant.kernel.__name__}"))
            self._progress.postpone()
        return compiled

    def report(self, stage: str, share_done: float) -> None:
        """Show progress, and stop this thread if another has failed or was interrupted."""
        if self._cancelled.is_set():
            raise CancelledError
        if stage and not self._is_part:
            self._progress.show(stage, share_done)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], stage: str = "") -> list[Result]:
        """``[work(item) for item in items]`` on all threads. The caller works too, so Ctrl-C reaches it."""
        return self._on_threads(work, items, self.threads, stage)

    def overlap(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Like ``map``, with a thread for each item, for work that mostly waits."""
        return self._on_threads(work, items, len(items), "")

    def _on_threads(
        self, work: Callable[[Item], Result], items: Sequence[Item], threads: int, stage: str
    ) -> list[Result]:
        results: list[Any] = [None] * len(items)
        queue = enumerate(items)

        def drain() -> None:
            try:
                for index, item in queue:
                    if self._cancelled.is_set():
                        return
                    results[index] = work(item)
                    if stage:
                        self.report(stage, index / len(items))
            except CancelledError:
                pass  # The thread that failed raises its own error.
            except BaseException:
                self._cancelled.set()
                raise

        helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(items)) - 1)]
        try:
            drain()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            self._cancelled.set()
            wait([helper for helper in helpers if not helper.cancel()])
            raise
        return results


def _run_parcel(parcel: bytes, is_one_machine: bool) -> bytes:
    work, budget, mode, task = pickle.loads(parcel)
    runner = Runner(0, 1, budget).part()
    runner._mode = mode
    result = pickle.dumps(work(runner, *task), pickle.HIGHEST_PROTOCOL)
    if not is_one_machine:
        flush_mappings()
    return result


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for ``n_jobs``: as in scikit-learn, but ``None`` is all cores, or one inside a worker."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(cores + 1 + n_jobs, 1)
    processes = sys.modules.get("multiprocessing")
    in_worker = threading.current_thread() is not threading.main_thread() or (processes and processes.parent_process())
    return 1 if in_worker else cores


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork. Threads start only when needed."""
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="treewright")
