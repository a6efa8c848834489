"""The ``consultr`` command: classify cases with saved rules, asking for each value when it is needed."""

from collections.abc import Iterator, Sequence

from treewright.classic.c45_files import SavedRules, load_rules
from treewright.classic.c45_rules_report import condition_text, listing
from treewright.classic.command import Given, banner, run_command
from treewright.classic.dialogue import FLAGS, Answer, Dialogue, Span, share_below
from treewright.classic.stems import DEFAULT_STEM, read_names
from treewright.model.firing import AT_MOST
from treewright.model.rules import Condition

LEAST_STRENGTH, LEAST_CERTAINTY = 0.5, 0.3


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``consultr``, until the user quits."""
    heading = banner("C4.5 [release 8] production rule interpreter")
    run_command("consultr", heading, FLAGS, _session, arguments, echoes=False)


def _session(given: Given) -> Iterator[str]:
    stem = given.get("f", DEFAULT_STEM)
    saved = load_rules(stem, read_names(stem))
    if "t" in given:
        yield from listing(enumerate(saved.rules, start=1), saved.default, saved.schema)
    dialogue = Dialogue(saved.schema)
    for _ in dialogue.cases():
        yield from _case(saved, dialogue, "v" in given)


def _case(saved: SavedRules, dialogue: Dialogue, traces: bool) -> Iterator[str]:
    classes = saved.schema.target.classes
    for number, rule in enumerate(saved.rules, start=1):
        strength = 1.0
        for condition in rule.conditions:
            strength *= _probability(condition, dialogue.answer(condition.column))
            if traces:
                yield f"\tRule {number}, {condition_text(condition, saved.schema)}: strength {strength:.2f}\n"
            if strength < LEAST_STRENGTH:
                break
        certainty = strength * rule.confidence
        if strength >= LEAST_STRENGTH and certainty > LEAST_CERTAINTY:
            yield f"\nDecision:\n\t{classes[rule.label]}{f'  CF = {certainty:.2f}' if certainty < 1 else ''}\n"
            return
    yield f"\nDecision:\n\t{classes[saved.default]} (default class)\n"


def _probability(condition: Condition, answer: Answer) -> float:
    if isinstance(answer, Span):
        below = share_below(answer, condition.threshold, condition.threshold, condition.threshold)
        return below if condition.kind == AT_MOST else 1 - below
    return 0.0 if answer is None else sum(answer[level] for level in condition.levels)
