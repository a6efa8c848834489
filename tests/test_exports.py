"""Exports are run by the real programs, and must agree with ``predict`` on every row."""

import copy
import functools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlglot
from engines import assert_agrees
from support import (
    ONE_TREE_LEARNERS,
    RULE_LEARNERS,
    SHARED,
    TREE_LEARNERS,
    needs_shared,
    random_table,
    with_numeric_target,
)

import treewright as tw
from treewright.export import sql
from treewright.export.dialects import DIALECTS
from treewright.model.nodes import NO_BRANCH, THRESHOLD
from treewright.model.routing import C50_ROUTING, Routing
from treewright.model.rules import RuleSet

MOST_SHARED_ROWS = 400
SHARED_LEARNERS = ["c45", "c45-rules", "c50", "c50-rules", "cart"]
COSTS = {("c0", "c1"): 3, ("c2", "c0"): 0.5}
SETTINGS = {
    **{name: (name, {}) for name in ONE_TREE_LEARNERS + RULE_LEARNERS},
    **{f"{name}, unknown as a branch": (name, {"unknowns": "branch"}) for name in TREE_LEARNERS},
    "c45, small": ("c45", {"max_depth": 3}),
    "c45, subsets": ("c45", {"subsets": True, "pruning": None}),
    "c45, single": ("c45", {"precision": "single"}),
    "c45-rules, subsets": ("c45-rules", {"subsets": True}),
    "c50, small": ("c50", {"max_depth": 3}),
    "c50, subsets and costs": ("c50", {"subsets": True, "costs": COSTS}),
    "c50, soft": ("c50", {"soft_thresholds": True}),
    "c50, single, not applicable": ("c50", {"precision": "single"}),
    "c50, not applicable": ("c50", {}),
    "c50-rules, costs, not applicable": ("c50-rules", {"subsets": True, "costs": COSTS}),
    "cart, costs and priors": ("cart", {"costs": COSTS, "priors": {"c0": 0.2, "c1": 0.5, "c2": 0.3}, "cp": 0.002}),
    "cart, rows stay": ("cart", {"unplaced": "stay", "max_surrogates": 1}),
    "cart, numbers": ("cart", {"cp": 0.002}),
    "cart, numbers, rows stay": ("cart", {"unplaced": "stay", "max_surrogates": 0}),
    "ctree, numbers": ("ctree", {"alpha": 0.5}),
}
ENSEMBLES = {
    "boosted": ("c50", {"trials": 4}),
    "boosted, soft, costs, not applicable": ("c50", {"trials": 4, "costs": COSTS, "soft_thresholds": True}),
    "boosted rules": ("c50-rules", {"trials": 4}),
    "forest": ("forest", {"n_estimators": 6, "random_state": 0}),
    "forest, numbers": ("forest", {"n_estimators": 6, "random_state": 0}),
}


def table_with_dates(seed, n_rows, unknown):
    frame, rng = random_table(seed, n_rows, unknown=unknown), np.random.default_rng(seed)
    seconds = rng.integers(0, 10**7, n_rows) + 4 * 10**6 * (frame["y"] == "c1").to_numpy()
    day = pd.Series(np.datetime64("2024-01-01", "us") + seconds * np.timedelta64(250, "ms"))
    return frame.assign(day=day.mask(rng.random(n_rows) < unknown))


@functools.cache
def fitted(name, unknown=0.3):
    learner, settings = (SETTINGS | ENSEMBLES)[name]
    frame = table_with_dates(1, 500, unknown)
    if "not applicable" in name:
        frame.loc[(frame["y"] == "c2") & (frame.index % 3 == 0), "dense"] = -math.inf
    return tw.fit("y ~ .", with_numeric_target(frame) if "numbers" in name else frame, learner, **settings)


