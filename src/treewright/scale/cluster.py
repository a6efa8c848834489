"""A Dask cluster, as a budget's ``Cluster``. Scheduling, retries and transport are Dask's."""

import logging
import queue
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from treewright.errors import TreewrightError, filtered_log, notice

SECONDS_TO_ANSWER = 10
SECONDS_FOR_A_WORKER = 30
SECONDS_BETWEEN_REPORTS = 1.0


class ClusterError(TreewrightError):
    """The cluster failed, and not the work that it was given."""


@contextmanager
def connected(client: Any) -> Iterator["DaskCluster"]:
    """Use a Dask cluster for the ``with``.

    ``client`` is a ``distributed.Client``, which is left open, or a scheduler's address.
    """
    try:
        import distributed
    except ImportError:
        raise ClusterError("A cluster needs Dask. Install it: pip install 'treewright[dask]'.") from None
    if isinstance(client, distributed.Client):
        if client.status != "running" or client.asynchronous:
            raise ClusterError("The Dask client is closed or asynchronous. Give a running one, as Client() makes.")
        yield DaskCluster(client)
        return
    if not isinstance(client, str) or not client.strip():
        raise ClusterError(f"Cannot take {client!r:.60} as a cluster. Give a Dask Client, or a scheduler's address.")
    try:
        own = distributed.Client(client, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {client} ({error}). Start one, or check the address, which is like "
            "tcp://127.0.0.1:8786."
        ) from None
    # A client of our own would log a traceback for a lost scheduler, which is said in one line already.
    with filtered_log("distributed.client", lambda record: record.exc_info is None), own:
        yield DaskCluster(own)


class DaskCluster:
    """Runs tasks on the workers of a Dask client.

    ``n_workers`` counts threads. ``task_bytes`` is the least memory that any has, if the workers state a limit.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        with _worded_failures():
            if not client.nthreads():
                notice("The cluster has no workers yet. Waiting for one.")
                with suppress(TimeoutError):
                    client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
        if not workers:
            raise ClusterError(f"The cluster has no workers. Start some: dask worker {client.scheduler.address}")
        self.n_workers: int = sum(worker["nthreads"] for worker in workers)
        limits = [worker["memory_limit"] // worker["nthreads"] for worker in workers if worker["memory_limit"]]
        self.task_bytes: int | None = min(limits, default=None)
        self.is_one_machine = False

    def check_workers(self, folder: Path) -> None:
        """Refuse a cluster if a worker lacks this version of treewright, or cannot write in the scratch folder."""

        # A nested function travels by value, so it runs even where treewright is missing.
        def look(place: str) -> tuple[str | None, bool, str]:
            import importlib.metadata
            import os
            import socket

            found = next(iter(importlib.metadata.distributions(name="treewright")), None)
            return None if found is None else found.version, os.access(place, os.R_OK | os.W_OK), socket.gethostname()

        with _worded_failures():
            answers = self._client.run(look, str(folder))
        for address, (theirs, sees_folder, _) in answers.items():
            if theirs != version("treewright"):
                raise ClusterError(
                    f"The worker {address} has {f'treewright {theirs}' if theirs else 'no treewright'}. Install "
                    f"treewright {version('treewright')} on the scheduler and on every worker."
                )
            if not sees_folder:
                raise ClusterError(f"The worker {address} cannot use {folder}. {_SHARE_THE_FOLDER}")
        self.is_one_machine = all(host == socket.gethostname() for *_, host in answers.values())

    def run(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], report: Callable[[float], None]
    ) -> list[Any]:
        """``[function(*task) for task in tasks]`` on the workers, whose notices are given here."""
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        with _worded_failures():
            calls = [partial(function, *task) for task in tasks]
            futures = self._client.map(_with_notices, calls, key="treewright", pure=False)
            try:
                for future in futures:
                    future.add_done_callback(finished.put)
                for n_done in range(len(futures)):
                    future = self._next(finished, partial(report, n_done / len(futures)))
                    if future.status != "finished":
                        future.result()
                results = self._client.gather(futures)
            except BaseException:
                # The first error says more than any from a scheduler that is gone.
                with suppress(Exception):
                    self._client.cancel(futures)
                raise
        for message in (message for _, messages in results for message in messages):
            notice(message)
        return [result for result, _ in results]

    def _next(self, finished: "queue.SimpleQueue[Any]", report: Callable[[], None]) -> Any:
        has_workers = True
        while True:
            report()
            with suppress(queue.Empty):
                return finished.get(timeout=SECONDS_BETWEEN_REPORTS)
            if has_workers and not (has_workers := bool(self._client.nthreads())):
                notice("The cluster has lost all its workers. Waiting for another; Ctrl-C gives up.")


_SHARE_THE_FOLDER = (
    "Choose a scratch folder that every worker has under the same path and as the same user (--scratch, or "
    "scratch= in Python)."
)


@contextmanager
def _worded_failures() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError, FutureCancelledError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            f"One task ended every worker that tried it, last {error.last_worker.address}. They may have run out of "
            "memory: lower the memory limit, or see the workers' logs."
        ) from None
    except (FutureCancelledError, CommClosedError, ClosedClientError):
        raise ClusterError("The Dask scheduler went away or cancelled the job. See its log, and try again.") from None
    except FileNotFoundError as error:
        raise ClusterError(f"A worker cannot find {error.filename}. {_SHARE_THE_FOLDER}") from None


_task = threading.local()


def _with_notices(call: Callable[[], Any]) -> tuple[Any, list[str]]:
    """Run a task on a worker, and return its notices too, which would otherwise go to the worker's log."""
    logging.getLogger("treewright").addFilter(_is_outside_a_task)
    _task.notices = []
    try:
        return call(), _task.notices
    finally:
        del _task.notices


def _is_outside_a_task(record: logging.LogRecord) -> bool:
    if hasattr(_task, "notices"):
        _task.notices.append(record.getMessage())
    return not hasattr(_task, "notices")
