"""Segments, cut-offs, deciles and periods agree with a few lines of pandas, SciPy and scikit-learn."""

import functools
import json
import zipfile
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline
from support import DATA, random_table

import treewright as tw

FORMULA = "bad ~ job + income + debt + score + late_payments"
SMALL = {"cp": None, "max_leaf_nodes": 8, "min_samples_leaf": 40}
MODELS = {
    "compact": ("compact", {"max_leaf_nodes": 8}),
    "cart": ("cart", SMALL),
    "cart, rows stay": ("cart", SMALL | {"unplaced": "stay", "max_surrogates": 0}),
    "cart, balanced": ("cart", SMALL | {"class_weight": "balanced"}),
    "ctree": ("ctree", {"max_depth": 3}),
    "c45": ("c45", {"class_weight": "balanced", "max_depth": 3, "min_cases": 30}),
    "c50, soft": ("c50", {"class_weight": "balanced", "max_depth": 4, "min_cases": 40, "soft_thresholds": True}),
    "c45-rules": ("c45-rules", {"class_weight": "balanced", "min_cases": 60}),
    "c50-rules": ("c50-rules", {"class_weight": "balanced", "min_cases": 40}),
}
VALUES = {"no": 300, "yes": -2500}
weighted_or_not = pytest.mark.parametrize("weights", [None, "w"])


@functools.cache
def loans():
    frame, rng = tw.example("loans").iloc[::3], np.random.default_rng(0)
    frame = frame.assign(w=rng.uniform(0.2, 3, len(frame)), years=rng.uniform(0.1, 2, len(frame)))
    frame = frame.assign(claims=rng.poisson(frame["years"] * np.where(frame["debt"] > 35, 0.6, 0.2)))
    return frame[frame["month"] <= "2024-06"], frame[frame["month"] > "2024-06"]


@functools.cache
def fitted(name="cart", weights=None):
    learner, settings = MODELS[name]
    return tw.fit(FORMULA, loans()[0], learner, sample_weight=weights, **settings)


def scored(estimator, frame, weights, outcome="bad"):
    y = frame["bad"] == "yes" if outcome == "bad" else frame[outcome]
    w = frame[weights] if weights else 1.0
    return frame.assign(leaf=estimator.apply(frame), y=y, w=w, wy=w * y, one=1)


def with_scores(estimator, weights):
    """The test rows, each with the training rate of its leaf."""
    old, new = (scored(estimator, part, weights) for part in loans())
    sums = old.groupby("leaf")[["wy", "w"]].sum()
    return new.assign(risk=new["leaf"].map(sums["wy"] / sums["w"]))


def psi(new, old):
    new, old = (rows.groupby("leaf")["w"].sum() / rows["w"].sum() for rows in (new, old))
    new, old = new.align(old, fill_value=1e-4)
    return ((new - old) * np.log(new / old)).sum()


@weighted_or_not
@pytest.mark.parametrize("name", MODELS)
def test_the_table_is_a_group_by_of_the_leaf_numbers(name, weights):
    estimator = fitted(name, weights)
    result = tw.segments(estimator, loans()[1], sample_weight=weights)
    table = result.table.set_index("leaf")
    old, new = (scored(estimator, part, weights) for part in loans())
    assert len(table) > 2
    for prefix, rows in (("", new), ("training_", old)):
        sums = rows.groupby("leaf")[["one", "w", "wy"]].sum().reindex(table.index, fill_value=0)
        assert sums["one"].sum() == len(rows)
        np.testing.assert_allclose(table[f"{prefix}rows"], sums["one"])
        np.testing.assert_allclose(table[f"{prefix}share"], sums["w"] / rows["w"].sum(), atol=1e-12)
        np.testing.assert_allclose(table[f"{prefix}rate"], sums["wy"] / sums["w"], atol=1e-12)
    sums = new.groupby("leaf")[["w", "wy"]].sum().reindex(table.index, fill_value=0)
    assert table["training_rate"].dropna().round(12).is_monotonic_decreasing
    np.testing.assert_allclose(table["events"], sums["wy"])
    np.testing.assert_allclose(table["lift"], table["rate"] / np.average(new["y"], weights=new["w"]))
    np.testing.assert_allclose(table["cumulative_share"], sums["w"].cumsum() / sums["w"].sum())
    np.testing.assert_allclose(table["capture"], sums["wy"].cumsum() / sums["wy"].sum())
    assert result.psi == pytest.approx(psi(new, old))


