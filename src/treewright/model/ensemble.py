"""What a forest and a boosted model have in common: members, each a tree or a set of rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar, cast

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.model.firing import Verdicts, fire
from treewright.model.predict import Outcome, send_down
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

Member = Tree | RuleSet
MemberKind = TypeVar("MemberKind", bound=Member)


@dataclass(frozen=True, eq=False)
class Ensemble(Generic[MemberKind]):
    """The members are called ``trees``, though they may be all rule sets instead."""

    schema: Schema
    trees: tuple[MemberKind, ...]

    @cached_property
    def tested_columns(self) -> list[int]:
        tested: set[int] = set()
        for member in self.trees:
            if len(tested) < len(self.schema.columns):
                tested.update(member.tested_columns)
        return sorted(tested)

    def with_schema(self, schema: Schema) -> Self:
        members = tuple(cast(MemberKind, member.with_schema(schema)) for member in self.trees)
        return replace(self, schema=schema, trees=members)

    def worth_of_columns(self) -> Array:
        return np.sum([member.worth_of_columns() for member in self.trees], axis=0)


def outcome_of_member(member: Member, cells: Cells, rows: Array, runner: Runner) -> Outcome | Verdicts:
    return send_down(member, cells, rows, runner) if isinstance(member, Tree) else fire(member, cells, rows, runner)
