"""Tables whose columns come with their kinds, as from Parquet, ARFF, a ``.names`` file or a stored table."""

from collections.abc import Iterator
from typing import Any

from treewright.data.columns import Values
from treewright.data.file_frames import Chunks, ColumnArrays
from treewright.data.frames import series_values
from treewright.data.readers.options import Job
from treewright.data.schema import Column


def from_declared(chunks: Chunks, job: Job) -> Iterator[ColumnArrays]:
    """Give each column in the kind that it has, unless the user or the model says otherwise."""
    if not (job.options.kinds or job.options.missing or job.expected or job.keys):
        return chunks()

    def named_chunks() -> Iterator[ColumnArrays]:
        return (one._replace(by_name={str(name): own for name, own in one.by_name.items()}) for one in chunks())

    kinds: dict[str, str | Column] = {}
    for chunk in named_chunks():
        job.check_kinds(list(chunk.by_name))
        declared = job.declared_kinds(chunk.by_name)
        found = ((name, _new_kind(array, name, declared.get(name), job)) for name, array in chunk.by_name.items())
        kinds |= {name: kind for name, kind in found if kind}
    if not kinds and not job.keys:
        return named_chunks()
    from treewright.data.readers.framing import read_again

    return read_again(named_chunks, {name: kinds[name] for name in chunk.by_name if name in kinds}, job)


def from_pandas(frame: Any, job: Job) -> ColumnArrays:
    """Take a pandas frame's columns, and whatever an earlier reading left in its ``attrs``."""
    job.facts = frame.attrs.get("treewright", {}) | job.facts
    return ColumnArrays.of_pandas(frame)


def _new_kind(array: Any, name: str, said: str | Column | None, job: Job) -> str | Column | None:
    """The kind to read a column as, if it must be read again as words."""
    if said is None and not job.options.missing:
        return None
    column = (array if isinstance(array, Values) else series_values(_sample_of(array), name)).column
    kind = "ordered" if column.ordered else column.written_kind
    if isinstance(said, Column):
        if column.kind == "category" and said.kind != "category" and said.name not in job.unused:
            return said
    elif said and (said != kind or job.order_of(name)):
        return said
    if job.options.missing:
        from treewright.data.readers.grid import Chunk

        if Chunk.of_array(array).among(job.options.missing).any():
            return said if isinstance(said, Column) else "text" if column.kind == "category" else kind
    return None


def _sample_of(array: Any) -> Any:
    """Enough rows to tell a column's kind, which its type does unless it holds objects."""
    return array if array.dtype == object else array.take([])
