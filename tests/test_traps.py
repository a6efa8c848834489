"""Ordinary inputs on which other tree tools crash, refuse or answer wrongly: for every learner, in every output."""

import csv
import functools
import io
import os
import re
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import outputs
import pandas as pd
import pytest
from outputs import is_local, is_single
from pages import assert_form_agrees
from support import MODELS, ONE_TREE_LEARNERS, RULE_LEARNERS, random_table

import treewright as tw
from treewright.data.schema import spell_level


class Trap(NamedTuple):
    """The ``columns`` are repeated to train on. ``new`` are further rows, and ``texts`` must show as they are."""

    columns: dict
    new: dict
    texts: tuple = ()
    repeats: int = 30


def of_text(name, values, classes):
    return Trap({name: values, "y": classes}, {name: ["Lima", None]}, (name, values[0], *classes))


TRAPS = {
    "punctuation": of_text("plan", ["a,b", "9:30", "x|y", "St. Ives"], ["ok: low", "no, high"] * 2),
    "outside ASCII": of_text("收入", ["高", "低"], ["sí", "нет"]),
    "other spaces and joiners": of_text("年\u3000収", ["می\u200cشود", "non\xa0!"], ["oui\u202f!", "👩\u200d🔬"]),
    "markup": of_text('R&D "net"', ["O'Neil", "<b>\\N"], ["<=50K", ">50K"]),
    "32 bits": Trap({"x": [16777216, 16777217], "y": [3, 10]}, {"x": [16777216.5, 16777216.500000004]}),
    "one class": Trap({"x": [1, 2, 3], "y": ["good"] * 3}, {"x": [9, None]}, ("good",), 1),
    "one row": Trap({"x": ["u"], "y": ["good"]}, {"x": ["v", None]}, ("good",), 1),
    "many levels": Trap({"branch": [f"b{n:03}" for n in range(200)], "y": np.arange(200) % 3}, {}, ("branch",), 10),
    "unknowns": Trap({"income": [10, 20, None, 80, 90], "y": [0, 0, 0, 1, 1]}, {"income": [20.5, 50]}, ("income",)),
    "infinities": Trap(
        {"x": [-np.inf, -1.7e308, 1.7e308, np.inf], "y": [True, True, False, False]}, {"x": [0, np.nan]}
    ),
    **{
        name: Trap({"x": x.take([0, 0, 1, 2]), "y": pd.array([5, 5, 5, 7], dtype="Int64")}, {}, (shown,))
        for name, x, shown in [
            ("nullable integers", pd.array([1, None, 3], dtype="Int64"), "x"),
            ("nullable booleans", pd.array([True, None, False], dtype="boolean"), "false"),
            ("pandas strings", pd.array(["Oslo", None, "Rome"], dtype="string"), "Rome"),
            ("dates", pd.to_datetime(["2024-01-31", None, "2024-02-02"]), "2024-0"),
        ]
    },
}
MOST_ROWS_TRIED = 9

every_trap = pytest.mark.parametrize("trap", TRAPS)
trees_only = pytest.mark.parametrize("kind", ONE_TREE_LEARNERS)


@pytest.fixture(params=MODELS)
def kind(request):
    return request.param


def fit(kind, columns, repeats=30, **more):
    learner, settings = MODELS[kind]
    frame = pd.concat([pd.DataFrame(columns)] * repeats, ignore_index=True)
    return tw.fit("y ~ .", frame, learner, task="classification", **settings, **more)


@functools.cache
def sprung(kind, trap):
    """The model, the rows to try it on, and its texts."""
    columns, new, texts, repeats = TRAPS[trap]
    rows = pd.DataFrame(columns).drop(columns="y")[:MOST_ROWS_TRIED]
    return fit(kind, columns, repeats), pd.concat([rows, *[pd.DataFrame(new)] * bool(new)], ignore_index=True), texts


