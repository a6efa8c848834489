"""C4.5's rules in the most obvious way, on unweighted rows: every figure is counted afresh from the table."""

import math

import numpy as np
from scipy.stats import hypergeom

from treewright.model.firing import ABOVE, AMONG, AT_MOST, IS_MISSING
from treewright.model.nodes import GROUPS, THRESHOLD
from treewright.model.paths import branch_conditions
from treewright.prune.error_based.policy import pessimism

TIE = 1e-9
lg = math.log2


def glibc_random():
    r = [1]
    for _ in range(30):
        r.append(16807 * r[-1] % (2**31 - 1))
    r += r[:3]
    while True:
        r.append((r[-31] + r[-3]) % 2**32)
        if len(r) > 344:
            yield r[-1] // 2 / 2**31


def paths(tree, index=0, path=()):
    node = tree.nodes[index]
    if not tree.children(index):
        if node["weight"] >= 1 - TIE:
            yield list(path), int(node["label"])
        return
    for child, condition in zip(tree.children(index), branch_conditions(tree, index), strict=True):
        form = 0 if condition.kind == IS_MISSING else {THRESHOLD: 1, GROUPS: 2}.get(node["kind"], 0)
        yield from paths(tree, child, (*path, (condition, form)))


class PlainRules:
    def __init__(self, table, confidence=0.25, significance=None, redundancy=1, annealing=False):
        self.x, self.y, self.n, self.columns = table.values, table.labels, table.n_rows, table.schema.columns
        self.significance, self.redundancy, self.annealing = significance, redundancy, annealing
        self.expected_errors, self.random = pessimism(confidence).expected_errors, glibc_random()
        self.n_classes = table.n_classes

    def covers(self, path):
        met = np.ones(self.n, bool)
        for c, _ in filter(None, path):
            x = self.x[:, c.column]
            tests = {AT_MOST: x <= c.threshold, ABOVE: x > c.threshold, AMONG: np.isin(x, c.levels)}
            met &= tests.get(c.kind, np.isnan(x)) | (c.or_missing & np.isnan(x))
        return met

    def rates(self, met, label):
        n, e = met.sum(), (self.y[met] != label).sum()
        return (e / n, self.expected_errors(n, e) / n) if n else (0, self.base_error(label))

    def base_error(self, label):
        return 1 - ((self.y == label).sum() + 1) / (self.n + 2)

    def fisher(self, met, variant, label):
        table = np.array(
            [[(rows & ((self.y == label) == side)).sum() for rows in (met, variant & ~met)] for side in (0, 1)]
        )
        row = int(table[1].sum() >= table[0].sum())
        column = 0 if table[row, 0] * table[1 - row].sum() > table[1 - row, 0] * table[row].sum() else 1
        return hypergeom.sf(table[row, column] - 1, table.sum(), table[:, column].sum(), table[row].sum())

    def generalised(self, path, label):
        while any(path):
            met = self.covers(path)
            observed, pessimistic = self.rates(met, label)
            variants = {i: self.covers(path[:i] + path[i + 1 :]) for i in range(len(path)) if path[i]}
            rates = {i: self.rates(variant, label) for i, variant in variants.items()}
            called = any(o <= observed + TIE or p <= pessimistic + TIE for o, p in rates.values())
            if self.significance and not called:
                called = any(self.fisher(met, v, label) > self.significance + TIE for v in variants.values())
            if not called:
                return (self.arranged(path), label, pessimistic) if pessimistic < self.base_error(label) - TIE else None
            least = min(p for _, p in rates.values())
            path[max(i for i in rates if rates[i][1] <= least + TIE)] = None
        return None

    def arranged(self, path):
        for k in range(sum(map(bool, path))):
            held, *later = (i for i in range(k, len(path)) if path[i])
            for i in later:
                (p, p_form), (q, q_form) = path[i], path[held]
                if p.column < q.column or p_form < q_form or (p.column == q.column and p.threshold < q.threshold):
                    held = i
            path[k], path[held] = path[held], path[k]
        return tuple(filter(None, path))

    def value_bits(self, column):
        values, counts = np.unique(self.x[:, column], return_counts=True)
        if self.columns[column].has_levels:
            return sum(count / self.n * lg(self.n / count) for count in counts[~np.isnan(values)])
        return 1 + lg(len(values)) / 2 if len(values) > 1 else 0

    def bits(self, path):
        beta = [self.value_bits(column) for column in range(len(self.columns))]
        alpha = -sum(b / sum(beta) * lg(b / sum(beta)) for b in beta if b)
        own = (len(self.columns[c.column].levels) if form == 2 else beta[c.column] for c, form in path)
        return sum(own) + len(path) * alpha / self.redundancy + lg(len(path)) - lg(math.factorial(len(path)))

    def fires(self, rules):
        return np.array([self.covers(path) & (error <= 0.7) for path, _, error in rules], bool).reshape(-1, self.n)

    def chosen(self, rules, label):
        k, fires, bits = len(rules), self.fires(rules), np.array([self.bits(rule[0]) for rule in rules])

        def coded(n, e, mean):
            if mean <= 1e-6 or mean >= n - 1e-6:
                return 0 if e == (0 if mean <= 1e-6 else n) else 1e6
            return -e * lg(mean / n) - (n - e) * lg(1 - mean / n)

        def cost(is_in):
            met = fires[is_in].any(axis=0)
            f, fp, fn = met.sum(), (met & (self.y != label)).sum(), (~met & (self.y == label)).sum()
            means = ((fp + fn) / 2, fn) if f > self.n / 2 else (fp, (fp + fn) / 2)
            theory = bits[is_in].sum() - lg(math.factorial(is_in.sum()))
            return round(theory / 2 + coded(f, fp, means[0]) + coded(self.n - f, fn, means[1]), 7)

        def descended(is_in):
            best = min((is_in ^ one for one in np.eye(k, dtype=bool)), key=cost)
            return descended(best) if cost(best) < cost(is_in) else is_in

        if k <= 10:
            visited = [number >> np.arange(k) & 1 == 1 for number in range(2**k)]
        elif self.annealing:
            visited = [descended(min(self.annealed(k, cost), key=cost))]
        else:
            visited = [descended(np.array([next(self.random) < t / 10 for _ in rules])) for t in range(11)]
        return sorted((rules[i] for i in np.flatnonzero(min(visited, key=cost))), key=lambda rule: rule[2])

    def annealed(self, k, cost):
        is_in, temperature = np.zeros(k, bool), 1000
        while temperature > 0.001:
            yield is_in
            for _ in range(100):
                other = is_in ^ (np.arange(k) == int(k * next(self.random)))
                saving = cost(is_in) - cost(other)
                if saving > 0 or next(self.random) < math.exp(saving / temperature):
                    break
            else:
                return
            is_in, temperature = other, temperature * 0.95

    def answers(self, rules, default):
        """Each row's deciding rule and class."""
        first = np.vstack([self.fires(rules), np.ones(self.n, bool)]).argmax(axis=0)
        return first, np.array([*(label for _, label, _ in rules), default])[first]

    def fit(self, tree):
        """The conditions, class and error of each final rule, and the default."""
        drafts = list(dict.fromkeys(filter(None, (self.generalised(*leaf) for leaf in paths(tree)))))
        waiting = {c: self.chosen([rule for rule in drafts if rule[1] == c], c) for c in range(self.n_classes)}
        rules = []
        while waiting:
            left = ~self.fires(rules).any(axis=0)
            harm = {c: (self.fires(own).any(axis=0) & left & (self.y != c)).sum() for c, own in waiting.items()}
            rules += waiting.pop(min(harm, key=harm.get))
        left = ~self.fires(rules).any(axis=0)
        default = max(range(self.n_classes), key=lambda c: ((self.y[left] == c).sum(), (self.y == c).sum()))
        place = 0
        while place < len(rules):
            rest = rules[:place] + rules[place + 1 :]
            is_harmful = (self.answers(rest, default)[1] == self.y).sum() > (
                self.answers(rules, default)[1] == self.y
            ).sum()
            rules, place = (rest, 0) if is_harmful else (rules, place + 1)
        return [(tuple(c for c, _ in path), label, error) for path, label, error in rules if error <= 0.7], default
