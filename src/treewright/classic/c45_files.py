"""Writing and reading Release 8's binary ``.tree``, ``.unpruned`` and ``.rules`` files, in little-endian byte order.

They have no signature, so every field that is read is checked against the ``.names`` file.
"""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from treewright.classic.c45_tree_text import bounds_of
from treewright.classic.stems import read_cases
from treewright.data.readers.c45.names import Names
from treewright.data.schema import Column, Schema, Target
from treewright.errors import TreewrightError
from treewright.files import MissingFileError, read_bytes
from treewright.learn.c45_rules.catalog import Catalog, Draft
from treewright.model.firing import ABOVE, AMONG, AT_MOST
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, NODE, THRESHOLD, VALUES
from treewright.model.rules import Condition, Rule
from treewright.model.splits import Split
from treewright.model.tree import Node, Tree
from treewright.runtime import Array

# The kinds of node in the order of their codes in a file: as a split names them, and as a record does.
_KIND_NAMES = ("leaf", "values", "threshold", "groups")
_KINDS = (LEAF, VALUES, THRESHOLD, GROUPS)
_FIELDS = ("kind", "label", "weight", "estimate", "column", "threshold", "lower", "upper", "n_branches")
_MOST_BRANCHES = 2**15 - 1


def tree_bytes(tree: Tree, names: Names) -> bytes:
    """Encode a tree as it stands in a ``.tree`` or ``.unpruned`` file."""
    return _joined(chain([b"\n"], _nodes(tree, names)), tree.schema, names)


def rules_bytes(rules: Sequence[Draft], default: int, catalog: Catalog, schema: Schema, names: Names) -> bytes:
    """Encode rules as a ``.rules`` file."""
    return _joined(_rules(rules, default, catalog, _attribute_numbers(schema, names)), schema, names)


def _joined(pieces: Iterable[bytes], schema: Schema, names: Names) -> bytes:
    try:
        return b"".join([*pieces, *_value_names(schema, names)])
    except struct.error:
        raise TreewrightError(
            f"{names.source} leads to more than the 32,767 attributes, values, classes or rules that Release 8's "
            "files can hold. Use `treewright fit`, which has no such limit."
        ) from None


def _attribute_numbers(schema: Schema, names: Names) -> list[int]:
    """Give each column its number in the files, which count ignored attributes too."""
    number_of = {attribute.name: number for number, attribute in enumerate(names.attributes)}
    return [number_of[column.name] for column in schema.columns]


def _nodes(tree: Tree, names: Names) -> Iterator[bytes]:
    attributes = _attribute_numbers(tree.schema, names)
    for node in map(tree.node, tree.preorder()):
        split = None if node.is_leaf else node.split
        kind = _KIND_NAMES.index(split.kind if split else "leaf")
        yield struct.pack("<hhff", kind, node.label, node.weight, node.estimated_errors)
        yield tree.class_weights[node.index].astype("<f4").tobytes()
        if split:
            yield struct.pack("<hh", attributes[split.column], split.n_branches)
            if split.kind == "threshold":
                yield struct.pack("<fff", split.threshold, *bounds_of(split))
            yield from _value_sets(split)


def _rules(rules: Sequence[Draft], default: int, catalog: Catalog, attributes: list[int]) -> Iterator[bytes]:
    yield struct.pack("<hh", len(rules), default)
    for rule in rules:
        yield struct.pack("<h", len(rule.conditions))
        for child in (Node(*catalog.origins[position]) for position in rule.conditions):
            split = child.parent.split
            kind, attribute = _KIND_NAMES.index(split.kind), attributes[split.column]
            yield struct.pack("<hhhf", kind, attribute, split.n_branches, split.threshold)
            yield from _value_sets(split)
            yield struct.pack("<h", child.branch + 1)
        yield struct.pack("<hf", rule.label, rule.error)


def _value_sets(split: Split) -> Iterator[bytes]:
    for branch in range(split.n_branches if split.kind == "groups" else 0):
        # Values count from 1, so bit 0 is spare.
        is_member = np.append(False, np.equal(split.groups, branch))
        yield np.packbits(is_member, bitorder="little").tobytes()


def _value_names(schema: Schema, names: Names) -> Iterator[bytes]:
    """The values of each ``discrete n`` attribute, which the ``.names`` file does not list."""
    levels_of = {column.name: column.levels for column in schema.columns}
    for attribute in names.attributes:
        if attribute.form == "open":
            yield struct.pack("<hxx", len(levels_of[attribute.name]))
            for level in levels_of[attribute.name]:
                text = str(level).encode(errors="surrogateescape") + b"\0"
                yield struct.pack("<i", len(text)) + text


class SavedRules(NamedTuple):
    """What a ``.rules`` file holds. ``default`` is the position of the default class."""

    schema: Schema
    rules: list[Rule]
    default: int