@weighted_or_not
@pytest.mark.parametrize("name", MODELS)
def test_the_training_rows_have_neither_shifted_nor_moved_and_a_saved_model_knows_it(name, weights, tmp_path):
    fitted(name, weights).save(tmp_path / "model.json")
    result = tw.segments(tw.load(tmp_path / "model.json"), loans()[0], sample_weight=weights)
    assert result.psi == pytest.approx(0, abs=1e-12)
    assert not result.table["moved"].any()
    assert result.gini == pytest.approx(result.figures["training_gini"])


@weighted_or_not
def test_ks_and_gini_are_those_of_scikit_learns_roc_curve(weights):
    rows, result = (
        with_scores(fitted("cart", weights), weights),
        tw.segments(fitted("cart", weights), loans()[1], sample_weight=weights),
    )
    false_alarms, hits, _ = roc_curve(rows["y"], rows["risk"], sample_weight=rows["w"])
    assert result.ks == pytest.approx(abs(hits - false_alarms).max())
    assert result.gini == pytest.approx(2 * roc_auc_score(rows["y"], rows["risk"], sample_weight=rows["w"]) - 1)


def test_intervals_and_tests_of_rates_are_scipys():
    table = tw.segments(fitted(), loans()[1]).table
    for row in table.itertuples():
        interval = stats.binomtest(row.events, row.rows).proportion_ci(method="wilson")
        assert (row.rate_low, row.rate_high) == pytest.approx(tuple(interval))
        old = row.training_rate * row.training_rows
        counts = [[row.events, row.rows - row.events], [old, row.training_rows - old]]
        assert row.p_value == pytest.approx(stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue, abs=1e-6)
    assert table["moved"].tolist() == (table["p_value"] < 0.05 / len(table)).tolist()


def test_a_weighted_interval_is_that_of_the_effective_number_of_rows():
    rows = scored(fitted(), loans()[1], "w").groupby("leaf")["w"]
    table = tw.segments(fitted(), loans()[1], sample_weight="w").table.set_index("leaf")
    count = (rows.sum() ** 2 / rows.agg(lambda w: (w**2).sum()))[table.index]
    # Wilson's ends are where the rate is 1.96 of their own standard errors away.
    for end in (table["rate_low"], table["rate_high"]):
        np.testing.assert_allclose(abs(table["rate"] - end) / np.sqrt(end * (1 - end) / count), stats.norm.ppf(0.975))


def test_chance_alone_seldom_flags_any_of_many_leaves_and_a_real_move_is_flagged():
    def drawn(seed, moved=0.0):
        rng = np.random.default_rng(seed)
        group = rng.integers(0, 20, 3000)
        return pd.DataFrame({"g": group.astype(str), "y": rng.random(3000) < 0.02 + group / 100 + moved * (group == 3)})

    flags = [tw.segments(tw.fit("y ~ g", drawn(s), "id3"), drawn(1000 + s)).table["moved"].any() for s in range(60)]
    assert np.mean(flags) <= 0.05
    table = tw.segments(tw.fit("y ~ g", drawn(0), "id3"), drawn(1, moved=0.25)).table
    assert table.loc[table["moved"], "conditions"].tolist() == ["g = 3"]


