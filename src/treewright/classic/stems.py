"""The text files of a stem, as Quinlan's programs read them."""

from treewright.data.conform import conform
from treewright.data.formula import Selection
from treewright.data.frames import Frame
from treewright.data.readers.c45.cases import Cases, parse_cases
from treewright.data.readers.c45.names import Names, parse_names
from treewright.data.readers.c45.tokens import Dialect
from treewright.data.schema import Schema
from treewright.data.table import Table
from treewright.data.training import training_table
from treewright.errors import TreewrightError
from treewright.evaluation.confusion import Truth, truth_of
from treewright.files import read_bytes
from treewright.runtime import Array, Runner

DEFAULT_STEM = "DF"


def read_stem(stem: str, with_test: bool) -> tuple[Names, Cases, Cases | None]:
    """Read a stem as Release 8 does: its names, its training cases, and its test cases if they are wanted."""
    names = read_names(stem)
    return names, read_cases(stem, ".data", names), read_cases(stem, ".test", names) if with_test else None


def read_names(stem: str, dialect: Dialect = "c45") -> Names:
    """Read a stem's ``.names`` file."""
    return parse_names(text_of(f"{stem}.names"), f"{stem}.names", dialect)


def text_of(path: str) -> str:
    """Read a file's text. Bytes that are not UTF-8 are kept, to be printed as they were."""
    return read_bytes(path).decode("utf-8-sig", errors="surrogateescape")


def read_cases(stem: str, suffix: str, names: Names) -> Cases:
    """Read a stem's ``.data`` or ``.test`` file. Release 8 refuses a case without a class, and C5.0 drops it."""
    path = stem + suffix
    cases = parse_cases(text_of(path), path, names, is_training=suffix == ".data")
    unknown = cases.values(len(cases.names) - 1).unknown
    if unknown.any():
        raise TreewrightError(f"{path}, case {unknown.argmax() + 1}: the class is unknown. Give it, or drop the case.")
    return cases


def table_of(cases: Frame, runner: Runner) -> Table:
    """Encode training cases with every attribute, and with numbers in 32 bits as the originals hold them."""
    selection = Selection(cases.names[-1], tuple(cases.names[:-1]))
    return training_table(cases, selection, runner).in_precision("single")


def encoded_test(cases: Frame, schema: Schema, runner: Runner) -> tuple[Array, Truth]:
    """Encode test cases as the training cases were: their values, and their true classes."""
    values = conform(cases, schema, range(len(schema.columns)), runner)
    return values, truth_of(cases.values(len(cases.names) - 1), schema.target)
