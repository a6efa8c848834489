"""What the estimator of locally weighted trees does besides."""

from typing import Any, NoReturn, cast

from treewright.estimators.base import Classifier
from treewright.learn.local.model import CANDIDATES, LocalModel
from treewright.runtime import Array


class LocalClassifier(Classifier):
    @property
    def n_neighbors_(self) -> int | str:
        """What answers: a number of neighbours, ``"all"``, or ``"global"`` for one tree on all rows."""
        return self._body.choice

    @property
    def candidate_errors_(self) -> dict[int | str, float]:
        """The share of held-out rows that each of 16, 64 and ``"global"`` got wrong."""
        if self._body.validation is None:
            raise AttributeError("There are candidate_errors_ only with n_neighbors='auto' and five rows or more.")
        return dict(zip(CANDIDATES, self._body.validation.errors, strict=True))

    @property
    def relevance_(self) -> Array:
        """How much each column counts in the distance. The mean is 1."""
        return self._body.relevance

    def apply(self, X: Any) -> NoReturn:
        """Refused, since rows do not share a tree."""
        raise self._body.lacks("numbered leaves")

    def prune(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refused: ``confidence`` sets how much each local tree is pruned."""
        raise self._body.lacks("single tree to prune")

    @property
    def _body(self) -> LocalModel:
        return cast(LocalModel, self._model.body)