@weighted_or_not
@pytest.mark.parametrize("accept", ["low", "high"])
def test_each_cutoff_is_a_filter_on_the_training_rate(accept, weights):
    rows = with_scores(fitted("cart", weights), weights)
    values = VALUES if accept == "low" else {"no": -2, "yes": 15}
    table = tw.segments(fitted("cart", weights), loans()[1], sample_weight=weights, values=values).cutoffs
    assert table.iloc[0][["accepted", "profit"]].tolist() == [0, 0]
    for line in table.iloc[1:].itertuples():
        is_taken = rows["risk"] <= line.cutoff + 1e-12 if accept == "low" else rows["risk"] >= line.cutoff - 1e-12
        taken, caught = rows[is_taken], rows["wy"][~is_taken if accept == "low" else is_taken].sum()
        assert line.accepted == pytest.approx(taken["w"].sum() / rows["w"].sum())
        assert line.rate == pytest.approx(np.average(taken["y"], weights=taken["w"]))
        assert (line.caught, line.capture) == pytest.approx((caught, caught / rows["wy"].sum()), abs=1e-9)
        assert line.profit == pytest.approx((taken["bad"].map(values) * taken["w"]).sum())
    assert table.index[table["best"]].tolist() == [table["profit"].idxmax()]


def test_costs_and_a_column_of_values_give_the_profits_of_the_same_values():
    test = loans()[1]
    expected = tw.segments(fitted(), test, values=VALUES).cutoffs
    costs = {("yes", "no"): 2500, ("no", "yes"): 300}
    pd.testing.assert_frame_equal(tw.segments(fitted(), test, costs=costs).cutoffs, expected)
    by_row = tw.segments(fitted(), test.assign(worth=test["bad"].map(VALUES)), values="worth")
    pd.testing.assert_frame_equal(by_row.cutoffs, expected)
    own = tw.fit(FORMULA, loans()[0], "cart", costs=costs, **SMALL)
    assert tw.segments(own, test).cutoffs["profit"].iloc[-1] == expected["profit"].iloc[-1]


@weighted_or_not
def test_deciles_share_out_a_leaf_that_straddles_two(weights):
    rows = with_scores(fitted("cart", weights), weights)
    sums = rows.groupby("risk")[["w", "wy"]].sum().iloc[::-1]
    ends, edges = sums["w"].cumsum().to_numpy()[:, None], np.linspace(0, rows["w"].sum(), 11)
    overlaps = (np.minimum(ends, edges[1:]) - np.maximum(ends - sums[["w"]].to_numpy(), edges[:-1])).clip(min=0)
    events = (sums["wy"] / sums["w"]).to_numpy() @ overlaps
    deciles = tw.segments(fitted("cart", weights), loans()[1], sample_weight=weights).deciles
    np.testing.assert_allclose(deciles["events"], events)
    np.testing.assert_allclose(deciles["rate"], events / edges[1])
    np.testing.assert_allclose(deciles["capture"], events.cumsum() / events.sum())


@weighted_or_not
@pytest.mark.parametrize(("period", "form"), [(None, "%Y-%m"), ("quarter", "%Y-Q%q"), ("year", "%Y")])
def test_periods_are_a_group_by_of_the_period_and_the_leaf(period, form, weights):
    estimator, test = fitted("cart", weights), loans()[1].sample(frac=1, random_state=0)
    test = test.assign(day=test["month"].dt.to_timestamp() + pd.to_timedelta(test.index % 27 * 25, "h"))
    result = tw.segments(estimator, test, sample_weight=weights, by="day", period=period)
    rows, old = (
        scored(estimator, test, weights).assign(period=test["month"].dt.strftime(form)),
        scored(estimator, loans()[0], weights),
    )
    table = result.periods.set_index(["period", "leaf"])
    sums = rows.groupby(["period", "leaf"])[["w", "wy"]].sum().reindex(table.index, fill_value=0)
    np.testing.assert_allclose(table["share"], sums["w"] / sums["w"].groupby("period").transform("sum"))
    np.testing.assert_allclose(table["rate"], sums["wy"] / sums["w"])
    assert result.stability["period"].tolist() == sorted(set(rows["period"]))
    np.testing.assert_allclose(result.stability["psi"], [psi(own, old) for _, own in rows.groupby("period")])


