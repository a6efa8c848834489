"""C5.0's settings."""

from treewright.allowed import COSTS, TRUE_OR_FALSE, Allowed, number_from, one_of, whole_from
from treewright.learn.settings import ClassSettings, Costs, SplitForm, TreeSettings, setting, settings_class

LEAST_BOOSTED_TRIALS = 3
MOST_TRIALS = 1000
_TRIALS = Allowed("1", whole_from(1, 1).accepts) | whole_from(LEAST_BOOSTED_TRIALS, MOST_TRIALS)


@settings_class
class C50Common(TreeSettings, ClassSettings):
    """What C5.0's trees and rules both take. The defaults are release 2.07's."""

    confidence: float = setting(0.25, number_from(0, most=1), "The confidence level of pruning. Lower prunes more.")
    min_cases: float = setting(2, number_from(1), "A test needs two branches with at least this many cases each.")
    subsets: bool = setting(False, TRUE_OR_FALSE, "Test groups of categories, instead of one branch for each.")
    trials: int = setting(1, _TRIALS, "Boost: build up to this many models, each minding the mistakes of the last.")
    winnow: bool = setting(False, TRUE_OR_FALSE, "First drop the columns that a trial on half the rows does not need.")
    costs: Costs = setting(
        None, COSTS.or_none(), "The cost of each mistake, as {(true, predicted): cost}. Any other costs 1."
    )
    global_pruning: bool = setting(
        True, TRUE_OR_FALSE, "After pruning each test on its merits, cut the weakest. It is not done with costs."
    )
    precision: str = setting("double", one_of("double", "single"), "'single' rounds numbers to 32 bits, as C5.0 does.")

    def _form(self) -> SplitForm:
        return SplitForm(self.subsets, least_branch=self.min_cases)


@settings_class
class C50Settings(C50Common):
    """The settings of C5.0's trees."""

    soft_thresholds: bool = setting(
        False, TRUE_OR_FALSE, "Share a row that lies near a threshold between its two sides. Predictions change."
    )


@settings_class
class C50RulesSettings(C50Common):
    """The settings of C5.0's rules."""

    pruning: str | None = setting(
        "auto", one_of("auto", None), "'auto' draws the rules from the pruned tree, as C5.0 does; None from the grown."
    )
    unknowns: str = setting("auto", one_of("auto"), "An unknown value meets no condition.")
    utility_order: bool = setting(
        False, TRUE_OR_FALSE, "Number the rules by how many errors they save, instead of by class and confidence."
    )