@every_trap
def test_known_rows_get_their_own_classes_in_their_own_type(kind, trap):
    (estimator, rows, _), known = sprung(kind, trap), pd.DataFrame(TRAPS[trap].columns).dropna()
    predicted, expected = estimator.predict(known), known["y"].tolist()
    assert [(one, type(one)) for one in predicted.tolist()] == [(one, type(one)) for one in expected]
    assert estimator.predict_proba(rows).sum(axis=1) == pytest.approx(1)


@every_trap
def test_the_copies_words_and_picture(kind, trap, tmp_path):
    estimator, rows, texts = sprung(kind, trap)
    outputs.check_copies(estimator, rows, tmp_path)
    outputs.check_rules(estimator, texts)
    outputs.check_explanations(estimator, rows)
    outputs.check_picture(estimator, rows, texts)


@every_trap
def test_the_report(kind, trap, opened):
    estimator, rows, texts = sprung(kind, trap)
    if is_local(estimator):
        return outputs.assert_refused(estimator.report)
    page = opened(estimator)
    outputs.assert_holds(page.text_content("#rules"), texts)
    # The form takes no infinities.
    assert_form_agrees(page, estimator, rows[~rows.isin([-np.inf, np.inf]).any(axis=1)])


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "python", "pmml", "dot"])
def test_the_exports(kind, name, started):
    for estimator, rows, texts in (sprung(kind, trap) for trap in TRAPS):
        if name == "dot":
            outputs.check_dot(estimator, texts)
        else:
            outputs.check_export(estimator, rows, name, started(name))


def options_for(kind):
    learner, settings = MODELS[kind]
    return ["--learner", learner, *(f"--set={name}={value}" for name, value in settings.items())]


@every_trap
def test_the_command_line(kind, trap, run):
    columns, _, _, repeats = TRAPS[trap]
    frame = pd.DataFrame(columns)
    pd.concat([frame] * repeats).to_csv("train.csv", index=False)
    frame.dropna().iloc[:, ::-1].to_csv("new.csv", index=False)
    run("fit train.csv --task classification -o model.json", *options_for(kind))
    answers = [line["prediction"] for line in csv.DictReader(io.StringIO(run("predict model.json new.csv")))]
    # A file's spaces of every kind are read as plain ones.
    assert answers == [" ".join(spell_level(label).split()) for label in frame.dropna()["y"].tolist()]


@pytest.mark.parametrize("trap", ["punctuation", "outside ASCII", "other spaces and joiners", "markup"])
def test_an_unseen_category_is_an_unknown_and_an_explanation_names_each_value(kind, trap):
    estimator, rows, _ = sprung(kind, trap)
    *known, unseen, unknown = estimator.predict_proba(rows).tolist()
    assert unseen == unknown
    assert known == estimator.predict_proba(rows[:-2]).tolist()
    if is_single(estimator) and "Rules" not in type(estimator).__name__:
        assert all(value in repr(estimator.explain([value])) for value in rows.iloc[:-1, 0])


@pytest.mark.parametrize("kind", [name for name in MODELS if name != "local-c45"])
@pytest.mark.parametrize(
    "x",
    [
        *([0.1, 0.2], [16777216, 16777217], [1, 1 + 2**-52], [-1e308, 1e308], [0, 5e-324]),
        np.array(["2024-01-31", "2024-02-01"], "datetime64[us]"),
        np.array(["2024-01-31T09:30:00.000001", "2024-01-31T09:30:00.000002"], "datetime64[us]"),
        np.array(["2024-01-31T09:30:00.000004", "2024-01-31T09:30:00.000007"], "datetime64[us]"),
    ],
    ids=str,
)
def test_a_value_at_the_cut_takes_the_branch_that_the_rule_names(kind, x):
    estimator = fit(kind, {"x": x, "y": ["a", "b"]})
    conditions, answer = estimator.rules().loc[0, ["conditions", "answer"]]
    _, operator, threshold = conditions.split(" ", 2)
    if isinstance(x[0], np.datetime64):
        cut = np.datetime64(threshold, "us")
        near = np.array([*x, cut - 1, cut, cut + 1])
    else:
        cut = float(threshold)
        near = np.array([*x, *np.nextafter(cut, [-np.inf, cut, np.inf])])
    meets = {"<=": np.less_equal, "<": np.less, ">": np.greater, ">=": np.greater_equal}[operator](near, cut)
    assert meets[:2].tolist() == [answer == "a", answer == "b"]
    assert (estimator.predict(pd.DataFrame({"x": near})) == answer).tolist() == meets.tolist()


