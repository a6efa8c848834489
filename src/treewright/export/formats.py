"""Which format holds which model."""

from collections.abc import Iterable, Mapping, Sequence

from treewright.allowed import TEXT, TRUE_OR_FALSE, Allowed, mapping
from treewright.data.schema import spell_level
from treewright.errors import TreewrightError, listing, suggestion
from treewright.export.dot import dot_of
from treewright.export.pmml import pmml_of
from treewright.export.python import python_of
from treewright.export.sql import sql_of
from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.model.predictor import CustomPredictor
from treewright.model.rules import RuleSet
from treewright.model.segments import segmented
from treewright.model.tree import Tree
from treewright.show.models import headline
from treewright.show.segments.reasons import ReasonWording

FORMATS = ("sql", "python", "pmml", "dot")
DEFAULT_DIALECT = "sqlite"
DEFAULT_TABLE = "cases"
NAMES = Allowed("a list of names", lambda value: isinstance(value, Iterable))


def export_text(
    model: Model,
    to: str,
    *,
    dialect: str | None = None,
    table: str | Sequence[str] | None = None,
    keep: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    leaf: bool = False,
    reasons: int | None = None,
) -> str:
    """Write a model in one of the ``FORMATS``. All keyword arguments but ``leaf`` are for SQL alone."""
    to, predictor = str(to).lower(), model.predictor
    if to not in FORMATS:
        raise TreewrightError(f"There is no format {to!r} to export to. {suggestion(to, FORMATS)}")
    for_sql = {"dialect": dialect, "table": table, "keep": keep, "columns": columns, "reasons": reasons}
    if to != "sql" and (given := [name for name, value in for_sql.items() if value]):
        raise TreewrightError(f"Only SQL has a use for {listing(given)}. Leave that out when you export to {to}.")
    if isinstance(predictor, CustomPredictor):
        raise predictor.lacks("tree to export")
    TRUE_OR_FALSE.require("leaf", leaf)
    if leaf:
        segmented(model)  # This refuses a model that has no numbered leaves.
    if to == "python":
        return python_of(predictor, headline(model), leaf)
    if not isinstance(predictor, Tree | RuleSet):
        raise TreewrightError(
            f"This model has {len(members_of(predictor)):,} members that vote, and the {to} export holds only one. "
            "Export to Python, or fit a single tree."
        )
    if to != "dot":
        _require_distinct_spellings(predictor)
    if to == "sql":
        (TEXT | NAMES).or_none().require("table", table)
        (TEXT | NAMES).require("keep", keep)
        mapping("a mapping from name to name", TEXT, TEXT.accepts).or_none().require("columns", columns)
        table = DEFAULT_TABLE if table is None else table
        parts = table.split(".") if isinstance(table, str) else list(table)
        keys = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
        if not parts or not all(isinstance(name, str) and name for name in (*parts, *keys, *(columns or {}).values())):
            raise TreewrightError("The table and the columns need names. Give each as text that is not empty.")
        wording = None if reasons is None else ReasonWording(model, reasons)
        return sql_of(predictor, str(dialect or DEFAULT_DIALECT).lower(), parts, keys, columns or {}, leaf, wording)
    if to == "pmml":
        return pmml_of(predictor, headline(model), leaf)
    if not isinstance(predictor, Tree):
        raise TreewrightError("DOT draws a tree, and a set of rules is not one. Print the rules, or export to SQL.")
    return dot_of(predictor, headline(model))


def _require_distinct_spellings(predictor: Tree | RuleSet) -> None:
    for column in (*predictor.schema.columns, predictor.schema.target.column):
        if len(set(map(spell_level, column.levels))) < len(column.levels):
            raise TreewrightError(
                f"Column {column.name!r} holds a value and also the same as text, and this format gives a column one "
                "type. Give its values one type and fit again, or export to Python."
            )
