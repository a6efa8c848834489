"""A tree or a set of rules as PMML 4.4."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from xml.sax.saxutils import quoteattr

from treewright.data.matching import BLANKS, Tidying
from treewright.data.schema import Column, Level, Schema, spell_level
from treewright.errors import TreewrightError, listing
from treewright.export.nesting import Choice, entries_of
from treewright.export.votes import Formulas, Term, deciding_rule, is_voted, verdict_of, vote_formulas
from treewright.model.lowering import Input, inputs_of, plain_constraints
from treewright.model.nodes import NO_BRANCH
from treewright.model.paths import Bound, Constraint
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree

# XML parsers commonly stop at 256 levels. A deeper tree is written flat, and each surrogate takes two.
MOST_NESTED_NODES = 100
MOST_SURROGATES = 60
MOST_NESTED_CASES = 50
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_AWKWARD = re.compile(r"""[\s&<>"'\0-\x1f]""")
# An empty constant is unknown to some readers, so what each pattern finds is replaced by its empty group.
_LEFT_OUT: dict[Tidying, list[str]] = {
    "exact": [],
    "trimmed": [r"()(?:^\x20+|\x20+\z)"],
    "loose": ["()[" + "".join(f"\\u{ord(blank):04x}" for blank in BLANKS) + "]", r"()\.+\z"],
}
_NUMBER = {"optype": "continuous", "dataType": "double"}
_WHOLE = {"optype": "categorical", "dataType": "integer"}
_TEXT = {"optype": "categorical", "dataType": "string"}
_DATA_TYPES: dict[type, str] = {str: "string", bool: "boolean", int: "integer", float: "double"}
_UNITS = {"date": "seconds since 1970 (UTC)", "time": "seconds from midnight", "duration": "seconds"}
_FUNCTIONS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual", "+": "sum"}


def pmml_of(predictor: Tree | RuleSet, title: str, with_leaf: bool = False) -> str:
    """A document with one TreeModel. It may also give the number of each row's leaf or rule."""
    target, inputs = predictor.schema.target, inputs_of(predictor)
    columns, fields = [one.column for one in inputs], _Fields(predictor.schema, inputs)
    labels = target.sorted_seen.tolist()
    for column in columns:
        if column.level_types <= {int, float} and len(set(map(float, column.levels))) < len(column.levels):
            raise TreewrightError(f"Column {column.name!r} has codes too long for PMML's numbers. Make them text.")
    outputs = [_start("OutputField", "/", name="prediction", feature="predictedValue", **_type_of(target.column))]
    names = [f"p_{spell_level(target.classes[label])}" for label in labels]
    given_names = {column.name for column in (*columns, target.column)}
    if taken := given_names & {"prediction", *names, *["leaf"] * with_leaf}:
        raise TreewrightError(f"PMML gives an output the name {listing(taken)}. Rename that column, and fit again.")
    if is_voted(predictor):
        nodes, probabilities, leaf = _by_votes(predictor, fields, with_leaf)
        outputs += [
            _element("OutputField", probabilities[label], name=name, feature="transformedValue", **_NUMBER)
            for name, label in zip(names, labels, strict=True)
        ]
        outputs += [_element("OutputField", leaf, name="leaf", feature="transformedValue", **_WHOLE)] * with_leaf
    else:
        nodes = list(_tree_nodes(predictor, fields) if isinstance(predictor, Tree) else _rule_nodes(predictor, fields))
        outputs += [
            _start("OutputField", "/", name=name, feature="probability", value=target.classes[label], **_NUMBER)
            for name, label in zip(names, labels, strict=True)
        ]
        outputs += [_start("OutputField", "/", name="leaf", feature="entityId", **_WHOLE)] * with_leaf
    # To pypmml, a field that lists a code for unknown has no valid values, so numbers are taken as they are.
    mining = [
        _start("MiningField", "/", name=column.name, invalidValueTreatment="asMissing" if column.has_levels else "asIs")
        for column in columns
    ]
    mining.append(_start("MiningField", "/", name=target.name, usageType="target"))
    model = [*_block("MiningSchema", mining), *_block("Output", outputs)]
    model += [*(_block("LocalTransformations", fields.derived) if fields.derived else []), *nodes]
    data = [*map(_input_field, inputs), _data_field(target.name, target.classes, _type_of(target.column))]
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
    types = column.level_types
    data_type = _DATA_TYPES[next(iter(types))] if len(types) == 1 else "double" if types == {int, float} else "string"
    return {"optype": "categorical", "dataType": data_type}


