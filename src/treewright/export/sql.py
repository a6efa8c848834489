"""A tree or a set of rules as one SELECT."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from treewright.data.schema import Target, spell_level
from treewright.errors import TreewrightError, listing, notice, suggestion
from treewright.export.dialects import DIALECTS, Dialect, whens
from treewright.export.nesting import entries_of
from treewright.export.query import Query
from treewright.export.votes import deciding_rule, is_voted, verdict_of, vote_formulas
from treewright.export.walk import walk_down
from treewright.model.lowering import inputs_of, plain, plain_constraints
from treewright.model.paths import Constraint
from treewright.model.reasons import MET, UNKNOWN, UNMET
from treewright.model.rules import RuleSet
from treewright.model.segments import possible_segments
from treewright.model.tree import Tree
from treewright.show.segments.reasons import ReasonWording

# Up to here, a tree that shares rows out has a column for each node, which is easier to read than a walk.
MOST_NODES_AS_COLUMNS = 100
MOST_STAGES = 16

# The formula for the prediction, and that for the probability of each class.
Results = tuple[str, list[str]]


def sql_of(
    predictor: Tree | RuleSet,
    dialect_name: str,
    table: Sequence[str],
    keep: Sequence[str],
    columns: Mapping[str, str],
    leaf: bool = False,
    reasons: ReasonWording | None = None,
) -> str:
    """A query that answers each row of a table, and may add its leaf and its reasons."""
    if dialect_name not in DIALECTS:
        raise TreewrightError(f"There is no SQL dialect {dialect_name!r}. {suggestion(dialect_name, DIALECTS)}")
    dialect, target, known = DIALECTS[dialect_name], predictor.schema.target, [c.name for c in predictor.schema.columns]
    for name in columns.keys() - known:
        raise TreewrightError(f"The model has no column {name!r} to rename. {suggestion(name, known)}")
    names = _result_names(target, dialect, keep, ["leaf"] * leaf + (reasons.names if reasons else []))
    query = Query(predictor.schema, inputs_of(predictor), dialect, table, keep, columns)
    query.carried += query.names.values() if reasons else ()
    with_leaf, n_steps = leaf or reasons is not None, 0
    if not is_voted(predictor):
        query.read_inputs()
        prediction, probabilities = _by_leaf(predictor, query, with_leaf)
    elif isinstance(predictor, Tree) and (len(predictor) > MOST_NODES_AS_COLUMNS or predictor.depth > MOST_STAGES):
        prediction, probabilities = _by_votes(predictor, walk_down(predictor, query, with_leaf), [], query)
        n_steps = predictor.depth
    else:
        query.read_inputs()
        prediction, probabilities = _by_votes(predictor, *_votes(predictor, query, with_leaf), query)
    keys = {dialect.name(name): alias for alias, name in query.keys.items()}
    results = [prediction, *(probabilities[label] for label in target.sorted_seen), *["leaf"] * leaf]
    results += _reason_cases(predictor, reasons, query) if reasons else ()
    select = query.statement([], keys | dict(zip(map(dialect.name, names), results, strict=True)))
    if n_steps:
        select += dialect.in_order.format(f"{query.source}.row_id")
    has_dates = any(predictor.schema.columns[at].kind == "date" for at in query.names)
    select = dialect.with_options(select, n_steps, has_dates)
    text = f"{query.stages(dialect.recursive if n_steps else 'WITH')}{select}\n"
    if len(text) > dialect.most_characters:
        raise TreewrightError(
            f"The query would have {len(text):,} characters, and {dialect.title} allows {dialect.most_characters:,}. "
            "Export to Python, or make the model smaller."
        )
    return text


def _result_names(target: Target, dialect: Dialect, keep: Sequence[str], extras: list[str]) -> list[str]:
    classes = [target.classes[label] for label in target.sorted_seen]
    names = [f"p_{spell_level(level)}" for level in classes]
    if not all(map(dialect.can_name, names)) or len(set(map(dialect.folded, names))) < len(names):
        names = [f"p{number}" for number in range(1, len(names) + 1)]
        notice(f"{dialect.title} cannot name a column after each class, so p1, p2... are for {listing(classes)}.")
    taken = set(map(dialect.folded, ["prediction", *names, *extras]))
    if repeated := [name for name in keep if dialect.folded(name) in taken]:
        raise TreewrightError(f"Keeping {listing(repeated)} would repeat a name in the output. Rename that column.")
    return ["prediction", *names, *extras]


def _class_texts(target: Target, dialect: Dialect) -> list[str]:
    """Classes of several types are all written as text, since a column has one type."""
    if all(isinstance(level, bool) for level in target.classes):
        return [dialect.truth(bool(level)) for level in target.classes]
    if any(isinstance(level, str | bool) for level in target.classes):
        return [dialect.text(spell_level(level)) for level in target.classes]
    return [dialect.threshold(level) if isinstance(level, float) else str(level) for level in target.classes]


def _votes(predictor: Tree | RuleSet, query: Query, with_leaf: bool) -> tuple[list[str], list[str]]:
    """Add the stage of the votes. Return their names, and those of the rules' speakers if the leaf is wanted."""
    votes, ends = vote_formulas(predictor, query, with_leaf)
    formulas = {name: query.as_float(vote) for name, vote in votes.items()}
    query.select("votes", query.carried, formulas | {name: query.term(end) for name, end in ends.items()})
    return list(votes), list(ends) if isinstance(predictor, RuleSet) else []


