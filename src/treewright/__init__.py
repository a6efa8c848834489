"""Decision trees that people can read, check and put to work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treewright.data.describing import describe
    from treewright.data.reading import example, read
    from treewright.data.splitting import split
    from treewright.errors import TreewrightError
    from treewright.estimators.evaluating import compare, cross_validate, evaluate
    from treewright.estimators.functions import fit, load
    from treewright.estimators.importing import from_sklearn
    from treewright.estimators.learners import (
        C45Classifier,
        C45RulesClassifier,
        C50Classifier,
        C50RulesClassifier,
        CARTClassifier,
        CARTRegressor,
        CompactClassifier,
        CompactRegressor,
        CTreeClassifier,
        CTreeRegressor,
        ForestClassifier,
        ForestRegressor,
        ID3Classifier,
        LocalC45Classifier,
    )
    from treewright.estimators.segmenting import segments

    __version__: str

__all__ = [
    "C45Classifier",
    "C45RulesClassifier",
    "C50Classifier",
    "C50RulesClassifier",
    "CARTClassifier",
    "CARTRegressor",
    "CTreeClassifier",
    "CTreeRegressor",
    "CompactClassifier",
    "CompactRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "ID3Classifier",
    "LocalC45Classifier",
    "TreewrightError",
    "compare",
    "cross_validate",
    "describe",
    "evaluate",
    "example",
    "fit",
    "from_sklearn",
    "load",
    "read",
    "segments",
    "split",
]

# Names load on first use, so that the commands start without scikit-learn or pandas. The rest are estimators.
_HOMES = {
    "TreewrightError": "errors",
    "compare": "estimators.evaluating",
    "cross_validate": "estimators.evaluating",
    "describe": "data.describing",
    "evaluate": "estimators.evaluating",
    "example": "data.reading",
    "fit": "estimators.functions",
    "from_sklearn": "estimators.importing",
    "load": "estimators.functions",
    "read": "data.reading",
    "segments": "estimators.segmenting",
    "split": "data.splitting",
}


def _load(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimators.learners')}"), name)


# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
