"""The ``.names`` file, which declares the classes and the attributes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from treewright.data.c45_tokens import cleaned, lines_of, tokens_of
from treewright.errors import TreewrightError


@dataclass(frozen=True)
class Attribute:
    """An ``open`` attribute was declared ``discrete n``: it has up to ``most_values``, numbered as they appear."""

    name: str
    form: Literal["continuous", "ignore", "listed", "open"]
    values: tuple[str, ...] = ()
    most_values: int = 0


@dataclass(frozen=True)
class Names:
    source: str
    classes: tuple[str, ...]
    attributes: tuple[Attribute, ...]

    @property
    def target(self) -> Attribute:
        name = "class"
        while any(attribute.name == name for attribute in self.attributes):
            name += "_"
        return Attribute(name, "listed", self.classes)


class _Token(NamedTuple):
    text: str
    terminator: str
    line: int


def parse_names(text: str, source: str) -> Names:
    tokens = (
        _Token(cleaned(token), terminator, number)
        for number, line in lines_of(text)
        for token, terminator in tokens_of(line)
    )
    classes = _list(tokens, source)
    if not classes:
        raise TreewrightError(f"{source} is empty. List the classes, then declare each attribute.")
    attributes: dict[str, Attribute] = {}
    for name in tokens:
        where = f"{source}, line {name.line}"
        if name.terminator != ":":
            raise TreewrightError(
                f"{where}: a colon is expected after the attribute name {name.text!r}. "
                "Write 'name: continuous.' or 'name: value, value.'"
            )
        if name.text in attributes:
            raise TreewrightError(f"{where}: the attribute {name.text!r} is declared twice. Rename one.")
        attributes[name.text] = _attribute(name.text, _list(tokens, source), where)
    if not attributes:
        raise TreewrightError(f"{source} declares no attributes. Add a line such as 'age: continuous.' for each.")
    return Names(source, classes, tuple(attributes.values()))


def _list(tokens: Iterator[_Token], source: str) -> tuple[str, ...]:
    items = []
    for token in tokens:
        if not token.text or token.terminator == ":":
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


def _attribute(name: str, values: tuple[str, ...], where: str) -> Attribute:
    if len(values) > 1:
        return Attribute(name, "listed", values)
    match values[0].split() if values else []:
        case ["continuous"]:
            return Attribute(name, "continuous")
        case ["ignore"]:
            return Attribute(name, "ignore")
        case ["discrete", most] if most.isdecimal() and len(most) < 20 and int(most) >= 2:
            return Attribute(name, "open", most_values=int(most))
    found = f"only {values[0]!r}" if values else "nothing"
    raise TreewrightError(
        f"{where}: the attribute {name!r} is declared as {found}. "
        "Write two or more values, 'continuous', 'ignore', or 'discrete n' with n from 2 up."
    )
