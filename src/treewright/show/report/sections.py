"""The report's sections on the model itself. The scripts fill in the tree, the form and the rules."""

from typing import Any

from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.show.conditions import printable
from treewright.show.edits import change_of, warnings_of
from treewright.show.figures import percent
from treewright.show.models import ONLY_SURROGATES, ranked_importances
from treewright.show.report.markup import Html, Section, bar, joined, note, paragraph, scripted_table, tag

TREE = Html("""
<div class="tools">
  <button id="open-all">Open all</button>
  <button id="fold-all">Fold all</button>
  <button id="zoom-out" aria-label="Zoom out">&minus;</button>
  <button id="zoom-in" aria-label="Zoom in">+</button>
  <button id="zoom-fit">Fit</button>
  <span class="note">Click a test to open or fold it, and drag to move about. <span id="folded-count"></span></span>
  <a class="skip" href="#case-section">Skip the tree</a>
</div>
<div id="viewport" tabindex="0" role="group" aria-labelledby="tree-heading">
  <div id="frame" class="frame"><div class="drawing"><div id="edges"></div><div id="nodes"></div></div></div>
</div>
<div id="key"><div id="legend"></div><p class="note" id="tree-note"></p></div>
<div id="printed-tree" class="print-only"></div>
""")
FORM = Html("""
<p class="note" id="case-note">Leave a field empty if its value is unknown or not listed.
  Nothing that you type leaves this page.</p>
<form id="case" autocomplete="off">
  <div id="fields"></div>
  <div class="tools"><button>Predict</button><button type="reset">Clear</button></div>
</form>
<div id="verdict" role="status"></div>
""")
SEARCH = Html("""
<p class="note" id="rules-note"></p>
<div class="tools">
  <label>Search <input id="search" type="search" aria-describedby="search-note"></label>
  <span class="note" id="search-note">Words, or whole conditions joined by “and”.</span>
</div>
""")


def member_choice(model: Model, names: list[str]) -> Html:
    """Say that the page shows one member of an ensemble at a time, and offer those that it holds."""
    members = members_of(model.predictor)
    if len(members) == 1:
        return Html()
    warning = paragraph(
        f"This is one {members[0].noun} of {len(members):,}.",
        "The model combines them all, so one alone does not give its answer.",
    )
    some = f"This page holds the first {len(names):,}." if len(names) < len(members) else ""
    choice = tag("label", "Show ", tag("select", *(tag("option", name) for name in names), id="member"))
    return tag("div", warning, tag("div", choice, tag("span", some, class_="note"), class_="tools"), class_="warning")


def rules_section(choice: Html, *, is_member: bool) -> Section:
    """The table of leaves or rules, which are those of one member if the model is an ensemble."""
    whose = tag("p", "These are the rules of ", tag("b", id="member-name"), " alone.") if is_member else ""
    return Section("rules", "Rules", joined([choice, whose, SEARCH, scripted_table("rules")]))


def importance_section(model: Model) -> Section:
    """Each column's importance, as a bar."""
    ranked, rows = ranked_importances(model), []
    n_tested, longest = sum(one.is_tested for one in ranked), max((one.share for one in ranked), default=1.0)
    for place, one in enumerate(ranked):
        if place == n_tested:
            rows.append(tag("tr", tag("td", ONLY_SURROGATES, colspan="2", class_="note")))
        parts = (("bar", one.share - one.as_surrogate), ("bar pale", one.as_surrogate))
        words = percent(one.share, 1)
        if one.is_tested and one.as_surrogate:
            words += f", of which {percent(one.as_surrogate, 1)} as a stand-in"
        bars = (bar(share / longest, style) for style, share in parts if share)
        rows.append(tag("tr", tag("th", one.name, scope="row"), tag("td", *bars, words)))
    meaning = "Each column's share of the model's work in telling rows apart. It does not say what causes what."
    contents = [note(meaning if rows else "No column."), tag("table", *rows, id="importance")]
    return Section("importance", "What the model relies on", joined(contents))


def edits_section(edits: list[dict[str, Any]]) -> Section:
    """The audit trail of a tree that was edited."""
    items = []
    for entry in edits:
        edit, warnings = tag("code", printable(entry["edit"])), tag("strong", " ".join(warnings_of(entry)))
        items.append(tag("li", edit, f" {change_of(entry)} ", warnings))
    meaning = note("The node numbers in each edit are those that the tree had just before it.")
    return Section("edits", "Edits by hand", joined([meaning, tag("ol", *items, id="edits")]))
