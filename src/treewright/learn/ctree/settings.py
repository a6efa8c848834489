"""The settings of conditional inference trees."""

from treewright.allowed import SHARE, number_from, one_of
from treewright.errors import TreewrightError
from treewright.learn.settings import ClassSettings, CountingSettings, SplitForm, TreeSettings, setting, settings_class


@settings_class
class CTreeSettings(TreeSettings, CountingSettings):
    """The settings of a conditional inference tree. The defaults are party's."""

    alpha: float = setting(0.05, SHARE | number_from(1, 1)._replace(words="1"), "A test's p-value must be below this.")
    min_samples_split: float = setting(20, number_from(0), "A node of less weight is a leaf.")
    min_samples_leaf: float = setting(7, number_from(0), "The least weight on each side of a test.")
    test_type: str = setting(
        "bonferroni",
        one_of("bonferroni", "univariate", "statistic"),
        "What a column is judged by: its p-value adjusted for the number of columns, its own, or its bare statistic.",
    )
    statistic: str = setting(
        "quad", one_of("quad", "max"), "The quadratic statistic, or the largest standardised one, which has no p-value."
    )
    min_statistic: float = setting(2.0, number_from(0), "With test_type='statistic', what a test's must exceed.")

    def _check_together(self) -> None:
        super()._check_together()
        if self.statistic == "max" and self.test_type != "statistic":
            raise TreewrightError(
                "statistic='max' has no exact p-value. Use it with test_type='statistic', or use statistic='quad'."
            )

    def _form(self) -> SplitForm:
        return SplitForm(True, least_branch=self.min_samples_leaf)


@settings_class
class CTreeClassSettings(CTreeSettings, ClassSettings):
    """The settings of a conditional inference tree for classes."""
