"""The picture of a tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from treewright.model.tree import Tree
from treewright.show.colours import INK, LINE, hues_of
from treewright.show.conditions import Wording
from treewright.show.figures import rounded, with_thousands
from treewright.show.pictures.cards import TAB, Cards, unknown_mark
from treewright.show.pictures.layout import Item, Opened, centres, opened_to_depth, opened_to_fit
from treewright.show.pictures.page import MARGIN, class_keys, confidence_key, keyed, mean_key, page, rate_key
from treewright.show.pictures.scene import Link, Scene
from treewright.show.summaries import keeps_unknowns, unknown_notes

TIGHT_GAP, WIDE_GAP = 12, 44
STEM = 3
LEAST_DROP, MOST_DROP = 22, 64
THINNEST, THICKEST = 1.2, 12.0
HEIGHT_OF_TITLE_AND_NOTES = 110
# A tree that overruns its page by no more than this is not worth folding.
LEEWAY = 4 / 3
MOST_NODES_UNFOLDED = 80
MOST_STEPS_OF_PATH = 40


@dataclass(frozen=True)
class View:
    """What to show of a tree.

    ``top`` is the index of the node to start from. ``reached`` has a highlighted row's share in each node.
    """

    title: str
    size: tuple[float, float]
    top: int = 0
    max_depth: int | None = None
    with_bars: bool = False
    reached: Mapping[int, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Spot(NamedTuple):
    """Where an item's box has the middle of its top. Its condition hangs above that, down from ``fork``."""

    item: Item
    parent: int
    x: float
    y: float
    fork: float
    card: Scene
    condition: Scene


def tree_scene(tree: Tree, view: View) -> Scene:
    """Lay out a tree, folded to fit its page, with its legend and notes."""
    by_weight = np.argsort(-tree.class_counts[view.top], kind="stable").tolist()
    n_classes = len(tree.schema.target.classes)
    layout = _Arranger(Cards(tree, hues_of(n_classes, by_weight), view.with_bars, view.reached), view)
    opened = layout.opened()
    ends = [spot.item for spot in layout.spots(opened) if not _is_open(spot.item, opened)]
    summaries = sorted(map(layout.cards.summaries.of, ends), key=lambda summary: -summary.share)
    labels = [summary.label for summary in summaries if summary.label is not None and summary.label >= 0]
    # Only now is it known which classes are shown. Hues change no sizes, so the same tests stay open.
    cards = Cards(tree, hues_of(n_classes, labels + by_weight), view.with_bars, view.reached)
    spots = _Arranger(cards, view).spots(opened, WIDE_GAP if layout.fits(opened, gap=WIDE_GAP) else TIGHT_GAP)
    shown = np.flatnonzero(tree.class_counts[view.top]).tolist() if view.with_bars and n_classes else []
    legend = [*class_keys(tree.schema.target, cards.hues, labels + shown), *_keys(cards, opened)]
    return page(_drawing(spots, cards), view.title, legend, _notes(cards, view, opened, ends))


def _is_open(item: Item, opened: Opened) -> bool:
    return len(item) == 1 and item[0] in opened


class _Arranger:
    """Chooses the tests to open, and places their boxes. Each box is drawn once, however many layouts are tried."""

    def __init__(self, cards: Cards, view: View) -> None:
        self.cards, self.view = cards, view
        self._test, self._end, self._condition = cache(cards.test), cache(cards.end), cache(cards.condition)

    def opened(self) -> Opened:
        """Choose the tests that show their branches."""
        tree, view = self.cards.tree, self.view
        if view.max_depth is not None:
            return opened_to_depth(tree, view.top, view.max_depth)
        if tree.leaves_below[view.top] <= MOST_NODES_UNFOLDED / 2:
            whole = opened_to_depth(tree, view.top, tree.depth)
            if self.fits(whole, LEEWAY):
                return whole
        path = [view.top] if view.top in view.reached else []
        while 0 < len(path) < MOST_STEPS_OF_PATH and (onward := view.reached.keys() & tree.children(path[-1])):
            path.append(max(sorted(onward), key=view.reached.__getitem__))
        return opened_to_fit(tree, view.top, self.fits, view.reached, path)

    def fits(self, opened: Opened, leeway: float = 1.0, gap: float = TIGHT_GAP) -> bool:
        """Whether the tree fits ``leeway`` times the page when these tests are open."""
        spots, (width, height) = self.spots(opened, gap), self.view.size
        is_narrow = all(spot.x + _width(spot.card, spot.condition) / 2 <= width * leeway - 2 * MARGIN for spot in spots)
        return is_narrow and all(
            spot.y + spot.card.height <= height * leeway - HEIGHT_OF_TITLE_AND_NOTES for spot in spots
        )

    def spots(self, opened: Opened, gap: float = TIGHT_GAP) -> list[Spot]:
        """Place the boxes, breadth first. Each depth has a band for edges, one for conditions and one for boxes."""
        items: list[Item] = [(self.view.top,)]
        parents, depths, children = [0], [0], []
        for place, item in enumerate(items):
            branches = opened[item[0]] if _is_open(item, opened) else []
            children.append(range(len(items), len(items) + len(branches)))
            items.extend(branches)
            parents += [place] * len(branches)
            depths += [depths[place] + 1] * len(branches)
        cards = [self._test(item[0]) if own else self._end(item) for item, own in zip(items, children, strict=True)]
        conditions = [Scene(), *map(self._condition, items[1:])]
        xs = centres(children, list(map(_width, cards, conditions)), gap)
        drops, words, boxes = ([0.0] * (depths[-1] + 1) for _ in range(3))
        for place, depth in enumerate(depths):
            boxes[depth] = max(boxes[depth], cards[place].height)
            words[depth] = max(words[depth], conditions[place].height + STEM)
            drop = min(LEAST_DROP + abs(xs[place] - xs[parents[place]]) / 14, MOST_DROP)
            drops[depth] = max(drops[depth], drop if place else 0.0)
        forks = [0.0, *accumulate(map(sum, zip(drops, words, boxes, strict=True)))]
        return [
            Spot(item, parents[place], xs[place], forks[depth + 1] - boxes[depth], forks[depth] + drops[depth], *faces)
            for place, (item, depth, *faces) in enumerate(zip(items, depths, cards, conditions, strict=True))
        ]


