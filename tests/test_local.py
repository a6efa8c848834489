"""Locally weighted C4.5, against worked examples, plain NumPy, and plain C4.5 on each query's neighbours."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, assert_same_tree, needs_shared, random_table

import treewright as tw
from treewright.cli.main import main
from treewright.data.conform import conform
from treewright.data.frames import as_frame
from treewright.learn.c45 import splitter
from treewright.runtime import Runner

seeds = st.integers(0, 10**6)
shapes = st.sampled_from(["linear", "uniform", "gaussian"])


def local(frame, sample_weight=None, **options):
    # Named columns are kept, even one whose few rows make it look like an identifier.
    formula = "y ~ " + " + ".join(f"`{name}`" for name in frame if name != "y")
    return tw.LocalC45Classifier(formula=formula, **options).fit(frame, sample_weight=sample_weight)


def neighbourhoods(fitted, queries):
    predictor, runner = fitted.model_.predictor, Runner(0)
    values = conform(as_frame(queries), predictor.schema, predictor.tested_columns, runner)
    return [predictor.neighbourhood(row, predictor.n_neighbours, runner) for row in values]


def with_declared_levels(frame):
    """So that any few of the rows keep all levels and classes."""
    return frame.astype(dict.fromkeys(["colour", "town", "y"], "category"))


def plain_relevance(X, y):
    def bits(labels):
        shares = labels.value_counts(normalize=True)
        return -(shares * np.log2(shares)).sum()

    gains = []
    for _, column in X.items():
        known = column.dropna()
        if column.dtype == float and len(known):
            edges = np.unique(np.sort(known)[np.arange(1, 10) * len(known) // 10])
            known = known.map(lambda value, edges=edges: (edges < value).sum())
        after = sum(len(part) * bits(part) for _, part in y[known.index].groupby(known))
        gains.append(round((len(known) * bits(y[known.index]) - after) / len(X), 13))
    return np.sqrt(gains) / np.sqrt(gains).mean() if any(gains) else np.ones(len(gains))


def plain_distances(X, query, relevance, scaling):
    squares = np.zeros(len(X))
    for (name, column), factor in zip(X.items(), relevance, strict=True):
        known, value = column.dropna().to_numpy(), query[name]
        if pd.isna(value) or (column.dtype != float and value not in known.tolist()):
            continue
        gaps = np.ones(len(X))
        if column.dtype != float:
            gaps[column.notna()] = known != value
        elif scaling == "rank":
            both = np.append(known, value)[:, None]
            ranks = ((known < both).sum(axis=1) + (known <= both).sum(axis=1)) / max(2 * len(known), 1)
            gaps[column.notna()] = ranks[:-1] - ranks[-1]
        elif len(known):
            gaps[column.notna()] = (known - value) / (np.ptp(known) or np.inf)
        squares += factor * gaps**2
    return np.sqrt(squares).round(9)


def plain_weights(distances, k, shape):
    is_kept = distances <= np.sort(distances)[:k][-1]
    u = distances / ((2 * distances.max() or 1) if is_kept.all() else distances[~is_kept].min())
    weights = {"linear": 1 - u, "uniform": u**0, "gaussian": np.exp(-4.5 * u**2)}[shape] * is_kept
    return weights / weights.max()


@needs_shared
@pytest.mark.parametrize(
    ("query", "rows", "distances", "weights", "play"),
    [
        (
            ["sunny", 70, 88, "false"],
            [8, 9, 1, 2, 11, 5],
            [0.2877, 0.5909, 0.7626, 0.8332, 0.9578, 1.0204],
            [1, 0.5884, 0.3552, 0.2593, 0.0902, 0.0052],
            0.2975,
        ),
        (
            ["rain", 70, np.nan, "true"],
            [14, 6, 4, 5, 10, 12],
            [0.0846, 0.2539, 0.6561, 0.6775, 0.7586, 1.0096],
            [1, 0.8235, 0.4041, 0.3817, 0.2972, 0.0355],
            0.3802,
        ),
    ],
)
def test_the_worked_examples_on_golf(mode, query, rows, distances, weights, play):
    golf = tw.read(SHARED / "data/golf/golf.data")
    fitted, query = (
        tw.fit("class ~ .", golf, "local-c45", n_neighbors=6),
        pd.DataFrame([query], columns=golf.columns[:4]),
    )
    [found] = neighbourhoods(fitted, query)
    assert fitted.relevance_ == pytest.approx([0.9746, 1.4035, 1.1916, 0.4304], abs=5e-5)
    assert ((found.rows + 1).tolist(), len(found.tree)) == (rows, 1)
    assert found.distances == pytest.approx(distances, abs=5e-5)
    assert found.weights == pytest.approx(weights, abs=5e-5)
    assert fitted.predict_proba(query)[0, list(fitted.classes_).index("Play")] == pytest.approx(play, abs=5e-5)


@settings(max_examples=30)
@given(
    seeds, st.sampled_from([1, 3, 40, 1100]), st.integers(1, 70), shapes, st.booleans(), st.booleans(), st.booleans()
)
def test_neighbours_are_those_of_plain_numpy(compiled, seed, n_rows, k, shape, by_rank, is_relevant, has_ties):
    dropped, scaling = ["dense", "tied"] * has_ties, "rank" if by_rank else "range"
    frame = random_table(seed, n_rows, unknown=0.15).drop(columns=dropped)
    queries = random_table(seed + 1, 4, unknown=0.2).assign(dense=[-50, 0.1, 1, 7], town=["new", "t1", None, "t8"])
    threshold, X = seed % 3 * 0.2137, frame.drop(columns="y")
    fitted = local(
        frame, n_neighbors=k, kernel=shape, scaling=scaling, relevance=is_relevant, weight_threshold=threshold
    )
    relevance = plain_relevance(X, frame["y"]) if is_relevant else np.ones(X.shape[1])
    np.testing.assert_allclose(fitted.relevance_, relevance, atol=1e-6)
    for found, (_, query) in zip(neighbourhoods(fitted, queries), queries.iterrows(), strict=True):
        distances = plain_distances(X, query, fitted.relevance_, scaling)
        weights = plain_weights(distances, k, shape)
        assert sorted(found.rows) == np.flatnonzero((weights > 0) & (weights >= threshold)).tolist()
        np.testing.assert_allclose(found.distances, distances[found.rows], atol=2e-9)
        np.testing.assert_allclose(found.weights, weights[found.rows], atol=1e-6)
        assert found.weights[0] == 1
        assert found.weights[-1] > 0
        assert (np.diff(found.weights) <= 0).all()


def test_gaps_too_small_for_32_bits_still_order_the_neighbours(mode):
    x = np.append(0.5 + np.random.default_rng(0).permutation(600) * 4e-9, [0, 1])
    fitted = local(pd.DataFrame({"x": x, "y": np.arange(602) % 2}), n_neighbors=3, scaling="range", relevance=False)
    [found] = neighbourhoods(fitted, pd.DataFrame({"x": [0.5 + 401e-9]}))
    assert found.rows.tolist() == np.argsort(abs(x - 0.5 - 401e-9))[:3].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsets": True},
        {"pruning": None, "min_cases": 0.5},
        {"criterion": "gain", "confidence": 0.6, "max_depth": 3},
    ],
)
@pytest.mark.parametrize(("unknown", "k", "is_weighted"), [(0, 100, False), (0.2, 250, False), (0.1, 40, True)])
def test_a_batch_equals_plain_c45_on_each_querys_weighted_neighbours(
    compiled, monkeypatch, options, unknown, k, is_weighted
):
    # Which columns have many values goes by the whole table, which the plain fit does not see.
    monkeypatch.setattr(splitter, "MANY_VALUES", 1e9)
    frame, queries = with_declared_levels(random_table(k, 900, unknown=unknown)), random_table(1, 30, unknown=0.15)
    row_weights = np.random.default_rng(0).uniform(0.2, 6, len(frame)) if is_weighted else None
    fitted = local(frame, row_weights, n_neighbors=k, **options)
    probabilities, sizes = pd.DataFrame(fitted.predict_proba(queries), columns=fitted.classes_), []
    for number, found in enumerate(neighbourhoods(fitted, queries)):
        plain = tw.fit(
            "y ~ .", frame.iloc[found.rows], "c45", sample_weight=found.weights, weights_are="counts", **options
        )
        np.testing.assert_allclose(
            probabilities.loc[number, plain.classes_], plain.predict_proba(queries.iloc[[number]])[0], atol=1e-9
        )
        for field in ("kind", "column", "threshold", "n_branches"):
            assert found.tree.nodes[field].tolist() == plain.model_.tree.nodes[field].tolist()
        sizes.append(len(found.tree))
    assert sum(size > 3 for size in sizes) >= 5


def test_many_values_are_judged_by_the_whole_table(mode):
    # Six levels would be many for the twelve neighbours, and no other column offers a test to be averaged.
    frame = pd.DataFrame({"far": np.arange(60) // 12, "code": list("abcdef") * 10, "y": list("nnnyyy") * 10})
    fitted = local(frame, n_neighbors=12, kernel="uniform")
    [found] = neighbourhoods(
        local(frame, n_neighbors=12, kernel="uniform", relevance=False), frame[:1].assign(code=None)
    )
    assert (found.rows.tolist(), found.tree.n_leaves) == (list(range(12)), 6)
    assert fitted.score(frame) == 1


@settings(max_examples=10)
@given(seeds, st.sampled_from([30, 1500]), st.sampled_from([0, 0.4]))
def test_all_neighbours_alike_and_a_query_of_unknowns_give_plain_c45(compiled, seed, n_rows, unknown):
    frame, queries = random_table(seed, n_rows, unknown=unknown), random_table(seed + 1, 6, unknown=0.2)
    plain, blank = tw.fit("y ~ .", frame, "c45"), random_table(0, 1, unknown=1)
    everyone = local(frame, n_neighbors="all", kernel="uniform")
    np.testing.assert_allclose(everyone.predict_proba(queries), plain.predict_proba(queries), atol=1e-9)
    assert everyone.predict(queries).tolist() == plain.predict(queries).tolist()
    few = local(frame, n_neighbors=3)
    np.testing.assert_allclose(few.predict_proba(blank), plain.predict_proba(blank), atol=1e-9)
    tree = plain.model_.tree
    if len(tree) > 1:
        assert_same_tree(neighbourhoods(few, blank)[0].tree.with_schema(tree.schema), tree)


@settings(max_examples=15)
@given(seeds, st.integers(1, 40), shapes)
def test_row_order_and_rising_transformations_change_no_neighbour(compiled, seed, k, shape):
    frame, queries = random_table(seed, 700, unknown=0.1), random_table(seed + 1, 5, unknown=0.1)

    def found(rows, queries):
        near = neighbourhoods(local(rows, n_neighbors=k, kernel=shape), queries)
        return [dict(zip(rows.index[one.rows], one.weights, strict=True)) for one in near]

    def bent(rows):
        return rows.assign(dense=np.exp(rows["dense"]), tied=rows["tied"] ** 3 - 5)

    assert found(frame, queries) == found(frame.sample(frac=1, random_state=seed), queries)
    assert found(frame, queries) == found(bent(frame), bent(queries))


def test_an_answer_depends_on_neither_the_batch_nor_the_threads(compiled):
    frame, queries = random_table(0, 3000, unknown=0.1), random_table(1, 600, unknown=0.5)
    together = local(frame, n_neighbors=64, n_jobs=3).predict_proba(queries)
    alone = local(frame, n_neighbors=64, n_jobs=1)
    assert alone.predict_proba(queries[::-1]).tolist() == together[::-1].tolist()
    for row in range(0, 600, 20):
        assert alone.predict_proba(queries.iloc[[row]])[0].tolist() == together[row].tolist()


@pytest.mark.parametrize("n_rows", [5, 300, 2100, 4100])
def test_the_choice_is_that_of_fits_on_the_folds(compiled, n_rows):
    frame, rows = with_declared_levels(random_table(n_rows, n_rows, unknown=0.05)), np.arange(n_rows)
    is_probe, wrong = rows % -(-n_rows // 1000) == 0, {16: 0, 64: 0, "global": 0}
    for fold in np.unique(rows[is_probe] % 5):
        training, probes = frame[rows % 5 != fold], frame[is_probe & (rows % 5 == fold)]
        for k in wrong:
            one = tw.fit("y ~ .", training, "c45") if k == "global" else local(training, n_neighbors=k)
            wrong[k] += (one.predict(probes) != probes["y"]).sum()
    fitted = local(frame)
    assert fitted.candidate_errors_ == pytest.approx({k: count / is_probe.sum() for k, count in wrong.items()})
    assert fitted.n_neighbors_ == min(wrong, key=wrong.get)
    assert all(f"{error:.2%}" in fitted.to_text() for error in fitted.candidate_errors_.values())
    [chosen] = [line for line in fitted.to_text().splitlines() if line.endswith("chosen")]
    assert str(fitted.n_neighbors_) in chosen


def test_fewer_than_five_rows_take_16():
    fitted = local(random_table(0, 4))
    assert fitted.n_neighbors_ == 16
    assert not hasattr(fitted, "candidate_errors_")


def sharp_table():
    """One cut decides, and with so many idle columns the nearest rows lie on both sides of it."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30))).add_prefix("x")
    return frame.assign(y=np.where(frame["x0"] > 0, "high", "low"))


