"""A tree or a set of rules as PMML 4.4."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from xml.sax.saxutils import quoteattr

from treewright.data.schema import Column, Level, Schema, spell_level
from treewright.errors import TreewrightError, listing
from treewright.export.forks import Fork, outline, plain_constraints, shares_rows
from treewright.export.votes import Term, named_votes, rule_votes, shared_votes, verdict_of
from treewright.model.nodes import NO_BRANCH
from treewright.model.paths import Bound, Constraint
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree

# XML parsers commonly stop at 256 levels. A deeper tree is written flat, and each surrogate takes two.
MOST_NESTED_NODES = 100
MOST_SURROGATES = 60
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WORD = re.compile(r"[\w.+-]+")
_NUMBER = {"optype": "continuous", "dataType": "double"}
_TEXT = {"optype": "categorical", "dataType": "string"}
_SPELLINGS = {
    truth: (str(truth).lower(), str(truth), str(truth).upper(), f"{truth:d}", f"{truth:.1f}") for truth in (False, True)
}
_FUNCTIONS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual", "+": "sum"}


def pmml_of(body: Tree | RuleSet, title: str) -> str:
    schema, target = body.schema, body.schema.target
    columns, fields = [schema.columns[index] for index in body.tested_columns], _Fields(schema)
    labels = target.sorted_seen.tolist()
    for column in columns:
        if column.level_types <= {int, float} and len(set(map(float, column.levels))) < len(column.levels):
            raise TreewrightError(f"Column {column.name!r} has codes too long for PMML's numbers. Make them text.")
    outputs = [_start("OutputField", "/", name="prediction", feature="predictedValue", **_type_of(target.column))]
    names = [f"p_{spell_level(target.classes[label])}" for label in labels]
    if taken := {"prediction", *names}.intersection(column.name for column in (*columns, target.column)):
        raise TreewrightError(f"PMML gives an output the name {listing(taken)}. Rename that column, and fit again.")
    if body.voting if isinstance(body, RuleSet) else shares_rows(body):
        nodes, probabilities = _by_votes(body, fields)
        outputs += [
            _element("OutputField", probabilities[label], name=name, feature="transformedValue", **_NUMBER)
            for name, label in zip(names, labels, strict=True)
        ]
    else:
        nodes = list(_tree_nodes(body) if isinstance(body, Tree) else _rule_nodes(body))
        outputs += [
            _start("OutputField", "/", name=name, feature="probability", value=target.classes[label], **_NUMBER)
            for name, label in zip(names, labels, strict=True)
        ]
    mining = [_start("MiningField", "/", name=column.name, invalidValueTreatment="asMissing") for column in columns]
    mining.append(_start("MiningField", "/", name=target.name, usageType="target"))
    model = [*_block("MiningSchema", mining), *_block("Output", outputs)]
    model += [*(_block("LocalTransformations", fields.derived) if fields.derived else []), *nodes]
    data = [*map(_input_field, columns), _data_field(target.name, target.classes, _type_of(target.column))]
    document = [
        _element("Header", _start("Application", "/", name="treewright"), description=title),
        *_block("DataDictionary", data, numberOfFields=len(data)),
        *_block("TreeModel", model, functionName=target.task, missingValueStrategy="none"),
    ]
    lines = _block("PMML", document, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])


def _type_of(column: Column) -> dict[str, str]:
    if not column.has_levels:
        return _NUMBER
    names = {(bool,): "boolean", (int,): "integer", (float,): "double", (int, float): "double"}
    return {
        "optype": "categorical",
        "dataType": next((v for k, v in names.items() if column.level_types == set(k)), "string"),
    }


def _input_field(column: Column) -> str:
    """pypmml takes an unknown boolean for false, and mistakes categories that are numbers, so neither type is used."""
    values = _values_of(column, range(len(column.levels)))
    is_text = any(isinstance(value, str) for value in values)
    unit = {"displayName": f"{column.name}, in seconds since 1970 (UTC)"} if column.kind == "date" else {}
    return _data_field(
        column.name, values, unit | (_TEXT if is_text or (column.has_levels and not values) else _NUMBER)
    )


def _data_field(name: str, values: Iterable[Level], attributes: dict[str, str]) -> str:
    return _element("DataField", "".join(_start("Value", "/", value=v) for v in values), name=name, **attributes)


def _values_of(column: Column, codes: Iterable[int]) -> list[Level]:
    """What stands for these categories in an input field."""
    levels = [column.levels[code] for code in codes]
    if column.level_types == {bool}:
        return [spelling for level in levels for spelling in _SPELLINGS[bool(level)]]
    return [float(level) if column.level_types <= {int, float} else spell_level(level) for level in levels]


def _tree_nodes(tree: Tree) -> Iterator[str]:
    if tree.nodes["n_surrogates"].max() > MOST_SURROGATES:
        raise TreewrightError(f"PMML nests too deeply with over {MOST_SURROGATES} surrogates. Lower max_surrogates.")
    yield _node(tree, 0, "<True/>", 1)
    depth = -1
    for entry in outline(tree, flat=tree.depth > MOST_NESTED_NODES):
        yield from (f"{'  ' * (level + 1)}</Node>" for level in range(depth, entry.depth - 1, -1))
        predicate = _takes(entry.fork, entry.route, tree.schema) if entry.fork else "<True/>"
        stays = entry.is_end and tree.children(entry.node)
        number = f"{tree.numbers[entry.node]}{' stays' if stays else ''}"
        yield "  " * (entry.depth + 1) + _node(tree, entry.node, predicate, number)
        depth = entry.depth
    yield from (f"{'  ' * (level + 1)}</Node>" for level in range(depth, -2, -1))


def _rule_nodes(rule_set: RuleSet) -> list[str]:
    """PMML's own RuleSetModel has no probabilities. A node's first child that is true wins, as the first rule does."""
    nodes = []
    for index, number in enumerate(rule_set.numbers.tolist()):
        predicate = _compound("and", [_predicate(c, rule_set.schema) for c in plain_constraints(rule_set, index)])
        nodes.append(_node(rule_set, index, predicate, number) + "</Node>")
    return _block("Node", ["<True/>", *nodes])


def _node(body: Tree | RuleSet, index: int, predicate: str, number: Level) -> str:
    """A node, up to its children."""
    target, counts = body.schema.target, body.class_weights[index].tolist()
    if target.is_numeric:
        return _start("Node", id=number, score=float(body.answers[index]), recordCount=counts[0]) + predicate
    shares = "".join(
        _start("ScoreDistribution", "/", value=level, recordCount=count, probability=share)
        for level, count, share in zip(target.classes, counts, body.probabilities[index].tolist(), strict=True)
    )
    score = target.classes[body.answers[index]]
    return _start("Node", id=number, score=score, recordCount=sum(counts)) + predicate + shares


def _by_votes(body: Tree | RuleSet, fields: "_Fields") -> tuple[list[str], list[str]]:
    """PMML's own ways of sharing and voting have no rule for ties, costs or small shares, so fields do the sums."""
    classes = body.schema.target.classes
    if not classes:
        raise TreewrightError("A PMML tree cannot give a blend of its leaves' numbers. Export to SQL or Python.")
    votes = named_votes(rule_votes(body, fields) if isinstance(body, RuleSet) else shared_votes(body, fields))
    verdict = verdict_of(body, fields.define("votes", votes), fields)
    fields.define(
        "choices", {f"wins_{label + 1}": fields.choose([(wins, 1.0)], 0.0) for wins, label in verdict.choices}
    )
    nodes = [
        _element("Node", _simple(f"{fields.prefix}wins_{label + 1}", "equal", 1), score=classes[label])
        for _, label in verdict.choices
    ]
    last = _element("Node", "<True/>", score=classes[verdict.otherwise])
    return _block("Node", ["<True/>", *nodes, last]), verdict.probabilities