def _is_text(column: Column) -> bool:
    """pypmml takes an unknown boolean for false, and mistakes categories that are numbers, so neither type is used."""
    return column.has_levels and not (column.levels and column.level_types <= {int, float})


def _input_field(one: Input) -> str:
    column = one.column
    if column.has_levels:
        numbers = [] if _is_text(column) else map(float, column.levels)
        return _data_field(column.name, numbers, _TEXT if _is_text(column) else _NUMBER)
    unit = _UNITS.get("date" if column.kind == "date" else column.form)
    codes = [given for given, meant in one.replacements.items() if meant is None]
    attributes = _NUMBER | ({"displayName": f"{column.name}, in {unit}"} if unit else {})
    return _data_field(column.name, codes, attributes, property="missing")


def _data_field(name: str, values: Iterable[Level], attributes: dict[str, str], **of_values: str) -> str:
    listed = "".join(_start("Value", "/", value=value, **of_values) for value in values)
    return _element("DataField", listed, name=name, **attributes)


def _tree_nodes(tree: Tree, fields: "_Fields") -> Iterator[str]:
    yield _node(tree, 0, "<True/>", 1)
    depth = -1
    for entry in entries_of(tree, flat=tree.depth > MOST_NESTED_NODES):
        yield from (f"{'  ' * (level + 1)}</Node>" for level in range(depth, entry.depth - 1, -1))
        predicate = _takes(entry.choice, fields) if entry.choice else "<True/>"
        stays = entry.is_end and tree.children(entry.node)
        # No two nodes may have one id, and with a 0 in front it is still the test's number.
        number = f"{'0' if stays else ''}{tree.numbers[entry.node]}"
        yield "  " * (entry.depth + 1) + _node(tree, entry.node, predicate, number)
        depth = entry.depth
    yield from (f"{'  ' * (level + 1)}</Node>" for level in range(depth, -2, -1))


def _rule_nodes(rule_set: RuleSet, fields: "_Fields") -> list[str]:
    """PMML's own RuleSetModel has no probabilities. A node's first child that is true wins, as the first rule does."""
    nodes = []
    for index, number in enumerate(rule_set.numbers.tolist()):
        predicate = _compound("and", [_predicate(c, fields) for c in plain_constraints(rule_set, index)])
        nodes.append(_node(rule_set, index, predicate, number) + "</Node>")
    return _block("Node", ["<True/>", *nodes], id="all")


def _node(predictor: Tree | RuleSet, index: int, predicate: str, number: Level) -> str:
    """A node, up to its children."""
    target, counts = predictor.schema.target, predictor.class_weights[index].tolist()
    if target.is_numeric:
        return _start("Node", id=number, score=float(predictor.answers[index]), recordCount=counts[0]) + predicate
    shares = "".join(
        _start("ScoreDistribution", "/", value=level, recordCount=count, probability=share)
        for level, count, share in zip(target.classes, counts, predictor.probabilities[index].tolist(), strict=True)
    )
    score = target.classes[predictor.answers[index]]
    return _start("Node", id=number, score=score, recordCount=sum(counts)) + predicate + shares