def test_the_global_choice_answers_as_plain_c45(compiled, tmp_path):
    frame = sharp_table()
    local(frame, relevance=False).save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    assert loaded.n_neighbors_ == "global"
    assert loaded.predict_proba(frame).tolist() == tw.fit("y ~ .", frame, "c45").predict_proba(frame).tolist()


def test_an_explanation_has_the_neighbours_by_their_rows_in_the_users_table(compiled):
    frame = pd.DataFrame({"x": np.arange(40.0), "y": ["low"] * 20 + ["high"] * 20})
    fitted = local(frame, np.arange(40) >= 2, n_neighbors=24, scaling="range")
    explanation = fitted.explain({"x": 19.25})
    rows = np.argsort(abs(frame["x"] - 19.25))[:24]
    near, gaps = explanation.neighbours, abs(rows - 19.25)
    assert (near["row"].tolist(), near["class"].tolist()) == ((rows + 1).tolist(), frame["y"][rows].tolist())
    assert near["weight"].tolist() == pytest.approx(((12.25 - gaps) / 12).tolist())
    assert explanation.steps["condition"].tolist()[1:] == ["x > 19"]
    assert all(text in str(explanation) for text in ["0.9583", "local tree", "x <= 19", "nearest 16 of 24 rows"])
    assert explanation.to_dict()["neighbours"][0] == {"row": 20, "distance": 0.006756757, "weight": 1, "class": "low"}


