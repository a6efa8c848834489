"""Pictures of trees and rule sets."""

import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import assert_clean, assert_texts_are_clear, awkward_table, recorded, within
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from support import (
    ONE_TREE_LEARNERS,
    QUICK,
    RULE_LEARNERS,
    SHARED,
    needs_shared,
    random_table,
    with_numeric_target,
)

import treewright as tw
from treewright.cli.main import main
from treewright.show.colours import HUES, INK, tint
from treewright.show.figures import percent
from treewright.show.pictures.fonts import undrawable, width_of, wrapped
from treewright.show.pictures.layout import centres
from treewright.show.pictures.scene import Box, Link

DRAWN_LEARNERS = [*ONE_TREE_LEARNERS, *RULE_LEARNERS, "forest"]
needs_chinese_font = pytest.mark.skipif(bool(undrawable("收入")), reason="no installed font has Chinese characters")


def fitted(frame, learner, **settings):
    return tw.fit(f"`{frame.columns[-1]}` ~ .", frame, learner, **QUICK.get(learner, {}), **settings)


def words(picture):
    return " ".join(picture.scene.texts())


def node_numbers(picture):
    return sorted(int(s.text) for s in picture.scene.shapes() if hasattr(s, "text") and s.style.size == 8)


def assert_clean_in_each_style(estimator, frame):
    page = assert_clean(estimator.plot())
    assert min(size for *_, size in page.texts) >= 8
    # A tree that overruns the page by less than a third is drawn whole.
    assert page.page.width < 1280 * 4 / 3
    assert page.page.height < 1200
    style = "colour" if "Rules" in type(estimator).__name__ else "bars"
    assert_clean(estimator.plot(style=style, highlight=frame.iloc[[7]]))


@pytest.fixture(scope="module")
def iris():
    return fitted(tw.example("iris"), "cart")


@pytest.fixture(scope="module")
def large():
    return fitted(random_table(0, 1500), "c45", pruning=None)


@needs_shared
@pytest.mark.parametrize("learner", DRAWN_LEARNERS)
@pytest.mark.parametrize("name", ["iris", "car", "soybean", "adult"])
def test_nothing_overlaps_or_is_clipped_on_public_data(name, learner):
    frame = tw.read(SHARED / "data" / name / f"{name}.data")
    frame = frame.iloc[:4000] if learner in RULE_LEARNERS else frame
    assert_clean_in_each_style(fitted(frame, learner), frame)


@pytest.mark.parametrize("learner", DRAWN_LEARNERS)
@pytest.mark.parametrize("kind", ["sixty", "long", pytest.param("chinese", marks=needs_chinese_font), "markup"])
def test_nothing_overlaps_or_is_clipped_with_awkward_names(kind, learner):
    frame = awkward_table(kind)
    assert_clean_in_each_style(fitted(frame, learner), frame)


@pytest.mark.parametrize("learner", ["cart", "ctree", "forest"])
def test_nothing_overlaps_for_numbers(learner):
    frame = with_numeric_target(random_table(1, 400, unknown=0.2))
    assert_clean_in_each_style(fitted(frame, learner), frame)


@pytest.mark.parametrize("learner", ["c50", "c50-rules"])
def test_each_trial_of_a_boosted_model_can_be_drawn(learner):
    frame = random_table(0, 300, unknown=0.1)
    frame.loc[::6, ["dense", "y"]] = [-np.inf, "c2"]
    estimator = fitted(frame, learner, trials=3)
    assert "= N/A" in words(estimator.plot())
    picture = estimator.plot(tree=3, highlight=frame.iloc[[1]])
    assert "(number 3 of 3)" in words(picture)
    assert f"predicts {estimator.predict(frame.iloc[[1]])[0]}." in words(picture)
    assert_clean(picture)


def test_the_readmes_picture_is_what_the_product_draws(iris):
    saved = ET.parse(Path(__file__).parents[1] / "docs" / "images" / "iris.svg")
    assert [element.text for element in saved.iter() if element.tag.endswith("}text")] == iris.plot().scene.texts()


def test_the_check_itself_finds_an_overlap(iris, monkeypatch):
    monkeypatch.setattr("treewright.show.pictures.scene.width_of", lambda text, size, bold: 2.0 * len(text))
    with pytest.raises(AssertionError):
        assert_clean(iris.plot())


