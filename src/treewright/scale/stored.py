"""A table that is stored in a folder, and the manifest that describes it."""

import hashlib
import json
import re
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from treewright.data.columns import Values
from treewright.data.frames import Frame
from treewright.data.readers.tables import input_files
from treewright.errors import TreewrightError, notice
from treewright.files import STANDARD_INPUT, PathLike, path_of, read_bytes
from treewright.runtime import Runner
from treewright.scale.column_files import ColumnFile

MANIFEST = "treewright-table.json"
# Each storing writes a subfolder of its own, so the table before it stays whole until the manifest is replaced.
SUBFOLDER = re.compile(r"columns-[0-9a-f]{32}")
MOST_MANIFEST_BYTES = 1 << 28
_DAMAGE = (ValueError, TypeError, LookupError, RecursionError)


@dataclass(frozen=True)
class Manifest:
    """The description of a stored table: where it came from, how it was read, and its columns.

    ``files`` has the size and times of each file that was read, or ``None`` for one that was looked for in vain.

    ``path`` is ``None`` if the source was no file. ``reading`` is the version and the options that it was read with.
    """

    source: str
    path: str | None
    files: dict[str, list[int] | None]
    reading: dict[str, Any]
    form: str
    notes: list[str]
    subfolder: str
    n_rows: int
    named: bool
    weights_name: str | None
    costs: dict[str, Any]
    habits: list[Any]
    columns: list[ColumnFile]
    units: dict[str, str] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)

    def encoded(self) -> bytes:
        """The manifest as JSON, with a digest of itself."""
        table = asdict(self)
        return json.dumps({"table": table, "sha256": _digest(table)}, indent=1).encode()

    @classmethod
    def decoded(cls, content: bytes) -> Self:
        """Read what ``encoded`` wrote, and raise a ``ValueError`` if it has been changed."""
        document = json.loads(content)
        manifest = cls(**document["table"])
        if document["sha256"] != _digest(document["table"]) or not SUBFOLDER.fullmatch(manifest.subfolder):
            raise ValueError("its manifest has been changed")
        return replace(manifest, columns=[ColumnFile(**column) for column in document["table"]["columns"]])


class StoredFrame(Frame):
    """A stored table, whose columns are mapped on their files.

    ``source``, ``form`` and ``notes`` are as for a file that is read.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        names = [column.name for column in manifest.columns]
        facts: dict[str, Any] = {"weights": manifest.weights_name, "costs": manifest.costs, "habits": manifest.habits}
        facts |= {"units": manifest.units, "declared": manifest.declared}
        super().__init__(names if manifest.named else range(len(names)), manifest.n_rows, facts)
        self.folder, self.manifest = folder, manifest
        self.source, self.form, self.notes = manifest.source, manifest.form, manifest.notes

    def values(self, position: int) -> Values:
        """Map one column's values from its file."""
        try:
            return self.manifest.columns[position].values(self._path(position), self.n_rows)
        except (OSError, ValueError):
            raise TreewrightError(f"The table in {self.folder} was changed while in use. Open it again.") from None

    def check(self, runner: Runner) -> None:
        """Read every byte, and raise a ``ValueError`` if any is not as it was written."""

        def check_column(position: int) -> bool:
            try:
                return self.manifest.columns[position].is_whole(self._path(position), self.n_rows)
            except (OSError, ValueError, TypeError):
                return False

        runner.expect(self.n_rows * len(self.names))
        are_whole = runner.map(check_column, range(len(self.names)), "Checking the stored table")
        if not all(are_whole):
            raise ValueError(f"column {self.names[are_whole.index(False)]!r} is missing or has been changed")

    def _path(self, position: int) -> Path:
        return column_path(self.folder / self.manifest.subfolder, position)


def column_path(subfolder: Path, position: int) -> Path:
    """The file that holds one column's values."""
    return subfolder / f"{position}.values"


def is_stored(source: Any) -> bool:
    """Whether this is the path of a stored table, even a partial or damaged one."""
    try:
        return any(
            entry.name == MANIFEST or SUBFOLDER.fullmatch(entry.name) for entry in Path(source).expanduser().iterdir()
        )
    except (OSError, TypeError, RuntimeError, ValueError):
        return False


def _digest(table: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()


def open_folder(folder: PathLike, runner: Runner | None = None) -> StoredFrame:
    """Open a stored table, if it is whole and its source is unchanged or gone. Its notices are given again."""
    folder = path_of(folder).absolute()
    manifest = manifest_in(folder)
    if manifest.path and Path(manifest.path).exists() and signatures(Path(manifest.path)) != manifest.files:
        raise TreewrightError(f"{manifest.path} has changed since it was stored in {folder}. Store it again.")
    try:
        frame = StoredFrame(folder, manifest)
        with Runner(0) if runner is None else nullcontext(runner) as checker:
            frame.check(checker)
    except _DAMAGE as error:
        raise _damaged(folder, error) from None
    for note in frame.notes:
        notice(note)
    return frame


def manifest_in(folder: Path) -> Manifest:
    """Read a folder's manifest, and refuse one that is missing or damaged."""
    if not (folder / MANIFEST).is_file():
        problem = "was never finished" if is_stored(folder) else "holds no stored table"
        raise TreewrightError(f"{folder} {problem}. Store the table again from its source.")
    content = read_bytes(folder / MANIFEST, MOST_MANIFEST_BYTES)
    try:
        return Manifest.decoded(content)
    except _DAMAGE as error:
        raise _damaged(folder, error) from None


def signatures(path: Path | None) -> dict[str, list[int] | None]:
    """The size and times of each file of a source, to tell if it changes. A pipe has none."""
    if path is None or str(path) == STANDARD_INPUT or not (path.is_file() or path.is_dir()):
        return {}
    found = {str(file.resolve()): file.stat() if file.exists() else None for file in input_files(path)}
    return {name: s and [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in found.items()}


def _damaged(folder: Path, error: Exception) -> TreewrightError:
    return TreewrightError(f"The table in {folder} is damaged ({error}). Store it again from its source.")
