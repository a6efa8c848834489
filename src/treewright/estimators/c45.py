from treewright.data.training import ClassWeight
from treewright.estimators.base import TreeClassifier


class C45Classifier(TreeClassifier):
    """Quinlan's C4.5, Release 8: gain-ratio splits, fractional cases for unknowns, and error-based pruning."""

    _learner = "c45"

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_cases: float = 2,
        subsets: bool = False,
        criterion: str = "gain_ratio",
        soft_thresholds: bool = False,
        window_trials: int | None = None,
        window_size: int | None = None,
        window_increment: int | None = None,
        random_state: int | None = None,
        precision: str = "double",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        pruning: str | None = "auto",
        class_weight: ClassWeight = None,
        formula: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())