def test_iris_reads_as_rpart_has_it(iris):
    """rpart's leaves hold 50, 54 and 46 flowers, of which 0, 5 and 1 are of another species."""
    text = words(iris.plot())
    for part in ("setosa 100% right 33% of rows 2 < 2.45", "versicolor 91% right 36% of rows 4 < 1.75"):
        assert part in text
    assert "virginica 98% right 31% of rows 5 ≥ 1.75" in text
    assert "Petal.Length 1" in text


def test_edges_are_as_wide_as_their_rows_and_colour_as_deep_as_confidence(iris):
    shapes = list(iris.plot().scene.shapes())
    widths = sorted({shape.line_width for shape in shapes if isinstance(shape, Link)})
    assert np.corrcoef(widths, [46, 50, 54, 100])[0, 1] == pytest.approx(1)
    fills = {shape.border: shape.fill for shape in shapes if isinstance(shape, Box) and shape.height > 40}
    assert fills[HUES[0]] == tint(HUES[0], 1)
    assert sum(bytes.fromhex(fills[HUES[1]][1:])) > sum(bytes.fromhex(tint(HUES[1], 1)[1:]))


def test_bars_share_one_scale(iris):
    shapes = iris.plot(style="bars").scene.shapes()
    heights = np.array([shape.height for shape in shapes if isinstance(shape, Box) and shape.fill in HUES])
    np.testing.assert_allclose(heights / heights[0], [1, 49 / 54, 5 / 54, 1 / 46, 45 / 46])


def test_ink_can_be_read_on_every_fill():
    def luminance(colour):
        channels = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
        return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
            0.2126,
            0.7152,
            0.0722,
        ]

    assert min((luminance(tint(hue, 1)) + 0.05) / (luminance(INK) + 0.05) for hue in HUES) >= 4.5


def test_a_mean_comes_with_its_spread():
    frame = pd.DataFrame({"x": [0, 0, 1, 1] * 20, "y": [9.5, 10.5, 27.0, 33.0] * 20})
    text = words(fitted(frame, "cart").plot())
    assert "10 sd 0.5 50% of rows" in text
    assert "30 sd 3 50% of rows" in text


def test_ctree_shows_the_p_value_of_each_test():
    estimator = fitted(tw.example("iris"), "ctree")
    in_text = re.findall(r"p [<=] \S+", estimator.to_text())
    assert len(in_text) == 3
    assert sorted(re.findall(r"p [<=] \S+", words(estimator.plot()))) == sorted(in_text)


@pytest.mark.parametrize(
    ("learner", "settings", "expected"),
    [
        ("ctree", {}, "≤ 1 or missing "),
        ("c45", {}, "shared among the branches"),
        ("c45", {"unknowns": "branch"}, "is missing"),
    ],
)
def test_it_shows_where_unknowns_go(learner, settings, expected):
    frame = pd.DataFrame({"x": [1, 1, 1, 2, np.nan] * 20, "y": list("aaabc") * 20})
    assert expected in words(fitted(frame, learner, **settings).plot())


def test_a_large_tree_is_folded_and_accounts_for_every_leaf(large):
    picture = large.plot()
    hidden = sum(map(int, re.findall(r"\+ (\d+) lea", words(picture))))
    shown = set(node_numbers(picture)) & set(large.rules()["number"])
    assert hidden > 0
    assert hidden + len(shown) == large.get_n_leaves()
    assert f"hide {hidden} of the {large.get_n_leaves()} leaves" in words(picture)


def test_a_depth_shows_the_nodes_that_the_text_does(large):
    picture = large.plot(max_depth=4)
    assert node_numbers(picture) == sorted(map(int, re.findall(r"^[| ]*(\d+)\)", large.to_text(4), re.M)))
    assert_clean(picture)


def test_a_node_shows_its_subtree_and_the_way_there(iris):
    picture = iris.plot(node=3)
    assert node_numbers(picture) == [3, 4, 5]
    assert "From node 3, where Petal.Length >= 2.45." in words(picture)


def test_a_highlighted_row_is_followed_to_its_leaf(large):
    rows = random_table(5, 6)
    for place, (leaf, answer) in enumerate(zip(large.apply(rows), large.predict(rows), strict=True)):
        picture = large.plot(highlight=[rows.iloc[[place]], rows.iloc[place], dict(rows.iloc[place])][place % 3])
        assert leaf in node_numbers(picture)
        assert f"predicts {answer}." in words(picture)


