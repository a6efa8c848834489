"""Decision trees that people can read, check and put to work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treewright.data.describing import describe
    from treewright.data.reading import example, read
    from treewright.data.splitting import split
    from treewright.errors import TreewrightError
    from treewright.estimators.c45 import C45Classifier
    from treewright.estimators.functions import fit, load

__all__ = ["C45Classifier", "TreewrightError", "describe", "example", "fit", "load", "read", "split"]

# Names load on first use, so that the commands start without scikit-learn or pandas.
_HOMES = {
    "C45Classifier": "estimators.c45",
    "TreewrightError": "errors",
    "describe": "data.describing",
    "example": "data.reading",
    "fit": "estimators.functions",
    "load": "estimators.functions",
    "read": "data.reading",
    "split": "data.splitting",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
