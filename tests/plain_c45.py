"""C4.5 written the obvious way, recursively and in NumPy, as a witness for the fast one."""

import math
from dataclasses import dataclass, field

import numpy as np

TIE = 1e-9


@dataclass
class Node:
    sizes: np.ndarray
    label: int
    errors: float
    column: int = 0
    threshold: float | None = None
    children: list = field(default_factory=list)


def bits(weights):
    weights = np.asarray(weights, float)
    weights = weights[weights > 0]
    return float((weights * np.log2(weights.sum() / weights)).sum())


def extra_errors(n, e, confidence=0.25, z=0.6925):
    if e < 1e-6:
        return n * (1 - confidence ** (1 / n))
    if e < 0.9999:
        return extra_errors(n, 0) + e * (extra_errors(n, 1) - extra_errors(n, 0))
    if e + 0.5 >= n - TIE:
        return 0.67 * (n - e)
    f = e + 0.5
    return n * (f + z * z / 2 + math.sqrt(z * z * (f * (1 - f / n) + z * z / 4))) / (n + z * z) - e


def first_largest(sizes, favourite=0):
    ties = sizes >= sizes.max() * (1 - TIE)
    return favourite if ties[favourite] else int(ties.argmax())


class PlainC45:
    def __init__(self, table, min_cases=2):
        self.x, self.y, self.m, self.n_classes = table.values, table.labels, min_cases, table.n_classes
        self.n_levels = [len(column.levels) if column.has_levels else None for column in table.schema.columns]
        self.rows = np.arange(table.n_rows)
        self.weights = table.weights_of(self.rows)
        self.averaged = [n is None or n < 0.3 * self.weights.sum() - TIE for n in self.n_levels]

    def sizes(self, rows, weights):
        return np.bincount(self.y[rows], weights, self.n_classes)

    def deal(self, node, rows, weights):
        """Each branch's known weight, rows and weights."""
        x = self.x[rows, node.column]
        unknown = np.isnan(x)
        if node.threshold is None:
            masks = [x == level for level in range(self.n_levels[node.column])]
        else:
            masks = [x <= node.threshold, x > node.threshold]
        for mask in masks:
            known = weights[mask].sum()
            shared = weights[unknown] * known / weights[~unknown].sum()
            yield known, np.append(rows[mask], rows[unknown]), np.append(weights[mask], shared)

    def candidate(self, column, rows, weights):
        x, total = self.x[rows, column], weights.sum()
        known = ~np.isnan(x)
        values = np.unique(x[known])
        table = np.array([self.sizes(rows[x == value], weights[x == value]) for value in values])

        def figures(parts):
            gain = (bits(np.sum(parts, axis=0)) - sum(map(bits, parts))) / total
            return gain, bits([weights[~known].sum(), *np.sum(parts, axis=1)]) / total

        def admissible(parts, least):
            return (np.sum(parts, axis=1) >= least * (1 - TIE)).sum() >= 2

        if len(values) < 2:
            return None
        if self.n_levels[column] is not None:
            return (*figures(table), None) if admissible(table, self.m) else None
        least = max(self.m, min(25, 0.1 * table.sum() / self.n_classes))
        cuts = {at: [table[:at].sum(axis=0), table[at:].sum(axis=0)] for at in range(1, len(values))}
        cuts = {at: figures(parts) for at, parts in cuts.items() if admissible(parts, least)}
        if not cuts:
            return None
        most = max(gain for gain, _ in cuts.values())
        at = next(at for at, (gain, _) in cuts.items() if gain >= most - TIE)
        gain, everything = most - math.log2(len(cuts)) / total, self.x[:, column]
        threshold = everything[everything <= values[at - 1] / 2 + values[at] / 2].max()
        return (gain, cuts[at][1], threshold) if gain > TIE else None

    def grow(self, rows, weights):
        sizes = self.sizes(rows, weights)
        node = Node(sizes, first_largest(sizes), sizes.sum() - sizes.max())
        if node.errors <= TIE or sizes.sum() < 2 * self.m * (1 - TIE):
            return node
        found = {column: self.candidate(column, rows, weights) for column in range(self.x.shape[1])}
        found = {column: figures for column, figures in found.items() if figures}
        gains = [gain for column, (gain, *_) in found.items() if self.averaged[column]]
        least = np.mean(gains) - 0.001 - TIE if gains else math.inf
        ratios = {column: gain / split for column, (gain, split, _) in found.items() if gain >= least and split > 0.001}
        if not ratios:
            return node
        node.column = next(column for column, ratio in ratios.items() if ratio >= max(ratios.values()) - TIE)
        node.threshold = found[node.column][2]
        children = [
            self.grow(*cases) if known else Node(0 * sizes, node.label, 0.0)
            for known, *cases in self.deal(node, rows, weights)
        ]
        below = sum(child.errors for child in children)
        node.children = children if below < node.errors - 0.001 else []
        node.errors = below
        return node

    def estimate(self, node, rows, weights):
        if node is not None and node.children:
            dealt = zip(node.children, self.deal(node, rows, weights), strict=True)
            return sum(self.estimate(child, *cases) for child, (known, *cases) in dealt if known)
        sizes = self.sizes(rows, weights)
        return sizes.sum() - sizes.max() + extra_errors(sizes.sum(), sizes.sum() - sizes.max())

    def prune(self, node, rows, weights):
        sizes = self.sizes(rows, weights)
        leaf = Node(sizes, first_largest(sizes, node.label), self.estimate(None, rows, weights))
        if not node.children:
            return leaf
        dealt = list(self.deal(node, rows, weights))
        children = [
            self.prune(child, *cases) if known else child
            for child, (known, *cases) in zip(node.children, dealt, strict=True)
        ]
        as_tree = sum(child.errors for child, (known, *_) in zip(children, dealt, strict=True) if known)
        main = children[-1 - first_largest(np.array([known for known, *_ in reversed(dealt)]))]
        as_main = self.estimate(main, rows, weights)
        if leaf.errors <= min(as_tree, as_main) + 0.1 + TIE:
            return leaf
        if as_main <= as_tree + 0.1 + TIE:
            return self.prune(main, rows, weights)
        return Node(sizes, leaf.label, as_tree, node.column, node.threshold, children)

    def probabilities(self, node, row):
        if not node.children:
            return node.sizes / node.sizes.sum() if node.sizes.any() else np.eye(self.n_classes)[node.label]
        value = row[node.column]
        if np.isnan(value):
            return sum(self.probabilities(c, row) * c.sizes.sum() / node.sizes.sum() for c in node.children)
        return self.probabilities(node.children[int(value if node.threshold is None else value > node.threshold)], row)


def assert_matches(tree, node, index=0):
    ours = tree.nodes[index]
    np.testing.assert_allclose(tree.class_weights[index], node.sizes, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(ours["estimate"], node.errors, rtol=1e-7, atol=1e-9)
    if node.children:
        assert (ours["column"], ours["threshold"]) == (node.column, node.threshold or 0)
    for child, plain in zip(tree.children(index), node.children, strict=True):
        assert_matches(tree, plain, child)
