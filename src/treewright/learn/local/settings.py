"""The settings of locally weighted C4.5."""

from typing import Any

from treewright.allowed import TRUE_OR_FALSE, number_from, one_of, whole_from
from treewright.learn.c45.settings import C45Settings
from treewright.learn.settings import ClassSettings, CountingSettings, fields_of, setting, settings_class

TREE_OPTIONS = ("confidence", "min_cases", "subsets", "criterion", "max_depth", "pruning")


def _as_in_c45(name: str) -> Any:
    field = next(field for field in fields_of(C45Settings) if field.name == name)
    return setting(field.default, **field.metadata)


@settings_class
class LocalSettings(CountingSettings, ClassSettings):
    """The settings of locally weighted C4.5: those of the neighbourhood, then those of its tree."""

    n_neighbors: int | str = setting(
        "auto",
        one_of("auto", "all") | whole_from(1),
        "How many of the nearest rows to keep, besides ties. 'auto' validates 16, 64 and one global tree.",
    )
    kernel: str = setting(
        "linear", one_of("linear", "uniform", "gaussian"), "How a neighbour's weight falls with its distance."
    )
    weight_threshold: float = setting(
        0.0, number_from(0, most=1), "Neighbours of less weight than this are dropped. The nearest weighs 1."
    )
    scaling: str = setting(
        "rank", one_of("rank", "range"), "Numbers are compared by their ranks, or as shares of their column's range."
    )
    relevance: bool = setting(
        True, TRUE_OR_FALSE, "Let a column count in the distance by how much it says about the class."
    )
    confidence: float = _as_in_c45("confidence")
    min_cases: float = _as_in_c45("min_cases")
    subsets: bool = _as_in_c45("subsets")
    criterion: str = _as_in_c45("criterion")
    max_depth: int | None = _as_in_c45("max_depth")
    pruning: str | None = setting("auto", one_of("auto", None), "'auto' is C4.5's pruning. None keeps the grown trees.")

    def _of_trees(self) -> C45Settings:
        return C45Settings(**{name: getattr(self, name) for name in TREE_OPTIONS})