def cuts_of(predictor):
    """Each column's thresholds and soft bounds."""
    cuts = {}
    for member in getattr(predictor, "trees", [predictor]):
        if isinstance(member, RuleSet):
            tests, fields = member.conditions, ["threshold"]
        else:
            tests, fields = np.append(member.nodes, member.surrogates), ["threshold", "lower", "upper"]
            tests = tests[tests["kind"] == THRESHOLD]
        for column, *values in tests[["column", *fields]].tolist():
            cuts.setdefault(column, set()).update(filter(math.isfinite, values))
    return cuts


def made_hard(estimator, frame, seed=0, unknown=0.3):
    """The rows with values at and beside the thresholds, unseen categories, blank text and unknowns."""
    rng, frame, predictor = np.random.default_rng(seed), frame.reset_index(drop=True), estimator.model_.predictor
    cuts, columns = cuts_of(predictor), {}
    for index, column in enumerate(predictor.schema.columns):
        values, choices = frame[column.name], []
        at = np.array(sorted(cuts.get(index, [])))
        if column.kind == "number" and len(at):
            single = at.clip(-1e38, 1e38).astype(np.float32)
            at = np.concatenate(
                [at, single, *((single.astype(float) + np.nextafter(single, to)) / 2 for to in (-1e30, 1e30))]
            )
            values, choices = values.astype(float), [*at, *np.nextafter(at, np.inf), *np.nextafter(at, -np.inf)]
            choices += [-math.inf, math.inf, -1e300, 1e300] * (1 + len(at) // 8)
        elif column.kind == "date":
            moments = (round(cut * 1e6) + step for cut in at for step in (-1, 0, 1))
            choices = [np.datetime64(moment, "us") for moment in moments]
        elif column.kind == "category" and values.dtype.kind == "O":
            known = str(values.dropna().iloc[0])
            values, choices = (
                values.astype("str"),
                ["never seen", "", "  ", known.swapcase(), f"{known} ", *[known] * 5],
            )
        if len(choices):
            values = values.mask(rng.random(len(frame)) < 0.3, pd.Series(rng.choice(choices, len(frame))))
        columns[column.name] = values.mask(rng.random(len(frame)) < unknown * (np.arange(len(frame)) % 4 > 0))
    return pd.DataFrame(columns)


def new_rows(estimator):
    return made_hard(estimator, table_with_dates(2, 400, 0))


@pytest.mark.parametrize("name", SETTINGS)
def test_no_row_differs_on_a_random_table(engine, name):
    assert_agrees(engine, fitted(name), new_rows(fitted(name)))


@pytest.mark.parametrize("name", ENSEMBLES)
def test_python_holds_ensembles(started, name):
    assert_agrees(started("python"), fitted(name), new_rows(fitted(name)))


def with_predictor(estimator, predictor):
    changed = copy.copy(estimator)
    changed.model_ = replace(estimator.model_, predictor=predictor)
    return changed


@pytest.fixture(params=["columns", "walk"])
def form(request, monkeypatch):
    monkeypatch.setattr(sql, "MOST_NODES_AS_COLUMNS", 1000 if request.param == "columns" else 0)


@pytest.mark.parametrize("name", ["c45, small", "c45, subsets", "c50, not applicable", "c50, soft"])
def test_both_forms_of_shared_rows_agree(database, form, name):
    assert_agrees(database, fitted(name), new_rows(fitted(name)))


@pytest.mark.parametrize("name", ["c45, single", "c50, soft", "c50, not applicable"])
def test_small_shares_are_dropped_as_c50_drops_them(engine, form, name):
    tree, rows = replace(fitted(name).model_.tree.copy(), routing=C50_ROUTING), new_rows(fitted(name))
    rows.loc[::4, ["dense", "tied", "few"]] = -math.inf
    rows.loc[::8, ["colour", "town", "flag", "day"]] = None
    # Shares this small arise by themselves only in a tree of thousands of rows.
    for level in tree.levels[1:]:
        tree.nodes["weight"][: level.start] *= 20
    estimator, without_dropping = (
        with_predictor(fitted(name), tree),
        with_predictor(fitted(name), replace(tree, routing=Routing())),
    )
    assert not np.allclose(estimator.predict_proba(rows), without_dropping.predict_proba(rows))
    assert_agrees(engine, estimator, rows)


@pytest.mark.parametrize("bounds", [(0, 1, 3), (-3, -1, 0)])
def test_a_value_a_hair_inside_a_soft_bound_of_zero(engine, form, bounds):
    estimator, _ = separated([-5.0, 5.0], ["a", "b"], "c50")
    tree = estimator.model_.tree.copy()
    tree.nodes["lower"][0], tree.nodes["threshold"][0], tree.nodes["upper"][0] = bounds
    assert_agrees(
        engine, with_predictor(estimator, tree), pd.DataFrame({"x": [-5e-324, 0, 5e-324, 1e-12, -1e-12, 0.5]})
    )


def separated(values, classes, learner="c45", name="x", **settings):
    """A model that gives each value its class, and a frame of the values and an unknown."""
    frame = pd.DataFrame({name: pd.Series(values).repeat(24).array, "y": np.repeat(np.array(classes, object), 24)})
    estimator = tw.fit("y ~ .", frame.infer_objects(), learner, **settings)
    return estimator, frame[[name]].iloc[::24].reset_index(drop=True).reindex(range(len(values) + 1))


HOSTILE = [
    *[
        "O'Neil",
        "'); DROP TABLE cases; --",
        'say "no"',
        "a\\",
        "a\\'b",
        "x\ny",
        "x\r\nGO\r\n",
        "tab\there",
        "%s ? :x $1",
    ],
    *[
        "red",
        "Red",
        "red ",
        " red",
        "réd",
        "re\u0301d",
        "高",
        "😀",
        "😁",
        "]]> <b> &amp;",
        "/* `",
        "NULL",
        '"""',
        "{0}",
    ],
]


@pytest.mark.parametrize("learner", ["c45", "cart", "c45-rules"])
def test_hostile_text_stays_text(engine, learner):
    settings = {"subsets": True} if learner == "c45-rules" else {}
    classes = [HOSTILE[1 + number % 2 * 4] for number in range(len(HOSTILE))]
    estimator, rows = separated(HOSTILE, classes, learner, 'R&D "net" `\'] --', **settings)
    assert len(set(estimator.predict(rows))) == 2
    assert_agrees(engine, estimator, rows)


@pytest.mark.parametrize(
    "classes", [[3, 7, 10], [True, False, True], [1.0, 2.0, -4.0], ["a", "A", "高" * 70], ["1", "01", "x"]]
)
@pytest.mark.parametrize("learner", ["c45", "cart"])
def test_classes_keep_their_type(engine, classes, learner):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0] * 24, "y": classes * 24})
    estimator = {"c45": tw.C45Classifier, "cart": tw.CARTClassifier}[learner]().fit(frame[["x"]], frame["y"])
    assert_agrees(engine, estimator, pd.DataFrame({"x": [1, 2, 3, None]}))


