"""Any model as a Python module that holds one function, and tables for it to read."""

import json
from typing import Any

from treewright.data.conform import meaning_of
from treewright.data.schema import Column
from treewright.export.forks import routes_of_levels, span_of, with_na_as_bound
from treewright.export.votes import least_weight
from treewright.model.boosted import Boosted
from treewright.model.forest import Forest
from treewright.model.model import members_of
from treewright.model.nodes import NO_BRANCH, NOT_APPLICABLE_BRANCH, PRESENCE, STAYS, THRESHOLD, TOLERANCE
from treewright.model.paths import merged
from treewright.model.rules import RuleSet
from treewright.model.tree import C50_LEAST_SHARE, Tree
from treewright.runtime import Array

# Python needs kilobytes to compile each node of a literal, so past this the nodes are written as JSON.
MOST_LITERAL_NODES = 20_000

_OPENING = '''\
def predict(row):
    """Answer one row: a dict, or anything else that gives each column's value by its name.

    None, NaN, blank text and a category that the model never saw are unknown. The result is {result}.
    """

    def read(name, kind, levels, numbers):
        value = row[name]
        if type(value).__name__ in ("datetime64", "timedelta64"):
            value = value.astype(type(value).__name__ + "[us]")
        if hasattr(value, "item"):
            value = value.item()
        if value is None or type(value).__name__ == "NAType" or value != value:
            return None
        if isinstance(value, str) and not value.strip():
            return None
'''
_LEVELS = """\
        if kind == "category" and value in levels:
            return levels[value]
"""
_DATES = """\
        if kind == "date":
            from datetime import datetime, timezone

            moment = datetime.fromisoformat(str(value).strip().replace("Z", "+00:00"))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
"""
_NUMBERS = """\
        number = value.total_seconds() if hasattr(value, "total_seconds") else value
        if isinstance(value, str):
            try:
                number = int(value) if value.isdigit() else float(value)
            except ValueError:
                number = {"true": 1, "false": 0}.get(value.lower(), value)
"""
_SPELLINGS = """\
        if kind == "category":
            # A number answers to its spelling, but one spelling is not another.
            level = numbers.get(number)
            if isinstance(value, str) and isinstance(level, str):
                return None
            return levels.get(str(value) if level is None else level)
"""
_REFUSAL = """\
        if isinstance(number, str) or number != number:
            raise ValueError(f"Column {name!r} holds {value!r}. Give a number, or None if it is unknown.")
"""
_DOUBLE = """\
        return float(number)
"""
_SINGLE = """\
        from array import array

        return array("f", [float(number)])[0]
"""
_VALUES = f"""
    values = [read(*column) for column in _COLUMNS]

    def first_best(scores, favourite=0):
        best = max(scores) * (1 - {TOLERANCE})
        return next(label for label in (favourite, *range(len(scores))) if scores[label] >= best)
"""
_TREE = '''
    def route(tests, otherwise):
        """A branch; or -1 to share the row out, or -2 to leave it at the node."""
        for column, threshold, routes, if_unknown in tests:
            value = values[column]
            if value is None:
                branch = if_unknown
            elif threshold is None:
                branch = routes[value]
            else:
                branch = routes[2 if value == -_INF else int(value > threshold)]
            if branch != -1:
                return branch
        return otherwise

    def votes_of(nodes):
        votes, visits = [0.0] * {width}, [(0, 1.0)]
        for index, share in visits:
            weight, outputs, *fork = nodes[index]
            branch = -2
            if fork:
                first, n_branches, otherwise, tests{bounds} = fork
                branch = route(tests, otherwise)
{c50}\
            if branch >= 0:
                visits.append((first + branch, share))
            elif branch == -1:
                for child in range(first, first + n_branches):
                    if nodes[child][0] > {least_weight}:
                        visits.append((child, share * nodes[child][0] / weight))
            else:
                for label, output in outputs:
                    votes[label] += share * output
        return votes
'''
_SMALL_SHARES = f"""\
                value = values[tests[0][0]]
                if bounds and value is not None and value > -_INF:
                    lower, threshold, upper = bounds
                    if lower < value < upper:
                        if value <= threshold:
                            low = 1 - (value - lower) / (threshold - lower) / 2
                        else:
                            low = (upper - value) / (upper - threshold) / 2
                        sides = [(first, share * low), (first + 1, share * (1 - low))]
                        visits += [side for side in sides if side[1] >= {C50_LEAST_SHARE}]
                        continue
                    if share < {C50_LEAST_SHARE}:
                        continue
"""
_PLAIN_ANSWER = '''
    def answer(member):
        """The class, its confidence and the votes."""
        votes = votes_of(member)
        return first_best(votes), max(votes), votes
'''
_COSTED_ANSWER = f'''
    def answer(member):
        """The class of least expected cost, its confidence and the votes. A tree's costs follow its nodes."""
        votes = votes_of(member)
        if member[-1] is None:
            return first_best(votes), max(votes), votes
        costs = [sum(cost * vote for cost, vote in zip(column, votes)) for column in member[-1]]
        label = next(label for label, cost in enumerate(costs) if cost <= min(costs) * (1 + {TOLERANCE}))
        return label, 1 - min(costs) / (sum(costs) or 1.0), votes
'''
_RULES = """
    def meets(column, if_unknown, above, up_to, levels):
        value = values[column]
        if value is None:
            return if_unknown
        if levels is not None:
            return value in levels
        return (above is None or value > above) and value <= up_to

"""
_FIRST_RULE = """\
    def answer(rules):
        return next(result for conditions, *result in rules if all(meets(*condition) for condition in conditions))
"""
_VOTING_RULES = '''\
    def answer(rules):
        """The class, the confidence of the narrowest rule that voted for it, and the votes."""
        *rules, (_, default, sureness) = rules
        votes, confidences = [0.0] * {width}, {{default: sureness}}
        for conditions, label, confidence in rules:
            if all(meets(*condition) for condition in conditions):
                votes[label] += confidence
                confidences[label] = confidence
        label = first_best(votes, default)
        return label, confidences[label], votes
'''
_ONE_NUMBER = """
    return {"prediction": sum(votes_of(nodes)[0] for nodes in _MEMBERS) / len(_MEMBERS)}
"""
_ONE_MEMBER = """
    label, _, votes = answer(_MEMBERS[0])
"""
_FOREST = """
    votes = [sum(own) for own in zip(*map(votes_of, _MEMBERS))]
    label = first_best(votes)
"""
_BOOSTED = """
    votes = [0.0] * {width}
    for label, confidence, _ in map(answer, _MEMBERS):
        votes[label] += confidence
    label = first_best(votes, {favourite})
"""
_CLOSING = """\
    votes = [votes[position] for position in _REPORTED]
    if not any(votes):
        votes = _IF_NO_VOTES
    total = sum(votes)
    shares = {_CLASSES[position]: vote / total for position, vote in zip(_REPORTED, votes)}
    return {"prediction": _CLASSES[label], "probabilities": shares}
"""
_TREE_LEGEND = """\
# A node is its weight and its outputs; then, unless it is a leaf, its first child, how many it has, the route of a row
# that no test places, and its tests. A test is a column, a threshold, its routes and the route of an unknown."""
_RULE_LEGEND = """\
# A rule is its conditions, its class and its confidence. A condition is a column, whether an unknown meets it, and a
# range or some categories."""