def test_a_small_period_has_not_shifted_just_because_its_index_is_high():
    rows = pd.concat(loans())
    assert tw.segments(fitted(), rows, by="month").stability["shifted"].tolist() == [False] * 9 + [True] * 3
    weeks = [np.random.default_rng(seed).permutation(5000) // 100 for seed in range(100)]
    tables = [tw.segments(fitted(), loans()[0].assign(week=own), by="week").stability for own in weeks]
    assert all(table["psi"].max() > 0.1 for table in tables)
    assert np.mean([table["shifted"].any() for table in tables]) <= 0.05


def test_any_column_gives_periods_in_its_own_order_with_unknowns_last():
    test = loans()[1]
    sizes = pd.cut(test["income"], [0, 3e4, 5e4, 1e9], labels=["small", "medium", "large"])
    for column, names in (
        (sizes, ["small", "medium", "large", "(missing)"]),
        (test["debt"] // 100 + 2 + 8 * (test["debt"] > 30), [2, 10]),
    ):
        assert tw.segments(fitted(), test.assign(by=column), by="by").stability["period"].tolist() == names


def test_new_applicants_have_shares_and_an_index_but_no_rates(caplog, tmp_path):
    test = loans()[1]
    whole, result = (tw.segments(fitted(), rows, by="month") for rows in (test, test.drop(columns="bad")))
    assert "no column 'bad'" in caplog.text
    assert result.stability["psi"].tolist() == whole.stability["psi"].tolist()
    assert result.table["share"].tolist() == whole.table["share"].tolist()
    assert "rate" not in result.table
    assert np.isnan(result.ks)
    assert "2024-10" in repr(result).splitlines()[-1]
    result.save(tmp_path / "new.xlsx")
    with pytest.raises(tw.TreewrightError, match="no row has a known 'bad'"):
        _ = result.deciles


def test_a_period_with_no_events_or_no_outcomes_yet_and_an_empty_segment(tmp_path):
    test, top = loans()[1], tw.segments(fitted(), loans()[1]).table["leaf"][0]
    test = test[fitted().apply(test) != top]
    test = test.assign(bad=test["bad"].mask(test["month"] == "2024-07", "no").mask(test["month"] == "2024-12"))
    result = tw.segments(fitted(), test, by="month", values=VALUES)
    empty, (july, december) = result.table.iloc[0], (result.stability.iloc[at] for at in (0, -1))
    assert (empty["leaf"], empty["rows"], empty["moved"]) == (top, 0, False)
    assert np.isnan([empty["rate"], empty["rate_low"], july["gini"], december["rate"]]).all()
    assert (july["rate"], december["labelled"], december["rows"]) == (0, 0, (test["month"] == "2024-12").sum())
    assert result.psi == pytest.approx(psi(scored(fitted(), test, None), scored(fitted(), loans()[0], None)))
    assert result.table["rows"].sum() == test["bad"].notna().sum()
    json.dumps(result.to_dict(), allow_nan=False)
    result.save(tmp_path / "odd.xlsx")


@weighted_or_not
@pytest.mark.parametrize("settings", [{}, {"unplaced": "stay", "max_surrogates": 0}])
def test_a_numeric_target_has_its_mean_against_the_expected(weights, settings, tmp_path):
    estimator = tw.fit("amount ~ income + score + job", loans()[0], "cart", sample_weight=weights, **settings)
    result = tw.segments(estimator, loans()[1], sample_weight=weights, by="month")
    old, new = (dict(list(scored(estimator, part, weights, "amount").groupby("leaf"))) for part in loans())
    for row in result.table.itertuples():
        before, now = old[row.leaf], new[row.leaf]
        assert row.mean == pytest.approx(np.average(now["y"], weights=now["w"]))
        assert row.expected == pytest.approx(np.average(before["y"], weights=before["w"]))
        if weights is None:
            assert (row.mean_low, row.mean_high) == pytest.approx(
                tuple(stats.ttest_1samp(now["y"], 0).confidence_interval())
            )
            assert row.p_value == pytest.approx(stats.ttest_ind(now["y"], before["y"], equal_var=False).pvalue)
    result.save(tmp_path / "means.xlsx")


@weighted_or_not
def test_an_exposure_gives_events_for_each_unit_in_fitting_and_in_segments(weights, tmp_path):
    train, test = loans()
    tw.fit("claims ~ debt + job + years", train, "cart", exposure="years", sample_weight=weights).save(
        tmp_path / "m.json"
    )
    estimator, w = tw.load(tmp_path / "m.json"), train[weights] if weights else 1
    by_hand = tw.CARTRegressor(criterion="poisson").fit(
        train[["job", "debt"]], train["claims"] / train["years"], train["years"] * w
    )
    np.testing.assert_allclose(estimator.predict(test.drop(columns="years")), by_hand.predict(test))
    rows = scored(estimator, test, weights, "claims").eval("exposure = w * years")
    sums = rows.groupby("leaf")[["wy", "exposure"]].sum()
    result = tw.segments(estimator, test, sample_weight=weights)
    table = result.table.set_index("leaf").sort_index()
    np.testing.assert_allclose(table[["events", "exposure"]], sums)
    np.testing.assert_allclose(table["rate"], sums["wy"] / sums["exposure"])
    if weights is None:
        np.testing.assert_allclose(table["rate_low"], stats.chi2.ppf(0.025, 2 * sums["wy"]) / 2 / sums["exposure"])
        np.testing.assert_allclose(table["rate_high"], stats.chi2.isf(0.025, 2 * sums["wy"] + 2) / 2 / sums["exposure"])
    assert not table["moved"].any()
    misses = estimator.predict(test) - test["claims"] / test["years"]
    rmse = np.average(misses**2, weights=rows["exposure"]) ** 0.5
    assert tw.evaluate(estimator, test, sample_weight=weights).rmse == pytest.approx(rmse)
    assert (
        tw.cross_validate(estimator, train, cv=3).predictions["true"].tolist()
        == (train["claims"] / train["years"]).tolist()
    )
    result.save(tmp_path / "claims.xlsx")


def test_a_file_in_pieces_gives_the_same_as_a_frame(tmp_path):
    test = pd.concat([loans()[1]] * 20).sample(frac=1, random_state=0)
    test.to_csv(tmp_path / "test.csv", index=False)
    options = {"by": "month", "values": VALUES, "sample_weight": "w"}
    whole, streamed = (
        tw.segments(fitted(), test, **options),
        tw.segments(fitted(), tmp_path / "test.csv", memory_limit="20MB", **options),
    )
    for name in ("table", "cutoffs", "periods", "stability"):
        pd.testing.assert_frame_equal(getattr(streamed, name), getattr(whole, name))


def test_polars_and_a_separate_target_give_the_same():
    test = loans()[1].drop(columns="month")
    expected = tw.segments(fitted(), test).table
    pd.testing.assert_frame_equal(tw.segments(fitted(), pl.from_pandas(test)).table, expected)
    pd.testing.assert_frame_equal(
        tw.segments(fitted(), test.drop(columns="bad"), test["bad"].to_numpy()).table, expected
    )


def test_a_pipeline_is_evaluated_and_segmented_as_its_last_step_is_on_the_transformed_rows():
    (train, test), names = loans(), ["debt", "score", "income"]
    steps = make_column_transformer((SimpleImputer(), names))
    pipeline = make_pipeline(steps, tw.CARTClassifier(**SMALL)).fit(train[names], train["bad"])
    inner = (pipeline[-1], pipeline[0].transform(test), test["bad"])
    assert (
        tw.evaluate(pipeline, test, sample_weight="w").figures == tw.evaluate(*inner, sample_weight=test["w"]).figures
    )
    result = tw.segments(pipeline, test, by="month")
    pd.testing.assert_frame_equal(result.table, tw.segments(*inner).table)
    assert len(result.stability) == 6


def test_split_stratifies_by_the_target():
    train, test = tw.split(tw.example("loans"), 0.3, target="bad")
    assert abs((test["bad"] == "yes").sum() - 3 / 7 * (train["bad"] == "yes").sum()) < 1.5


def test_the_workbook_holds_numbers_with_formats_and_keeps_text_as_text(tmp_path):
    train, test = (
        part.rename(columns={"debt": "=1+1"}).replace({"channel": {"broker": '=HYPERLINK("x")'}}) for part in loans()
    )
    result = tw.segments(tw.fit("bad ~ `=1+1` + score", train, "cart", **SMALL), test, by="channel", values=VALUES)
    result.save(tmp_path / "policy.xlsx")
    book = openpyxl.load_workbook(tmp_path / "policy.xlsx")
    assert book.sheetnames == ["Summary", "Tree", "Segments", "Cut-offs", "Deciles", "Periods", "Segments by period"]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f" or cell.hyperlink]
    heading, *rows = [row for row in book["Segments"] if row[2].value is not None]
    columns = {title.value: cells for title, *cells in zip(heading, *rows, strict=True)}
    assert [cell.value for cell in columns["Conditions"]] == result.table["conditions"].tolist()
    assert [cell.value for cell in columns["Rate"]] == pytest.approx(result.table["rate"].tolist())
    assert (columns["Rate"][0].number_format, columns["Rows"][0].number_format) == ("0.0%", "#,##0")
    assert sum(name.endswith(".png") for name in zipfile.ZipFile(tmp_path / "policy.xlsx").namelist()) == 8


@pytest.mark.parametrize("name", ["c45-rules", "c50-rules"])
def test_rules_have_a_workbook_and_a_default_that_meets_no_rule(name, tmp_path):
    result = tw.segments(fitted(name), loans()[1])
    assert result.table.set_index("leaf")["conditions"][0] == "meets no rule"
    result.save(tmp_path / "rules.xlsx")
    assert "Rules" in openpyxl.load_workbook(tmp_path / "rules.xlsx").sheetnames


def test_the_plots_draw_the_tables():
    result = tw.segments(fitted(), loans()[1], by="month", values=VALUES)

    def axes_of(picture):
        return picture.figure().axes[0]

    assert [bar.get_height() for bar in axes_of(result.plot()).containers[0]] == result.table["rate"].tolist()
    assert axes_of(result.plot_cutoffs()).lines[0].get_ydata().tolist() == result.cutoffs["profit"].tolist()
    assert [bar.get_height() for bar in axes_of(result.plot_deciles()).patches] == result.deciles["rate"].tolist()
    assert [bar.get_height() for bar in axes_of(result.plot_periods(show="psi")).patches] == result.stability[
        "psi"
    ].tolist()
    shares = [[bar.get_height() for bar in bars] for bars in axes_of(result.plot_periods()).containers]
    np.testing.assert_allclose(np.transpose(shares).ravel(), result.periods["share"])


def test_three_classes_need_an_event_and_a_forest_has_no_segments():
    frame = random_table(0, 300)
    tree = tw.fit("y ~ .", frame, "cart")
    for job in (tw.segments, type(tree).reasons):
        with pytest.raises(tw.TreewrightError, match=r"has 3 classes.*event="):
            job(tree, frame)
    named = tw.segments(tw.fit("y ~ .", frame, "cart", event="c1"), frame).table
    pd.testing.assert_frame_equal(tw.segments(tree, frame, event="c1").table, named)
    assert named["events"].sum() == (frame["y"] == "c1").sum()
    forest = tw.fit("y ~ .", frame, "forest", n_estimators=3, event="c1")
    for job in (
        lambda: tw.segments(forest, frame),
        lambda: forest.reasons(frame),
        lambda: forest.export("python", leaf=True),
    ):
        with pytest.raises(tw.TreewrightError, match="'forest' model answers with many trees"):
            job()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "mnth"}, "Did you mean 'month'"),
        ({"by": "loan_id"}, "over 1,000 periods"),
        ({"by": "job", "period": "year"}, "is for dates"),
        ({"by": "month", "period": "week"}, "period='week' is not allowed"),
        ({"period": "year"}, "Name that column"),
        ({"values": {"no": 1}}, "none for 'yes'"),
        ({"values": "score"}, "'score' is unknown in row"),
        ({"values": VALUES, "costs": {("yes", "no"): 2}}, "Give only one"),
        ({"event": "maybe"}, "event names 'maybe'"),
        ({"exposure": "years"}, "not fitted with an exposure"),
        ({"sample_weight": 0}, "no row to count"),
        ({"y": ["a", "b"] * 2500}, "No row has one of the model's classes"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.segments(fitted(), loans()[1], **options)


@pytest.mark.parametrize(
    ("years", "message"), [(np.nan, "is unknown in row"), (-1, "is -1 in row"), (0, "is 0 in row")]
)
def test_events_need_an_exposure_above_zero(years, message):
    train = loans()[0]
    with pytest.raises(tw.TreewrightError, match=message):
        tw.fit("claims ~ debt", train.assign(years=train["years"].mask(train["claims"] > 2, years)), exposure="years")


def test_the_commands_go_from_a_file_to_a_workbook_out_of_time(run):
    frame = pd.concat(loans()).drop(columns=["w", "years", "claims"])
    frame.assign(month=frame["month"].dt.to_timestamp() + pd.to_timedelta(frame.index % 700, "h")).to_csv(
        "loans.csv", index=False
    )
    frame, later = tw.read("loans.csv"), lambda rows: rows[rows["month"] >= "2024-10-01"]
    fit = "fit loans.csv --learner cart --set cp=none --set max_leaf_nodes=6 --event yes --json -o m.json"
    figures = json.loads(run(fit, "--holdout-after", "month=2024-09"))
    assert (figures["training_rows"], figures["test_rows"]) == (len(frame) - len(later(frame)), len(later(frame)))
    assert "month" not in figures["columns"]
    line = "segments m.json loans.csv --by month --after month=2024Q3 --value no=300 --value yes=-2500 --json -o p.xlsx"
    assert json.loads(run(line)) == tw.segments(tw.load("m.json"), later(frame), by="month", values=VALUES).to_dict()
    assert "Periods" in openpyxl.load_workbook("p.xlsx").sheetnames
    run("segments m.json loans.csv -o segments.csv")
    pd.testing.assert_frame_equal(pd.read_csv("segments.csv"), tw.segments(tw.load("m.json"), frame).table)
    for entry in ("month", "month=soon", "month=2030", "month=01/02/2024", "job=2024"):
        with pytest.raises(SystemExit):
            run(fit, "--holdout-after", entry)


def test_a_fit_on_disk_has_the_same_exposure_holdout_and_segments(run):
    pd.concat(loans()).drop(columns="w").to_csv("loans.csv", index=False)
    for fit in (
        "--target claims --exposure years --learner cart",
        "--target bad --learner c50 --set class_weight=balanced",
    ):
        printed = []
        for limit in ("none", "20MB"):
            run(f"fit loans.csv {fit} --holdout-after month=2024-09 --memory-limit {limit} -o m.json")
            printed.append(run(f"segments m.json loans.csv --by month --memory-limit {limit}"))
        assert printed[0] == printed[1]


@pytest.mark.parametrize("name", ["c45", "c45-rules", "c50-rules", "cart-classification", "ctree-regression"])
def test_a_model_of_the_first_format_has_segments_and_reasons(name):
    loaded, rows = tw.load(DATA / "models" / f"{name}.json"), pd.read_csv(DATA / "models" / "rows.csv")
    event = getattr(loaded, "classes_", [None])[0]
    result = tw.segments(loaded, rows, event=event)
    assert result.table.query("rows > 0").set_index("leaf")["rows"].to_dict() == Counter(loaded.apply(rows))
    assert len(loaded.reasons(rows, event=event)) == len(rows)
    assert "PSI" in repr(result)


def test_the_loans_are_the_same_each_time_with_a_rare_event_informative_unknowns_and_a_shift():
    frame = tw.example("loans")
    pd.testing.assert_frame_equal(frame, tw.example("loans"))
    is_bad, is_late = frame["bad"] == "yes", frame["month"] >= "2024-10"
    assert is_bad.mean() < 0.1 < is_bad[frame["score"].isna()].mean() / 2
    assert frame["loan_id"].is_unique
    assert frame["debt"][is_late].mean() > frame["debt"][~is_late].mean() + 5
