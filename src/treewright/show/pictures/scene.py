"""A drawing as plain shapes, measured in points from the top left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from treewright.show.colours import INK, MUTED
from treewright.show.pictures.fonts import width_of, wrapped

Align = Literal["left", "center", "right"]
PART_BEFORE: dict[Align, float] = {"left": 0.0, "center": 0.5, "right": 1.0}
LEADING = 1.28
BASELINE = 0.98


class Style(NamedTuple):
    """The size, colour and weight of text."""

    size: float
    colour: str = INK
    bold: bool = False

    def width(self, text: str) -> float:
        """Measure a line in this style."""
        return width_of(text, self.size, self.bold)


TITLE = Style(16, bold=True)
STRONG = Style(12, bold=True)
PLAIN = Style(11)
SMALL = Style(10)
NOTE = Style(10, MUTED)


class TextLine(NamedTuple):
    """One line, with its baseline at ``y``. If ``upright``, it reads upwards."""

    x: float
    y: float
    text: str
    style: Style
    align: Align = "left"
    upright: bool = False


class Box(NamedTuple):
    """A rectangle, perhaps with round corners."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None
    border: str | None = None
    radius: float = 0.0
    line_width: float = 1.0


class Link(NamedTuple):
    """A line that leaves and arrives vertically. ``across`` and ``down`` lead to its far end."""

    x: float
    y: float
    across: float
    down: float
    colour: str
    line_width: float


Shape = TextLine | Box | Link


@dataclass
class Scene:
    """A rectangle that holds shapes and other scenes.

    Parts are drawn in order. A scene that is put in another claims its whole rectangle, and no two may overlap.
    """

    width: float = 0.0
    height: float = 0.0
    parts: "list[Shape | Placed]" = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        """Add shapes, without growing."""
        self.parts.extend(shapes)

    def put(self, scene: "Scene", x: float, y: float, align: Align = "left") -> None:
        """Place another scene in this one, which grows to hold it."""
        x -= PART_BEFORE[align] * scene.width
        self.parts.append(Placed(x, y, scene))
        self.width, self.height = max(self.width, x + scene.width), max(self.height, y + scene.height)

    def shapes(self, x: float = 0.0, y: float = 0.0) -> Iterator[Shape]:
        """Every shape in drawing order, at its place in the whole."""
        for part in self.parts:
            if isinstance(part, Placed):
                yield from part.scene.shapes(x + part.x, y + part.y)
            else:
                yield part._replace(x=x + part.x, y=y + part.y)

    def texts(self) -> list[str]:
        """Every line of text."""
        return [shape.text for shape in self.shapes() if isinstance(shape, TextLine)]


class Placed(NamedTuple):
    """A scene at its place in another."""

    x: float
    y: float
    scene: Scene


def paragraph(text: str, style: Style, width: float = 1e9, align: Align = "left", most_lines: int = 4) -> Scene:
    """Lay out text, wrapped to a width."""
    lines = wrapped(text, width, style.size, style.bold, most_lines)
    scene = Scene(max(map(style.width, lines)), len(lines) * LEADING * style.size)
    for number, line in enumerate(lines):
        baseline = (number * LEADING + BASELINE) * style.size
        scene.add(TextLine(PART_BEFORE[align] * scene.width, baseline, line, style, align))
    return scene


def stacked(scenes: Sequence[Scene], gap: float = 0.0, align: Align = "left") -> Scene:
    """Put scenes one below another."""
    whole, y = Scene(max((scene.width for scene in scenes), default=0.0)), 0.0
    for scene in scenes:
        whole.put(scene, PART_BEFORE[align] * whole.width, y, align)
        y += scene.height + gap
    return whole


def in_a_row(scenes: Sequence[Scene], gap: float) -> Scene:
    """Put scenes side by side, with their middles level."""
    whole, x = Scene(0.0, max(scene.height for scene in scenes)), 0.0
    for scene in scenes:
        whole.put(scene, x, (whole.height - scene.height) / 2)
        x += scene.width + gap
    return whole


def flowed(scenes: Sequence[Scene], width: float, gap: float) -> Scene:
    """Put scenes in as many rows as they need."""
    rows: list[list[Scene]] = [[]]
    for scene in scenes:
        if rows[-1] and sum(each.width + gap for each in rows[-1]) + scene.width > width:
            rows.append([])
        rows[-1].append(scene)
    return stacked([in_a_row(row, gap) for row in rows if row], 5)


def boxed(inner: Scene, box: Box) -> Scene:
    """Centre a scene in a box, which grows if need be to leave its ``x`` and ``y`` free on each side."""
    scene = Scene(max(box.width, inner.width + 2 * box.x), max(box.height, inner.height + 2 * box.y))
    scene.add(box._replace(x=0, y=0, width=scene.width, height=scene.height))
    scene.put(inner, scene.width / 2, (scene.height - inner.height) / 2, "center")
    return scene


def swatch(width: float, height: float, fill: str, border: str | None = None, radius: float = 0.0) -> Scene:
    """Make a patch of colour."""
    return Scene(width, height, [Box(0, 0, width, height, fill, border, radius)])