def _by_votes(predictor: Tree | RuleSet, votes: list[str], speakers: list[str], query: Query) -> Results:
    if predictor.schema.target.is_numeric:
        return votes[0], []
    verdict, classes = verdict_of(predictor, votes, query), _class_texts(predictor.schema.target, query.dialect)
    if speakers:
        query.define("leaves", {"leaf": deciding_rule(verdict, speakers, query)})
    cases = [(condition, classes[label]) for condition, label in verdict.choices]
    return _case(cases, classes[verdict.otherwise]), verdict.probabilities


def _by_leaf(predictor: Tree | RuleSet, query: Query, with_leaf: bool) -> Results:
    dialect = query.dialect
    if isinstance(predictor, Tree) and predictor.schema.target.is_numeric and not with_leaf:
        case = _tree_case(predictor, query, lambda end: dialect.threshold(float(predictor.answers[end])))
        return query.as_float(case), []
    ends: dict[int, int] = {}

    def number_of(end: int) -> str:
        ends[end] = int(predictor.numbers[end])
        return str(ends[end])

    if isinstance(predictor, Tree):
        case = _tree_case(predictor, query, number_of)
    else:
        default = len(predictor) - 1
        rules = [(query.meets(plain_constraints(predictor, index)), number_of(index)) for index in range(default)]
        case = _case(rules, number_of(default))
    query.select("leaves", query.carried, {"leaf": case})
    if predictor.schema.target.is_numeric:
        means = {number: dialect.threshold(float(predictor.answers[end])) for end, number in ends.items()}
        return query.as_float(_lookup(means)), []
    classes = _class_texts(predictor.schema.target, dialect)
    prediction = _lookup({number: classes[predictor.answers[end]] for end, number in ends.items()})
    if isinstance(predictor, RuleSet):
        return prediction, _rule_probabilities(predictor, query)
    shares = (dict(zip(ends.values(), own, strict=True)) for own in predictor.probabilities[list(ends)].T.tolist())
    return prediction, [
        query.as_float(_lookup({number: dialect.number(share) for number, share in own.items() if share}, "0"))
        for own in shares
    ]


def _rule_probabilities(rule_set: RuleSet, query: Query) -> list[str]:
    """Write each class's probability: a rule's confidence, or else a share of the rest by training weight."""
    totals, number = rule_set.class_totals.tolist(), query.dialect.number
    labels, confidences, rests = {}, {}, {}
    rules = zip(rule_set.numbers.tolist(), rule_set.answers.tolist(), rule_set.probabilities, strict=True)
    for leaf, label, shares in rules:
        others = math.fsum(totals[:label] + totals[label + 1 :])
        labels[leaf], confidences[leaf] = str(label + 1), number(shares[label])
        rests[leaf] = number((1 - shares[label]) / (others or 1.0))
    figures = {"confidence": query.as_float(_lookup(confidences)), "rest": query.as_float(_lookup(rests))}
    query.select("figures", ["*"], {"label": _lookup(labels), **figures})
    return [
        query.choose([(f"label = {label}", "confidence")], f"rest * {number(total)}")
        for label, total in enumerate(totals, 1)
    ]


def _lookup(results: dict[int, str], otherwise: str = "") -> str:
    """Write a CASE that gives each leaf its result."""
    cases = whens(sorted(results.items()))
    return f"CASE leaf {cases}{f' ELSE {otherwise}' if otherwise else ''} END" if cases else otherwise


def _case(cases: Sequence[tuple[str, str]], otherwise: str) -> str:
    """Write a CASE with a line for each condition."""
    lines = "".join(f"  WHEN {condition} THEN {result}\n" for condition, result in cases)
    return f"CASE\n{lines}  ELSE {otherwise}\nEND" if cases else otherwise


def _tree_case(tree: Tree, query: Query, result_of: Callable[[int], str]) -> str:
    if len(tree) == 1:
        return result_of(0)
    lines = ["CASE"]
    for entry in entries_of(tree, flat=True):
        if entry.depth >= query.dialect.most_nesting:
            raise TreewrightError(
                f"The tree has too many leaves for {query.dialect.title}, which limits how deeply CASE nests. "
                "Export to Python, or prune the tree."
            )
        margin, result = "  " * entry.depth, result_of(entry.node) if entry.is_end else "CASE"
        if entry.choice:
            lines.append(f"{margin}  WHEN {query.takes(entry.choice)} THEN {result}")
        elif lines[-1].endswith("CASE"):
            lines[-1] = lines[-1].removesuffix("CASE") + result
        else:
            lines += [f"{margin}  ELSE {result}", f"{margin}END"]
    return "\n".join(lines)


def _reason_cases(predictor: Tree | RuleSet, wording: ReasonWording, query: Query) -> Iterator[str]:
    """Write a formula for each rank of reason. It reads the ``leaf`` and, where a row may not meet it, its value."""
    indices = possible_segments(predictor).tolist()
    by_leaf = {int(predictor.numbers[index]): wording.of_segment(index) for index in indices}
    for rank in range(len(wording.names)):
        cases = "".join(
            f"  WHEN {leaf} THEN {_reason(reasons[rank], wording, query)}\n"
            for leaf, reasons in sorted(by_leaf.items())
            if rank < len(reasons)
        )
        yield f"CASE leaf\n{cases}END" if cases else f"NULLIF({query.dialect.text('')}, '')"


def _reason(reason: Constraint | None, wording: ReasonWording, query: Query) -> str:
    texts = {standing: query.dialect.text(text) for standing, text in wording.words(reason).items()}
    if reason is None:
        return texts[MET]
    cases = [(f"{query.value(reason.column)} IS NULL", texts[UNKNOWN])] if UNKNOWN in texts else []
    if UNMET in texts:
        return query.choose([*cases, (query.meets([plain(reason, query.schema)]), texts[MET])], texts[UNMET])
    return query.choose(cases, texts[MET])