Exportable = Tree | RuleSet | Forest | Boosted


def python_of(body: Exportable, title: str) -> str:
    members = members_of(body)
    schema, first = body.schema, members[0]
    place = {column: position for position, column in enumerate(body.tested_columns)}
    columns = [_column(schema.columns[column], column, schema.named) for column in place]
    has_costs = any(isinstance(member, Tree) and member.stakes.costs is not None for member in members)
    tables = [_nodes(m, place, has_costs) if isinstance(m, Tree) else _rules(m, place) for m in members]
    # In a comment, a target called "coding" would be read as the name of the file's encoding.
    lines = [repr(title), "", "", _function(body, first, has_costs), "", '_INF = float("inf")']
    lines += ["_COLUMNS = (", *(f"    {_literal(column)}," for column in columns), ")"]
    if not schema.target.is_numeric:
        reported = schema.target.sorted_seen
        totals = _if_no_votes(body)
        lines += [f"_CLASSES = {_literal(schema.target.classes)}", f"_REPORTED = {_literal(reported.tolist())}"]
        lines.append(f"_IF_NO_VOTES = {_literal(totals[reported].tolist())}")
    lines.append(_TREE_LEGEND if isinstance(first, Tree) else _RULE_LEGEND)
    if sum(map(len, tables)) > MOST_LITERAL_NODES:
        texts = ",\n".join(json.dumps(table, separators=(",", ":")) for table in tables)
        return "\n".join([lines[0], "", "import json", *lines[1:], f'_MEMBERS = json.loads("""[\n{texts}\n]""")', ""])
    texts = "".join("    (\n" + "".join(f"        {row!r},\n" for row in table) + "    ),\n" for table in tables)
    # The rows hold no text, so this can only be a number.
    return "\n".join([*lines, f"_MEMBERS = (\n{texts.replace('inf', '_INF')})", ""])


def _if_no_votes(body: Exportable) -> Array:
    if isinstance(body, RuleSet | Boosted):
        return body.class_totals
    return members_of(body)[0].probabilities[0]


