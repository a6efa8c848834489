"""Any model as a Python module that holds one function, and tables for it to read."""

import json
from typing import Any

from treewright.data.matching import BLANKS
from treewright.data.schema import SECONDS_IN
from treewright.model.ensembles import Boosted, Forest, members_of
from treewright.model.lowering import Input, inputs_of, shares_without_votes, tables_of
from treewright.model.nodes import TOLERANCE
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet

# Python needs kilobytes to compile each node of a literal, so past this the nodes are written as JSON.
MOST_LITERAL_NODES = 20_000

_OPENING = '''\
def predict(row):
    """Answer one row: a dict, or anything else that gives each column's value by its name.

    None, NaN, blank text and a category that the model never saw are unknown. The result is {result}.
    """

    def read(name, kind, *tables):
        value = row[name]
        if type(value).__name__ in ("datetime64", "timedelta64"):
            value = value.astype(type(value).__name__ + "[us]")
        if hasattr(value, "item"):
            value = value.item()
        if value is None or type(value).__name__ == "NAType" or value != value:
            return None
        return read_category(value, *tables) if kind == "category" else read_quantity(name, kind, value, *tables)
'''
_CATEGORIES = f"""
    def read_category(value, levels, by_text, by_number):
        if value in levels:
            return levels.index(value)
        number = None if isinstance(value, str) or not hasattr(value, "__float__") else value
        if number is None or isinstance(value, bool):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            loose = "".join(sign for sign in text if sign not in {BLANKS!a}).rstrip(".").lower()
            for tidying, table in by_text.items():
                key = {{"exact": text, "trimmed": text.strip(" "), "loose": loose}}[tidying]
                if key in table:
                    return table[key]
            try:
                number = value if number is not None else int(text) if text.isdigit() else float(text)
            except ValueError:
                return None
        position = by_number.get(number if isinstance(number, int) else float(number))
        # A number answers to its spelling, but one spelling is not another.
        return None if position is None or (isinstance(value, str) and isinstance(levels[position], str)) else position
"""
_QUANTITIES = """
    def read_quantity(name, kind, value, replacements, seconds_in_unit):
        text = str(getattr(value, "start_time", value)).strip()
        if text.lower() in _WORDS_FOR_UNKNOWN:
            return None
        try:
            if hasattr(value, "total_seconds"):
                number = value.total_seconds() / seconds_in_unit
{forms}\
            else:
                number = float({{"true": 1, "false": 0}}.get(text.lower(), value))
        except (TypeError, ValueError):
            raise ValueError(f"Column {{name!r}} holds {{value!r}}. Give a {{kind}}, or None if unknown.") from None
        number = replacements.get(number, number)
"""
_DATES = """\
            elif kind in ("date", "month"):
                from datetime import datetime, timezone

                moment = datetime.fromisoformat((text + "-01" if len(text) == 7 else text).replace("Z", "+00:00"))
                moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
                if kind == "month":
                    moment = datetime(moment.year, moment.month, 1, tzinfo=timezone.utc)
                number = moment.timestamp()
"""
_CLOCKS = """\
            elif kind in ("time", "duration") and ":" in text:
                parts = zip(text.lstrip("-").split(":"), (3600, 60, 1))
                number = sum(float(part) * unit for part, unit in parts) * (-1 if text[0] == "-" else 1)
"""
_DOUBLE = """\
        return number
"""
_SINGLE = """\
        from array import array

        return number if number is None or kind in ("date", "month") else array("f", [number])[0]
"""
_VALUES = f"""
    values = {{column: read(*reading) for column, reading in _COLUMNS.items()}}

    def first_best(scores, favourite=0):
        best = max(scores) * (1 - {TOLERANCE})
        return next(label for label in (favourite, *range(len(scores))) if scores[label] >= best)
"""
_TREE = '''
    def route(tests, otherwise):
        """A branch; or -1 to share the row out, or -2 to leave it at the node."""
        for column, cuts, routes, if_unknown in tests:
            value = values[column]
            if value is None:
                branch = if_unknown
            else:
                branch = routes[value if cuts is None else sum(value > cut for cut in cuts)]
            if branch != -1:
                return branch
        return otherwise

    def votes_of(member):
        nodes, least_weight, *_ = member
        votes, visits = [0.0] * {width}, [(0, 1.0)]
        for index, share in visits:
            weight, outputs, *fork = nodes[index]
            branch = -2
            if fork:
                first, n_branches, otherwise, tests, least_share, soft = fork
                branch = route(tests, otherwise)
{small_shares}\
            if branch >= 0:
                visits.append((first + branch, share))
            elif branch == -1:
                for child in range(first, first + n_branches):
                    if nodes[child][0] > least_weight:
                        visits.append((child, share * nodes[child][0] / weight))
            else:
                for label, output in outputs:
                    votes[label] += share * output
{note_end}\
        return votes
'''
_SMALL_SHARES = """\
                value = values[tests[0][0]]
                if least_share and value is not None and value > -_INF:
                    if soft and soft[0] < value < soft[2]:
                        lower, cut, upper = soft
                        if value <= cut:
                            low = 1 - (value - lower) / (cut - lower) / 2
                        else:
                            low = (upper - value) / (upper - cut) / 2
                        sides = [(first, share * low), (first + 1, share * (1 - low))]
                        visits += [side for side in sides if side[1] >= least_share]
                        continue
                    if share < least_share:
                        continue
"""
_TREE_ANSWER = f'''
    def answer(member):
        """The class, its confidence and the votes."""
        votes, costs = votes_of(member), member[2]
        # With overrides, the votes that decide follow those of the probabilities.
        deciding = votes[-len(_CLASSES) :]
        if costs is None:
            return first_best(deciding), max(deciding), votes
        costs = [sum(cost * vote for cost, vote in zip(own, deciding)) for own in costs]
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
    def answer(member):
        return next(result for conditions, *result in member[0] if all(meets(*one) for one in conditions))
"""
_VOTING_RULES = '''\
    surest = [0.0] * {width}

    def answer(member):
        """The class, the confidence of the narrowest rule that voted for it, and the votes."""
        rules, *_, voters = member
        _, default, confidence, _ = rules[-1]
        votes, confidences = [0.0] * {width}, {{default: confidence}}
        for conditions, label, confidence, _ in (rules[index] for index in voters):
            if all(meets(*one) for one in conditions):
                votes[label] += confidence
                confidences[label] = confidence
                surest[label] = max(surest[label], confidence)
        label = first_best(votes, default)
        return label, confidences[label], votes
