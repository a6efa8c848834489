"""The questions that ``consult`` and ``consultr`` ask, and the answers that they take."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from treewright.classic.command import Flag, pass_bytes_through
from treewright.data.readers.c45.tokens import cleaned
from treewright.data.schema import Column, Schema
from treewright.errors import TreewrightError

FLAGS = {
    "f": Flag("File stem <%s>", "the stem of the .names file and of the saved model (default DF)", str),
    "t": Flag("", "print the model first"),
    "v": Flag("", "show how each decision was reached"),
}
UNKNOWN, SHOW_SUBTREE = "?", "?t"
SLACK = 0.001

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})(?:\s*-\s*({_NUMBER}))?")


class Span(NamedTuple):
    """An answer for a numeric attribute: a number if the ends are equal, and else a range over which it is uniform."""

    low: float
    high: float


# For a discrete attribute, the probability of each value. None is unknown.
Answer = Span | list[float] | None


class _BadAnswerError(Exception):
    pass


class Dialogue:
    """Asks the user for values, and offers the earlier ones again when a case is retried."""

    def __init__(self, schema: Schema) -> None:
        self._columns = schema.columns
        self._earlier: dict[int, str] = {}
        self._answers: dict[int, Answer] = {}
        pass_bytes_through(sys.stdin)

    def cases(self) -> Iterator[None]:
        """Yield once for each case or retry, until the user quits."""
        while True:
            print()
            self._answers.clear()
            yield
            choice = _reply("\nRetry, new case or quit [r,n,q]: ")[:1].lower()
            while choice not in ("r", "n", "q"):
                choice = _reply("Please enter 'r', 'n' or 'q': ")[:1].lower()
            if choice == "q":
                return
            if choice == "n":
                self._earlier.clear()
            print(f"\n{'-' * 43}")

    def answer(self, position: int, subtree: Callable[[], str] | None = None) -> Answer:
        """Ask for a column's value, unless it has been given for this case."""
        column, earlier = self._columns[position], self._earlier.get(position)
        while position not in self._answers:
            text = _reply(f"{column.name} [ {earlier} ]: " if earlier else f"{column.name}: ") or earlier or UNKNOWN
            if text == SHOW_SUBTREE and subtree:
                print(f"\n{subtree()}", end="")
                continue
            try:
                parse = _probabilities if column.has_levels else _span
                self._answers[position] = None if text == UNKNOWN else parse(text, column)
                self._earlier[position] = text
            except _BadAnswerError as error:
                print(error)
        return self._answers[position]


def _reply(prompt: str) -> str:
    print(prompt, end="", flush=True)
    line = sys.stdin.readline() if sys.stdin else ""
    if not line:
        print(flush=True)
        raise TreewrightError(f"the input ended at {prompt.strip()!r}. Answer each question, and then q to quit.")
    return line.strip()


def _span(text: str, _: Column) -> Span:
    if match := _RANGE.fullmatch(text):
        with np.errstate(over="ignore"):
            low, high = (float(np.float32(end or match[1])) for end in match.groups())
        if -np.inf < low <= high < np.inf:
            return Span(low, high)
    raise _BadAnswerError("Must be a continuous value or range")


def _probabilities(text: str, column: Column) -> list[float]:
    # A value may be typed as it is printed, or with the backslashes that the .names file needs.
    whole = [[text.replace("\\", "\\\\")]] if text in column.levels else []
    items = whole or [re.split(r"(?<!\\):", item, maxsplit=1) for item in re.split(r"(?<!\\),", text)]
    values = [cleaned(item[0], "c45") for item in items]
    if not set(values) <= set(column.levels):
        raise _BadAnswerError(f"\tPermissible values are {', '.join(map(str, column.levels))}")
    figures = [item[1].strip() if len(item) > 1 else "1" for item in items]
    given: dict[object, float] = {
        value: float(figure) for value, figure in zip(values, figures, strict=True) if re.fullmatch(_NUMBER, figure)
    }
    left, n_others = 1 - sum(given.values()), len(column.levels) - len(given)
    if len(given) < len(items) or min(given.values()) < 0 or left < -SLACK or (left > SLACK and not n_others):
        raise _BadAnswerError("Probability values must sum to 1")
    return [given.get(level, left / n_others if left > SLACK else 0.0) for level in column.levels]


def share_below(span: Span, threshold: float, lower: float, upper: float) -> float:
    """How much of an answer takes the lower branch. It falls from 1 to a half to 0 across the soft limits."""
    below, above = threshold - lower + SLACK, upper - threshold + SLACK

    def area_beyond(value: float) -> float:
        near, far = threshold - min(max(value, lower), threshold), upper - min(max(value, threshold), upper)
        return max(lower - value, 0) + near / 2 + near**2 / (4 * below) + far**2 / (4 * above)

    if span.high <= lower:
        return 1.0
    if span.low >= upper and span.high > threshold:
        return 0.0
    if span.low < span.high:
        return (area_beyond(span.low) - area_beyond(span.high)) / (span.high - span.low)
    if span.low <= threshold:
        return 1 - (span.low - lower) / below / 2
    return 0.5 - (span.low - threshold) / above / 2
