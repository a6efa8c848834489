"""Putting the report together."""

import base64
import hashlib
import html
import json
import os
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from treewright.allowed import TEXT
from treewright.errors import TreewrightError, notice, notices_once
from treewright.evaluation.results import result_of, results_of
from treewright.evaluation.segments.question import Question
from treewright.evaluation.testing import on_rows
from treewright.files import PathLike, replacing, suffix_of
from treewright.learn.reviewing import Labelled
from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.conditions import printable
from treewright.show.figures import resolutions, significant_digits
from treewright.show.models import headline
from treewright.show.report.logic import CODES, form_columns, logic_of
from treewright.show.report.markup import Html, Section, joined, tag
from treewright.show.report.overview import overview, title_of
from treewright.show.report.phrases import Phrases
from treewright.show.report.results import results_section, rows_of
from treewright.show.report.sections import FORM, TREE, edits_section, importance_section, member_choice, rules_section
from treewright.show.report.segments import SegmentSections, segment_tables
from treewright.show.report.views import view_of

SUFFIXES = (".html", ".htm")
SCRIPTS = (
    *("elements", "predict"),
    *("diagram", "panel", "tree", "printing"),
    *("table", "search", "rules"),
    *("form", "verdict", "main"),
)
# In nodes or rules: the most that a page holds, and the most that it shows of an ensemble besides its first member.
MOST_PARTS = 200_000
MOST_PARTS_OF_MEMBERS = 20_000
MOST_MEMBERS = 20
LEAST_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Document:
    """The report as HTML. A notebook shows it in a frame of its own."""

    html: str

    def save(self, path: PathLike) -> None:
        """Write it to an .html file."""
        if suffix_of(path) not in SUFFIXES:
            given = f"{path!s:.80}" if isinstance(path, str | os.PathLike) else f"a {type(path).__name__}"
            raise TreewrightError(
                f"Cannot write a report to {given}. Give a file name that ends in .html, then any rows."
            )
        with replacing(path) as stream:
            stream.write(self.html.encode())

    def _repr_html_(self) -> str:
        frame = 'title="treewright report" sandbox="allow-scripts allow-forms" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report of {len(self.html.encode()) / 1000:,.0f} kB. Write it with .save('name.html').>"


def document_of(model: Model, rows: Labelled | None, title: str | None, question: Question) -> Document:
    """Build a model's report, with its results on any test rows. The ``question`` is for their segments."""
    TEXT.or_none().require("title", title)
    if rows is None and question != Question():
        raise TreewrightError("Periods and cut-offs are chosen for some rows. Give the report test rows too.")
    phrases = Phrases(model.schema)
    contents = _contents(model, phrases)
    with notices_once():
        tested = None if rows is None else on_rows(model, rows)
        tables = segment_tables(model, rows, question)
    results, segments = results_of(model, tested), None
    if tables is not None and model.predictor.tested_columns:
        segments = SegmentSections(tables, None if tested is None else rows_of(result_of(tested)), phrases)

    choice, has_trees = member_choice(model, [view["name"] for view in contents["views"]]), contents["views"][0]["tree"]
    sections = [Section("tree", "One of the trees" if choice else "The tree", joined([choice, TREE]))] * bool(has_trees)
    sections += [Section("case", "Try a case", FORM), *(segments.sections() if segments else ())]
    sections.append(rules_section(Html() if has_trees else choice, is_member=bool(choice)))
    if results:
        sections.append(results_section(results, tested, with_leaves=segments is None))
    sections.append(importance_section(model))
    if edits := model.metadata.get("edits"):
        sections.append(edits_section(edits))

    contents["listings"] = segments.listings() if segments else {}
    contents |= {"phrases": list(phrases), "aliases": phrases.aliases}
    return _page(printable(title or title_of(model)), headline(model), overview(model, results), sections, contents)


def _page(title: str, subtitle: str, summary: Html, sections: list[Section], contents: dict[str, Any]) -> Document:
    declarations = [f"const {name} = {_literal(value)};" for name, value in (("CODES", CODES), ("REPORT", contents))]
    script = "\n".join(['"use strict";', *declarations, *(_source(f"{name}.js") for name in SCRIPTS)])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Document(
        Template(_source("page.html")).substitute(
            policy=f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:",
            title=html.escape(title),
            headline=html.escape(subtitle),
            contents=joined(tag("a", section.heading, href=f"#{section.id}-section") for section in sections),
            summary=summary,
            sections=joined(section.html() for section in sections),
            style=_source("page.css"),
            script=script,
        )
    )


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _literal(value: Any) -> str:
    """Write a value as JavaScript, in which no text can end the script. Unlike JSON, it has NaN and infinities."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _contents(model: Model, phrases: Phrases) -> dict[str, Any]:
    """What the scripts need of the model: to run it, and to show it."""
    members, target = members_of(model.predictor), model.schema.target
    sizes = np.cumsum([len(member) for member in members])
    if sizes[0] > MOST_PARTS:
        raise TreewrightError(
            f"The tree has {sizes[0]:,} nodes, and a report takes {MOST_PARTS:,}. Prune it, or draw a picture."
        )
    if not (can_run := sizes[-1] <= MOST_PARTS):
        notice(f"The report has no form: the model has {sizes[-1]:,} nodes, and a page can run {MOST_PARTS:,}.")
    shown = members[: min(max(int(sizes.searchsorted(MOST_PARTS_OF_MEMBERS)), 1), MOST_MEMBERS)]
    noun = members[0].noun
    views = [view_of(one, f"{noun} {number} of {len(members):,}", phrases) for number, one in enumerate(shown, 1)]
    return {
        "target": printable(target.name),
        "classes": list(map(printable, target.classes)),
        "digits": _digits(members[0]),
        "model": logic_of(model.predictor) if can_run else None,
        "columns": form_columns(model) if can_run else [],
        "views": views,
    }


def _digits(member: Tree | RuleSet) -> int:
    """How many significant digits the form gives a number, so that no two leaves read the same."""
    if not (isinstance(member, Tree) and member.schema.target.is_numeric):
        return LEAST_DIGITS
    means = member.answers[member.is_leaf]
    needed = resolutions(means, means, member.spreads[member.is_leaf])
    return max(map(significant_digits, means.tolist(), [LEAST_DIGITS] * len(means), needed.tolist()))