def test_a_shared_row_shows_its_shares():
    frame = pd.DataFrame({"x": [1, 1, 1, 2] * 10, "y": list("aaab") * 10})
    text = words(fitted(frame, "c45").plot(highlight={"x": None}))
    assert "75% of the row" in text
    assert "25% of the row" in text


def test_rules_are_drawn_with_their_words_and_say_what_is_left_out():
    estimator = fitted(random_table(0, 600), "c45-rules")
    rules = estimator.rules()
    for conditions in rules["conditions"]:
        assert conditions in words(estimator.plot(max_rules=len(rules)))
    assert f"Not shown: the {len(rules) - 3} rules" in words(estimator.plot(max_rules=2))


@pytest.mark.parametrize("learner", DRAWN_LEARNERS)
def test_a_model_of_one_leaf_is_drawn(learner):
    picture = fitted(pd.DataFrame({"x": [1], "y": ["good"]}), learner).plot()
    assert "good" in words(picture)
    assert_clean(picture)


def test_two_hundred_branches_are_gathered():
    codes = np.arange(2000) % 200
    picture = fitted(pd.DataFrame({"branch": [f"b{c}" for c in codes], "y": codes % 3}), "id3").plot()
    assert picture.width <= 1280
    assert "other branches" in words(picture)


def test_a_very_deep_tree_is_drawn_or_refused_with_a_reason(tmp_path):
    frame = pd.DataFrame({"x": np.arange(3000), "y": np.arange(3000) % 2})
    settings = {"cp": None, "max_depth": None, "min_samples_split": 2, "min_samples_leaf": 1}
    estimator = fitted(frame, "cart", **settings)
    assert_clean(estimator.plot(highlight=frame.iloc[[1500]]))
    with pytest.raises(tw.TreewrightError, match="more than 2,000 nodes"):
        estimator.plot(max_depth=3000)
    with pytest.raises(tw.TreewrightError, match="too large for a PNG"):
        estimator.plot(tmp_path / "deep.png", max_depth=900)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "expected"), [("markup", "<script>"), ("markup", 'R&D "net" $x^2$'), ("chinese", "批准")]
)
def test_text_in_an_svg_stays_text(kind, expected, tmp_path):
    fitted(awkward_table(kind), "c45").plot(tmp_path / "tree.svg")
    elements = list(ET.parse(tmp_path / "tree.svg").iter())
    assert expected in [element.text for element in elements if element.tag.endswith("}text")]
    assert not [element for element in elements if element.tag.endswith(("script", "img"))]


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_files_are_of_their_kind_and_the_same_each_time(suffix, start, iris, tmp_path):
    for name in ("one", "two"):
        iris.plot(tmp_path / f"{name}.{suffix}")
    assert (tmp_path / f"one.{suffix}").read_bytes().startswith(start)
    assert (tmp_path / f"one.{suffix}").read_bytes() == (tmp_path / f"two.{suffix}").read_bytes()


@needs_chinese_font
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_chinese_needs_no_setting_up(suffix, tmp_path, caplog):
    estimator = fitted(awkward_table("chinese"), "cart")
    caplog.clear()
    estimator.plot(tmp_path / f"tree.{suffix}")
    estimator.plot().figure().savefig(tmp_path / f"by_matplotlib.{suffix}")
    assert not caplog.messages


@pytest.mark.filterwarnings("error")
def test_the_user_is_told_once_if_no_font_can_draw_a_name(tmp_path, caplog):
    estimator = fitted(pd.DataFrame({"x": [1, 2] * 20, "y": ["\U00016f00", "b"] * 20}), "c45")
    if not undrawable("\U00016f00"):
        pytest.skip("a font for the Miao script is installed")
    caplog.clear()
    estimator.plot(tmp_path / "tree.svg")
    assert not caplog.messages
    estimator.plot(tmp_path / "tree.png")
    assert ["No installed font" in message for message in caplog.messages] == [True]


