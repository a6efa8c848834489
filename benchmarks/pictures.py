"""A picture of 64 leaves, beside scikit-learn's ``plot_tree``."""

import functools
import io

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier, plot_tree

import treewright as tw
from benchmarks.measuring import at_most, print_heading, print_row, seconds

N_LEAVES = 64


def pictures(cases: list[str], n_leaves: int = N_LEAVES) -> None:
    """Both draw every node. scikit-learn keeps its default page, which for a PNG is a small part of our pixels."""
    X, y = make_classification(5000, n_informative=8, n_classes=3, random_state=0)
    ours = tw.CARTClassifier(cp=None, max_leaf_nodes=n_leaves).fit(X, y)
    theirs = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0).fit(X, y)
    assert ours.get_n_leaves() == theirs.get_n_leaves() == n_leaves

    def draw_ours(form: str) -> None:
        ours.plot(max_depth=ours.get_depth()).to_bytes(form)

    def draw_theirs(form: str) -> None:
        figure = FigureCanvasAgg(Figure()).figure
        plot_tree(theirs, filled=True, ax=figure.add_subplot())
        figure.savefig(io.BytesIO(), format=form)

    print_heading(f"Seconds to draw {n_leaves} leaves", ["format", "treewright", "plot_tree", "ratio"])
    for form in ("svg", "png", "pdf"):
        own, peer = (seconds(functools.partial(draw, form)) for draw in (draw_ours, draw_theirs))
        print_row([form, own, peer, at_most(own / peer, 1)])
