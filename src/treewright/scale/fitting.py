"""Where a fit is to work, in memory or on disk, and its rows made ready for that."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from treewright.data.formula import Selection
from treewright.data.frames import Frame, as_frame, is_dask_frame
from treewright.data.readers.options import Options
from treewright.data.readers.workspace import BYTES_IN_CELL
from treewright.data.reading import File, read_file
from treewright.errors import TreewrightError, notice
from treewright.learn.on_disk import check_on_disk
from treewright.learn.registry import Learner, learner_and_tasks
from treewright.learn.settings import Settings
from treewright.runtime import Budget, Runner
from treewright.scale.resources import Resources, available_memory, size_text
from treewright.scale.streaming import is_path, is_source

# In memory, a fit takes about this many times the size of its cells, and never less than the second figure.
USUAL_MEMORY_FACTOR, LEAST_MEMORY_FACTOR = 5, 2
# A smaller table is not worth asking the system about.
LEAST_DOUBTFUL_BYTES = 1 << 24
# This learner grows each tree in memory, and uses a cluster to grow several at once.
SPREADS_ITS_TREES = "forest"
_LIMIT_OPTION = "--memory-limit (memory_limit= in Python)"


@dataclass
class LearnerRequest:
    """What the user has said of the learner, before any row is read. An exposure makes the target a count."""

    learner: str | None
    task: str | None
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.task is None and self.settings.get("exposure") is not None:
            self.task = "regression"

    def why_not_on_disk(self) -> TreewrightError | None:
        """Why this cannot run on disk, whatever the target turns out to hold. A wrong setting is raised."""
        (learner, tasks), allowed, errors = learner_and_tasks(self.learner, self.task), [], []
        for task in tasks:
            try:
                allowed.append(learner.settings(task, self.settings))
            except TreewrightError as error:
                errors.append(error)
        if not allowed:
            raise errors[0]
        for settings in allowed:
            try:
                check_on_disk(learner.name, settings)
            except TreewrightError as error:
                errors.append(error)
            else:
                return None
        return errors[-1]


@dataclass(frozen=True)
class Training:
    """The rows of a fit, and where it works.

    ``file`` tells of the reading, if there was any. A ``budget`` that is not ``on_disk`` is only for its cluster.
    """

    frame: Frame
    file: File | None
    budget: Budget | None
    on_disk: bool

    def runner(self, learner: Learner, settings: Settings, selection: Selection) -> Runner:
        """The fit's runner. A learner or a setting that cannot work on disk is refused there."""
        if self.on_disk:
            check_on_disk(learner.name, settings)
        return Runner(self.frame.n_rows * len(selection.features), settings.n_jobs, self.budget)

    def for_the_table(self, runner: Runner) -> Runner:
        """The runner for encoding the table, which has no budget unless the fit is on disk."""
        return runner if self.on_disk else runner.in_memory()


@contextmanager
def training_on(data: Any, options: Options, resources: Resources, request: LearnerRequest) -> Iterator[Training]:
    """Read the rows of a fit into memory or onto disk, as its size and its resources decide.

    ``data`` is a frame, a Dask frame or a path. Scratch files last for the ``with``.
    """
    data = data if is_source(data) else as_frame(data)
    if not is_path(data) and options != Options():
        raise TreewrightError("Options for reading are for a file, and this is a frame. Leave them out.")
    if resources.keep_columns is not None and not is_source(data):
        raise TreewrightError("keep_columns saves reading a file again, and this frame is in memory. Leave it out.")
    resources.remove_leftovers()
    on_disk = _goes_on_disk(data, resources, request)
    with ExitStack() as stack:
        budget = stack.enter_context(resources.budget()) if on_disk or resources.client is not None else None
        try:
            file = _read(data, options, resources, budget if on_disk else None, request) if is_source(data) else None
            yield Training(data if file is None else as_frame(file.frame), file, budget, on_disk)
        except MemoryError as error:
            error.add_note(
                f"Give a {'lower ' if on_disk else ''}{_LIMIT_OPTION}, which keeps the table on disk."
                if on_disk or request.why_not_on_disk() is None
                else "Ask for a smaller model, as with max_depth, or use a sample of the rows."
            )
            raise


def _goes_on_disk(data: Any, resources: Resources, request: LearnerRequest) -> bool:
    if resources.limit is not None or (resources.client is not None and request.learner != SPREADS_ITS_TREES):
        if obstacle := request.why_not_on_disk():
            raise obstacle
        return True
    if resources.stays_in_memory:
        return False
    if is_dask_frame(data):
        return request.why_not_on_disk() is None
    size = _size_of(data)
    if size < LEAST_DOUBTFUL_BYTES or size * USUAL_MEMORY_FACTOR <= (available := available_memory()):
        return False
    needed = size_text(size * USUAL_MEMORY_FACTOR)
    shortage = f"In memory this fit would take about {needed}, and {size_text(available)} is free"
    if (obstacle := request.why_not_on_disk()) is None:
        notice(f"{shortage}, so it works on disk. The model is the same. {_LIMIT_OPTION} sets how much memory it uses.")
    elif size * LEAST_MEMORY_FACTOR > available:
        raise TreewrightError(f"{shortage}. {obstacle} To try in memory all the same, give {_LIMIT_OPTION} as 'none'.")
    return obstacle is None


def _size_of(data: Any) -> int:
    if isinstance(data, Frame):
        return BYTES_IN_CELL * data.n_rows * len(data.names)
    from treewright.scale.sizes import size_in_memory

    return size_in_memory(data) or 0


def _read(source: Any, options: Options, resources: Resources, budget: Budget | None, request: LearnerRequest) -> File:
    from treewright.scale.stored import is_stored

    if is_stored(source):
        if resources.keep_columns is not None:
            raise TreewrightError(f"{source} is a folder of columns already. Leave out the folder to keep them in.")
        if options != Options(as_flags=options.as_flags):
            notice(f"{source} keeps its columns as they were first read: the options for reading do not change them.")
    elif budget is None and resources.keep_columns is None:
        return read_file(source, options) if is_path(source) else File(source, "the Dask frame", "Dask", [], {})
    from treewright.scale.folder import store

    folder = resources.keep_columns or (budget.folder / "columns" if budget else source)
    n_jobs = request.settings.get("n_jobs") if budget else None
    with Runner(0, n_jobs, budget) as runner:
        stored = store(source, folder, options, budget.limit if budget else resources.limit_here(), runner)
    return File(stored, stored.source, stored.form, stored.notes, {})