def load_trees(stem: str, suffix: str, names: Names) -> list[Tree]:
    """Read all the trees of a file, such as ``.unpruned``, which has one for each trial."""
    file, trees = _File(stem, suffix, names, "c4.5"), []
    while not file.is_finished:
        trees.append(_tree(file))
    return trees


def load_tree(stem: str, names: Names) -> Tree:
    """Read the pruned tree in a stem's ``.tree`` file."""
    file = _File(stem, ".tree", names, "c4.5")
    tree = _tree(file)
    file.require(file.is_finished, "it goes on after the tree")
    return tree


def load_rules(stem: str, names: Names) -> SavedRules:
    """Read a stem's ``.rules`` file."""
    file, rules = _File(stem, ".rules", names, "c4.5rules"), []
    n_rules, default = file.count("number of rules", 0, _MOST_BRANCHES), file.label()
    for _ in range(n_rules):
        conditions = tuple(_condition(file) for _ in range(file.count("number of conditions", 1, _MOST_BRANCHES)))
        label, (error,) = file.label(), file.numbers(1)
        file.require(0 <= error <= 1, f"a rule's error is {error:g}")
        rules.append(Rule(conditions, label, 1 - error))
    schema = file.schema()
    file.require(file.is_finished, "it goes on after the rules")
    return SavedRules(schema, rules, default)


