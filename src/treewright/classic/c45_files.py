"""Writing Release 8's binary ``.tree``, ``.unpruned`` and ``.rules`` files, in little-endian byte order."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from treewright.data.readers.c45.names import Names
from treewright.data.schema import Schema
from treewright.errors import TreewrightError
from treewright.learn.c45_rules.catalog import Catalog, Draft
from treewright.model.nodes import GROUPS, LEAF, THRESHOLD, VALUES
from treewright.model.tree import Tree

KIND_IN_FILE = {LEAF: 0, VALUES: 1, THRESHOLD: 2, GROUPS: 3}


def tree_bytes(tree: Tree, names: Names) -> bytes:
    return _joined(chain([b"\n"], _nodes(tree, names)), tree.schema, names)


def rules_bytes(rules: Sequence[Draft], default: int, catalog: Catalog, schema: Schema, names: Names) -> bytes:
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
    """Files count ignored attributes too."""
    number_of = {attribute.name: number for number, attribute in enumerate(names.attributes)}
    return [number_of[column.name] for column in schema.columns]


def _nodes(tree: Tree, names: Names) -> Iterator[bytes]:
    attributes = _attribute_numbers(tree.schema, names)
    for index in tree.preorder():
        node = tree.nodes[index]
        yield struct.pack("<hhff", KIND_IN_FILE[node["kind"]], node["label"], node["weight"], node["estimate"])
        yield tree.class_weights[index].astype("<f4").tobytes()
        if node["kind"] != LEAF:
            yield struct.pack("<hh", attributes[node["column"]], node["n_branches"])
        if node["kind"] == THRESHOLD:
            yield struct.pack("<fff", node["threshold"], node["lower"], node["upper"])
        yield from _value_sets(tree, index)


def _rules(rules: Sequence[Draft], default: int, catalog: Catalog, attributes: list[int]) -> Iterator[bytes]:
    yield struct.pack("<hh", len(rules), default)
    for rule in rules:
        yield struct.pack("<h", len(rule.conditions))
        for tree, child in (catalog.origins[position] for position in rule.conditions):
            index = int(tree.parents[child])
            test = tree.nodes[index]
            kind, attribute = KIND_IN_FILE[test["kind"]], attributes[test["column"]]
            yield struct.pack("<hhhf", kind, attribute, test["n_branches"], test["threshold"])
            yield from _value_sets(tree, index)
            yield struct.pack("<h", child - test["first_child"] + 1)
        yield struct.pack("<hf", rule.label, rule.error)


def _value_sets(tree: Tree, index: int) -> Iterator[bytes]:
    for branch in range(tree.nodes["n_branches"][index] if tree.nodes["kind"][index] == GROUPS else 0):
        # Values count from 1, so bit 0 is spare.
        is_member = np.append(False, tree.branch_of_level(index) == branch)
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
