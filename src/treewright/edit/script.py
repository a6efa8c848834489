"""Edits as values, and as the lines of text that the command takes and a model's audit trail keeps.

A line is a verb, its nodes, and its options. Words with blanks are quoted as in a shell::

    split 4 debt at=35,45 unknowns=high
    split 5 job group=Sales,Self group=Office
    grow 9 learner=cart max_leaf_nodes=3
    join 6 7
    answer 8 yes
    recount
"""

import csv
import io
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, cast

from treewright.allowed import is_number, typed_value
from treewright.data.schema import spell_level
from treewright.errors import TreewrightError, suggestion

Verb = Literal["split", "grow", "join", "answer", "recount", "renumber"]
USAGE = {
    "split": "split NODE COLUMN [at=CUT,...] [group=CATEGORY,...]... [unknowns=SIDE]",
    "grow": "grow NODE [learner=NAME] [SETTING=VALUE]...",
    "join": "join LEAF LEAF...",
    "answer": "answer LEAF ANSWER",
    "recount": "recount",
    "renumber": "renumber",
}
# How many nodes each takes at least and at most, and whether a column or an answer follows them.
_SHAPES = {"split": (1, 1, True), "grow": (1, 1, False), "join": (2, None, False), "answer": (1, 1, True)}


@dataclass(frozen=True)
class Edit:
    """One change to a tree. ``subject`` is the column of a split, or the answer that a leaf is to give."""

    verb: Verb
    nodes: tuple[Any, ...] = ()
    subject: Any = None
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        words = [self.verb, *map(str, self.nodes), *([] if self.subject is None else [_spelt(self.subject)])]
        for name, value in self.options.items():
            if name == "groups":
                words += [f"group={_listed(group)}" for group in value]
            elif name == "at":
                words.append(f"at={_listed(sorted(set(value)) if all(map(is_number, value)) else value)}")
            else:
                words.append(f"{name}={value}")
        return " ".join(map(_quoted, words))


def edits_in(text: str, source: str) -> Iterator[tuple[str, Edit]]:
    """Read a script: an edit on each line, and comments after ``#``. Each comes with its place, for messages."""
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{source}, line {number}"
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                yield place, edit_from(line)
        except TreewrightError as error:
            raise TreewrightError(f"{place}: {error}") from None


def edit_from(line: str) -> Edit:
    """Read one edit."""
    try:
        verb, *words = _words(line) or [""]
    except ValueError:
        raise TreewrightError(
            f"A quote is not closed in {line!r:.80}. Close it, or put the word in the other quotes."
        ) from None
    if (verb := verb.lower()) not in USAGE:
        raise TreewrightError(f"There is no edit called {verb!r:.40}. {suggestion(verb, USAGE)}")
    least, most, has_subject = _SHAPES.get(verb, (0, 0, False))
    nodes, rest = words[:most], [] if most is None else words[most:]
    subject = rest.pop(0) if has_subject and rest else None
    takes_options = verb in ("split", "grow")
    is_whole = len(nodes) >= least and all(node.isdecimal() for node in nodes) and has_subject == (subject is not None)
    if not is_whole or not all(takes_options and "=" in word for word in rest):
        hint = " Quote a word that holds a blank, as in 'group=One year,Two years'." if has_subject and rest else ""
        raise TreewrightError(f"Cannot read {line.strip()!r:.80}.{hint} Write: {USAGE[verb]}")
    options: dict[str, Any] = {}
    for name, _, value in (word.partition("=") for word in rest):
        if verb == "grow":
            options[name.replace("-", "_")] = typed_value(value)
        elif name == "group":
            options.setdefault("groups", []).append(_items(value))
        elif name in ("at", "unknowns"):
            options[name] = _cuts(value) if name == "at" else typed_value(value)
        else:
            raise TreewrightError(f"A split has no option {name!r:.40}. Write: {USAGE[verb]}")
    return Edit(cast(Verb, verb), tuple(map(int, nodes)), subject, options)


def _words(line: str) -> list[str]:
    """Split a line as a shell does. A comment starts only at the start of a word, since a category may be ``C#``."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    words: list[str] = []
    while not line[lexer.instream.tell() :].lstrip().startswith("#") and (word := lexer.get_token()) is not None:  # type: ignore[attr-defined]
        words.append(word)
    return words


def _items(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True), [])


def _cuts(text: str) -> list[str]:
    """List the cuts. Whole numbers that do not rise are refused, since 99,50 or 10,000 may be one number."""
    cuts = _items(text)
    if all(cut.isdecimal() for cut in cuts) and any(int(low) >= int(high) for low, high in pairwise(cuts)):
        raise TreewrightError(
            f"The cuts in at={text:.40} do not rise. Commas part the cuts, so write one number as 99.5 or 10000."
        )
    return cuts


def _listed(values: Sequence[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(_spelt, values))
    return line.getvalue()


def _spelt(value: Any) -> str:
    return spell_level(value).removesuffix(".0") if isinstance(value, float) else spell_level(value)


def _quoted(word: str) -> str:
    return shlex.quote(word) if word[:1] in "#" or any(sign.isspace() or sign in "'\"" for sign in word) else word
