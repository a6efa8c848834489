from treewright.allowed import TRUE_OR_FALSE, number_above
from treewright.learn.c45.settings import C45Settings
from treewright.learn.settings import setting, settings_class


@settings_class
class C45RulesSettings(C45Settings):
    """The settings of the tree, and those of Release 8's ``c4.5rules``."""

    significance: float | None = setting(
        None,
        number_above(0, most=1).or_none(),
        "Also go on shortening a rule while Fisher's exact test finds a condition not significant at this level.",
    )
    redundancy: float = setting(
        1.0, number_above(0), "How many times more columns there are than are needed. Higher keeps more rules."
    )
    annealing: bool = setting(
        False, TRUE_OR_FALSE, "Choose among a class's rules by simulated annealing, instead of from random starts."
    )
