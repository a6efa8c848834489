"""A new split criterion in one file: Tsallis entropy, in ID3's search. Importing it adds the learner "tsallis"."""

from typing import NamedTuple

from treewright.allowed import number_from
from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.estimators.base import Classifier
from treewright.estimators.trees import TreeEstimator
from treewright.learn.id3 import ID3Settings, fit_id3
from treewright.learn.registry import LEARNERS, Learner
from treewright.learn.settings import Fitted, setting, settings_class
from treewright.learn.single import SingleTree
from treewright.runtime import Runner, kernel


class Tsallis(NamedTuple):
    """The weight of the cases, times (1 - the sum of each class's share ** order) / (order - 1)."""

    order: float

    @kernel
    def term(self, weight: float) -> float:
        return weight**self.order if weight > 0.0 else 0.0

    @kernel
    def impurity(self, weight: float, terms: float) -> float:
        return (weight - terms / weight ** (self.order - 1)) / (self.order - 1) if weight > 0.0 else 0.0


@settings_class
class TsallisSettings(ID3Settings):
    order: float = setting(3.0, number_from(1.1, 10), "Near 1 it is like Shannon's entropy, and 2 is Gini's index.")


def fit_tsallis(table: Table, settings: TsallisSettings, params: GrowerParams, runner: Runner) -> Fitted:
    return fit_id3(table, settings, params, runner, Tsallis(float(settings.order)))


LEARNERS["tsallis"] = Learner("tsallis", "Tsallis", "ID3 by Tsallis entropy.", SingleTree(fit_tsallis), TsallisSettings)


class TsallisClassifier(TsallisSettings, Classifier, TreeEstimator):
    """The test that lowers Tsallis entropy most, until the leaves are pure."""

    _learner = "tsallis"