def _width(card: Scene, condition: Scene) -> float:
    return max(card.width, condition.width)


def _drawing(spots: list[Spot], cards: Cards) -> Scene:
    coverage = cards.summaries.coverage
    scene, rows = Scene(), coverage.weights + coverage.other_weights
    floors: dict[float, float] = {}
    for spot in spots:
        floors[spot.y] = max(floors.get(spot.y, 0.0), spot.y + spot.card.height)
    all_rows = rows[spots[0].item[0]].sum() or 1.0
    for spot in sorted(spots[1:], key=lambda spot: cards.share_of_row(spot.item)):
        parent, colour = spots[spot.parent], INK if cards.share_of_row(spot.item) else LINE
        width = THINNEST + (THICKEST - THINNEST) * rows[list(spot.item)].sum() / all_rows
        foot, floor, words = parent.y + parent.card.height, floors[parent.y], spot.y - STEM - spot.condition.height
        # An edge turns only below the tallest box of its row, so that it crosses none.
        scene.add(
            Link(parent.x, foot, 0, floor - foot + 0.3, colour, width),
            Link(parent.x, floor, spot.x - parent.x, spot.fork - floor, colour, width),
            Link(spot.x, spot.fork - 0.3, 0, words - spot.fork + 0.3, colour, width),
            Link(spot.x, spot.y - STEM, 0, STEM + TAB, colour, width),
        )
    for spot in spots:
        scene.put(spot.card, spot.x, spot.y, "center")
        if spot.condition.parts:
            scene.put(spot.condition, spot.x, spot.y - STEM - spot.condition.height, "center")
    return scene


def _keys(cards: Cards, opened: Opened) -> Iterator[Scene]:
    if not cards.with_bars and cards.summaries.rates:
        yield rate_key(cards.tree.schema.target, cards.summaries.rates)
    elif not cards.with_bars:
        is_numeric = cards.tree.schema.target.is_numeric
        yield mean_key(*_ends(*cards.summaries.extremes, 4)) if is_numeric else confidence_key()
    is_kept = any(keeps_unknowns(cards.tree, cards.paths.split(index)) for index in opened)
    if is_kept or any(cards.is_marked(item) for items in opened.values() for item in items):
        yield keyed(unknown_mark(), "where an unknown value goes")


def _ends(low: float, high: float, digits: int) -> tuple[str, str]:
    first, last = (with_thousands(rounded(end, digits, (high - low) / 10)) for end in (low, high))
    return first, last


def _notes(cards: Cards, view: View, opened: Opened, ends: list[Item]) -> Iterator[str]:
    tree = cards.tree
    splits = list(map(cards.paths.split, opened))
    yield from view.notes
    if view.top:
        yield f"From node {tree.numbers[view.top]}, where {Wording(tree.schema)(cards.paths.to_node(view.top))}."
    if folds := [index for item in ends if cards.is_fold(item) for index in item]:
        yield f"Stacked boxes hide {tree.leaves_below[folds].sum():,} of the {tree.n_leaves:,} leaves."
    yield cards.summaries.note
    if opened:
        yield f"Wider lines carry more {'weight' if cards.summaries.coverage.is_weighted else 'rows'}."
    if view.with_bars and tree.schema.target.is_numeric:
        low, high = _ends(*cards.scale, 3)
        yield f"Bars show the mean and one standard deviation each way, on a scale from {low} to {high}."
    elif view.with_bars:
        yield "Bars show each class's share of a box's rows, from 0 to 100%."
    yield from unknown_notes(tree, splits)
    if any(split.soft_bounds for split in splits):
        yield "Brackets hold a threshold's soft bounds."