def _function(body: Exportable, first: Tree | RuleSet, has_costs: bool) -> str:
    """Only the parts that this model has a use for."""
    schema, target = body.schema, body.schema.target
    columns = [schema.columns[column] for column in body.tested_columns]
    has_levels, has_dates = any(c.has_levels for c in columns), any(c.kind == "date" for c in columns)
    result = 'a dict of\n    the "prediction"' + ("" if target.is_numeric else ' and the "probabilities" by class')
    parts = [_OPENING.format(result=result), _LEVELS * has_levels, _DATES * has_dates, _NUMBERS]
    parts += [_SPELLINGS * has_levels, _REFUSAL, _SINGLE if schema.precision == "single" else _DOUBLE, _VALUES]
    width = target.n_classes
    if isinstance(first, RuleSet):
        parts += [_RULES, _VOTING_RULES.format(width=width) if first.voting else _FIRST_RULE]
    else:
        c50 = {"bounds": ", bounds" * first.follows_c50, "c50": _SMALL_SHARES * first.follows_c50}
        parts.append(_TREE.format(width=width, least_weight=least_weight(first), **c50))
        if not target.is_numeric and not isinstance(body, Forest):
            parts.append(_COSTED_ANSWER if has_costs else _PLAIN_ANSWER)
    if target.is_numeric:
        return "".join([*parts, _ONE_NUMBER])
    if isinstance(body, Boosted):
        return "".join([*parts, _BOOSTED.format(width=width, favourite=body.favourite), _CLOSING])
    return "".join([*parts, _FOREST if isinstance(body, Forest) else _ONE_MEMBER, _CLOSING])


def _column(column: Column, position: int, is_named: bool) -> tuple[Any, ...]:
    levels = {level: code for code, level in enumerate(column.levels)}
    meanings = ((meaning_of(level), level) for level in reversed(column.levels))
    numbers = {meaning: level for meaning, level in meanings if not isinstance(meaning, str) and meaning == meaning}
    return column.name if is_named else position, "category" if column.has_levels else column.kind, levels, numbers


def _nodes(tree: Tree, place: dict[int, int], has_costs: bool) -> list[Any]:
    rows: list[Any] = []
    forks = tree.nodes[["first_child", "n_branches", "unknown"]].tolist()
    for index, (weight, figures) in enumerate(zip(tree.nodes["weight"].tolist(), tree.outputs.tolist(), strict=True)):
        outputs, (_, n_branches, unknown) = tuple(pair for pair in enumerate(figures) if pair[1]), forks[index]
        if not n_branches:
            rows.append((weight, outputs))
            continue
        node = tree.nodes[index]
        tests = tuple(_test(tree, test, place) for test in (node, *tree.surrogates_of(index)))
        can_stay = unknown == STAYS or any(STAYS in test[2] for test in tests)
        row: tuple[Any, ...] = (weight, outputs if can_stay else (), *forks[index], tests)
        if tree.follows_c50:
            row += (node[["lower", "threshold", "upper"]].item() if node["kind"] == THRESHOLD else (),)
        rows.append(row)
    costs = None if tree.stakes.costs is None else tuple(map(tuple, tree.stakes.costs.T.tolist()))
    return [*rows, costs] if has_costs else rows


def _test(tree: Tree, test: Any, place: dict[int, int]) -> tuple[int, float | None, tuple[int, ...], int]:
    column, low = int(test["column"]), int(test["mirrored"])
    if_unknown = 1 - low if test["kind"] == PRESENCE else NO_BRANCH
    if tree.schema.columns[column].has_levels:
        return place[column], None, tuple(routes_of_levels(tree, test)), if_unknown
    if test["kind"] == PRESENCE:
        return place[column], 0.0, (low,) * 3, if_unknown
    routes = (low, 1 - low, NOT_APPLICABLE_BRANCH if test["has_not_applicable"] else low)
    return place[column], float(test["threshold"]), routes, if_unknown


def _rules(rule_set: RuleSet, place: dict[int, int]) -> list[Any]:
    order = [*rule_set.narrowest_last.tolist(), len(rule_set) - 1] if rule_set.voting else range(len(rule_set))
    rows = []
    for index in order:
        rule = rule_set.rule(index)
        conditions = [
            (place[own.column], own.missing, *span_of(own), own.levels if own.known else ())
            for own in map(with_na_as_bound, merged(rule.conditions))
        ]
        shares = [] if rule_set.voting else [tuple(rule_set.probabilities[index].tolist())]
        rows.append((tuple(conditions), rule.label, rule.confidence, *shares))
    return rows


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)}: {_literal(own)}' for key, own in value.items())}}}"
    return repr(value).replace("inf", "_INF") if isinstance(value, float) else repr(value)