def _takes(fork: Fork, route: int, schema: Schema) -> str:
    if len(fork.tests) == 1:
        return _predicate(fork.tests[0][route], schema)
    # PMML's `surrogate` operator passes over an unknown, but not over a category that the test has no branch for.
    later = "<True/>" if route == fork.fallback else ""
    for places in reversed(fork.tests):
        ways = [_predicate(places[route], schema)] if route in places else []
        if later and NO_BRANCH in places:
            unplaced = _predicate(places[NO_BRANCH], schema)
            ways.append(unplaced if later == "<True/>" else _compound("and", [unplaced, later]))
        later = _compound("or", ways) if ways else ""
    return later or "<False/>"


def _predicate(constraint: Constraint, schema: Schema) -> str:
    column, ways = schema.columns[constraint.column], []
    if constraint.known and constraint.levels is not None:
        ways = _among(column.name, _values_of(column, constraint.levels))
    elif constraint.known:
        bounds = [_simple(column.name, *comparison) for comparison in _comparisons(constraint)]
        ways = [_compound("and", bounds or [_simple(column.name, "isNotMissing")])]
    return _compound("or", ways + [_simple(column.name, "isMissing")] * constraint.missing)


def _among(name: str, levels: list[Level]) -> list[str]:
    """An array has no way to write some text, and readers differ on the rest."""
    words = [level for level in levels if isinstance(level, str) and _WORD.fullmatch(level)]
    if len(levels) < 2 or len(words) < len(levels):
        return [_simple(name, "equal", level) for level in levels]
    array = _element("Array", " ".join(words), n=len(words), type="string")
    return [_element("SimpleSetPredicate", array, field=name, booleanOperator="isIn")]


