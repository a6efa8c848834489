"""Release 8's binary ``.tree`` and ``.unpruned`` files, in little-endian byte order."""

import struct
from collections.abc import Iterator

import numpy as np

from treewright.data.c45_names import Names
from treewright.errors import TreewrightError
from treewright.model.nodes import GROUPS, LEAF, THRESHOLD, VALUES
from treewright.model.tree import Tree

_KIND_IN_FILE = {LEAF: 0, VALUES: 1, THRESHOLD: 2, GROUPS: 3}


def tree_bytes(tree: Tree, names: Names) -> bytes:
    try:
        return b"".join([b"\n", *_nodes(tree, names), *_value_names(tree, names)])
    except struct.error:
        raise TreewrightError(
            f"{names.source} has more than the 32,767 attributes, values or classes that a .tree file can hold. "
            "Use `treewright fit`, which has no such limit."
        ) from None


def _nodes(tree: Tree, names: Names) -> Iterator[bytes]:
    attribute_named = {attribute.name: number for number, attribute in enumerate(names.attributes)}
    for index in tree.preorder():
        node = tree.nodes[index]
        yield struct.pack("<hhff", _KIND_IN_FILE[node["kind"]], node["label"], node["weight"], node["estimate"])
        yield tree.class_weights[index].astype("<f4").tobytes()
        if node["kind"] != LEAF:
            yield struct.pack("<hh", attribute_named[tree.schema.columns[node["column"]].name], node["n_branches"])
        if node["kind"] == THRESHOLD:
            yield struct.pack("<fff", node["threshold"], node["lower"], node["upper"])
        if node["kind"] == GROUPS:
            for branch in range(node["n_branches"]):
                # Values count from 1, so bit 0 is spare.
                is_member = np.append(False, tree.branch_of_level(index) == branch)
                yield np.packbits(is_member, bitorder="little").tobytes()


def _value_names(tree: Tree, names: Names) -> Iterator[bytes]:
    """The values of each ``discrete n`` attribute, which the ``.names`` file does not list."""
    levels_of = {column.name: column.levels for column in tree.schema.columns}
    for attribute in names.attributes:
        if attribute.form == "open":
            yield struct.pack("<hxx", len(levels_of[attribute.name]))
            for level in levels_of[attribute.name]:
                text = str(level).encode(errors="surrogateescape") + b"\0"
                yield struct.pack("<i", len(text)) + text
