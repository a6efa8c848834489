"""What a picture really puts on its page, as matplotlib's own renderer measures it."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.bezier import BezierSegment
from matplotlib.transforms import Bbox

from treewright.show.pictures.scene import Placed

SLACK = 0.3
LONG_NAME = "months since the customer last missed a payment on any account held with us or with a partner bank"


class Recorder(RendererAgg):
    """Notes the extent of each line of text, each closed shape and each open line, and paints nothing."""

    def __init__(self, width, height):
        super().__init__(1, 1, 72)
        self.page = Bbox([[0, 0], [width, height]])
        self.texts, self.boxes, self.lines = [], [], []

    def get_canvas_width_height(self):
        return self.page.width, self.page.height

    def draw_text(self, gc, x, y, text, font, angle, ismath=False, mtext=None):
        assert not ismath
        width, height, descent = self.get_text_width_height_descent(text, font, ismath)
        y = self.page.height - y
        upright = [[x - height + descent, y], [x + descent, y + width]]
        extent = Bbox(upright if angle else [[x, y - descent], [x + width, y - descent + height]])
        self.texts.append((text, extent, font.get_size_in_points()))

    def draw_path(self, gc, path, transform, fill=None):
        placed = path.transformed(transform)
        if path.codes is not None and path.codes[-1] == path.CLOSEPOLY:
            self.boxes.append(Bbox([placed.vertices.min(axis=0), placed.vertices.max(axis=0)]))
        else:
            self.lines.append(placed)


def recorded(figure):
    figure.set_dpi(72)
    recorder = Recorder(*figure.bbox.size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw(recorder)
    return recorder


def within(inner, outer):
    return (inner.min >= outer.min - SLACK).all() and (inner.max <= outer.max + SLACK).all()


def assert_texts_are_clear(page):
    for text, extent, _ in page.texts:
        assert within(extent, page.page), f"{text!r} runs off the page"
    for (one, first, _), (other, second, _) in _meeting(page.texts, page.texts, lambda text: text[1]):
        assert first is second, f"{one!r} overlaps {other!r}"


def assert_clean(picture):
    """No text meets another, straddles the edge of a box, is crossed by a line or leaves the page."""
    page = recorded(picture.figure())
    assert_texts_are_clear(page)
    if picture.scene is None:
        return page
    extents = [extent for _, extent, _ in page.texts]
    assert all(within(box, page.page) for box in page.boxes)
    for extent, box in _meeting(extents, page.boxes):
        assert within(extent, box) or _is_node_number(extent, page), _text_at(extent, page)
    steps = np.linspace(0, 1, 40)
    points = np.concatenate([np.zeros((0, 2)), *(BezierSegment(line.vertices)(steps) for line in page.lines)])
    for extent in extents:
        assert not extent.padded(-SLACK).count_contains(points), _text_at(extent, page)
    _assert_parts_are_apart(picture.scene)
    return page


def _meeting(these, those, extent_of=lambda extent: extent):
    if not these or not those:
        return []
    one, other = (np.array([extent_of(each).extents for each in group]) for group in (these, those))
    common = np.minimum(one[:, None, 2:], other[None, :, 2:]) - np.maximum(one[:, None, :2], other[None, :, :2])
    return [(these[i], those[j]) for i, j in np.argwhere((common > SLACK).all(axis=2))]


def _text_at(extent, page):
    return next(text for text, own, _ in page.texts if own is extent)


def _is_node_number(extent, page):
    """It has a tab of its own, astride the top of its box."""
    has_tab = any(within(extent, box) and box.height < 2.6 * extent.height for box in page.boxes)
    return _text_at(extent, page).isdigit() and has_tab


def _assert_parts_are_apart(scene):
    placed = [part for part in scene.parts if isinstance(part, Placed)]
    rooms = [(x, y, x + inner.width, y + inner.height) for x, y, inner in placed]
    assert all(min(a, b, scene.width - c, scene.height - d) > -SLACK for a, b, c, d in rooms)
    for one, other in combinations(rooms, 2):
        assert any(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) < SLACK for axis in (0, 1))
    for part in placed:
        _assert_parts_are_apart(part.scene)


def awkward_table(kind, n_rows=600):
    """A table whose last column is the class, with "sixty" classes, "long" names, "chinese" or "markup"."""
    rng = np.random.default_rng(0)
    size, group, noise = rng.integers(0, 60, n_rows), rng.integers(0, 12, n_rows), rng.random(n_rows) < 0.1
    label = size if kind == "sixty" else (size // 20 + group % 3 + noise) % 3
    names, levels, classes = {
        "sixty": (["size", "group", "y"], [f"g{n}" for n in range(12)], [f"class number {n}" for n in range(60)]),
        "long": (
            [LONG_NAME, "W" * 90, f"the outcome, {LONG_NAME}"],
            [f"region {n} of the south-western sales territory" for n in range(12)],
            [f"{n}: declined after a manual review by the second-line credit risk team" for n in range(3)],
        ),
        "chinese": (
            ["过去十二个月的平均月收入", "居住城市", "审批结果"],
            ["北京", "上海", "广州", "深圳", "成都", "杭州", "武汉", "西安", "南京", "重庆", "天津", "乌鲁木齐"],
            ["批准", "拒绝", "需要进一步人工审核并补充材料"],
        ),
        "markup": (
            ['R&D "net" $x^2$', "</script><!-- and $title", "_y</title>"],
            [f"<img src=x onerror=alert({n})>" for n in range(11)] + ["O'Neil\n\x07"],
            ["<script>", "_$5 to $10 & <=50K", "__proto__"],
        ),
    }[kind]
    return pd.DataFrame(dict(zip(names, [size * 1.5, np.take(levels, group), np.take(classes, label)], strict=True)))