def _comparisons(constraint: Constraint) -> list[tuple[str, float]]:
    """Readers spell infinity in different ways, so a bound there is put at the last number before it."""
    comparisons = []
    for bound, sign in ((constraint.low, ">"), (constraint.high, "<")):
        if bound and math.isinf(bound.value):
            if bound.closed and (bound.value > 0) == (sign == "<"):
                continue
            bound = Bound(math.copysign(sys.float_info.max, bound.value), not bound.closed)
        if bound:
            comparisons.append((_FUNCTIONS[sign + "=" * bound.closed], bound.value))
    return comparisons


def _simple(name: str, operator: str, value: Level | None = None) -> str:
    return _start("SimplePredicate", "/", field=name, operator=operator, **({} if value is None else {"value": value}))


def _compound(operator: str, parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return parts[0] if parts else "<True/>" if operator == "and" else "<False/>"
    return _element("CompoundPredicate", "".join(parts), booleanOperator=operator)


class _Fields:
    """Formulas as derived fields. Their conditions are never unknown, since that would make the whole formula so."""

    def __init__(self, schema: Schema) -> None:
        self._columns = schema.columns
        self.derived: list[str] = []
        self.prefix = "_"
        while any(column.name.startswith(self.prefix) for column in (*schema.columns, schema.target.column)):
            self.prefix += "_"

    def value(self, column: int) -> str:
        return _start("FieldRef", "/", field=self._columns[column].name)

    def meets(self, constraints: Sequence[Constraint]) -> str:
        return self.apply("and", *map(self._meets, constraints)) if constraints else _constant(True)

    def _meets(self, constraint: Constraint) -> str:
        value = self.value(constraint.column)
        is_missing = _element("Apply", value, function="isMissing")
        if not constraint.known or constraint.levels == ():
            return is_missing if constraint.missing else _constant(False)
        if constraint.levels is None:
            tests = [self.apply(function, value, bound) for function, bound in _comparisons(constraint)]
            known = self.apply("and", *tests) if tests else _constant(True)
        else:
            known = self._among(constraint.column, _values_of(self._columns[constraint.column], constraint.levels))
        return self.choose([(is_missing, _constant(constraint.missing))], known)

    def _among(self, column: int, levels: list[Level]) -> str:
        if all(_WORD.fullmatch(spell_level(level)) for level in levels):
            return self.apply("isIn", self.value(column), *map(_constant, levels))
        # pypmml changes the spaces and entities in an element's text, but not in an attribute.
        matches = (_start("NormDiscrete", "/", field=self._columns[column].name, value=level) for level in levels)
        return self.apply(">", self.apply("+", *matches), 0.0)

    def apply(self, operator: str, *terms: Term) -> str:
        texts = "".join(map(_formula, terms))
        return _element("Apply", texts, function=_FUNCTIONS.get(operator, operator)) if len(terms) > 1 else texts

    def choose(self, cases: Sequence[tuple[str, Term]], otherwise: Term) -> str:
        for condition, term in reversed(cases):
            otherwise = self.apply("if", condition, term, otherwise)
        return _formula(otherwise)

    def as_float(self, term: Term) -> str:
        return _formula(term)

    def define(self, stage: str, formulas: dict[str, Term]) -> list[str]:
        for name, term in formulas.items():
            self.derived.append(_element("DerivedField", _formula(term), name=self.prefix + name, **_NUMBER))
        return [_start("FieldRef", "/", field=self.prefix + name) for name in formulas]


def _formula(term: Term) -> str:
    return term if isinstance(term, str) else _constant(float(term))


def _constant(value: Level) -> str:
    data_type = {str: "string", bool: "boolean", int: "integer", float: "double"}[type(value)]
    return _element("Constant", _quoted(value)[1:-1], dataType=data_type)


def _quoted(value: Level) -> str:
    return _quoted_text(value) if isinstance(value, str) else f'"{spell_level(value)}"'


@lru_cache(4096)
def _quoted_text(text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise TreewrightError(
            f"XML has no way to write the text {text!r}. Clean it and fit again, or export to Python."
        )
    return quoteattr(text)


def _start(tag: str, end: str = "", /, **attributes: Level) -> str:
    return f"<{tag}{''.join(f' {name}={_quoted(value)}' for name, value in attributes.items())}{end}>"


def _element(tag: str, content: str, /, **attributes: Level) -> str:
    return f"{_start(tag, **attributes)}{content}</{tag}>" if content else _start(tag, "/", **attributes)


def _block(tag: str, lines: Sequence[str], /, **attributes: Level) -> list[str]:
    return [_start(tag, **attributes), *(f"  {line}" for line in lines), f"</{tag}>"]