class _File:
    """A binary file, read field by field. A field that is out of range is refused with its position."""

    def __init__(self, stem: str, suffix: str, names: Names, writer: str) -> None:
        self.names, self._stem, self._path, self._writer = names, stem, f"{stem}{suffix}", writer
        if not Path(self._path).exists():
            raise MissingFileError(f"Cannot open {self._path}: there is no such file. Run `{writer} -f {stem}` first.")
        self._content, self._position = read_bytes(self._path), 0
        self._column_of = {attribute.name: column for column, attribute in enumerate(names.usable)}
        # The numbers of values that the tests so far took `discrete n` attributes to have.
        self._assumed: set[tuple[int, int]] = set()

    @property
    def is_finished(self) -> bool:
        return self._position == len(self._content)

    def require(self, condition: Any, complaint: str) -> None:
        if not condition:
            raise TreewrightError(
                f"Cannot read {self._path}: near byte {self._position:,}, {complaint}. It is damaged, or was not "
                f"written for {self.names.source} as that is now. Run `{self._writer} -f {self._stem}` again."
            )

    def take(self, n_bytes: int) -> bytes:
        self.require(0 <= n_bytes <= len(self._content) - self._position, "it ends too soon")
        self._position += n_bytes
        return self._content[self._position - n_bytes : self._position]

    def count(self, what: str, least: int, most: int) -> int:
        value = int.from_bytes(self.take(2), "little", signed=True)
        if not least <= value <= most:
            self.require(False, f"the {what} is {value}, where {least} to {most} would fit")
        return value

    def numbers(self, count: int) -> tuple[float, ...]:
        numbers = struct.unpack(f"<{count}f", self.take(4 * count))
        self.require(not any(map(math.isnan, numbers)), "a figure is not a number")
        return numbers

    def label(self) -> int:
        return self.count("class", 0, len(self.names.classes) - 1)

    def test(self, kind: int) -> tuple[int, int]:
        """Read a test's column and its number of branches."""
        attribute = self.names.attributes[self.count("attribute", 0, len(self.names.attributes) - 1)]
        suits = attribute.form in (("continuous",) if kind == THRESHOLD else ("listed", "open"))
        self.require(suits, f"a test does not suit the attribute {attribute.name!r}")
        column = self._column_of[attribute.name]
        most = 2 if kind == THRESHOLD else len(attribute.values) or min(attribute.most_values, _MOST_BRANCHES)
        is_fixed = kind == THRESHOLD or (kind == VALUES and attribute.form == "listed")
        n_branches = self.count("number of branches", most if is_fixed else 1, most)
        if kind == VALUES:
            self._assumed.add((column, n_branches))
        return column, n_branches

    def groups(self, column: int, n_branches: int) -> Array:
        """Read a set of values for each branch; return the branch of each value."""
        n_values = len(self.names.usable[column].values) or self._n_values_in_data[column]
        self._assumed.add((column, n_values))
        sets = np.frombuffer(self.take(n_branches * (n_values // 8 + 1)), np.uint8).reshape(n_branches, -1)
        members = np.unpackbits(sets, axis=1, bitorder="little")[:, 1 : n_values + 1]
        self.require(
            members.any(axis=1).all() and members.sum(axis=0).max() == 1, "sets of values overlap or are empty"
        )
        return np.where(members.any(axis=0), members.argmax(axis=0), NO_BRANCH).astype(np.int32)

    @cached_property
    def _n_values_in_data(self) -> list[int]:
        """Count each column's values in the data. A set's size depends on that, which the file gives only last."""
        try:
            cases = read_cases(self._stem, ".data", self.names)
        except MissingFileError:
            raise TreewrightError(
                f"{self._path} tests groups of the values of a 'discrete n' attribute, and cannot be read without "
                f"{self._stem}.data, which is not there. Put it back."
            ) from None
        return [len(cases.values(column).column.levels) for column in range(len(self.names.usable))]

    def schema(self) -> Schema:
        """Read the values of the ``discrete n`` attributes, which come next in the file, and make the schema."""
        columns = tuple(
            Column(each.name, "number")
            if each.form == "continuous"
            else Column(each.name, "category", each.values or self._values(each.most_values))
            for each in self.names.usable
        )
        fits = all(len(columns[column].levels) == n_values for column, n_values in self._assumed)
        self.require(fits, "a test does not fit the values of its attribute")
        target = Target(self.names.target.name, self.names.classes, (True,) * len(self.names.classes))
        return Schema(columns, target, precision="single")

    def _values(self, most: int) -> tuple[str, ...]:
        n_values = self.count("number of values", 0, most)
        self.take(2)
        texts = [self.take(int.from_bytes(self.take(4), "little", signed=True)) for _ in range(n_values)]
        self.require(all(text.endswith(b"\0") for text in texts), "a value's name does not end")
        self.require(len(set(texts)) == len(texts), "a value is listed twice")
        return tuple(text[:-1].decode(errors="surrogateescape") for text in texts)


def _node(file: _File, tables: list[Array]) -> tuple[tuple[float, ...], bytes]:
    """Read one node: the figures of ``_FIELDS``, and the sizes of its classes. A table of groups joins ``tables``."""
    kind, label = _KINDS[file.count("kind of node", 0, 3)], file.label()
    weight, estimate = file.numbers(2)
    sizes = file.take(4 * len(file.names.classes))
    file.require(0 <= weight < math.inf and math.isfinite(estimate), "a node's size is out of range")
    column, n_branches = (0, 0) if kind == LEAF else file.test(kind)
    threshold, lower, upper = file.numbers(3) if kind == THRESHOLD else (0.0, 0.0, 0.0)
    if not -math.inf < lower <= threshold <= upper < math.inf:
        # Release 8 leaves stray figures for the soft limits of a node whose cases are all unknown.
        lower = upper = threshold
    tables += [file.groups(column, n_branches)] if kind == GROUPS else []
    return (kind, label, weight, estimate, column, threshold, lower, upper, n_branches), sizes


def _tree(file: _File) -> Tree:
    file.require(file.take(1) == b"\n", "no tree starts")
    records, sizes, depths, tables = [], bytearray(), [], [np.zeros(0, np.int32)]
    waiting = [(0, 1)]
    while waiting:
        depth, n_left = waiting.pop()
        record, own_sizes = _node(file, tables)
        records.append(record)
        sizes += own_sizes
        depths.append(depth)
        waiting += [(at, count) for at, count in ((depth, n_left - 1), (depth + 1, int(record[-1]))) if count]

    nodes, breadth_first = np.zeros(len(records), NODE), np.argsort(depths, kind="stable")
    for name, values in zip(_FIELDS, np.array(records).T, strict=True):
        nodes[name] = values
    nodes["groups"][nodes["kind"] == GROUPS] = np.cumsum([len(table) for table in tables[:-1]])
    nodes, class_sizes = nodes[breadth_first], np.frombuffer(sizes, "<f4").reshape(len(nodes), -1)[breadth_first]
    nodes["first_child"], nodes["unknown"] = 1 + np.cumsum(nodes["n_branches"]) - nodes["n_branches"], NO_BRANCH
    # In a leaf that no case reached, Release 8 leaves another node's class sizes behind.
    with np.errstate(invalid="ignore"):
        class_weights = np.where(nodes["weight"][:, None] > 0, class_sizes.astype(np.float64), 0.0)
        adds_up = np.allclose(np.abs(class_weights).sum(axis=1), nodes["weight"], rtol=0.01, atol=0.01)
    file.require(adds_up, "the sizes of a node's classes do not add up")
    return Tree(file.schema(), nodes, class_weights.clip(min=0), np.concatenate(tables))


def _condition(file: _File) -> Condition:
    kind = _KINDS[file.count("kind of condition", 1, 3)]
    (column, n_branches), (threshold,) = file.test(kind), file.numbers(1)
    table = file.groups(column, n_branches) if kind == GROUPS else np.arange(n_branches)
    branch = file.count("branch", 1, n_branches) - 1
    if kind == THRESHOLD:
        return Condition(column, ABOVE if branch else AT_MOST, threshold)
    return Condition(column, AMONG, levels=tuple(np.flatnonzero(table == branch).tolist()))
