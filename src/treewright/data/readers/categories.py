"""Which words of a column are one category, and in what order categories stand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from treewright.data.readers.grid import ChunkedColumn
from treewright.data.readers.options import Job
from treewright.data.spelling import folded, matcher

LEAST_IDENTIFIERS = 200
_TRUTHS = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_SCALES = [
    scale.split(",")
    for scale in (
        "xxs,xs,s,m,l,xl,xxl,xxxl",
        "none,very low,low,lo,moderate,medium,med,mid,high,hi,very high,vhigh",
        "tiny,small,medium,med,large,big,huge",
        "very poor,very bad,poor,bad,fair,average,good,very good,excellent",
        "strongly disagree,disagree,neutral,agree,strongly agree",
        "never,rarely,sometimes,often,always",
    )
]
_LEADING_NUMBER = re.compile(r"([<≤>≥]?)=? ?\$?(-?\d+(?:\.\d+)?)(?![\d,.])")


def commonest_spellings(
    words: list[str], column: ChunkedColumn, listed: Sequence[str], name: str, job: Job
) -> dict[str, str]:
    """Map each word that is another category typed differently to the ``listed`` spelling, or else the commonest."""
    if listed:
        match = matcher(listed)
        spellings = {word: level for word in words if (level := match(word)) and level != word}
    elif len(words) > LEAST_IDENTIFIERS and 2 * np.count_nonzero(~column.holds("")) < 3 * len(words):
        return {}  # These are identifiers, in which case may matter.
    else:
        spellings = _merged(words, column, name, job)
    if spellings:
        pairs = ", ".join(f"{word!r} as {spelling!r}" for word, spelling in islice(spellings.items(), 3))
        more = f", and {len(spellings) - 3:,} more alike" if len(spellings) > 3 else ""
        job.note(f"took {pairs}{more}. {job.options.spell_kind(name, 'text')} keeps them apart.", name)
    return spellings


def _merged(words: list[str], column: ChunkedColumn, name: str, job: Job) -> dict[str, str]:
    keys = {word: folded(word) for word in words}
    found = set(keys.values())
    if found <= _TRUTHS.keys() and len(found) > len({_TRUTHS[key] for key in found}):
        return {word: _TRUTHS[key] for word, key in keys.items() if word != _TRUTHS[key]}
    if len(found) == len(words):
        return {}
    groups, counts = defaultdict(list), column.word_counts()
    for word in words:
        groups[keys[word]].append(word)
    spellings = {}
    for key, group in groups.items():
        commonest, *others = sorted(group, key=lambda word: (-counts[word], word))
        for word in others:
            # Case often does matter in a code of a letter or two (Aa, AA), so there only a rare spelling gives way.
            if len(key) > 2 or key == "no" or counts[commonest] >= (3 if counts[word] == 1 else 10 * counts[word]):
                spellings[word] = commonest
            else:
                job.note(
                    f"{commonest!r} and {word!r} are kept apart. If they are one category, spell them alike.", name
                )
    return spellings


def natural_order(levels: Sequence[str]) -> list[str] | None:
    """Sort categories that are on a usual scale, start with different numbers, or are grades such as A or B2."""
    for scale in _SCALES:
        if all(folded(level) in scale for level in levels):
            return sorted(levels, key=lambda level: scale.index(folded(level)))
    starts = {level: found for level in levels if (found := _LEADING_NUMBER.match(level))}
    keys = {
        level: (float(found[2]), (found[1] in (">", "≥")) - (found[1] in ("<", "≤"))) for level, found in starts.items()
    }
    units = {re.sub(r"[^a-z]|s\b", "", level.lower()) for level in levels}
    if len(set(keys.values())) == len(levels) and len(units - {""}) < 2:
        return sorted(levels, key=keys.__getitem__)
    if all(re.fullmatch(r"[A-Ga-g](\d{0,3}|[-+])", level) for level in levels):
        return sorted(
            levels, key=lambda level: (level[0].upper(), int({"+": -1, "-": 1}.get(level[1:], level[1:] or 0)))
        )
    return None
