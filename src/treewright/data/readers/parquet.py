"""Parquet: one file, or a folder of them as Spark and Dask write it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treewright.data.file_frames import ColumnArrays, pandas_array
from treewright.data.readers.declared import from_pandas
from treewright.data.readers.framing import typed
from treewright.data.readers.grid import Chunk, ChunkedColumn, Grid
from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS, files_in
from treewright.data.readers.workspace import BYTES_IN_CELL, Content
from treewright.errors import TreewrightError

FREELY_UNPACKED_BYTES = BYTES_IN_CELL * MOST_CELLS
# Sorted columns of a few values pack far better than any text does.
MOST_PACKING_RATIO = 2000
# Such a folder keeps the files of earlier versions too.
_VERSIONED = {"_delta_log": "Delta", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}


class Parquet:
    """A table in ``content``, or else in the folder at ``path``, whose ``name=value`` subfolders give columns too.

    ``n_bytes`` is roughly its size in memory.
    """

    def __init__(self, path: Path, content: Content | None, job: Job) -> None:
        self._path, self._content, self._job = path, content, job
        for pattern, name in _VERSIONED.items() if content is None else ():
            if any(path.glob(pattern)) or (path.name == "data" and any(path.parent.glob(pattern))):
                raise TreewrightError(
                    f"{job.source} is a table of {name}, whose files also hold deleted and replaced rows. Export its "
                    f"current rows as plain Parquet, with Spark, DuckDB or {name}'s own library, and give that."
                )
        self._paths = [path] if content is not None else files_in(path)
        if not self._paths:
            raise TreewrightError(f"The folder {job.source} is empty. Give a file, or a folder of Parquet files.")
        self.n_rows, self._packed_bytes, least_bytes, schemas = 0, 0, 0, []
        for each in self._paths:
            with self._reading(each):
                file = self._opened(each)
                self.n_rows += sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
                least_bytes += _least_bytes(file)
                schemas.append(file.schema_arrow)
            self._packed_bytes += each.stat().st_size if content is None else len(content)
            if set(schemas[-1].names) != set(schemas[0].names):
                raise TreewrightError(f"{each} has other columns than {self._paths[0]}. Keep one table in a folder.")
        with self._reading(path):
            self._schema = pa.unify_schemas(schemas, promote_options="permissive") if len(schemas) > 1 else schemas[0]
            self._partitions = self._partition_values() if content is None else {}
        job.check_target([*self._schema.names, *self._partitions])
        self.n_columns = len(self._schema) + len(self._partitions)
        self.n_bytes = max(BYTES_IN_CELL * self.n_rows * self.n_columns, least_bytes)

    def chunks(self) -> Iterator[ColumnArrays]:
        """Read the table, whole unless the job's workspace is on disk."""
        is_chunked = bool(self._job.workspace.chunk_bytes)
        for table in self._tables() if is_chunked else [pa.concat_tables(self._tables())]:
            with self._reading(self._path):
                frame = table.to_pandas(split_blocks=is_chunked)
            yield from_pandas(frame, self._job)

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except TreewrightError:
            raise
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            source = self._job.source if path == self._path else path
            advice = (
                "Write the file again" if self._content is not None else "Give a folder of whole Parquet files only"
            )
            raise TreewrightError(f"Cannot read {source} as Parquet ({error}). {advice}.") from None

    def _opened(self, path: Path, **options: Any) -> Any:
        source = pa.memory_map(str(path)) if self._content is None else pa.BufferReader(self._content)
        # Spark's dates, such as 9999-12-31, would overflow as nanoseconds.
        return pq.ParquetFile(source, pre_buffer=False, coerce_int96_timestamp_unit="us", **options)

    def _partition_values(self) -> dict[str, Any]:
        """For each column that the subfolders' names give, its value in each file."""
        folders = (path.relative_to(self._path).parts[:-1] for path in self._paths)
        keys = [dict(re.findall("([^/=]*)=([^/]*)", "/".join(parts))) for parts in folders]
        names = [name for name in dict.fromkeys(chain(*keys)) if name not in self._schema.names]
        texts = (
            [unquote(own.get(name, "")).replace("__HIVE_DEFAULT_PARTITION__", "") for own in keys] for name in names
        )
        columns = [ChunkedColumn.whole(Chunk.of_texts(cells)) for cells in texts]
        # A kind that the user or a model gives is applied later, as to any other column.
        as_text = dict.fromkeys(self._job.declared_kinds(names), "text")
        values = next(typed(Grid(names, columns, lambda at: at + 1, "file"), as_text, self._job)) if names else {}
        return {name: pa.array(pandas_array(own)) for name, own in values.items()}

    def _tables(self) -> Iterator[Any]:
        workspace, n_done, size = self._job.workspace, 0, 0
        self._check_size(self.n_bytes)
        for number, path in enumerate(self._paths):
            with self._reading(path):
                row_bytes = BYTES_IN_CELL * self.n_columns + self._bytes_beyond_cells(path)
                for batch in self._opened(path).iter_batches(workspace.rows_in_chunk(row_bytes)):
                    self._check_size(size := size + sum(map(_own_bytes, batch.columns)))
                    yield self._completed(pa.Table.from_batches([batch]), number)
                    workspace.report("Reading", (n_done := n_done + batch.num_rows) / self.n_rows)
        if not n_done:
            yield self._completed(self._schema.empty_table(), 0)

    def _bytes_beyond_cells(self, path: Path) -> int:
        """The most that texts and lists add to a row. A long text may be stored once, and stand in every row."""
        file = self._opened(path)
        declared = {field.name for field in file.schema_arrow if pa.types.is_dictionary(field.type)}
        leaves = {at: leaf for at, leaf in enumerate(file.schema) if leaf.path not in declared}
        texts = {at for at, leaf in leaves.items() if leaf.physical_type == "BYTE_ARRAY"}
        lists = {at for at, leaf in leaves.items() if leaf.max_repetition_level}
        packed, most, in_lists = self._opened(path, read_dictionary=[leaves[at].path for at in texts]), 0, 0
        for index in range(file.num_row_groups):
            group, row_bytes = file.metadata.row_group(index), 0
            for at in texts | lists if group.num_rows > 0 else ():
                # The first row comes with the whole dictionary. Reading it also checks the column's metadata, which
                # if damaged would make pyarrow end the process below.
                for first in _first_row(packed, file, index, leaves[at].path):
                    size = max(map(_longest_text, first.columns), default=0)
                    if at in lists:
                        size = max(size, BYTES_IN_CELL, leaves[at].length) * group.column(at).num_values
                        self._check_size(in_lists := in_lists + size)
                        size //= group.num_rows
                    row_bytes += size
            most = max(most, row_bytes)
        return most

    def _completed(self, table: Any, number: int) -> Any:
        table = (table if len(self._paths) == 1 else table.select(self._schema.names)).cast(self._schema)
        for name, values in self._partitions.items():
            table = table.append_column(name, pa.repeat(values[number], table.num_rows))
        return table

    def _check_size(self, size: int) -> None:
        if size > max(FREELY_UNPACKED_BYTES, MOST_PACKING_RATIO * self._packed_bytes):
            raise TreewrightError(
                f"{self._job.source} unpacks to over {FREELY_UNPACKED_BYTES // 10**6} MB and over "
                f"{MOST_PACKING_RATIO:,} times its own size, which is the limit. If it really is a table, write it "
                "with no compression and no dictionaries."
            )


def _first_row(packed: Any, plain: Any, group: int, leaf: str) -> list[Any]:
    """With its dictionary, unless the column is stored as differences, which pyarrow cannot read as one."""
    try:
        return list(islice(packed.iter_batches(1, [group], [leaf]), 1))
    except (OSError, pa.ArrowNotImplementedError):
        return list(islice(plain.iter_batches(1, [group], [leaf]), 1))


def _least_bytes(file: Any) -> int:
    """What the footer shows of the unpacked size."""
    row_bytes = sum(max(leaf.length, BYTES_IN_CELL) for leaf in file.schema)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return sum(max(group.total_byte_size, group.num_rows * row_bytes) for group in groups)


def _own_bytes(array: Any) -> int:
    """Declared categories come again with every batch."""
    return int((array.indices if pa.types.is_dictionary(array.type) else array).nbytes)


def _longest_text(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.max(pc.binary_length(array.dictionary)).as_py() or 0
    if pa.types.is_struct(array.type):
        return max(map(_longest_text, array.flatten()), default=0)
    return _longest_text(array.values) if hasattr(array, "values") else 0