def _by_votes(predictor: Tree | RuleSet, fields: "_Fields", with_leaf: bool) -> tuple[list[str], list[str], str]:
    """PMML's own ways of sharing and voting have no rule for ties, costs or small shares, so fields do the sums."""
    classes = predictor.schema.target.classes
    if not classes:
        raise TreewrightError("A PMML tree cannot give a blend of its leaves' numbers. Export to SQL or Python.")
    votes, ends = vote_formulas(predictor, fields, with_leaf)
    verdict, leaves = verdict_of(predictor, fields.define("votes", votes), fields), fields.define("leaves", ends)
    leaf = deciding_rule(verdict, leaves, fields) if leaves and isinstance(predictor, RuleSet) else "".join(leaves)
    winners = {f"wins_{label + 1}": fields.choose([(wins, 1.0)], 0.0) for wins, label in verdict.choices}
    fields.define("choices", winners)
    nodes = [
        _element("Node", _simple(f"{fields.prefix}wins_{label + 1}", "equal", 1), score=classes[label])
        for _, label in verdict.choices
    ]
    last = _element("Node", "<True/>", score=classes[verdict.otherwise])
    return _block("Node", ["<True/>", *nodes, last]), verdict.probabilities, leaf


def _takes(choice: Choice, fields: "_Fields") -> str:
    tests, fallback, route = choice
    if len(tests) == 1:
        return _predicate(tests[0][route], fields)
    if len(tests) > 1 + MOST_SURROGATES:
        raise TreewrightError(f"PMML nests too deeply with over {MOST_SURROGATES} surrogates. Lower max_surrogates.")
    # PMML's `surrogate` operator passes over an unknown, but not over a category that the test has no branch for.
    later = "<True/>" if route == fallback else ""
    for places in reversed(tests):
        ways = [_predicate(places[route], fields)] if route in places else []
        if later and NO_BRANCH in places:
            unplaced = _predicate(places[NO_BRANCH], fields)
            ways.append(unplaced if later == "<True/>" else _compound("and", [unplaced, later]))
        later = _compound("or", ways) if ways else ""
    return later or "<False/>"


def _predicate(constraint: Constraint, fields: "_Fields") -> str:
    name, ways = fields.names[constraint.column], []
    if constraint.known and constraint.levels is not None:
        ways = _among(name, fields.levels(constraint.column, constraint.levels))
    elif constraint.known:
        bounds = [_simple(name, *comparison) for comparison in _comparisons(constraint)]
        ways = [_compound("and", bounds or [_simple(name, "isNotMissing")])]
    return _compound("or", ways + [_simple(name, "isMissing")] * constraint.missing)


def _among(name: str, levels: list[Level]) -> list[str]:
    if len(levels) < 2 or not isinstance(levels[0], str):
        return [_simple(name, "equal", level) for level in levels]
    array = _element("Array", " ".join(map(str, levels)), n=len(levels), type="string")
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


