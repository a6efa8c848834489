"""Plots of importance, of results and of error against size."""

import numpy as np
import pytest
from drawn import assert_clean, awkward_table
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve
from support import random_table, with_numeric_target
from test_pictures import fitted, needs_chinese_font, words

import treewright as tw
from treewright.cli.main import main


@pytest.fixture(scope="module")
def case():
    train, test = random_table(0, 500, n_classes=2), random_table(1, 500, n_classes=2)
    return fitted(train, "cart", cp=None), train, test


def drawn_lines(plot, *arguments, **options):
    axes = plot(*arguments, ax=Figure().add_subplot(), **options)
    return [line.get_xydata() for line in axes.lines], [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize("kind", ["sixty", "long", pytest.param("chinese", marks=needs_chinese_font), "markup"])
def test_no_plot_has_text_that_overlaps_or_is_clipped(kind):
    frame = awkward_table(kind)
    estimator = fitted(frame, "c45")
    result = tw.evaluate(estimator, frame)
    for plot in (estimator.plot_importance, result.plot_confusion, result.plot_roc, result.plot_gains):
        assert_clean(plot())
    assert_clean(estimator.plot_pruning_path(None, frame))


def test_importances_are_drawn_from_the_highest(case):
    estimator, train, _ = case
    ranked = sorted(zip(estimator.feature_importances_, train.columns, strict=False), reverse=True)
    text = words(estimator.plot_importance(max_columns=3))
    assert " ".join(f"{name} {share:.1%}" for share, name in ranked[:3]) in text
    assert "Not shown: 3 columns" in text


def test_the_confusion_table_has_true_classes_down_its_side(case):
    estimator, _, test = case
    counts = confusion_matrix(test["y"], estimator.predict(test))
    shapes = tw.evaluate(estimator, test).plot_confusion().scene.shapes()
    cells = sorted((s.y, s.x, int(s.text)) for s in shapes if getattr(s, "text", "").isdigit())
    assert [count for *_, count in cells] == counts.ravel().tolist()


def test_the_roc_curve_is_scikit_learns(case):
    estimator, _, test = case
    is_positive, scores = test["y"] == "c0", estimator.predict_proba(test)[:, 0]
    lines, names = drawn_lines(tw.evaluate(estimator, test).plot_roc, positive="c0")
    np.testing.assert_allclose(lines[0].T, roc_curve(is_positive, scores, drop_intermediate=False)[:2])
    assert names[0] == f"AUC {roc_auc_score(is_positive, scores):.3f}: c0"


def test_the_gains_curve_takes_the_likeliest_rows_first(case):
    estimator, _, test = case
    is_positive, scores = test["y"] == "c1", estimator.predict_proba(test)[:, 1]
    expected = [((scores >= cut).mean(), (scores[is_positive] >= cut).mean()) for cut in np.unique(scores)[::-1]]
    lines, _ = drawn_lines(tw.evaluate(estimator, test).plot_gains, positive="c1")
    np.testing.assert_allclose(lines[0], [(0, 0), *expected])


def test_the_pruning_plot_rings_the_tree_that_pruning_gives(case):
    estimator, _, test = case
    pruned = estimator.prune("ccp", test, rule="1se")
    lines, names = drawn_lines(estimator.plot_pruning_path, None, test)
    np.testing.assert_allclose(lines[-1], [[pruned.get_n_leaves(), 1 - pruned.score(test)]])
    assert names[-1] == f"1-SE choice: {pruned.get_n_leaves()} leaves"
    assert drawn_lines(estimator.plot_pruning_path)[1] == ["training rows"]


@pytest.mark.parametrize("is_numeric", [False, True])
def test_the_comparison_rings_the_recommended_model(is_numeric):
    frame = with_numeric_target(random_table(0, 200)) if is_numeric else random_table(0, 200)
    comparison = tw.compare("y ~ .", frame, learners=["cart", "ctree"], cv=3)
    recommended = comparison.table.query("recommended")
    np.testing.assert_allclose(drawn_lines(comparison.plot)[0][-1], recommended[["size", comparison.measure]])
    assert_clean(comparison.plot())


def test_cross_validation_has_the_same_plots(case):
    result = tw.cross_validate(tw.CARTClassifier(formula="y ~ ."), case[1], cv=3)
    assert "on 500 rows" in words(result.plot_confusion())
    assert_clean(result.plot_roc())


def test_plots_that_cannot_be_drawn_say_why(case):
    estimator, train, test = case
    with pytest.raises(tw.TreewrightError, match="rows of both sorts"):
        tw.evaluate(estimator, test[test["y"] == "c0"]).plot_roc()
    numbers = with_numeric_target(train)
    for plot in ("plot_roc", "plot_gains", "plot_confusion"):
        with pytest.raises(tw.TreewrightError, match="for classes"):
            getattr(tw.evaluate(fitted(numbers, "cart"), numbers), plot)()


@pytest.mark.parametrize("plot", ["importance", "pruning", "confusion", "roc", "gains"])
def test_the_command_draws_each_plot(plot, case, tmp_path, monkeypatch):
    estimator, _, test = case
    monkeypatch.chdir(tmp_path)
    estimator.save("model.json")
    test.to_csv("test.csv", index=False)
    main(
        [
            "show",
            "model.json",
            "-o",
            "plot.svg",
            "--plot",
            plot,
            *([] if plot == "importance" else ["--test", "test.csv"]),
        ]
    )
    if plot in ("importance", "pruning"):
        expected = estimator.plot_importance() if plot == "importance" else estimator.plot_pruning_path(None, test)
    else:
        expected = getattr(tw.evaluate(estimator, test), f"plot_{plot}")()
    assert (tmp_path / "plot.svg").read_bytes() == expected.to_bytes("svg")
