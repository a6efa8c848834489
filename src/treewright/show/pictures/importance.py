"""Each column's importance, as bars."""

from treewright.allowed import whole_from
from treewright.errors import counted
from treewright.model.model import Model
from treewright.show.colours import HUES
from treewright.show.conditions import printable
from treewright.show.figures import percent
from treewright.show.models import ranked_importances
from treewright.show.pictures.page import page
from treewright.show.pictures.picture import Picture
from treewright.show.pictures.scene import PLAIN, Scene, in_a_row, paragraph, swatch

NAME_WIDTH = 220
LONGEST_BAR = 320
MOST_COLUMNS = 500


def importance_picture(model: Model, max_columns: int = 20) -> Picture:
    whole_from(1, MOST_COLUMNS).require("max_columns", max_columns)
    ranked, chart = ranked_importances(model), Scene()
    shown, rest = ranked[:max_columns], ranked[max_columns:]
    names = [paragraph(name, PLAIN, NAME_WIDTH, "right", most_lines=2) for name, _ in shown]
    left = max((name.width for name in names), default=0.0)
    for name, (_, share) in zip(names, shown, strict=True):
        bar = in_a_row([swatch(LONGEST_BAR * share / shown[0][1], 14, HUES[0]), paragraph(percent(share, 1), PLAIN)], 6)
        chart.put(in_a_row([name, bar], 8), left - name.width, chart.height + 7 * bool(chart.parts))
    notes = ["Each bar is a column's share of the importance of all." if shown else "The model relies on no column."]
    if rest:
        notes.append(f"Not shown: {counted(len(rest), 'column')} with {percent(sum(s for _, s in rest), 1)} in all.")
    if shown and (n_idle := len(model.schema.columns) - len(ranked)):
        notes.append(f"The model does not rely on {counted(n_idle, 'other column')}.")
    return Picture.of(page(chart, f"What predicts {printable(model.schema.target.name)}", notes=notes))
