"""The ``.names`` file, which declares the classes and the attributes, and the ``.costs`` file beside it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Literal

from treewright.data.readers.c45.tokens import Dialect, Token, declared_tokens
from treewright.errors import TreewrightError, suggestion

Form = Literal["continuous", "ignore", "listed", "open", "date", "time", "timestamp", "label"]

CASE_WEIGHT = "case weight"
_ORDERED = "[ordered]"
_INCLUDED, _EXCLUDED = "attributes included", "attributes excluded"
_C45_WORDS: dict[str, Form] = {"continuous": "continuous", "ignore": "ignore"}
_C50_WORDS: dict[str, Form] = _C45_WORDS | {"date": "date", "time": "time", "timestamp": "timestamp", "label": "label"}


@dataclass(frozen=True)
class Attribute:
    """One attribute, as a ``.names`` file declares it.

    An ``open`` attribute was declared ``discrete n``: it has up to ``most_values``, numbered as they appear.
    """

    name: str
    form: Form
    values: tuple[str, ...] = ()
    most_values: int = 0
    ordered: bool = False


@dataclass(frozen=True)
class Names:
    """What a ``.names`` file declares.

    ``attributes`` are all those declared, among them the target if the file names it (``target_name``).

    A target that is a number is cut into ``classes`` at ``thresholds``; if there are none, it has no classes.
    """

    source: str
    classes: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    dialect: Dialect = "c45"
    target_name: str | None = None
    thresholds: tuple[float, ...] = ()
    included: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()

    @cached_property
    def target(self) -> Attribute:
        """The target as the data spells it."""
        by_name = {attribute.name: attribute for attribute in self.attributes}
        if self.target_name is not None:
            return by_name[self.target_name]
        name = "class"
        while name in by_name:
            name += "_"
        return Attribute(name, "listed", self.classes)

    @property
    def fields(self) -> tuple[Attribute, ...]:
        """What each case gives a value for, in order."""
        return self.attributes if self.target_name is not None else (*self.attributes, self.target)

    @cached_property
    def case_weight(self) -> Attribute | None:
        """The attribute that holds the cases' weights in C5.0's dialect, if there is one."""
        weight = Attribute(CASE_WEIGHT, "continuous")
        return weight if self.dialect != "c45" and weight in self.attributes and weight != self.target else None

    @cached_property
    def usable(self) -> tuple[Attribute, ...]:
        """The attributes that a test may use."""
        allowed = {attribute.name for attribute in self.attributes} if self.included is None else set(self.included)
        allowed -= {*self.excluded, self.target_name, self.case_weight and CASE_WEIGHT}
        return tuple(each for each in self.attributes if each.name in allowed and each.form not in ("ignore", "label"))


def parse_names(text: str, source: str, dialect: Dialect = "c45") -> Names:
    """Parse a ``.names`` file. ``source`` is what messages call it."""
    tokens = declared_tokens(text, dialect)
    first = next(tokens, None)
    if first is None:
        raise TreewrightError(f"{source} is empty. List the classes, then declare each attribute.")
    is_cut = dialect != "c45" and first.terminator == ":"
    opening = _list(tokens if is_cut else chain([first], tokens), source)
    names = _declarations(tokens, Names(source, opening, (), dialect))
    where = f"{source}, line {first.line}"
    if is_cut:
        return _with_cut_target(_with_named_target(names, first.text, where), opening, where)
    is_declared = any(attribute.name == first.text for attribute in names.attributes)
    if len(opening) > 1 or dialect == "c45" or (dialect == "any" and not is_declared):
        return names
    names = _with_named_target(names, first.text, where)
    if names.target.form != "listed" and (names.target.form, dialect) != ("continuous", "any"):
        raise TreewrightError(
            f"{where}: the target {first.text!r} has no list of values. Declare its classes or, if it is continuous, "
            f"give thresholds to cut it at, as in '{first.text}: 10, 50.'"
        )
    return names


def _declarations(tokens: Iterator[Token], names: Names) -> Names:
    attributes: dict[str, Attribute] = {}
    for name in tokens:
        where = f"{names.source}, line {name.line}"
        if name.terminator == ":=":
            raise TreewrightError(
                f"{where}: {name.text!r} is a defined attribute (':='), and treewright does not compute those. Add "
                "the column to the data, and declare it like any other."
            )
        if name.terminator != ":" or not name.text:
            raise TreewrightError(
                f"{where}: a colon is expected after the attribute name {name.text!r}. "
                "Write 'name: continuous.' or 'name: value, value.'"
            )
        values = _list(tokens, names.source)
        if names.dialect != "c45" and name.text in (_INCLUDED, _EXCLUDED):
            if names.included is not None or names.excluded:
                raise TreewrightError(f"{where}: attributes are included or excluded twice. Keep one list.")
            for value in values:
                if value not in attributes:
                    raise TreewrightError(f"{where}: {value!r} is not declared above. {suggestion(value, attributes)}")
            names = replace(names, included=values) if name.text == _INCLUDED else replace(names, excluded=values)
        elif name.text in attributes:
            raise TreewrightError(f"{where}: the attribute {name.text!r} is declared twice. Rename one.")
        else:
            attributes[name.text] = _attribute(name.text, values, where, names.dialect)
    if not attributes:
        raise TreewrightError(f"{names.source} declares no attributes. Add a line such as 'age: continuous.' for each.")
    return replace(names, attributes=tuple(attributes.values()))


def _list(tokens: Iterator[Token], source: str) -> tuple[str, ...]:
    items = []
    for token in tokens:
        if not token.text or token.terminator.startswith(":"):
            found = f"a colon after {token.text!r}" if token.text else "an empty value"
            raise TreewrightError(
                f"{source}, line {token.line}: found {found} in a list of values. Separate values by commas, end "
                "the list with a period, and put a backslash before a colon that is part of a value."
            )
        items.append(token)
        if token.terminator != ",":
            break
    counts = Counter(item.text for item in items)
    for item in reversed(items):
        if counts[item.text] > 1:
            raise TreewrightError(f"{source}, line {item.line}: the value {item.text!r} is listed twice. Remove one.")
    return tuple(counts)


def _attribute(name: str, values: tuple[str, ...], where: str, dialect: Dialect) -> Attribute:
    if len(values) > 1:
        if dialect == "c45" or not values[0].startswith(_ORDERED):
            return Attribute(name, "listed", values)
        lowest = values[0].removeprefix(_ORDERED).strip()
        if not lowest or lowest in values:
            raise TreewrightError(f"{where}: {name!r} needs a value of its own after {_ORDERED}. List each value once.")
        return Attribute(name, "listed", (lowest, *values[1:]), ordered=len(values) > 2)
    words = _C45_WORDS if dialect == "c45" else _C50_WORDS
    match values[0].split() if values else []:
        case [word] if word in words:
            return Attribute(name, words[word])
        case ["discrete", most] if most.isdecimal() and len(most) < 20 and int(most) >= 2:
            return Attribute(name, "open", most_values=int(most))
    found = f"only {values[0]!r}" if values else "nothing"
    raise TreewrightError(
        f"{where}: the attribute {name!r} is declared as {found}. "
        f"Write two or more values, {', '.join(map(repr, words))}, or 'discrete n' with n from 2 up."
    )


def _with_named_target(names: Names, name: str, where: str) -> Names:
    declared = {attribute.name: attribute for attribute in names.attributes}
    if name not in declared:
        raise TreewrightError(
            f"{where}: the target {name!r} is not declared below. The first entry lists the classes, or names an "
            f"attribute. {suggestion(name, declared)}"
        )
    return replace(names, target_name=name, classes=declared[name].values)


def _with_cut_target(names: Names, cuts: tuple[str, ...], where: str) -> Names:
    name = names.target.name
    try:
        thresholds = tuple(float(cut) for cut in cuts)
    except ValueError:
        thresholds = ()
    rising = all(low < high for low, high in pairwise((-math.inf, *thresholds, math.inf)))
    if not (thresholds and rising) or names.target.form != "continuous":
        raise TreewrightError(
            f"{where}: cannot cut the target {name!r} into classes. Declare it continuous, and follow its name here "
            f"by increasing numbers, as in '{name}: 10, 50.'"
        )
    spelt = [str(threshold).removesuffix(".0") for threshold in thresholds]
    between = (f"{low} < {name} <= {high}" for low, high in pairwise(spelt))
    return replace(names, thresholds=thresholds, classes=(f"{name} <= {spelt[0]}", *between, f"{name} > {spelt[-1]}"))


def parse_costs(text: str, source: str, classes: Sequence[str]) -> dict[tuple[str, str], float]:
    """Parse a ``.costs`` file.

    ``{(true, predicted): cost}``, for each mistake whose cost is not 1. A right answer always costs 0.
    """
    costs, known = {}, set(classes)
    tokens = declared_tokens(text, "c50")
    while entry := list(islice(tokens, 3)):
        where = f"{source}, line {entry[0].line}"
        if len(entry) < 3 or (entry[0].terminator, entry[1].terminator) != (",", ":"):
            raise TreewrightError(f"{where}: this is not a cost. Write 'predicted class, true class: cost'.")
        predicted, true, number = (token.text for token in entry)
        for name in (predicted, true):
            if name not in known:
                raise TreewrightError(f"{where}: there is no class {name!r}. {suggestion(name, classes)}")
        try:
            cost = float(number)
        except ValueError:
            cost = math.nan
        if not 0 <= cost < math.inf:
            raise TreewrightError(f"{where}: the cost {number!r} is not allowed. Give a number of zero or more.")
        costs[true, predicted] = cost
    return {(true, predicted): cost for (true, predicted), cost in costs.items() if true != predicted and cost != 1}
