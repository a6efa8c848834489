"""What an estimator of one tree does besides."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from treewright.allowed import is_sequence
from treewright.edit.editor import Editor
from treewright.edit.script import Edit
from treewright.errors import notice
from treewright.estimators.base import Estimator
from treewright.evaluation.splits import splits_at
from treewright.files import PathLike
from treewright.learn.reviewing import pruned_model, pruning_path
from treewright.model.model import Model
from treewright.runtime import Array
from treewright.show.conditions import split_text
from treewright.show.edits import edit_text
from treewright.show.models import change_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from treewright.show.pictures.picture import Picture

UnknownsChoice = Literal["auto", "low", "high", "largest", "branch", "shared"]
PruningMethod = Literal["rep", "pep", "mep", "ccp", "error-based", "support", "depth", "leaves", "nodes", "merge"]


class TreeEstimator(Estimator):
    """An estimator whose model is one tree, which can be measured, pruned and edited."""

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
        rows = self._labelled_if_given(X, y, sample_weight)
        smaller = self._with_model(pruned_model(self._model, method, options, rows))
        notice(change_text(smaller.pruning_, self._task == "regression"))
        return smaller

    @property
    def pruning_(self) -> dict[str, Any]:
        """The leaves and the errors before and after the last ``prune``."""
        return dict(self._metadata("pruning", "pruning_ belongs to an estimator that prune() returned.")[-1])

    def pruning_path(
        self, X: Any = None, y: Any = None, *, sample_weight: Any = None, cv: Any = None
    ) -> "pd.DataFrame":
        """The trees of cost-complexity pruning, in a pandas frame: each one's alpha, leaves and training error.

        With validation rows, or the training rows and ``cv``, it also has each tree's error on unseen rows, the
        standard error of that, and the choices of the two rules.
        """
        import pandas as pd

        return pd.DataFrame(pruning_path(self._model, self._labelled_if_given(X, y, sample_weight), cv))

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

        return path_picture(self._model, self._labelled_if_given(X, y, sample_weight), cv).sent(path, ax)

    def split_node(
        self,
        node: int,
        data: Any,
        column: str,
        *,
        at: Any = None,
        groups: Sequence[Sequence[Any]] | None = None,
        unknowns: UnknownsChoice | int = "auto",
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A new estimator in which a node tests this column. If it already does, the subtrees below it are kept.

        Parameters
        ----------
        node : int
            Its number, as ``to_text`` shows it.
        data, y, sample_weight
            The labelled rows that the whole tree is then counted on. Leave ``y`` out to take the target from ``data``.
        column : str
            Without ``at`` or ``groups``, it gets its best test.
        at : a value or a list, optional
            Where to cut numbers, dates or ordered categories. Each band includes its upper cut.
        groups : list of lists, optional
            The categories of each branch. Any others at the node get one more branch.
        unknowns : str or int, default="auto"
            Where unknown values go: ``"low"``, ``"high"``, the ``"largest"`` branch, a ``"branch"`` of their own,
            ``"shared"`` among all, or the band or group at this place, from 1. ``"auto"`` keeps the tree's way.
        """
        given = {"at": at if at is None or is_sequence(at) else [at], "groups": groups}
        options = {name: value for name, value in given.items() if value is not None}
        options |= {} if unknowns == "auto" else {"unknowns": unknowns}
        return self._edited(Edit("split", (node,), str(column), options), data, y, sample_weight)

    def grow_node(
        self,
        node: int,
        data: Any,
        learner: str | None = None,
        *,
        y: Any = None,
        sample_weight: Any = None,
        **settings: Any,
    ) -> Self:
        """A new estimator in which a learner has grown a subtree in a node's place, on the rows that reach it.

        By default that is the tree's own learner, with its settings but for those given here. Limits such as
        ``max_leaf_nodes`` and ``max_depth`` are about the new subtree.
        """
        options = ({} if learner is None else {"learner": learner}) | settings
        return self._edited(Edit("grow", (node,), None, options), data, y, sample_weight)

    def join_leaves(self, *leaves: int, data: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """A new estimator in which these leaves are one: neighbouring bands, categories, or all those below a node.

        Without ``data``, their figures are added up.
        """
        return self._edited(Edit("join", leaves), data, y, sample_weight)

    def set_answer(self, leaf: int, answer: Any, *, data: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """A new estimator in which a leaf gives this answer, shown as an override. Its probabilities stay true."""
        return self._edited(Edit("answer", (leaf,), math.nan if answer is None else answer), data, y, sample_weight)

    def recount(self, data: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """A new estimator with the same tests, and with every figure and answer counted on these rows."""
        return self._edited(Edit("recount"), data, y, sample_weight)

    @property
    def edits_(self) -> "pd.DataFrame":
        """The audit trail, in a pandas frame: each edit, its figures before and after, and what it broke."""
        import pandas as pd

        return pd.DataFrame(self._model.metadata.get("edits", []))

    def _edited(self, edit: Edit, data: Any, y: Any, sample_weight: Any) -> Self:
        editor = Editor(self._model, self._labelled_if_given(data, y, sample_weight))
        if entry := editor.apply(edit):
            notice(edit_text(entry))
        return self._with_model(editor.model)

    def _with_model(self, model: Model) -> Self:
        return type(self)(**self.get_params(deep=False))._adopt(model)

    def splits(self, X: Any, y: Any = None, *, node: int = 1, sample_weight: Any = None) -> "pd.DataFrame":
        """Why this split? Each column's best test on the rows that reach a node, most gain first, in a pandas frame.

        ``entropy`` and ``gini`` are the branches' weighted means. ``gain`` is the plain fall in entropy, in bits,
        without any learner's penalties. For a numeric target there is the branches' mean ``variance``, and ``gain`` is
        its fall. The row that is ``chosen`` shows the tree's own test. ``rows`` and ``rates`` have a figure for each
        branch, and a last one for unknowns that the test does not place. A rate is the event's, or a numeric mean.
        """
        import pandas as pd

        splits = splits_at(self._model, self._labelled(X, y, sample_weight), node)
        frame = pd.DataFrame(
            {"column": one.column, "test": one.split and split_text(one.schema, one.split), **one.figures}
            for one in splits
        )
        frame = frame.assign(chosen=[one.chosen for one in splits], rows=[one.rows for one in splits])
        return frame.assign(rates=[one.rates for one in splits]) if any(one.rates for one in splits) else frame