class _Fields(Formulas):
    """The derived fields: those that read the inputs, and then any formulas.

    The conditions of a formula are never unknown, since that would make the whole formula so.
    """

    def __init__(self, schema: Schema, inputs: Sequence[Input]) -> None:
        self.derived: list[str] = []
        self.prefix = "_"
        while any(column.name.startswith(self.prefix) for column in (*schema.columns, schema.target.column)):
            self.prefix += "_"
        self._levels = {one.position: _level_values(one.column) for one in inputs}
        # The field that holds each column as the model reads it.
        self.names = {one.position: self._read(one) for one in inputs}

    def _read(self, one: Input) -> str:
        given, name = _reference(one.column.name), f"read_{one.column.name}"
        if _is_text(one.column):
            tables = one.spellings.by_text
            if one.column.level_types == {bool}:
                tables = {"loose": tables["loose"] | {f"{n:.1f}": at for n, at in one.spellings.by_number.items()}}
            *stricter, found = [self._looked_up(one, tidying, table) for tidying, table in tables.items()] or [given]
            for result in reversed(stricter):
                found = self.apply("if", _element("Apply", result, function="isMissing"), found, result)
            return self._derive(name, found, _TEXT)
        bins = [_bin(rounded, meant - rounded) for rounded, meant in one.replacements.items() if meant is not None]
        if not bins:
            return one.column.name
        step = _element("Discretize", "".join(bins), field=one.column.name, defaultValue=0.0, dataType="double")
        step = _reference(self._derive(f"step_{one.column.name}", step, _NUMBER))
        return self._derive(name, self._if_known(given, self.apply("+", given, step)), _NUMBER)

    def _if_known(self, given: str, formula: str) -> str:
        """Keep an unknown from a formula: pypmml's sum passes over one, and JPMML's replace fails on it."""
        return self.apply("if", _element("Apply", given, function="isNotMissing"), formula)

    def _looked_up(self, one: Input, tidying: Tidying, table: dict[str, int]) -> str:
        text = _reference(one.column.name)
        for pattern in _LEFT_OUT[tidying]:
            text = self.apply("replace", text, _constant(pattern), _constant("$1"))
        text = _element("Apply", text, function="lowercase") if tidying == "loose" else text
        # Readers change the blanks and entities in an element's text, so those are spelt by number on both sides.
        awkward = {ord(sign): f"\xa7{ord(sign)}\xa7" for sign in sorted(set().union(*table)) if _AWKWARD.match(sign)}
        for code, spelling in awkward.items():
            text = self.apply("replace", text, _constant(f"\\x{{{code:x}}}"), _constant(spelling))
        text = self._if_known(_reference(one.column.name), text)
        key, values = self._derive(f"{tidying}_{one.column.name}", text, _TEXT), self._levels[one.position]
        rows = "".join(
            f"<row><key>{_quoted(text.translate(awkward))[1:-1]}</key><level>{values[at]}</level></row>"
            for text, at in table.items()
        )
        content = _start("FieldColumnPair", "/", field=key, column="key") + _element("InlineTable", rows)
        return _element("MapValues", content, outputColumn="level", dataType="string")

    def _derive(self, name: str, formula: str, types: dict[str, str]) -> str:
        self.derived.append(_element("DerivedField", formula, name=self.prefix + name, **types))
        return self.prefix + name

    def levels(self, column: int, codes: Iterable[int]) -> list[Level]:
        """What stands for these categories in the column's field."""
        return [self._levels[column][code] for code in codes]

    def value(self, column: int) -> str:
        return _reference(self.names[column])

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
            known = self.apply("isIn", value, *map(_constant, self.levels(constraint.column, constraint.levels)))
        return self.choose([(is_missing, _constant(constraint.missing))], known)

    def apply(self, operator: str, *terms: Term) -> str:
        texts = "".join(map(_formula, terms))
        return _element("Apply", texts, function=_FUNCTIONS.get(operator, operator)) if len(terms) > 1 else texts

    def choose(self, cases: Sequence[tuple[str, Term]], otherwise: Term) -> str:
        if len(cases) > MOST_NESTED_CASES:
            runs = [cases[start : start + MOST_NESTED_CASES] for start in range(0, len(cases), MOST_NESTED_CASES)]
            return self.choose([(self.apply("or", *dict(run)), self.choose(run, 0.0)) for run in runs], otherwise)
        for condition, term in reversed(cases):
            otherwise = self.apply("if", condition, term, otherwise)
        return _formula(otherwise)

    def as_float(self, term: Term) -> str:
        return _formula(term)

    def define(self, stage: str, formulas: Mapping[str, Term]) -> list[str]:
        return [_reference(self._derive(name, _formula(term), _NUMBER)) for name, term in formulas.items()]


def _bin(number: float, result: float) -> str:
    interval = _start("Interval", "/", closure="closedClosed", leftMargin=number, rightMargin=number)
    return _element("DiscretizeBin", interval, binValue=result)


def _level_values(column: Column) -> list[Level]:
    """A number for each category, or one word, since an array has no way to write some text."""
    if not _is_text(column):
        return list(map(float, column.levels))
    words = [re.sub(r"[^\w.+-]", "_", spell_level(level)) for level in column.levels]
    return list(words if len(set(words)) == len(words) else (f"{word}_{n}" for n, word in enumerate(words, 1)))


def _reference(name: str) -> str:
    return _start("FieldRef", "/", field=name)


def _formula(term: Term) -> str:
    return term if isinstance(term, str) else _constant(float(term))


def _constant(value: Level) -> str:
    return _element("Constant", _quoted(value)[1:-1], dataType=_DATA_TYPES[type(value)])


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