@pytest.mark.parametrize("learner", ["c45", "cart"])
@pytest.mark.parametrize("levels", [[1, 2, 30], [0.5, 2.0, 1e10], ["1", "2", "30"], ["false", "true"]])
def test_a_number_finds_the_category_that_spells_it(engine, levels, learner):
    estimator, _ = separated(pd.Categorical(levels), list("abc")[: len(levels)], learner)
    given = [[1, 2, 30, 0, 7], [1.0, 2.0, 0.5, 1e10, 1.5, None], ["1", "2", "30", "02", "2.0", "true", "TRUE", "x", ""]]
    if getattr(engine, "__name__", "") in ("run_pypmml", "run_jpmml"):
        # A field of PMML has one type, to which its reader converts by its own rules.
        given = given[2:] if isinstance(levels[0], str) else given[:2]
    for values in given:
        assert_agrees(engine, estimator, pd.DataFrame({"x": values}))


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("learner", ["cart", "c45"])
def test_every_bit_of_a_threshold_counts(engine, learner, precision):
    values = [-1e37, -0.1, 0.0, 1e-30, 0.1, 0.30000000000000004, 2.695, 2.0**24, 2.0**24 + 2, 2.0**60, 1.2345678e30]
    values += [-1e305, 3e-301, 7e-301, 1e305] if precision == "double" else []
    settings = {"precision": precision} if learner == "c45" else {}
    estimator, rows = separated(sorted(values), [f"c{n}" for n in range(len(values))], learner, **settings)
    assert_agrees(engine, estimator, made_hard(estimator, pd.concat([rows] * 40), unknown=0))


