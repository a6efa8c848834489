"""The settings of C4.5's rules."""

from treewright.allowed import TRUE_OR_FALSE, number_above, one_of, whole_from
from treewright.learn.c45.settings import C45Settings
from treewright.learn.settings import setting, settings_class
from treewright.prune.methods import METHODS_AS_SETTINGS


@settings_class
class C45RulesSettings(C45Settings):
    """The settings of the tree, and those of Release 8's ``c4.5rules``."""

    confidence: float = setting(
        0.25, number_above(0, most=1), "The confidence level of each rule's estimated error. Lower shortens rules more."
    )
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
    pruning: str | None = setting(
        "auto",
        one_of("auto", None, *METHODS_AS_SETTINGS),
        "'auto' and None draw the rules from the grown tree, as C4.5 does. A method prunes the tree first.",
    )
    soft_thresholds: bool = setting(False, TRUE_OR_FALSE, "Has no effect: the thresholds of rules are always hard.")
    random_state: int | None = setting(
        None,
        whole_from(0).or_none(),
        "The seed for windows and for the search among rules. None and 0 both give Release 8's random numbers.",
    )