def test_it_stays_within_the_users_axes(large, iris):
    figure = Figure((12, 5))
    left, right = figure.subplots(1, 2)
    assert large.plot(ax=left) is left
    assert iris.plot(right) is right
    page = recorded(figure)
    assert_texts_are_clear(page)
    assert all(within(extent, left.bbox) or within(extent, right.bbox) for _, extent, _ in page.texts)


def test_small_axes_still_get_a_small_tree_whole():
    figure = Figure()
    fitted(tw.example("iris"), "c45").plot(ax=figure.add_subplot())
    assert not [text for text, *_ in recorded(figure).texts if text.startswith("+")]


def test_no_edge_runs_under_a_long_node_number():
    estimator = fitted(pd.DataFrame({"x": np.arange(80), "y": np.arange(80) // 20}), "c45")
    estimator.model_.tree.numbers[1:] += 1_000_000
    assert_clean(estimator.plot())


def test_a_notebook_gets_an_svg(iris):
    assert "setosa" in "".join(ET.fromstring(iris.plot()._repr_svg_()).itertext())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "tree.jpg"}, "ends in .svg, .png or .pdf"),
        ({"path": "no/such/folder/tree.svg"}, "Cannot write"),
        ({"node": 6}, "numbered from 1 to 5"),
        ({"max_depth": -1}, "max_depth=-1"),
        ({"style": "pie"}, "'bars'"),
        ({"tree": 2}, "from 1 to 1"),
        ({"max_rules": 2}, "is a tree"),
        ({"highlight": 3}, "Expected a table"),
        ({"highlight": tw.example("iris")}, "one row, not 150"),
        ({"ax": np.zeros(2)}, "one matplotlib Axes"),
    ],
)
def test_mistakes_are_explained(iris, options, message):
    with pytest.raises(tw.TreewrightError, match=re.escape(message)):
        iris.plot(**options)


def test_matplotlib_loads_only_for_drawing_and_pyplot_never(iris, tmp_path):
    iris.save(tmp_path / "model.json")
    script = """
import sys
from treewright.cli.main import main
main(["show", "model.json"]), main(["show", "model.json", "-o", "tree.html"])
assert "matplotlib" not in sys.modules
main(["show", "model.json", "-o", "tree.png"])
assert not {"matplotlib.pyplot", "numba", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_the_command_draws_what_python_does(iris, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris.save("model.json")
    tw.example("iris").to_csv("rows.csv", index=False)
    options = "--style bars --node 3 --title T --highlight rows.csv --row 120"
    main(["show", "model.json", "-o", "tree.svg", *options.split()])
    expected = iris.plot(style="bars", node=3, title="T", highlight=tw.example("iris").iloc[[119]])
    assert (tmp_path / "tree.svg").read_bytes() == expected.to_bytes("svg")
    for arguments, message in [("--style bars", "does not apply to text"), ("-o a.svg --plot roc", "--test")]:
        with pytest.raises(SystemExit, match=message):
            main(["show", "model.json", *arguments.split()])


@given(st.text("aW 1.5-_收", max_size=60), st.floats(20, 200))
def test_wrapping_keeps_within_the_width_and_loses_nothing(text, width):
    lines = wrapped(text, width, 11, most_lines=100)
    assert max(width_of(line, 11) for line in lines) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@given(st.lists(st.tuples(st.integers(0, 4), st.floats(1, 90)), min_size=1, max_size=40))
def test_the_layout_keeps_each_depth_in_order_and_apart(nodes):
    children, depths = [], [0]
    for node, (n_children, _) in enumerate(nodes):
        if node < len(depths):
            children.append(range(len(depths), min(len(depths) + n_children, len(nodes))))
            depths += [depths[node] + 1] * len(children[-1])
    widths = [width for _, width in nodes[: len(depths)]]
    xs = centres(children, widths, 5)
    for one, other in pairwise(range(len(depths))):
        assert depths[one] < depths[other] or xs[other] - xs[one] >= (widths[one] + widths[other]) / 2 + 5 - 1e-6
    assert min(x - width / 2 for x, width in zip(xs, widths, strict=True)) == pytest.approx(0, abs=1e-6)


def test_only_all_is_a_hundred_percent():
    shares = [0, 0.0004, 0.004, 0.5, 0.996, 0.9999, 1]
    assert " ".join(map(percent, shares)) == "0% <0.1% 0.4% 50% 99.6% >99.9% 100%"