def test_sqlite_reads_back_each_threshold(started):
    rng = np.random.default_rng(0)
    numbers = [*rng.normal(size=20_000), *rng.random(20_000).round(7), *(10 ** rng.uniform(-323, 308, 20_000))]
    rows = ", ".join(f"({DIALECTS['sqlite'].threshold(float(number))})" for number in numbers)
    assert [number for (number,) in started("sqlite").execute(f"VALUES {rows}")] == numbers


def test_a_column_may_have_another_type_in_the_table(database):
    estimator, _ = separated([-1.0, 0.1, 2.695, 5.0], list("abcd"))
    assert_agrees(database, estimator, pd.DataFrame({"x": ["", " ", None, "0.1", "2.695", "10", "-3"]}))
    assert_agrees(database, estimator, pd.DataFrame({"x": [0.1, 2.695, 2.696]}), types={"x": "DECIMAL(9, 3)"})
    assert_agrees(database, estimator, pd.DataFrame({"x": [-1, 0, 2, 3]}))


@pytest.mark.parametrize("known", [[1.0, 2000.0], pd.to_datetime(["2024-01-31", "2024-02-29"])], ids=["number", "date"])
def test_a_value_that_predict_refuses_stops_the_query(database, known):
    estimator, rows = separated(known, ["a", "b"])[0], pd.DataFrame({"x": ["1,500 or so"]})
    with pytest.raises(tw.TreewrightError, match="1,500 or so"):
        estimator.predict(rows)
    with pytest.raises(Exception, match=r"1,500 or so|extract\(unknown, text\)"):
        database(estimator, rows)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "mysql"])
@pytest.mark.parametrize("name", ["debt", "d'ébt {0}"])
def test_a_query_that_stops_names_the_column(started, dialect, name):
    estimator = separated([1.0, 2000.0], ["a", "b"], name=name)[0]
    with pytest.raises(Exception, match="19,7") as failure:
        started(dialect)(estimator, pd.DataFrame({name: ["19,7"]}))
    assert f"column {name}" in failure.value.args[-1].replace("''", "'")


def bushy(estimator, depth):
    """A full binary tree whose every test is the root's, surrogates included, but for its threshold."""
    tree, n_tests = estimator.model_.tree, 2**depth - 1
    origins = np.append(np.zeros(n_tests, int), np.resize(np.flatnonzero(tree.is_leaf), n_tests + 1))
    nodes = tree.nodes[origins]
    nodes["first_child"] = (2 * np.arange(len(nodes)) + 1).clip(max=len(nodes))
    nodes["threshold"][:n_tests] += np.random.default_rng(0).normal(size=n_tests)
    return with_predictor(estimator, replace(tree, nodes=nodes, class_weights=tree.class_weights[origins]))


