"""One estimator for each learner and task."""

from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from treewright.estimators.base import ESTIMATORS as ESTIMATORS
from treewright.estimators.base import Classifier, Estimator, Regressor
from treewright.estimators.trees import TreeEstimator
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.learn.c50.settings import C50RulesSettings, C50Settings
from treewright.learn.cart.settings import CartClassSettings, CartNumberSettings
from treewright.learn.compact.settings import CompactClassSettings, CompactSettings
from treewright.learn.ctree.settings import CTreeClassSettings, CTreeSettings
from treewright.learn.forest import ForestClassSettings, ForestSettings
from treewright.learn.id3 import ID3Settings
from treewright.learn.local.model import CANDIDATES, LocalModel
from treewright.learn.local.settings import LocalSettings
from treewright.runtime import Array

if TYPE_CHECKING:
    import pandas as pd


class CompactClassifier(CompactClassSettings, Classifier, TreeEstimator):
    """A search for the most accurate tree of its size, for classes, in tests that a person can apply by hand."""

    _learner = "compact"


class CompactRegressor(CompactSettings, Regressor, TreeEstimator):
    """A search for the most accurate tree of its size, for numbers, in tests that a person can apply by hand."""

    _learner = "compact"


class ID3Classifier(ID3Settings, Classifier, TreeEstimator):
    """Quinlan's ID3: the test of most gain, until the leaves are pure.

    Beyond the 1986 paper, numbers are cut at their threshold of most gain, and unknowns are shared out as in C4.5.
    """

    _learner = "id3"


class C45Classifier(C45Settings, Classifier, TreeEstimator):
    """Quinlan's C4.5, Release 8: gain-ratio splits, fractional cases for unknowns, and error-based pruning."""

    _learner = "c45"


class _RuleSet(Classifier):
    def apply(self, X: Any) -> Array:
        """The number of the rule that decides each row, as in ``to_text`` and ``rules``. The default's is 0."""
        return self._answers(X, lambda outcome: outcome.numbers())


class C45RulesClassifier(C45RulesSettings, _RuleSet):
    """Quinlan's C4.5rules: the paths of a tree, shortened and thinned out into an ordered list with a default."""

    _learner = "c45-rules"


class C50Classifier(C50Settings, Classifier, TreeEstimator):
    """Quinlan's C5.0, release 2.07: a tree that is pruned twice or, with ``trials``, boosted trees that vote.

    Row weights are scaled to average 1.
    """

    _learner = "c50"


class C50RulesClassifier(C50RulesSettings, _RuleSet):
    """C5.0's rules: drawn from its tree and shortened. Every rule that a row meets votes with its confidence."""

    _learner = "c50-rules"


class _Cart(TreeEstimator):
    @property
    def cp_table_(self) -> "pd.DataFrame":
        """rpart's table of the smaller trees, in a pandas frame. ``xerror`` and ``xstd`` are NaN without ``cv``."""
        import pandas as pd

        rows = self._metadata("cp_table", "There is a cp_table_ only if the tree was pruned by cp.")
        return pd.DataFrame(rows, columns=["cp", "nsplit", "rel_error", "xerror", "xstd"])


class CARTClassifier(CartClassSettings, Classifier, _Cart):
    """CART for classes, as in rpart: two-way tests, surrogates for unknowns, priors, costs, and pruning by ``cp``."""

    _learner = "cart"


class CARTRegressor(CartNumberSettings, Regressor, _Cart):
    """CART for numbers, as in rpart: two-way tests, surrogates for unknowns, and pruning by ``cp``."""

    _learner = "cart"


class CTreeClassifier(CTreeClassSettings, Classifier, TreeEstimator):
    """A conditional inference tree for classes, as in party: it splits only where a permutation test is significant."""

    _learner = "ctree"


class CTreeRegressor(CTreeSettings, Regressor, TreeEstimator):
    """A conditional inference tree for numbers, as in party: it splits only where a permutation test is significant."""

    _learner = "ctree"


class _Local(Classifier):
    @property
    def n_neighbors_(self) -> int | str:
        """What answers: a number of neighbours, ``"all"``, or ``"global"`` for one tree on all rows."""
        return self._predictor.choice

    @property
    def candidate_errors_(self) -> dict[int | str, float]:
        """The share of held-out rows that each of 16, 64 and ``"global"`` got wrong."""
        if self._predictor.validation is None:
            raise AttributeError("There are candidate_errors_ only with n_neighbors='auto' and five rows or more.")
        return dict(zip(CANDIDATES, self._predictor.validation.errors, strict=True))

    @property
    def relevance_(self) -> Array:
        """How much each column counts in the distance. The mean is 1."""
        return self._predictor.relevance

    def apply(self, X: Any) -> NoReturn:
        """Refused, since rows do not share a tree."""
        raise self._predictor.lacks("numbered leaves")

    def prune(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refused: ``confidence`` sets how much each local tree is pruned."""
        raise self._predictor.lacks("single tree to prune")

    @property
    def _predictor(self) -> LocalModel:
        return cast(LocalModel, self._model.predictor)


class LocalC45Classifier(LocalSettings, _Local):
    """Locally weighted C4.5, after Zhang (2016): each row is classified by a tree grown on its nearest training rows.

    The model holds the training rows, and so does a saved copy.
    """

    _learner = "local-c45"


class _Forest(Estimator):
    @property
    def oob_error_(self) -> float:
        """The share of wrong classes, or the mean squared error, when only the trees that never saw a row answer it."""
        return self._metadata("oob_error", "No row was left out of any tree, so there is no out-of-bag error.")

    @property
    def oob_score_(self) -> float:
        """The accuracy, or R squared, when only the trees that never saw a row answer it."""
        return self._metadata("oob_score", "No row was left out of any tree, so there is no out-of-bag score.")

    @property
    def permutation_importances_(self) -> Array:
        """The rise in the out-of-bag error when each column is shuffled."""
        return np.array(self._metadata("permutation_importances", "Fit with importance='permutation' to get these."))


class ForestClassifier(ForestClassSettings, Classifier, _Forest):
    """A random forest for classes: the mean of the probabilities of many unpruned CART trees."""

    _learner = "forest"


class ForestRegressor(ForestSettings, Regressor, _Forest):
    """A random forest for numbers: the mean of many unpruned CART trees."""

    _learner = "forest"


class AnyEstimator(_Cart, _Forest, _Local, Classifier):  # type: ignore[misc]
    """What ``fit`` and ``load`` return, as editors and type checkers see it. It has no instances of its own.

    Which estimator they return depends on the table or the file, so this offers the members of them all.
    """
