"""The texts that the report's scripts show. Many recur, so the page holds each once."""

from collections.abc import Iterator

from treewright.data.schema import Schema
from treewright.model.paths import Constraint
from treewright.model.rules import RuleSet
from treewright.model.segments import SegmentConditions
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import NO_CONDITIONS, Wording, column_name, constraint_text

# A larger group of categories is found only by the names that it lists.
MOST_LEVELS_SEARCHED = 60


class Phrases(dict[str, int]):
    """Gives each text a position.

    For the position of a condition, ``aliases`` has those of its column and of each other way to search for it.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema, self._wording = schema, Wording(schema, notation="typeset")
        self.aliases: dict[int, list[int]] = {}

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))

    def of_segments(self, member: Tree | RuleSet, indices: Array, otherwise: str) -> list[list[int]]:
        """The conditions of each of some leaves or rules. ``otherwise`` stands for those of a default rule."""
        conditions = SegmentConditions(member)
        none = [self[otherwise if isinstance(member, RuleSet) and len(member) > 1 else NO_CONDITIONS]]
        return [self._of_constraints(conditions(index)) or none for index in indices.tolist()]

    def _of_constraints(self, constraints: list[Constraint]) -> list[int]:
        positions = [self[text] for text in self._wording.parts(constraints)]
        for position, constraint in zip(positions, constraints, strict=True):
            if position not in self.aliases:
                tests = dict.fromkeys(self._tests_in(constraint))
                self.aliases[position] = [self[text] for text in (column_name(self._schema, constraint.column), *tests)]
        return positions

    def _tests_in(self, constraint: Constraint) -> Iterator[str]:
        """A constraint as the tree writes it, and then each of its bounds and categories by itself."""
        known, schema = constraint._replace(missing=False), self._schema
        parts = [constraint]
        if constraint.known:
            parts.append(known)
        if constraint.known and known.low and known.high:
            parts += [known._replace(low=None), known._replace(high=None)]
        if constraint.missing:
            parts.append(Constraint(constraint.column, known=False, missing=True))
        if constraint.known and constraint.levels and len(constraint.levels) <= MOST_LEVELS_SEARCHED:
            parts += [known._replace(levels=(level,)) for level in constraint.levels]
        for part in parts:
            text = constraint_text(part, schema, named=False)
            yield from (text, text.replace(schema.columns[constraint.column].unit, ""))
            if part.low and part.high:
                yield f"is {text}"