def test_case_nests_no_deeper_than_a_dialect_allows(started):
    iris = tw.example("iris")
    estimator = tw.fit("Species ~ .", iris, "cart", max_surrogates=1)
    assert_agrees(started("sqlite"), bushy(estimator, DIALECTS["sqlite"].most_nesting), made_hard(estimator, iris))
    with pytest.raises(tw.TreewrightError, match="too many leaves for SQL Server"):
        bushy(estimator, 9).export("sql", dialect="tsql")


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
def test_nan_in_a_table_is_unknown(started, name):
    database, (estimator, rows) = started(name), separated([1.0, 2.0, 3.0], list("aab"))
    database.load(rows.iloc[:1])
    database.execute("UPDATE cases SET x = 'NaN'")
    assert database.execute(estimator.export("sql", dialect=name)) == [
        ("a", pytest.approx(2 / 3), pytest.approx(1 / 3))
    ]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("sqlite", "TEXT"), ("duckdb", "VARCHAR"), ("duckdb", "TIMESTAMPTZ"), ("postgres", "TIMESTAMPTZ")],
)
def test_a_moment_is_taken_in_utc(started, name, kind):
    database = started(name)
    estimator, _ = separated(pd.to_datetime(["2024-01-31 12:00", "2024-01-31 13:00"]), ["early", "late"])
    moments = ["2024-01-31 14:00:00+02:00", "2024-01-31 14:00:00.000001+02:00", "2024-01-31T08:00:00-05:00"]
    if name != "sqlite":
        database.execute("SET TimeZone = 'Asia/Tokyo'")
    results = database(estimator, pd.DataFrame({"x": moments}), types={"x": kind})
    assert [row[0] for row in results] == ["early", "late", "late"]


def test_mysql_reads_a_timestamp_in_utc_in_any_session(started):
    database = started("mysql")
    estimator, rows = separated(pd.to_datetime(["2024-01-31 12:00", "2024-01-31 13:00"]), ["early", "late"])
    database.execute("SET time_zone = '+00:00'")
    database.load(rows.iloc[:2], types={"x": "TIMESTAMP"})
    database.execute("SET time_zone = '+09:00'")
    assert [row[0] for row in database.execute(estimator.export("sql", dialect="mysql"))] == ["early", "late"]


@pytest.mark.parametrize("learner", [*TREE_LEARNERS, *RULE_LEARNERS])
def test_a_single_leaf(engine, learner):
    estimator = tw.fit("y ~ .", pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": ["good"] * 3}), learner)
    assert_agrees(engine, estimator, pd.DataFrame({"x": [1.0, None]}))


@functools.cache
def deep():
    frame = pd.DataFrame({"x": np.arange(1100.0), "y": ["a", "b"] * 550})
    return tw.fit("y ~ .", frame, "cart", cp=None, max_depth=None, min_samples_split=2, min_samples_leaf=1)


def sharing(estimator):
    tree = estimator.model_.tree.copy()
    tree.nodes["unknown"] = NO_BRANCH
    return with_predictor(estimator, tree)


def test_a_very_deep_tree(engine):
    assert deep().get_depth() > 1000
    for estimator in (deep(), sharing(deep())):
        assert_agrees(engine, estimator, pd.DataFrame({"x": [0, 1, 547, 548, 1098, 1099, None]}))


def test_a_deep_tree_in_the_dialects_that_limit_recursion():
    assert sharing(deep()).export("sql", dialect="tsql").endswith("OPTION (MAXRECURSION 0)\n")
    with pytest.raises(tw.TreewrightError, match="1,099 tests deep, and BigQuery follows at most 499"):
        sharing(deep()).export("sql", dialect="bigquery")


def test_many_columns_classes_and_levels(engine):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"branch": [f"b{n:03}" for n in range(200)] * 4, "y": [f"c{n % 130}" for n in range(200)] * 4})
    estimator = tw.fit("y ~ .", frame, "id3")
    assert_agrees(engine, estimator, made_hard(estimator, frame.iloc[rng.permutation(200)[:40]]))