@pytest.mark.parametrize(("trained", "given"), [("ns", "us"), ("ms", "ns")])
def test_a_moment_is_the_same_in_any_unit(kind, trained, given):
    for moment in np.datetime64("2024-01-31T09:30:00.001") + np.arange(6):
        moments = np.array([moment, moment + 1])
        estimator = fit(kind, {"x": moments.astype(f"datetime64[{trained}]"), "y": ["a", "b"]}, 12)
        assert estimator.predict(pd.DataFrame({"x": moments.astype(f"datetime64[{given}]")})).tolist() == ["a", "b"]


def test_columns_are_matched_by_name(kind):
    frame = pd.DataFrame({"age": [20, 20, 60, 60], "debt": [1, 90, 1, 90], "y": list("abbb")})
    estimator = fit(kind, frame)
    assert estimator.predict(frame[["debt", "age"]]).tolist() == list("abbb")
    assert estimator.explain({"debt": 1, "age": 20}).prediction == "a"
    for job in (estimator.predict, estimator.predict_proba, estimator.explain):
        with pytest.raises(tw.TreewrightError, match=r"lacks 1 column .*'debt'"):
            job(frame[["age"]][:1])


def test_a_repeated_column_name_is_refused(kind):
    frame = pd.DataFrame({"x": [1, 2], "z": [2, 1], "y": list("ab")})
    repeated = frame.set_axis(["x", "x", "y"], axis=1)
    with pytest.raises(tw.TreewrightError, match="'x'"):
        fit(kind, repeated)
    with pytest.raises(tw.TreewrightError, match="'x'"):
        fit(kind, frame[["x", "y"]]).predict(repeated)


@trees_only
@pytest.mark.parametrize(("trap", "n_rows"), [("one class", 3), ("one row", 1)])
def test_one_class_or_one_row_gives_one_leaf(kind, trap, n_rows):
    assert sprung(kind, trap)[0].to_text() == f"1) all rows: good ({n_rows})"


def test_no_rows_is_a_plain_error_to_fit_on_and_no_answers_to_predict(kind):
    with pytest.raises(tw.TreewrightError, match="no rows"):
        fit(kind, {"x": [], "y": []})
    estimator, rows, _ = sprung(kind, "unknowns")
    assert (estimator.predict(rows[:0]).shape, estimator.predict_proba(rows[:0]).shape) == ((0,), (0, 2))


EAGER = {"max_depth": None, "min_samples_split": 2, "min_samples_leaf": 1}
UNPRUNED = {
    "id3": {},
    "c45": {"pruning": None, "sample_weight": np.full(3000, 100), "weights_are": "counts"},
    "cart": {"cp": None, **EAGER},
}


@pytest.mark.parametrize("kind", UNPRUNED)
def test_a_very_deep_tree(compiled, kind, started, tmp_path):
    frame = pd.DataFrame({"x": np.arange(3000.0), "y": np.arange(3000) % 2})
    estimator, rows = fit(kind, frame, 1, **UNPRUNED[kind]), frame.loc[[0, 1501, 2998], ["x"]]
    assert estimator.get_depth() > 1000
    assert estimator.score(frame) == 1
    assert len(estimator.to_text().splitlines()) == 5999
    assert estimator.export("dot").count(" -> ") == 5998
    outputs.check_copies(estimator, rows, tmp_path)
    outputs.check_rules(estimator, ["x"])
    outputs.check_explanations(estimator, rows)
    outputs.check_picture(estimator, rows, ["x"])
    for name in ("sqlite", "python"):
        outputs.check_export(estimator, rows, name, started(name))


