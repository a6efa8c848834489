"""Each column's importance, as bars."""

from treewright.allowed import whole_from
from treewright.errors import counted
from treewright.model.model import Model
from treewright.show.colours import HUES, tint
from treewright.show.conditions import printable
from treewright.show.figures import percent
from treewright.show.models import ONLY_SURROGATES, ranked_importances
from treewright.show.pictures.page import keyed, page
from treewright.show.pictures.picture import Picture
from treewright.show.pictures.scene import NOTE, PLAIN, Scene, in_a_row, paragraph, swatch

NAME_WIDTH = 220
LONGEST_BAR = 320
MOST_COLUMNS = 500
PALE = tint(HUES[0], 0.35)


def importance_picture(model: Model, max_columns: int = 20) -> Picture:
    """Draw a bar for each column. What it earns as a surrogate is pale, and mere surrogates come last."""
    whole_from(1, MOST_COLUMNS).require("max_columns", max_columns)
    ranked, chart = ranked_importances(model), Scene()
    shown, rest = ranked[:max_columns], ranked[max_columns:]
    names = [paragraph(one.name, PLAIN, NAME_WIDTH, "right", most_lines=2) for one in shown]
    left = max((name.width for name in names), default=0.0)
    unit = LONGEST_BAR / max((one.share for one in shown), default=1.0)
    for place, (name, one) in enumerate(zip(names, shown, strict=True)):
        if place == sum(other.is_tested for other in shown):
            chart.put(paragraph(ONLY_SURROGATES, NOTE), left + 8, chart.height + 14)
        parts = ((one.share - one.as_surrogate, HUES[0]), (one.as_surrogate, PALE))
        bar = in_a_row([swatch(unit * share, 14, fill) for share, fill in parts if share], 0)
        line = in_a_row([name, in_a_row([bar, paragraph(percent(one.share, 1), PLAIN)], 6)], 8)
        chart.put(line, left - name.width, chart.height + 7 * bool(chart.parts))
    notes = ["Each bar is a column's share of the importance of all." if shown else "The model relies on no column."]
    if rest:
        notes.append(f"Not shown: {counted(len(rest), 'column')} with {percent(sum(r.share for r in rest), 1)} in all.")
    if shown and (n_idle := len(model.schema.columns) - len(ranked)):
        notes.append(f"The model does not rely on {counted(n_idle, 'other column')}.")
    keys = {"from its own tests": HUES[0], "as a stand-in": PALE} if any(one.as_surrogate for one in shown) else {}
    legend = [keyed(swatch(12, 12, fill), words) for words, fill in keys.items()]
    return Picture.of(page(chart, f"What predicts {printable(model.schema.target.name)}", legend, notes))