@pytest.mark.parametrize("learner", ["c45", "cart"])
def test_the_users_names_never_meet_the_querys_own(database, form, learner):
    names = {"dense": "leaf", "tied": "node_2", "few": "True", "colour": "source", "town": "share", "flag": "select"}
    frame = random_table(1, 300, unknown=0.2).rename(columns=names)
    estimator = tw.fit("y ~ .", frame, learner, max_depth=4)
    database.load(frame.rename(columns={"leaf": "total"}), "tw_inputs")
    options = {"table": "tw_inputs", "keep": ["key", "share"], "columns": {"leaf": "total"}}
    rows = sorted(database.execute(estimator.export("sql", dialect=database.dialect, **options)))
    assert database.names == ["key", "share", "prediction", "p_c0", "p_c1", "p_c2"]
    assert [row[1:3] for row in rows] == list(
        zip(frame["share"].to_numpy(object, na_value=None), estimator.predict(frame), strict=True)
    )


def test_a_column_that_the_table_lacks_is_an_error(database):
    estimator, rows = separated(["a", "b"], ["a", "b"])
    with pytest.raises(Exception, match=r"(?i)column"):
        database(estimator, rows.rename(columns={"x": "z"}))


def test_repeated_rows_stay_apart_and_in_order_without_a_key(database, form):
    estimator = fitted("c45, small")
    rows = pd.concat([table_with_dates(2, 50, 0.3)] * 2)
    database.load(rows)
    results = database.execute(estimator.export("sql", dialect=database.dialect))
    assert [row[0] for row in results] == estimator.predict(rows).tolist()


@pytest.mark.parametrize("dialect", ["tsql", "bigquery"])
def test_the_dialects_that_are_not_run_parse(dialect, form):
    for name in SETTINGS:
        (query,) = sqlglot.parse(fitted(name).export("sql", dialect=dialect, keep="id"), dialect)
        assert query.named_selects[:2] == ["id", "prediction"]
    plain = [text for text in HOSTILE if dialect == "bigquery" or (text.isprintable() and "\\" not in text)]
    (query,) = sqlglot.parse(separated(plain, plain, name="a'] b")[0].export("sql", dialect=dialect), dialect)
    assert set(plain) <= {literal.name for literal in query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
    assert "a'] b" in {column.name for column in query.find_all(sqlglot.exp.Column)}


def shared_files():
    stems = [path for path in SHARED.glob("data/*/*.data") if path.parent.name != "edge" or "escapes" in path.name]
    return sorted([*stems, *(SHARED / f"data/{name}/{name}.csv" for name in ("airquality", "cu-summary"))])


@functools.cache
def fitted_on(path, learner):
    frame = tw.read(path)
    target = {"airquality": "Ozone", "cu-summary": "Price"}.get(path.stem, frame.columns[-1])
    frame = frame.sample(min(len(frame), MOST_SHARED_ROWS), random_state=0)
    estimator = tw.fit(f"`{target}` ~ .", frame, learner)
    rows = frame.drop(columns=target).iloc[: MOST_SHARED_ROWS // 4]
    return estimator, rows, made_hard(estimator, rows)


@needs_shared
@pytest.mark.parametrize("path", shared_files(), ids=lambda path: path.stem)
def test_no_row_differs_on_public_data(engine, path):
    for learner in ["cart", "ctree"] if path.suffix == ".csv" else SHARED_LEARNERS:
        estimator, rows, hard_rows = fitted_on(path, learner)
        assert_agrees(engine, estimator, rows)
        assert_agrees(engine, estimator, hard_rows)


@pytest.mark.parametrize("learner", ["c45", "c45-rules", "c50"])
def test_a_model_fitted_on_infinities(engine, learner):
    estimator, rows = separated([-math.inf, -1.0, 1.0, math.inf], list("abcd"), learner)
    assert len(set(estimator.predict(rows))) == 4
    assert_agrees(engine, estimator, pd.concat([rows, pd.DataFrame({"x": [-1e300, 1e300]})]))