'''
_LARGEST = """
    largest = [0.0, 0]
"""
_NOTE_END = f"""\
                if share > largest[0] + {TOLERANCE} * largest[0]:
                    largest[:] = share, index
"""
_DECIDER = """\
    rules, *_, voters = _MEMBERS[0]
    order = range(len(rules)) if voters is None else [at for at in voters[::-1] if rules[at][1] == label]
    decider = next((at for at in order if all(meets(*one) for one in rules[at][0])), -1)
"""
_ONE_NUMBER = """
    return {{"prediction": sum(votes_of(member)[0] for member in _MEMBERS) / len(_MEMBERS){leaf}}}
"""
_ONE_MEMBER = """
    label, _, votes = answer(_MEMBERS[0])
"""
_FOREST = """
    votes = [sum(own) for own in zip(*map(votes_of, _MEMBERS))]
    label = first_best(votes)
"""
_BOOSTED = """
    votes, trials = [0.0] * {width}, list(map(answer, _MEMBERS))
    for label, confidence, _ in trials:
        votes[label] += confidence
    label = first_best(votes, {favourite})
"""
_SUREST_TRIAL = """\
    surest[label] = max([confidence for own, confidence, _ in trials if own == label], default=0.0)
"""
_SHARES = """\
    total = sum(votes[position] for position in _REPORTED)
    shares = [vote / total for vote in votes] if total else _IF_NO_VOTES
"""
_TEMPERED = """\
    if total and len(_REPORTED) > 1:
        even = 1 / len(_REPORTED)
        shares = [even + (share - even) * (surest[label] - even) / (1 - even) for share in shares]
"""
_CLOSING = """\
    probabilities = {{_CLASSES[at]: shares[at] for at in _REPORTED}}
    return {{"prediction": _CLASSES[label], "probabilities": probabilities{leaf}}}
"""
_TREE_LEGEND = """\
# A member is its nodes, the least weight of a branch that gets a share of a row, and its costs. A node is its weight
# and its outputs; then, unless it is a leaf, its first child, how many it has, the route of a row that no test places,
# its tests, the least share that goes on, and its soft bounds. A test is a column, its cuts, its routes and the route
# of an unknown."""
_RULE_LEGEND = """\
# A member starts with its rules, and ends with the order in which they vote. A rule is its conditions, its class, its
# confidence and its probabilities. A condition is a column, whether an unknown meets it, and a range or categories."""


def python_of(predictor: Predictor, title: str, with_leaf: bool = False) -> str:
    """The source of a module whose ``predict(row)`` answers as the model does, and may give the leaf's number."""
    schema, members, inputs = predictor.schema, members_of(predictor), inputs_of(predictor)
    # In a comment, a target called "coding" would be read as the name of the file's encoding.
    lines = [repr(title), "", "", _function(predictor, inputs, with_leaf), "", '_INF = float("inf")', "_COLUMNS = {"]
    lines += [*(f"    {one.position}: {_literal(_reading(one, schema.named))}," for one in inputs), "}"]
    lines += [f"_WORDS_FOR_UNKNOWN = {one.words!r}" for one in inputs[:1]]
    if not schema.target.is_numeric:
        lines.append(f"_CLASSES = {_literal(schema.target.classes)}")
        lines.append(f"_REPORTED = {_literal(schema.target.sorted_seen.tolist())}")
        lines.append(f"_IF_NO_VOTES = {_literal(shares_without_votes(predictor))}")
    lines += [f"_NUMBERS = {_literal(members[0].numbers.tolist())}"] * with_leaf
    lines.append(_RULE_LEGEND if isinstance(members[0], RuleSet) else _TREE_LEGEND)
    tables = list(map(tables_of, members))
    if sum(map(len, members)) > MOST_LITERAL_NODES:
        texts = ",\n".join(json.dumps(table, separators=(",", ":")) for table in tables)
        return "\n".join([lines[0], "", "import json", *lines[1:], f'_MEMBERS = json.loads("""[\n{texts}\n]""")', ""])
    texts = "".join(
        "    ((\n" + "".join(f"        {row!r},\n" for row in rows) + f"    ), {', '.join(map(repr, rest))}),\n"
        for rows, *rest in tables
    )
    # The tables hold no text, so this can only be a number.
    return "\n".join([*lines, f"_MEMBERS = (\n{texts.replace('inf', '_INF')})", ""])


def _function(predictor: Predictor, inputs: list[Input], with_leaf: bool) -> str:
    """Only the parts that this model has a use for."""
    schema, target, first = predictor.schema, predictor.schema.target, members_of(predictor)[0]
    kinds, width = {_kind(one) for one in inputs}, target.n_classes
    result = 'a dict of\n    the "prediction"' + ("" if target.is_numeric else ' and the "probabilities" by class')
    result += ', with the number of the "leaf"' * with_leaf
    leaf = f', "leaf": _NUMBERS[{"decider" if isinstance(first, RuleSet) else "largest[1]"}]' * with_leaf
    parts = [_OPENING.format(result=result), _CATEGORIES * ("category" in kinds)]
    if kinds - {"category"}:
        forms = _DATES * bool(kinds & {"date", "month"}) + _CLOCKS * bool(kinds & {"time", "duration"})
        parts += [_QUANTITIES.format(forms=forms), _SINGLE if schema.precision == "single" else _DOUBLE]
    parts.append(_VALUES)
    is_voting = isinstance(first, RuleSet) and first.voting
    if isinstance(first, RuleSet):
        parts += [_RULES, _VOTING_RULES.format(width=width) if is_voting else _FIRST_RULE]
    else:
        small_shares = _SMALL_SHARES if first.routing.least_share else ""
        tree = _TREE.format(width=first.outputs.shape[1], small_shares=small_shares, note_end=_NOTE_END * with_leaf)
        parts += [_LARGEST * with_leaf, tree]
        parts.append("" if target.is_numeric or isinstance(predictor, Forest) else _TREE_ANSWER)
    if target.is_numeric:
        return "".join([*parts, _ONE_NUMBER.format(leaf=leaf)])
    if isinstance(predictor, Boosted):
        parts += [_BOOSTED.format(width=width, favourite=predictor.favourite), _SUREST_TRIAL * is_voting]
    else:
        parts.append(_FOREST if isinstance(predictor, Forest) else _ONE_MEMBER)
    parts.append(_DECIDER * (with_leaf and isinstance(first, RuleSet)))
    return "".join([*parts, _SHARES, _TEMPERED * is_voting, _CLOSING.format(leaf=leaf)])


def _kind(one: Input) -> str:
    return "category" if one.column.has_levels else one.column.kind if one.column.form == "plain" else one.column.form


def _reading(one: Input, is_named: bool) -> tuple[Any, ...]:
    """The arguments of the module's ``read``."""
    column, spellings = one.column, one.spellings
    for_quantities = one.replacements, SECONDS_IN.get(column.unit or "s")
    tables = (column.levels, spellings.by_text, spellings.by_number) if column.has_levels else for_quantities
    return column.name if is_named else one.position, _kind(one), *tables


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)}: {_literal(own)}' for key, own in value.items())}}}"
    return repr(value).replace("inf", "_INF") if isinstance(value, float) else repr(value)
