"""What an estimator of a set of rules does besides."""

from typing import Any

from treewright.estimators.base import Classifier
from treewright.runtime import Array


class RuleSetClassifier(Classifier):
    def apply(self, X: Any) -> Array:
        """The number of the rule that decides each row, as in ``to_text`` and ``rules``. The default's is 0."""
        return self._answers(X, lambda outcome: outcome.numbers())
