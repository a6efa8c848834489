"""What an estimator of one tree does besides."""

from typing import TYPE_CHECKING, Any, Literal, Self

from treewright.allowed import FOLDS
from treewright.errors import notice
from treewright.estimators.base import Estimator
from treewright.evaluation.splits import splits_at
from treewright.files import PathLike
from treewright.learn.reviewing import pruned_model, pruning_path
from treewright.runtime import Array
from treewright.show.conditions import split_text
from treewright.show.models import change_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from treewright.show.pictures.picture import Picture

PruningMethod = Literal["rep", "pep", "mep", "ccp", "error-based", "support", "depth", "leaves", "nodes", "merge"]


class TreeEstimator(Estimator):
    """An estimator whose model is one tree, which can be measured and pruned."""

    def apply(self, X: Any) -> Array:
        """The number of the node where each row ends, as in ``to_text``: that of its largest share, if it is shared."""
        return self._answers(X, lambda outcome: outcome.numbers())

    def get_n_leaves(self) -> int:
        """The number of leaves, those that no training row reached included."""
        return self._model.tree.n_leaves

    def get_depth(self) -> int:
        """The most tests on any path from the root to a leaf."""
        return self._model.tree.depth

    def prune(
        self, method: PruningMethod, X: Any = None, y: Any = None, *, sample_weight: Any = None, **options: Any
    ) -> Self:
        """A new estimator with a smaller tree. A notice, and its ``pruning_``, say what changed.

        Parameters
        ----------
        method : str
            With its options:

            - ``"rep"``: reduced-error, on validation rows.
            - ``"pep"``: pessimistic; ``z=1``.
            - ``"mep"``: minimum-error; ``m`` and ``priors``, by default Laplace's estimate.
            - ``"ccp"``: cost-complexity, by ``alpha`` or ``cp``, on validation rows, or on the training rows with
              ``cv=10``; ``rule="1se"`` or ``"min"``.
            - ``"error-based"``: C4.5's, on the training rows; ``confidence=0.25``.
            - ``"support"``: ``min_support``, in rows or as a share.
            - ``"depth"``: ``max_depth``.
            - ``"leaves"``: ``max_leaf_nodes``.
            - ``"nodes"``: ``nodes``, a list of the numbers that ``to_text`` shows.
            - ``"merge"``: sibling leaves that give the same answer.
        X, y, sample_weight : optional
            Labelled rows, for a method that needs them. Leave ``y`` out to take the target from ``X``.
        """
        rows = None if X is None else self._labelled(X, y, sample_weight)
        smaller = type(self)(**self.get_params(deep=False))._adopt(pruned_model(self._model, method, options, rows))
        notice(change_text(smaller.pruning_, self._task == "regression"))
        return smaller

    @property
    def pruning_(self) -> dict[str, Any]:
        """The leaves and the errors before and after the last ``prune``."""
        return dict(self._figure("pruning", "pruning_ belongs to an estimator that prune() returned.")[-1])

    def pruning_path(
        self, X: Any = None, y: Any = None, *, sample_weight: Any = None, cv: Any = None
    ) -> "pd.DataFrame":
        """The trees of cost-complexity pruning, in a pandas frame: each one's alpha, leaves and training error.

        With validation rows, or the training rows and ``cv``, it also has each tree's error on unseen rows, the
        standard error of that, and the choices of the two rules.
        """
        import pandas as pd

        FOLDS.or_none().require("cv", cv)
        return pd.DataFrame(pruning_path(self._model, None if X is None else self._labelled(X, y, sample_weight), cv))

    def plot_pruning_path(
        self,
        path: PathLike | None = None,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        cv: Any = None,
        ax: "Axes | None" = None,
    ) -> "Picture | Any":
        """Draw ``pruning_path`` as error against size. ``path``, ``ax`` and the result are as in ``plot``."""
        from treewright.show.pictures.charts import path_picture

        rows = None if X is None else self._labelled(X, y, sample_weight)
        return path_picture(self._model, rows, cv).sent(path, ax)

    def splits(self, X: Any, y: Any = None, *, node: int = 1, sample_weight: Any = None) -> "pd.DataFrame":
        """Why this split? Each column's best test on the rows that reach a node, in a pandas frame.

        ``entropy`` and ``gini`` are the branches' weighted means. ``gain`` is the plain fall in entropy, in bits,
        without any learner's penalties. For a numeric target there is the branches' mean ``variance``, and ``gain`` is
        its fall. The row that is ``chosen`` shows the tree's own test.
        """
        import pandas as pd

        splits = splits_at(self._model, self._labelled(X, y, sample_weight), node)
        frame = pd.DataFrame(
            {"column": one.column, "test": one.split and split_text(one.schema, one.split), **one.figures}
            for one in splits
        )
        return frame.assign(chosen=[one.chosen for one in splits])
