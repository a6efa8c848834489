"""C5.0's tree, written the obvious way: by recursion, with no shortcut. Cases are ``(rows, weights)``."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np

f32 = np.float32
TINY = 1e-9


def bits(*weights):
    weights = np.hstack(weights)
    weights = weights[weights > 0]
    return float(weights @ np.log2(weights.sum() / weights))


@cache
def stirling(n, k):
    return int(n == k) if not 0 < k < n else k * stirling(n - 1, k) + stirling(n - 1, k - 1)


@dataclass
class Node:
    """``branches`` has a function for each child, from values to whether they go there."""

    counts: np.ndarray
    column: int = -1
    cut: float = 0.0
    branches: list = field(default_factory=list)
    children: list = field(default_factory=list)
    fallback: np.ndarray = None
    merged: np.ndarray = None

    @property
    def weight(self):
        return self.counts.sum()

    @property
    def errors(self):
        return self.weight - self.counts.max()

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def tests(self):
        return [*(test for child in self.children for test in child.tests()), self] if self.children else []

    def saving(self):
        return self.errors - sum(leaf.errors for leaf in self.leaves())


class PlainC50:
    def __init__(self, table, min_cases=2, confidence=0.25, subsets=False):
        self.values, self.labels, self.columns = table.values, table.labels, table.schema.columns
        self.n, self.k, self.m, self.c, self.subsets = table.n_rows, table.n_classes, min_cases, confidence, subsets
        weights = table.weights_of(np.arange(self.n))
        self.cases = np.arange(self.n), weights / weights.mean()
        self.n_regrown = 0

    def fit(self, globally):
        root = self.prune(self.grow(self.cases), self.cases, True)
        root = self.prune_globally(root) if globally else root
        for test in root.tests():
            self.merge_leaves(test)
        return root

    def merge_leaves(self, test):
        """Only what changes a prediction: leaves that hold cases and have one label."""
        column = self.columns[test.column]
        apart = int(column.levels[:1] == ("N/A",))
        if column.ordered or len(column.levels) - apart < 3:
            return
        leaves = [child for child in test.children[apart:] if not child.children and (child.weight or self.subsets)]
        labels = [(leaf.counts if leaf.weight else leaf.fallback).round(9).argmax() for leaf in leaves]
        for label in set(labels):
            alike = [leaf for leaf, own in zip(leaves, labels, strict=True) if own == label]
            for leaf in alike:
                leaf.merged = sum(each.counts for each in alike)

    def counts(self, cases, mask=...):
        return np.bincount(self.labels[cases[0][mask]], cases[1][mask], self.k).astype(float)

    def parts(self, node, cases):
        rows, weights = cases
        values = self.values[rows, node.column]
        unknown = np.isnan(values)
        for goes in node.branches:
            own = goes(values)
            share = weights[own].sum() / weights[~unknown].sum()
            taken = own | (unknown & (share > 0))
            yield rows[taken], np.where(own, weights, share * weights)[taken]

    def grow(self, cases):
        node = Node(self.counts(cases))
        if node.counts.max() >= 0.999 * node.weight or node.weight < 2 * self.m - TINY or not self.choose(node, cases):
            return node
        self.grow_branches(node, cases)
        return Node(node.counts) if node.errors - node.saving() >= 0.999 * node.errors - TINY else node

    def grow_branches(self, node, cases):
        parts = self.parts(node, cases)
        node.children = [
            self.grow(part) if part[1].sum() >= 0.05 else Node(np.zeros(self.k), fallback=node.counts) for part in parts
        ]

    def choose(self, node, cases):
        offers = [(column, *offer) for column in range(len(self.columns)) if (offer := self.offer(column, cases))]
        offers = [(column, float(f32(g)), float(f32(s)), *rest) for column, g, s, *rest in offers if f32(g) >= 1e-4]
        if not offers:
            return False
        blend = np.clip((self.n // self.k - 500) / 500, 0, 1)
        floor = (1 - blend) * np.mean([offer[1] for offer in offers]) + 0.9 * blend * math.log2(
            len(offers)
        ) / node.weight
        best = None
        for column, gain, split, width, cut, branches in offers:
            ratio = float(f32(gain / split))
            if gain >= 0.999 * floor and (
                best is None or ratio > best[0] or (ratio > 0.999 * best[0] and (width, -gain) < best[1])
            ):
                best, node.column, node.cut, node.branches = (ratio, (width, -gain)), column, cut, branches
        return best is not None

    def offer(self, column, cases):
        values, described, weight = self.values[cases[0], column], self.columns[column], cases[1].sum()
        known = ~np.isnan(values)
        whole, unknown = self.counts(cases, known), cases[1][~known].sum()

        def figures(branches):
            tallies = [self.counts(cases, goes(values)) for goes in branches]
            sizes = np.sum(tallies, axis=1)
            return (bits(whole) - sum(map(bits, tallies))) / weight, bits(sizes, unknown) / weight, sizes

        apart = int(described.levels[:1] == ("N/A",))
        n_declared = len(described.levels) - apart
        if described.has_levels and not self.subsets and n_declared + 1 >= 0.3 * self.n:
            return None
        if not described.has_levels or (described.ordered and n_declared > 2):
            lowest = apart - 1 if described.has_levels else -np.inf
            return self.best_cut(column, np.unique(values[values > lowest]), lowest, figures, whole.sum(), weight)
        if self.subsets and n_declared > 2:
            return self.best_subsets(len(described.levels), apart, cases, values, figures, whole.sum(), weight)
        branches = among([[level] for level in range(len(described.levels))])
        gain, split, sizes = figures(branches)
        return (sizes >= self.m - TINY).sum() >= 2 and (gain, split, n_declared + 1, 0.0, branches)

    def best_cut(self, column, distinct, lowest, figures, known, weight):
        is_number = not self.columns[column].has_levels
        least = max(self.m, min(25, 0.1 * known / self.k)) if is_number else self.m
        cuts = []
        for low, high in itertools.pairwise(distinct):
            every = self.values[:, column]
            cut = every[every <= (low + high) / 2].max() if is_number else high - 1
            branches = [lambda v: v <= lowest, lambda v, t=cut: (v > lowest) & (v <= t), lambda v, t=cut: v > t]
            gain, split, sizes = figures(branches)
            if sizes[1] >= least - (1e-5 if is_number else TINY) and sizes[2] >= least - TINY:
                cuts.append((gain, split, cut if is_number else 0.0, branches, high - low))
        if not cuts:
            return None
        gain, split, cut, branches, gap = next(c for c in cuts if c[0] >= max(other[0] for other in cuts) - TINY)
        choices = min(len(cuts), np.ptp(distinct) / gap) if is_number else len(cuts)
        return gain - math.log2(choices) / weight, split, 3, cut, branches

    def best_subsets(self, n_levels, apart, cases, values, figures, known, weight):
        def tally(block):
            return self.counts(cases, np.isin(values, block))

        def large():
            return [block for block in blocks if tally(block).sum() >= self.m - 1e-4]

        def merged(i, j):
            return [*blocks[:i], blocks[i] + blocks[j], *blocks[i + 1 : j], *blocks[j + 1 :]]

        def compete(gain):
            nonlocal best
            charge, split = math.log2(stirling(n_first, len(blocks))), figures(among(blocks))[1]
            if split and (best is None or (gain - charge / weight) / split >= best[0] - TINY):
                best = (gain - charge / weight) / split, gain - charge / known, split, blocks

        blocks = [[level] for level in range(n_levels) if level < apart or tally([level]).sum() > 1e-4]
        if len(blocks) < 2 or not large():
            return None
        n_first, best, gain = len(blocks), None, figures(among(blocks))[0]
        rest = [level for level in range(n_levels) if [level] not in blocks]
        compete(gain)
        i = apart
        while i < len(blocks):
            j = i + 1
            while j < len(blocks):
                one, other = (tally(blocks[at]) / tally(blocks[at]).sum() for at in (i, j))
                blocks, j = (merged(i, j), j) if abs(one - other).max() <= 0.001 else (blocks, j + 1)
            i += 1
        if len(blocks) < n_first and len(large()) >= 2:
            compete(gain)
        while len(blocks) > 2:
            held, now = None, figures(among(blocks))[0]
            for i, j in itertools.combinations(range(apart, len(blocks)), 2):
                after = gain + figures(among(merged(i, j)))[0] - now
                if large() != [blocks[i], blocks[j]] and after > (TINY if held is None else held[0] + 1e-4):
                    held = after, merged(i, j)
            if held is None:
                break
            gain, blocks = held
            compete(gain)
        return best and (best[1], best[2], len(best[3]) + bool(rest), 0.0, among([*best[3], rest]))

    def extra(self, n, e):
        if e < 1e-6:
            return n * (1 - self.c ** (1 / n))
        if e < 0.9999 and n > 1 + TINY:
            return self.extra(n, 0) + e * (self.extra(n, 1) - self.extra(n, 0))
        if e + 0.5 >= n - TINY:
            return 0.67 * (n - e)
        z = np.interp(
            self.c, [0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1], [4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0]
        )
        h = e + 0.5
        return n * (h + z * z / 2 + math.sqrt(z * z * (h * (1 - h / n) + z * z / 4))) / (n + z * z) - e

    def as_leaf(self, counts):
        errors = counts.sum() - counts.max()
        return errors + self.extra(counts.sum(), errors) if counts.any() else 0.0

    def estimate(self, node, cases):
        if not node.children:
            return self.as_leaf(self.counts(cases))
        estimate, pool = 0.0, np.zeros(self.k)
        for child, part in zip(node.children, self.parts(node, cases), strict=True):
            if part[1].sum() >= self.m - TINY:
                estimate += self.estimate(child, part)
            elif part[1].sum() >= 0.05:
                pool += self.counts(part)
        return estimate + self.as_leaf(pool)

    def prune(self, node, cases, regrows):
        node.counts = self.counts(cases)
        if not node.children:
            return node
        node.children = [
            self.prune(child, part, regrows) if part[1].sum() >= 0.05 else child
            for child, part in zip(node.children, self.parts(node, cases), strict=True)
        ]
        rivals = [
            child
            for child in node.children
            if child.children
            and child.weight >= 0.1 * node.weight - TINY
            and (child.column != node.column or self.columns[node.column].has_levels)
        ]
        main = max(rivals, key=lambda child: round(child.weight, 7), default=None)
        as_tree, as_main = self.estimate(node, cases), self.estimate(main, cases) if main else self.n
        if self.as_leaf(node.counts) <= min(as_tree, as_main) + 0.1 + TINY:
            return Node(node.counts)
        if as_main > as_tree + 0.1 + TINY:
            return node
        if regrows and main.weight < 0.95 * node.weight - TINY:
            self.n_regrown += 1
            self.grow_branches(main, cases)
        return self.prune(main, cases, False)

    def scores(self, node, row, share=1.0, parent=None):
        if not node.children:
            counts = node.counts if node.merged is None else node.merged
            counts = counts if counts.sum() >= 1e-4 else parent.counts
            return share * counts / counts.sum()
        value = row[node.column]
        if np.isnan(value):
            filled = [child for child in node.children if child.weight > 1e-4]
            return sum(self.scores(child, row, share * child.weight / node.weight, node) for child in filled)
        if not self.columns[node.column].has_levels and value > -np.inf and share < 0.01:
            return np.zeros(self.k)
        child = next(child for goes, child in zip(node.branches, node.children, strict=True) if goes(value))
        return self.scores(child, row, share, node)

    def prune_globally(self, root):
        errors = root.errors - root.saving()
        if any(np.isnan(self.values[:, test.column]).any() for test in root.tests()):
            answers = [self.scores(root, row).round(9).argmax() for row in self.values]
            errors = self.cases[1][answers != self.labels].sum()
        allowance = math.sqrt(errors * (1 - errors / self.n))
        while allowance > 0:
            chosen, least = [], math.inf
            for test in root.tests():
                n_leaves = sum(leaf.weight > 1e-3 for leaf in test.leaves())
                if test.saving() <= allowance and n_leaves > 1:
                    complexity = test.saving() / (n_leaves - 1)
                    if complexity < least - 1e-10:
                        chosen, least = [test], float(f32(complexity))
                    elif complexity <= least + 1e-10:
                        chosen = [*(one for one in chosen if id(one) not in map(id, test.tests())), test]
            cost = sum(test.saving() for test in chosen)
            if not chosen or cost > allowance:
                break
            allowance -= cost
            for test in chosen:
                test.children = []
        return root


def among(blocks):
    return [lambda values, block=block: np.isin(values, block) for block in blocks]
