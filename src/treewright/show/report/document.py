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
from treewright.errors import TreewrightError, notice
from treewright.files import PathLike, replacing, suffix_of
from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.conditions import printable
from treewright.show.edits import change_of, warnings_of
from treewright.show.evaluations import Evaluation
from treewright.show.figures import percent, resolutions, significant_digits
from treewright.show.models import ONLY_SURROGATES, headline, ranked_importances
from treewright.show.report.logic import CODES, form_columns, logic_of
from treewright.show.report.overview import overview
from treewright.show.report.views import Phrases, view_of

SUFFIXES = (".html", ".htm")
SCRIPTS = ("elements.js", "predict.js", "tree.js", "rules.js", "form.js", "main.js")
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
        require_html_name(path)
        with replacing(path) as stream:
            stream.write(self.html.encode())

    def _repr_html_(self) -> str:
        frame = 'title="treewright report" sandbox="allow-scripts allow-forms" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report of {len(self.html.encode()) / 1000:,.0f} kB. Write it with .save('name.html').>"


def require_html_name(path: Any) -> None:
    """Refuse a file name that is not that of a web page."""
    if suffix_of(path) not in SUFFIXES:
        given = f"{path!s:.80}" if isinstance(path, str | os.PathLike) else f"a {type(path).__name__}"
        raise TreewrightError(f"Cannot write a report to {given}. Give a file name that ends in .html, then any rows.")


def document_of(model: Model, test: Evaluation | None = None, title: str | None = None) -> Document:
    """Build a model's report, with its results on any test rows."""
    TEXT.or_none().require("title", title)
    constants = {"CODES": CODES, "REPORT": _contents(model)}
    declarations = [f"const {name} = {_literal(value)};" for name, value in constants.items()]
    script = "\n".join(['"use strict";', *declarations, *map(_source, SCRIPTS)])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Document(
        Template(_source("page.html")).substitute(
            policy=f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:",
            title=html.escape(printable(title or headline(model))),
            summary="".join(f"<p>{html.escape(text)}</p>" for text in overview(model, test.scores if test else None)),
            importance=_importance(model),
            results="" if test is None else _results(test),
            edits=_edits(model),
            style=_source("page.css"),
            script=script,
        )
    )


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _literal(value: Any) -> str:
    """JavaScript, in which no text can end the script. Unlike JSON, it has NaN and infinities."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _contents(model: Model) -> dict[str, Any]:
    members, target, phrases = members_of(model.predictor), model.schema.target, Phrases()
    sizes = np.cumsum([len(member) for member in members])
    if sizes[0] > MOST_PARTS:
        raise TreewrightError(
            f"The tree has {sizes[0]:,} nodes, and a report takes {MOST_PARTS:,}. Prune it, or draw a picture."
        )
    if not (can_run := sizes[-1] <= MOST_PARTS):
        notice(f"The report has no form: the model has {sizes[-1]:,} nodes, and a page can run {MOST_PARTS:,}.")
    shown = members[: min(max(int(sizes.searchsorted(MOST_PARTS_OF_MEMBERS)), 1), MOST_MEMBERS)]
    noun = members_of(model.predictor)[0].noun
    views = [view_of(one, f"{noun} {number} of {len(members):,}", phrases) for number, one in enumerate(shown, 1)]
    return {
        "target": printable(target.name),
        "classes": list(map(printable, target.classes)),
        "digits": _digits(members[0]),
        "isEnsemble": len(members) > 1,
        "model": logic_of(model.predictor) if can_run else None,
        "columns": form_columns(model.predictor) if can_run else [],
        "views": views,
        "phrases": list(phrases),
    }


def _digits(member: Tree | RuleSet) -> int:
    """How many significant digits the form gives a number, so that no two leaves read the same."""
    if not (isinstance(member, Tree) and member.schema.target.is_numeric):
        return LEAST_DIGITS
    means = member.answers[member.is_leaf]
    needed = resolutions(means, means, member.spreads[member.is_leaf])
    return max(map(significant_digits, means.tolist(), [LEAST_DIGITS] * len(means), needed.tolist()))


def _importance(model: Model) -> str:
    ranked, rows = ranked_importances(model), []
    n_tested, longest = sum(one.is_tested for one in ranked), max((one.share for one in ranked), default=1.0)
    for place, one in enumerate(ranked):
        if place == n_tested:
            rows.append(f'<tr><td colspan="2" class="note">{ONLY_SURROGATES}</td></tr>')
        parts = (("bar", one.share - one.as_surrogate), ("bar pale", one.as_surrogate))
        bars = (f'<span class="{kind}" style="--share:{share / longest:.4f}"></span>' for kind, share in parts if share)
        words = percent(one.share, 1)
        if one.is_tested and one.as_surrogate:
            words += f", of which {percent(one.as_surrogate, 1)} as a stand-in"
        rows.append(
            f'<tr><th scope="row">{html.escape(one.name)}</th><td>{"".join(bars)}{html.escape(words)}</td></tr>'
        )
    return "".join(rows) or "<tr><td>No column.</td></tr>"


def _edits(model: Model) -> str:
    """The audit trail, if the tree has one."""
    items = "".join(
        f"<li><code>{html.escape(printable(entry['edit']))}</code> {html.escape(change_of(entry))} "
        f"<strong>{html.escape(' '.join(warnings_of(entry)))}</strong></li>"
        for entry in model.metadata.get("edits", ())
    )
    heading = '<section id="edits" aria-labelledby="edits-heading"><h2 id="edits-heading">Edits by hand</h2>'
    note = '<p class="note">The node numbers in each edit are those that the tree had just before it.</p>'
    return items and f"{heading}<ol>{items}</ol>{note}</section>"


def _results(test: Evaluation) -> str:
    """A plot of each row's number would give those rows away, so only classes have plots."""
    plots = {}
    if test.scores.classes and np.count_nonzero(test.scores.totals) > 1:
        plots = {"ROC curve": test.plot_roc(), "Gains curve": test.plot_gains()}
    images = (
        f'<img alt="{name}" src="data:image/svg+xml;base64,{base64.b64encode(plot.to_bytes("svg")).decode()}">'
        for name, plot in plots.items()
    )
    return (
        '<section id="results" aria-labelledby="results-heading"><h2 id="results-heading">Results on test rows</h2>'
        f'<div class="wide">{test._repr_html_()}</div>{"".join(images)}</section>'
    )
