"""Parquet: one file, or a folder of them as Spark and Dask write it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS, files_in
from treewright.data.readers.workspace import BYTES_IN_CELL, Content
from treewright.errors import TreewrightError

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.dataset
    import pyarrow.parquet as pq
except ImportError:
    raise TreewrightError('Reading Parquet needs pyarrow. Install it with: pip install "treewright[parquet]"') from None

FREELY_UNPACKED_BYTES = BYTES_IN_CELL * MOST_CELLS
# Sorted columns of a few values pack far better than any text does.
MOST_PACKING_RATIO = 2000


class Parquet:
    """A table in ``content``, or else in the folder at ``path``, whose ``name=value`` subfolders give columns too."""

    def __init__(self, path: Path, content: Content | None, job: Job) -> None:
        self._path, self._content, self._job = path, content, job
        self._paths = [path] if content is not None else files_in(path)
        if not self._paths:
            raise TreewrightError(f"The folder {job.source} is empty. Give a file, or a folder of Parquet files.")
        self.n_rows, self._packed_bytes, schemas = 0, 0, []
        for each in self._paths:
            with self._reading(each):
                file = self._opened(each)
                self.n_rows += sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
                schemas.append(file.schema_arrow)
            self._packed_bytes += each.stat().st_size if content is None else len(content)
            if set(schemas[-1].names) != set(schemas[0].names):
                raise TreewrightError(f"{each} has other columns than {self._paths[0]}. Keep one table in a folder.")
        with self._reading(path):
            self._schema = pa.unify_schemas(schemas, promote_options="permissive") if len(schemas) > 1 else schemas[0]
            self._partitions = self._partition_values() if content is None else {}
        self.n_columns = len(self._schema) + len(self._partitions)

    def frames(self) -> Iterator[Any]:
        if self._job.workspace.chunk_bytes:
            yield from map(self._as_frame, self._tables())
        else:
            yield self._as_frame(pa.concat_tables(self._tables()))

    def _as_frame(self, table: Any) -> Any:
        with self._reading(self._path):
            return table.to_pandas(split_blocks=bool(self._job.workspace.chunk_bytes))

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except TreewrightError:
            raise
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            source = self._job.source if path == self._path else path
            raise TreewrightError(f"Cannot read {source} as Parquet ({error}). Write the file again.") from None

    def _opened(self, path: Path, **options: Any) -> Any:
        source = pa.memory_map(str(path)) if self._content is None else pa.BufferReader(self._content)
        return pq.ParquetFile(source, pre_buffer=False, **options)

    def _partition_values(self) -> dict[str, Any]:
        """For each column that the subfolders' names give, its value in each file."""
        paths = [path.absolute().as_posix() for path in self._paths]
        dataset = pyarrow.dataset.dataset(
            paths, partitioning="hive", partition_base_dir=self._path.absolute().as_posix()
        )
        keys = [pyarrow.dataset.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()]
        names = [name for name in dataset.schema.names if name not in self._schema.names]
        return {name: pa.array([own.get(name) for own in keys]) for name in names}

    def _tables(self) -> Iterator[Any]:
        self._check_size(BYTES_IN_CELL * self.n_rows * self.n_columns)
        workspace, n_done, size = self._job.workspace, 0, 0
        # One long text may stand in every row, so texts are measured before they are spelt out.
        texts = [field.name for field in self._schema if _is_text(field.type)]
        for number, path in enumerate(self._paths):
            with self._reading(path):
                for batch in self._opened(path, read_dictionary=texts).iter_batches(
                    workspace.rows_in_chunk(self.n_columns)
                ):
                    text_bytes = sum(_spelt_bytes(column) for column in batch.columns)
                    self._check_size(size := size + text_bytes)
                    step = max(batch.num_rows // (text_bytes // workspace.cell_bytes + 1), 1)
                    for start in range(0, batch.num_rows, step):
                        yield self._completed(pa.Table.from_batches([batch.slice(start, step)]), number)
                    n_done += batch.num_rows
                    workspace.report("Reading", n_done / self.n_rows)
        if not n_done:
            yield self._completed(self._schema.empty_table(), 0)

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


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _spelt_bytes(column: Any) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return 0
    return int(np.sum(pc.binary_length(column.dictionary).take(column.indices.drop_null()).to_numpy(), dtype=np.int64))
