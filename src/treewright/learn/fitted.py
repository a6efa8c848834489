from dataclasses import dataclass, field
from typing import Any

from treewright.model.model import Body
from treewright.model.tree import Tree


@dataclass(frozen=True)
class Fitted:
    """What a learner returns. ``grown`` is the tree before pruning, and ``figures`` go into the model."""

    body: Body
    grown: Tree | None = None
    figures: dict[str, Any] = field(default_factory=dict)
