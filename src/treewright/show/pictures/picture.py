"""A finished picture, and where it goes: a file, the user's axes or a notebook."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from treewright.allowed import one_of
from treewright.errors import TreewrightError, listing, notice
from treewright.files import PathLike, replacing, suffix_of
from treewright.show.pictures.fonts import MAIN_FAMILY, MATPLOTLIB_LOCK, undrawable
from treewright.show.pictures.painting import paint
from treewright.show.pictures.scene import Scene

POINTS_IN_INCH = 72
CHART_MARGIN = 14 / POINTS_IN_INCH
# A PNG has from one to two pixels in a point: as many as keep it to the usual number.
MOST_PIXELS_IN_POINT, USUAL_PIXELS = 2, 6_000_000
MOST_PIXELS, MOST_PIXELS_IN_SIDE = 100_000_000, 65_000
# Without a date, the same model gives the same bytes. Flat colours pack well even at a quick level.
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None, "Format": None, "Type": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
}
SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "treewright",
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    "font.sans-serif": [MAIN_FAMILY, "Arial"],
    "text.usetex": False,
    "text.hinting": "none",
    "figure.autolayout": False,
    "savefig.bbox": "standard",
}


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """A finished picture, to save or show.

    A notebook shows it. ``width`` and ``height`` are in points, and ``words`` is all the user's text in it.
    """

    width: float
    height: float
    draw: Callable[[Axes], None]
    words: str
    scene: Scene | None = None

    @classmethod
    def of(cls, scene: Scene) -> Self:
        """Make a picture of a scene."""
        return cls(scene.width, scene.height, lambda axes: paint(scene, axes), "".join(scene.texts()), scene)

    def figure(self) -> Figure:
        """A new matplotlib figure of the picture's own size, which pyplot knows nothing of."""
        size = (self.width / POINTS_IN_INCH, self.height / POINTS_IN_INCH)
        layout = None if self.scene else ConstrainedLayoutEngine(w_pad=CHART_MARGIN, h_pad=CHART_MARGIN)
        figure = Figure(size, facecolor="white", layout=layout)
        self.draw(figure.add_axes((0, 0, 1, 1)) if self.scene else figure.add_subplot())
        return figure

    def save(self, path: PathLike) -> None:
        """Write an SVG, PNG or PDF file, as the name's ending says."""
        contents = self.to_bytes(_format_of(path))
        with replacing(path) as stream:
            stream.write(contents)

    def to_bytes(self, form: str) -> bytes:
        """The contents of an ``"svg"``, ``"png"`` or ``"pdf"`` file."""
        one_of(*FORMATS).require("form", form)
        if form != "svg":
            self._tell_of_missing_fonts()
        stream, dpi = io.BytesIO(), self._dpi() if form == "png" else POINTS_IN_INCH
        with _own_settings():
            self.figure().savefig(stream, format=form, dpi=dpi, facecolor="white", **FORMATS[form])
        return stream.getvalue()

    def sent(self, path: Any, axes: Any) -> Any:
        """Save the picture or draw it on axes, as ``plot`` was asked. Return any axes, or else the picture."""
        path, axes = destination(path, axes)
        if path is not None:
            self.save(path)
        if axes is None:
            return self
        self._tell_of_missing_fonts()
        self.draw(axes)
        return axes

    def _dpi(self) -> int:
        if self.width * self.height > MOST_PIXELS or max(self.width, self.height) > MOST_PIXELS_IN_SIDE:
            raise TreewrightError("This picture is too large for a PNG. Write an .svg, or show less of the tree.")
        pixels_in_point = min(max((USUAL_PIXELS / (self.width * self.height)) ** 0.5, 1), MOST_PIXELS_IN_POINT)
        return int(pixels_in_point * POINTS_IN_INCH)

    def _tell_of_missing_fonts(self) -> None:
        if lacking := undrawable(self.words):
            notice(
                f"No installed font can draw {listing(lacking, most=5)}, so the picture has boxes there. Install one "
                "that can, such as Noto Sans for that script, or write an .svg, which leaves the text to its viewer."
            )

    def _repr_svg_(self) -> str:
        return self.to_bytes("svg").decode()

    def __repr__(self) -> str:
        return f"<Picture of {self.width:.0f} by {self.height:.0f} points. Write it with .save('name.svg').>"


def destination(path: Any, axes: Any) -> tuple[PathLike | None, Axes | None]:
    """Check where a picture is to go. Axes may also be given in the place of a path."""
    if isinstance(path, Axes) and axes is None:
        return None, path
    if axes is not None and not isinstance(axes, Axes):
        raise TreewrightError(f"ax should be one matplotlib Axes, not {type(axes).__name__}. Pick one, such as ax[0].")
    if path is not None:
        _format_of(path)
    return path, axes


def size_of(axes: Axes) -> tuple[float, float]:
    """Measure the width and height of some axes, in points."""
    figure: Any = axes.figure
    width, height = axes.get_position(original=True).size * figure.bbox.size * POINTS_IN_INCH / figure.dpi
    return width, height


def _format_of(path: Any) -> str:
    """Tell a picture's format from its file name."""
    form = suffix_of(path)[1:]
    if form not in FORMATS:
        raise TreewrightError(
            f"Cannot tell what picture to write to {path!s:.80}. Give a file name that ends in .svg, .png or .pdf."
        )
    return form


@contextmanager
def _own_settings() -> Iterator[None]:
    with MATPLOTLIB_LOCK, matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
