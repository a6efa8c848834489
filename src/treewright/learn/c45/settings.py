"""C4.5's settings."""

from treewright.allowed import TRUE_OR_FALSE, number_above, one_of, whole_from
from treewright.learn.settings import ClassSettings, CountingSettings, SplitForm, TreeSettings, setting, settings_class


@settings_class
class C45Settings(TreeSettings, CountingSettings, ClassSettings):
    """C4.5's settings. The defaults are Release 8's."""

    confidence: float = setting(0.25, number_above(0, most=1), "The confidence level of pruning. Lower prunes more.")
    min_cases: float = setting(2, number_above(0), "A test needs two branches with at least this much weight each.")
    subsets: bool = setting(False, TRUE_OR_FALSE, "Test groups of categories, instead of one branch for each.")
    criterion: str = setting("gain_ratio", one_of("gain_ratio", "gain"), "What the chosen test must be best at.")
    soft_thresholds: bool = setting(
        False,
        TRUE_OR_FALSE,
        "Find the range around each threshold within which it hardly matters. It is shown; predictions do not change.",
    )
    window_trials: int | None = setting(
        None,
        whole_from(1).or_none(),
        "Grow this many trees, each from a random window of rows that takes in its mistakes, and keep the best.",
    )
    window_size: int | None = setting(
        None,
        whole_from(1).or_none(),
        "Rows in the first window. None means a fifth of all, or twice their square root if that is more.",
    )
    window_increment: int | None = setting(
        None,
        whole_from(1).or_none(),
        "Rows added to a window at a time, or half the mistakes if that is more. None means a fifth of the first.",
    )
    random_state: int | None = setting(
        None, whole_from(0).or_none(), "The seed for windows. None and 0 both give Release 8's random numbers."
    )
    precision: str = setting(
        "double",
        one_of("double", "single"),
        "'single' rounds numbers to 32 bits and makes no cut in a gap of 0.00001 or less, as Release 8 does.",
    )

    def _form(self) -> SplitForm:
        return SplitForm(self.subsets, least_branch=self.min_cases)
