"""One matplotlib artist that paints a whole scene. An artist for each shape would take several times as long."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib import text as text_artists
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform

from treewright.show.pictures.fonts import properties_for
from treewright.show.pictures.scene import PART_BEFORE, Box, Link, Scene, TextLine

_QUARTERS = np.array([Path.arc(angle, angle + 90, 1).vertices for angle in range(0, 360, 90)])
_ROUNDED = [Path.MOVETO, *[Path.CURVE4] * 3, *[Path.LINETO, *[Path.CURVE4] * 3] * 3, Path.CLOSEPOLY]
_CURVED = [Path.MOVETO, *[Path.CURVE4] * 3]


def paint(scene: Scene, axes: Axes) -> None:
    """Put a scene on some axes."""
    axes.set(xlim=(0, scene.width), ylim=(scene.height, 0), aspect="equal")
    axes.set_axis_off()
    axes.add_artist(Painting(scene))


class Painting(Artist):
    """The artist of a scene. Text and lines scale with the axes, so that what fits at one size fits at any."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene

    def draw(self, renderer: Any) -> None:
        """Paint every shape, when matplotlib asks."""
        if self.get_visible():
            # Hinting would make text wider than it was measured.
            with matplotlib.rc_context({"text.hinting": "none"}):
                self._paint(renderer)

    def _paint(self, renderer: Any) -> None:
        to_pixels = Affine2D(self.get_transform().get_affine().get_matrix())
        scale = float(to_pixels.get_matrix()[0, 0]) / renderer.points_to_pixels(1)
        # An SVG learns from this where a line is anchored, which keeps it centred in the viewer's own font.
        anchor = text_artists.Text(transform=IdentityTransform(), rotation_mode="anchor")
        context = renderer.new_gc()
        context.set_snap(False)
        renderer.open_group("treewright")
        for shape in self.scene.shapes():
            if isinstance(shape, TextLine):
                context.set_foreground(shape.style.colour)
                _write(renderer, context, shape, to_pixels, scale, anchor)
                continue
            stroke, fill = (shape.border, shape.fill) if isinstance(shape, Box) else (shape.colour, None)
            context.set_foreground(stroke or "black")
            context.set_linewidth(shape.line_width * scale if stroke else 0)
            path = _outline(shape) if isinstance(shape, Box) else _curve(shape)
            renderer.draw_path(context, path, to_pixels, to_rgba(fill) if fill else None)
        renderer.close_group("treewright")
        context.restore()
        self.stale = False


def _write(renderer: Any, context: Any, text: TextLine, to_pixels: Affine2D, scale: float, anchor: Any) -> None:
    before, angle = PART_BEFORE[text.align] * text.style.width(text.text), 90 if text.upright else 0
    start = (text.x, text.y + before) if text.upright else (text.x - before, text.y)
    (x, y), anchored_at = to_pixels.transform([start, (text.x, text.y)])
    anchor.set_position(anchored_at)
    anchor.set_horizontalalignment(text.align)
    if renderer.flipy():
        y = renderer.get_canvas_width_height()[1] - y
    font = properties_for(text.text, round(text.style.size * scale, 2), text.style.bold)
    if text.text:
        renderer.draw_text(context, x, y, text.text, font, angle, ismath=False, mtext=anchor)


def _outline(box: Box) -> Path:
    left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
    if not box.radius:
        return Path([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], closed=True)
    r = min(box.radius, box.width / 2, box.height / 2)
    middles = [(right - r, bottom - r), (left + r, bottom - r), (left + r, top + r), (right - r, top + r)]
    corners = (_QUARTERS * r + np.array(middles)[:, None]).reshape(-1, 2)
    return Path(np.vstack([corners, corners[:1]]), _ROUNDED)


def _curve(link: Link) -> Path:
    x, y, across, down = link[:4]
    return Path([(x, y), (x, y + down * 0.6), (x + across, y + down * 0.4), (x + across, y + down)], _CURVED)