def test_a_global_tree_explains_itself_and_asks_only_what_it_needs(compiled, tmp_path, monkeypatch, capsys):
    frame = sharp_table()
    fitted = local(frame, relevance=False)
    explanation = fitted.explain(frame.iloc[[7]])
    assert "One tree on all 300 training rows" in str(explanation)
    assert (explanation.neighbours["row"][0], set(explanation.neighbours["weight"])) == (8, {1})
    fitted.save(tmp_path / "model.json")
    monkeypatch.setattr("sys.stdin", io.StringIO("2.5\n"))
    main(["consult", str(tmp_path / "model.json")])
    assert "Prediction: high" in capsys.readouterr().out


@needs_shared
def test_errors_on_sixteen_public_sets(compiled):
    # The figures of an independent prototype, in per cent. Weka's J48 has a mean of 12.59.
    expected = {
        "adult": 13.76, "car": 5.61, "crx": 17.5, "dna": 6.83, "hypo": 0.64, "iris": 4.67, "kyphosis": 27.16,
        "labor-neg": 5.88, "letter": 5.35, "monk1": 24.31, "monk2": 34.26, "monk3": 2.31, "satellite": 10.4,
        "shuttle": 0, "soybean": 7.03, "vote": 2.22,
    }  # fmt: skip
    errors = {}
    for name in expected:
        data, test = tw.read(SHARED / f"data/{name}/{name}.data"), SHARED / f"data/{name}/{name}.test"
        folds = np.arange(len(data)) % 10
        parts = [(data[folds != fold], data[folds == fold]) for fold in range(10)]
        if test.exists():
            queries = tw.read(test)
            parts = [(data, queries[:: -(-len(queries) // 2000)])]
        wrong = [tw.fit("class ~ .", rows, "local-c45").predict(held) != held["class"] for rows, held in parts]
        errors[name] = 100 * np.concatenate(wrong).mean()
    assert errors == pytest.approx(expected, abs=0.006)
    assert np.mean(list(errors.values())) <= 11


@pytest.mark.parametrize("scaling", ["rank", "range"])
def test_extreme_constant_and_empty_columns(mode, scaling, tmp_path):
    x = [-np.inf, -1e308, -1e308, 1e308, 1e308, np.inf]
    frame = pd.DataFrame({"x": x, "tiny": np.repeat([0, 5e-320], 3), "same": 1.0, "none": np.nan, "y": list("aaabbb")})
    local(frame, n_neighbors=2, scaling=scaling, relevance=False).save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    assert loaded.predict(frame.assign(same=9, none=3)).tolist() == list("aaabbb")
    assert loaded.predict_proba(frame.assign(tiny=1e308)).sum(axis=1) == pytest.approx(1)


def test_the_model_keeps_its_own_copy_of_the_rows_and_pickles_nothing_else():
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(60, 2)))
    fitted, queries = tw.LocalC45Classifier(n_neighbors=5).fit(X, X[:, 0] > 0), X.copy()
    size, expected = len(pickle.dumps(fitted)), (X[:, 0] > 0).tolist()
    X *= -1
    assert fitted.predict(queries).tolist() == expected
    assert len(pickle.dumps(fitted)) < size + 200


def test_saving_says_that_the_file_holds_the_rows(tmp_path, caplog, capsys):
    frame = random_table(0, 20)
    local(frame, n_neighbors=np.int64(3)).save(tmp_path / "model.json")
    assert "model.json holds the 20 training rows" in caplog.text
    frame.to_csv(tmp_path / "rows.csv", index=False)
    main(["fit", str(tmp_path / "rows.csv"), "--learner", "local-c45", "-o", str(tmp_path / "other.json")])
    printed = capsys.readouterr()
    assert "other.json holds the 20 training rows" in printed.err + caplog.text
    assert "one global tree" in printed.out
    assert "training errors" not in printed.out


@pytest.mark.parametrize(
    "ask", [lambda e, X: e.rules(), lambda e, X: e.apply(X), lambda e, X: e.prune("pep"), lambda e, X: e.to_text(2)]
)
def test_what_needs_one_tree_is_refused_in_plain_words(ask):
    frame = random_table(0, 20)
    with pytest.raises(tw.TreewrightError, match=r"'local-c45' model has no .* fit 'c45'"):
        ask(local(frame, n_neighbors=4), frame)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["labels", 0], 3),
        (["labels", 0], -1),
        (["labels"], []),
        (["values", 3, 0], 3),
        (["values", 3, 0], 0.5),
        (["values", 0, 0], "tall"),
        (["values", 0], [1]),
        (["values"], []),
        (["weights"], [0] * 20),
        (["weights"], [1]),
        (["origins"], [-1] * 20),
        (["validation", "errors"], [1, 1, 0]),
        (["validation", "errors"], [0, 2, 0]),
        (["validation", "n_probes"], 0),
        (["validation"], 4),
        (["tree"], {}),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, path, value):
    frame, file = random_table(0, 20).assign(y=list("aaaaaaaaaaaaaaaaaaab")), tmp_path / "model.json"
    local(frame).save(file)
    document = json.loads(file.read_text())
    part = document["body"]
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    file.write_text(json.dumps(document))
    with pytest.raises(tw.TreewrightError, match="is damaged"):
        tw.load(file)