@pytest.mark.parametrize("kind", [name for name in MODELS if name not in UNPRUNED])
def test_the_other_learners_survive_the_rows_of_a_very_deep_tree(compiled, kind, tmp_path):
    frame = pd.DataFrame({"x": np.arange(1200.0).repeat(4), "y": np.arange(1200).repeat(4) % 2})
    estimator = fit(kind, frame, 1, **({} if kind in ("forest", "compact") else {"pruning": None}))
    outputs.check_copies(estimator, frame[::500], tmp_path)
    outputs.check_rules(estimator, [])
    outputs.check_explanations(estimator, frame[-1:])


@pytest.mark.parametrize("kind", ONE_TREE_LEARNERS + RULE_LEARNERS)
def test_the_first_of_two_equal_columns_wins(kind):
    estimator = fit(kind, {"p": [0, 0, 1, 1], "q": [0, 0, 1, 1], "y": list("nnyy")})
    assert estimator.feature_importances_.argmax() == 0
    assert set(re.findall(r"\) ([pq]) ", estimator.to_text())) == {"p"}


def python(code, folder, **variables):
    """What a new process prints. It has no programs, no screen, and a locale that knows only ASCII."""
    ours = ("PYTHONIOENCODING", "DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment |= {"PATH": "", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", **variables}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode("utf-8")


def test_every_learner_repeats_exactly_in_another_process(tmp_path):
    frame = random_table(0, 60, unknown=0.1)
    frame.assign(twin=frame["town"], copy=frame["dense"]).to_pickle(tmp_path / "rows.pickle")
    code = f"""
import sys, pandas, treewright as tw
for learner, settings in {list(MODELS.values())}:
    seed = {{"random_state": 7}} if learner == "forest" else {{}}
    tw.fit("y ~ .", pandas.read_pickle("rows.pickle"), learner, **settings, **seed).save("model.json")
    sys.stdout.buffer.write(open("model.json", "rb").read())
"""
    one, other = (python(code, tmp_path, PYTHONHASHSEED=seed) for seed in "12")
    assert one.count("treewright-model") == len(MODELS)
    assert one == other


def test_text_is_intact_without_graphviz_a_screen_or_a_locale(tmp_path):
    columns, _, texts, repeats = TRAPS["outside ASCII"]
    pd.concat([pd.DataFrame(columns)] * repeats).to_csv(tmp_path / "rows.csv", index=False)
    files = ["model.json", "tree.svg", "tree.html", "rules.csv", "out.sql", "out.python", "out.pmml", "out.dot"]
    lines = ["fit rows.csv --learner c45 -o model.json", "show model.json -o tree.png"]
    lines += [f"show model.json -o {name}" for name in files[1:4]]
    lines += [f"export model.json --to {name[4:]} -o {name}" for name in files[4:]]
    printing = ["show model.json", "show model.json --rules", "export model.json --to sql", "describe rows.csv"]
    code = f"""
from treewright.cli.main import main
for line in {lines + printing}:
    print("===", flush=True)
    main(line.split())
"""
    printed = python(code, tmp_path).split("===")[-len(printing) :]
    for text in [*printed, *((tmp_path / name).read_text("utf-8") for name in files)]:
        outputs.assert_holds(text, texts)
    assert "\x1b" not in "".join(printed)
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("predict", {"X": {"income": 10}}),
        ("to_text", {"max_depth": 1.5}),
        ("export", {"to": "sql", "table": 3}),
        ("export", {"to": "sql", "keep": None}),
        ("export", {"to": "sql", "columns": ["income"]}),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_plain_error(method, options):
    with pytest.raises(tw.TreewrightError, match="Give "):
        getattr(sprung("c45", "unknowns")[0], method)(**options)
