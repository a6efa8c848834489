"""The picture of any model, as the user asked for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treewright.allowed import TEXT, one_of, whole_from
from treewright.data.frames import Frame
from treewright.errors import TreewrightError
from treewright.model.cases import Case, case_from
from treewright.model.ensembles import Forest, members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.models import headline, prediction_text
from treewright.show.pictures.page import PAGE
from treewright.show.pictures.picture import Picture, destination, size_of
from treewright.show.pictures.rules import MOST_RULES, rules_scene
from treewright.show.pictures.scene import Scene
from treewright.show.pictures.tree import View, tree_scene

# On the user's axes, text may shrink to this part of its size before anything is folded.
LEAST_SCALE = 0.7
# However small the axes, they get the top few levels.
LEAST_SIZE = (640.0, 540.0)


@dataclass(frozen=True)
class PlotOptions:
    """The options of ``Estimator.plot``."""

    max_depth: int | None = None
    node: int = 1
    style: str = "colour"
    highlight: Frame | None = None
    tree: int = 1
    max_rules: int | None = None
    title: str | None = None


def plot_model(model: Model, choices: PlotOptions, path: Any = None, axes: Any = None) -> Any:
    """Draw a model to a file, on axes, or as a picture to keep."""
    path, axes = destination(path, axes)
    width, height = PAGE if axes is None else np.maximum(np.divide(size_of(axes), LEAST_SCALE), LEAST_SIZE)
    return Picture.of(model_scene(model, choices, (width, height))).sent(path, axes)


def model_scene(model: Model, choices: PlotOptions, size: tuple[float, float] = PAGE) -> Scene:
    """Lay out the tree or rule set that the options ask for, on a page of some size."""
    members = members_of(model.predictor)
    _check(choices, len(members), isinstance(members[0], Tree))
    member, title = members[choices.tree - 1], headline(model)
    if member is not model.predictor:
        title += f" (number {choices.tree} of {len(members):,})"
    title = title if choices.title is None else choices.title
    case = None if choices.highlight is None else _whole_case(model, choices.highlight)
    notes: tuple[str, ...] = () if case is None else (_verdict(model, case),)
    if isinstance(model.predictor, Forest):
        notes += ("A tree of a forest counts its own sample of the rows.",)
    if isinstance(member, RuleSet):
        return rules_scene(member, title, size, choices.max_rules, case.fired(member) if case else [], notes)
    reached = {visit.node: visit.share for visit in case.visits(member)} if case else {}
    if choices.node > len(member):
        raise TreewrightError(f"The tree has no node {choices.node}. Its nodes are numbered from 1 to {len(member):,}.")
    top = int(member.by_number[choices.node - 1])
    return tree_scene(member, View(title, size, top, choices.max_depth, choices.style == "bars", reached, notes))


def _check(choices: PlotOptions, n_members: int, is_tree: bool) -> None:
    whole_from(0).or_none().require("max_depth", choices.max_depth)
    whole_from(1).require("node", choices.node)
    one_of("colour", "color", "bars").require("style", choices.style)
    whole_from(1, n_members).require("tree", choices.tree)
    whole_from(1, MOST_RULES).or_none().require("max_rules", choices.max_rules)
    TEXT.or_none().require("title", choices.title)
    if is_tree and choices.max_rules is not None:
        raise TreewrightError("This model is a tree, so it has no rules to leave out. Give a depth instead.")
    if not is_tree and (choices.max_depth is not None or choices.node != 1 or choices.style == "bars"):
        raise TreewrightError(
            "A depth, a node and bars are for trees, and this model is a set of rules. Leave them out."
        )


def _whole_case(model: Model, row: Frame) -> Case:
    case = case_from(model.predictor, row)
    for column in model.predictor.tested_columns:
        case.at(0, column)
    return case


def _verdict(model: Model, case: Case) -> str:
    words = prediction_text(model.predictor, case.outcome(model.predictor).answers()[0])
    return f"Dark outlines follow one row, for which the model predicts {words}."
