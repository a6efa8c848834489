"""Fitting, predicting and judging within a memory budget, as users ask for it. The witness is the same in memory."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from support import random_table, with_numeric_target

import treewright as tw
from treewright.data.frames import as_frame
from treewright.evaluation.testing import on_pieces, on_rows
from treewright.learn.reviewing import Labelled
from treewright.runtime import Budget, Runner
from treewright.scale import fitting, resources
from treewright.scale.holdout import holdout_split
from treewright.show.evaluations import Evaluation

pytestmark = pytest.mark.usefixtures("compiled")
SMALL = "--memory-limit 1MB --scratch scratch"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test must leave this folder empty."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "scratch").mkdir()
    yield folder
    assert not list(folder.iterdir())


def table(seed=0, n_rows=6000, numeric=False):
    frame = random_table(seed, n_rows, unknown=0.05).round(3)
    frame = with_numeric_target(frame).round(3) if numeric else frame
    frame.insert(0, "w", np.random.default_rng(seed).integers(0, 4, n_rows) / 2)
    return frame.assign(y=frame["y"].mask(frame.index % 97 == 0))


def notices_in(caplog):
    return [message for message in caplog.messages if "compiling" not in message]


def assert_close(one, other, tolerance=1e-9):
    if isinstance(other, dict):
        assert list(one) == list(other)
        for key in other:
            # Rounding decides whether two leaves' probabilities tie, and the AUC jumps when they do.
            assert_close(one[key], other[key], 1e-4 if key == "auc" else tolerance)
    elif isinstance(other, list):
        for pair in zip(one, other, strict=True):
            assert_close(*pair, tolerance)
    else:
        assert type(one) is type(other)
        assert one == (pytest.approx(other, rel=tolerance, abs=1e-12) if isinstance(other, float) else other)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("testing", ["--holdout 0.3 --seed 4 --weights w", "--test test.csv"])
def test_fit_says_and_saves_the_same_under_a_limit(run, caplog, numeric, testing):
    table(0, numeric=numeric).to_csv("train.csv", index=False)
    table(1, numeric=numeric).to_csv("test.csv", index=False)
    command = f"fit train.csv {testing} --json -o model.json"
    expected, saved, notices = json.loads(run(command)), json.loads(Path("model.json").read_text()), notices_in(caplog)
    caplog.clear()
    assert_close(json.loads(run(f"{command} {SMALL}")), expected)
    assert_close(json.loads(Path("model.json").read_text()), saved)
    assert notices_in(caplog) == notices


@pytest.mark.parametrize("numeric", [False, True])
def test_the_rows_held_out_on_disk_are_those_of_split(numeric, scratch):
    frame = table(n_rows=70_000, numeric=numeric).assign(row=range(70_000))
    whole = as_frame(frame)
    with Budget(10**6, scratch) as budget:
        strata = whole.values(whole.position["y"]).data
        train, held = holdout_split(whole, 0.27, 5, strata, runner := Runner(0, budget=budget))
        found = [train.values(8).data, np.concatenate([piece.values(8).data for piece in held.pieces(3, runner)])]
    for rows, expected in zip(found, tw.split(frame, 0.27, random_state=5, stratify="y"), strict=True):
        np.testing.assert_array_equal(rows, expected["row"])


def test_every_kind_of_input_gives_the_same_model(scratch):
    import dask.dataframe as dd

    frame = table()
    frame.to_parquet("rows.parquet")
    frame.to_csv("rows.txt", sep="|", index=False)
    expected = tw.fit("y ~ .", frame, "c45", sample_weight="w")
    spread = dd.from_pandas(frame, npartitions=3)
    for data in (frame, "rows.parquet", Path("rows.txt"), spread):
        for limit in (None, "1MB"):
            found = tw.fit("y ~ .", data, "c45", sample_weight="w", memory_limit=limit, scratch=scratch)
            assert (found.to_text(), found.get_params()) == (expected.to_text(), expected.get_params())
    assert tw.fit("y ~ .", spread, "forest", n_estimators=2).n_features_in_ == 7


def test_options_for_reading_reach_the_reader():
    table().to_csv("rows.csv", index=False)
    assert "w" not in tw.fit("y ~ .", "rows.csv", reading={"kinds": {"w": "ignore"}}).feature_names_in_
    with pytest.raises(tw.TreewrightError, match="Did you mean 'separator'"):
        tw.fit("y ~ .", "rows.csv", reading={"seperator": ";"})
    with pytest.raises(tw.TreewrightError, match="no option 'wanted'"):
        tw.fit("y ~ .", "rows.csv", reading={"wanted": ["w"]})


def test_kept_columns_serve_later_commands(run):
    table().to_csv("rows.csv", index=False)
    expected = run("fit rows.csv --keep-columns kept -o model.json").partition("\n")[2]
    [columns] = Path("kept").glob("columns-*")
    assert run(f"fit rows.csv --keep-columns kept {SMALL}").partition("\n")[2] == expected
    assert columns.exists()
    answers, scores, folds = (run(f"{one} rows.csv") for one in ("predict model.json", "evaluate model.json", "cv"))
    Path("rows.csv").unlink()
    assert run("fit kept").partition("\n")[2] == run(f"fit kept {SMALL}").partition("\n")[2] == expected
    assert (run("predict model.json kept"), run("evaluate model.json kept")) == (answers, scores)
    assert [line for line in run("cv kept").splitlines() if "rror" in line] == [
        line for line in folds.splitlines() if "rror" in line
    ]


@pytest.mark.parametrize(
    ("learner", "settings"), [("c45", {}), ("forest", {"n_estimators": 6, "importance": "permutation"})]
)
def test_a_cluster_gives_the_same_model(client, scratch, learner, settings):
    frame = table()
    here, there = (tw.fit("y ~ .", frame, learner, client=one, scratch=scratch, **settings) for one in (None, client))
    here.save("here.json"), there.save("there.json")
    assert_close(*(json.loads(Path(name).read_text()) for name in ("there.json", "here.json")))


def test_the_command_fits_on_a_scheduler(client, run):
    table().to_csv("rows.csv", index=False)
    assert run(f"fit rows.csv --holdout 0.2 {SMALL} --scheduler", client.scheduler.address) == run(
        "fit rows.csv --holdout 0.2"
    )


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(fitting, "LEAST_DOUBTFUL_BYTES", 0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**12))
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: SimpleNamespace(available=500_000))


@pytest.mark.usefixtures("little_memory")
def test_a_table_too_large_for_its_container_goes_on_disk_by_itself(caplog, scratch):
    table().to_parquet("rows.parquet")
    expected = tw.fit("y ~ .", "rows.parquet", memory_limit="none").to_text()
    assert "on disk" not in caplog.text
    for data in ("rows.parquet", table()):
        caplog.clear()
        assert tw.fit("y ~ .", data, scratch=scratch).to_text() == expected
        assert "so it works on disk" in caplog.text
    with pytest.raises(tw.TreewrightError, match=r"is free\. forest needs its table in memory.* 'none'"):
        tw.fit("y ~ .", "rows.parquet", "forest")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learner forest", "forest needs its table in memory. Use one of"),
        ("--learner c50 --set trials=5", "setting trials needs the table in memory"),
        ("--learner cart --set cv=5", "setting cv needs the table in memory"),
        ("--learner c50 --set min_case=5", "Did you mean 'min_cases'"),
        ("-o nowhere/model.json", "Cannot write nowhere"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_reading(run, options, message):
    with pytest.raises(SystemExit, match=message):
        run(f"fit absent.csv {SMALL} {options}")


@pytest.mark.parametrize(
    ("size", "count"),
    [("2GB", 2e9), ("1.5 GiB", 1.5 * 2**30), ("16mb", 16e6), ("4G", 4e9), (3e6, 3e6), ("5000000", 5e6)],
)
def test_sizes_are_read_as_people_write_them(size, count):
    assert resources.bytes_in(size) == count


@pytest.mark.parametrize("size", ["2", "lots", "", "-1GB", "2 GBs", 0, True, float("nan"), float("inf"), [1]])
def test_a_size_that_is_no_limit_is_refused(size):
    with pytest.raises(tw.TreewrightError, match="as a memory limit"):
        tw.fit("Species ~ .", tw.example("iris"), memory_limit=size)


def test_scratch_avoids_a_temporary_folder_that_is_held_in_memory(monkeypatch, tmp_path, caplog):
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=tmp_path / "ram", fstype="tmpfs"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "ram" / "mine"))
    monkeypatch.setattr(resources, "LASTING_TEMPORARY_FOLDER", str(tmp_path))
    assert (resources.scratch_parent(None), caplog.text) == (tmp_path, "")
    assert resources.scratch_parent("ram") == Path("ram")
    assert "held in memory" in caplog.text


def strange_rows(numeric):
    """Late rows hold classes and categories that no model has seen, and a whole piece has no known target."""
    frame = table(1, numeric=numeric)
    frame.loc[1000:2500, "y"] = None
    frame.loc[[3000, 5990], "town"] = "new", "newer"
    if not numeric:
        frame.loc[[3000, 5990, 5991], "y"] = "zebra", "aardvark", "zebra"
    return frame


@pytest.mark.parametrize(
    ("learner", "numeric"), [("c45", False), ("c50-rules", False), ("forest", False), ("cart", True)]
)
@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_streamed_rows_get_the_same_answers_scores_and_notices(run, caplog, learner, numeric, name):
    settings = {"n_estimators": 5} if learner == "forest" else {}
    tw.fit("y ~ . - w", table(0, 1500, numeric), learner, **settings).save("model.json")
    strange_rows(numeric).to_csv("rows.csv", index=False), strange_rows(numeric).to_parquet("rows.parquet")
    costs = "" if numeric else "--cost zebra:c0=7"
    for command in (
        "predict model.json {} --keep w",
        "evaluate model.json {} --json",
        f"evaluate model.json {{}} --json --weights w {costs}",
    ):
        said = []
        for limit in ("", SMALL):
            caplog.clear()
            printed = run(f"{command.format(name)} {limit}")
            said.append([json.loads(printed) if "--json" in command else printed, notices_in(caplog)])
        assert_close(said[1], said[0])


@pytest.mark.parametrize("numeric", [False, True])
def test_a_path_is_streamed_in_python(monkeypatch, numeric):
    monkeypatch.setattr("treewright.scale.streaming.USUAL_LIMIT", 10**6)
    estimator, rows = tw.fit("y ~ . - w", table(0, 1500, numeric), "cart"), strange_rows(numeric)
    rows.to_csv("rows.csv", index=False)
    for method in ("predict", "apply") if numeric else ("predict", "apply", "predict_proba"):
        np.testing.assert_array_equal(getattr(estimator, method)("rows.csv"), getattr(estimator, method)(rows))
    found, expected = (tw.evaluate(estimator, data, sample_weight="w") for data in ("rows.csv", rows))
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
    assert_close(found.to_dict(), expected.to_dict())


def test_merged_scores_do_not_grow_with_the_rows():
    frame = random_table(0, 2000)
    model, rows = tw.fit("y ~ .", frame, "cart").model_, Labelled(as_frame(frame))
    merged = on_pieces(model, [rows] * 50, keeps_rows=False)
    assert len(merged.scores.truth) <= 3 * model.tree.n_leaves
    np.testing.assert_array_equal(merged.scores.confusion, 50 * on_rows(model, rows).scores.confusion)
    assert Evaluation(merged).auc == pytest.approx(Evaluation(on_rows(model, rows)).auc)


def test_a_fit_with_its_summary_stays_within_the_budget(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600_000, 3)).round(2), columns=list("abc"))
    frame = frame.assign(id=range(len(frame)), y=np.where(frame["a"] + frame["b"] > 0, "up", "down"))
    frame.to_parquet("rows.parquet"), frame[:50_000].to_parquet("few.parquet")
    command = "--learner cart --holdout 0.4 --memory-limit 8MB --scratch scratch"
    run(f"fit few.parquet {command}")
    tracemalloc.start()
    try:
        assert "On 240,000 test rows" in run(f"fit rows.parquet {command}")
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()


def test_a_bad_row_deep_in_the_file_is_named_and_nothing_is_lost(run):
    frame = table()
    tw.fit("y ~ . - w", frame).save("model.json")
    frame.assign(w=frame["w"].mask(frame.index == 5500, -1)).to_csv("weights.csv", index=False)
    frame.assign(dense=frame["dense"].astype(object).mask(frame.index == 5500, "oops")).to_csv("bad.csv", index=False)
    Path("old").write_text("as it was")
    for command, message in {
        "predict model.json bad.csv -o old": "5,?502.*oops|oops.*5,?502",
        "fit weights.csv --test bad.csv -o old": "oops",
        "fit weights.csv --weights w -o old": "row 5,501",
        "evaluate model.json weights.csv --weights w": "row 5,501",
    }.items():
        with pytest.raises(SystemExit, match=message):
            run(f"{command} {SMALL}")
    assert Path("old").read_text() == "as it was"
    assert not list(Path().glob(".*.part"))


def started(arguments, **options):
    command = [sys.executable, "-m", "treewright", *f"{arguments} {SMALL}".split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGINT, "interrupted."), (signal.SIGTERM, "stopped by SIGTERM.")]
)
def test_a_signal_leaves_no_scratch_files_and_no_model(scratch, number, words):
    options = {"stdin": subprocess.PIPE, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with started("fit - -o model.json", **options) as process:
        while not list(scratch.glob("*/columns/*")) and process.poll() is None:
            time.sleep(0.05)
        assert {path.stat().st_mode & 0o077 for path in scratch.rglob("*")} == {0}
        process.send_signal(number)
        assert process.stderr.read().strip() == f"treewright: {words}"
        assert process.wait() == 128 + number
    assert os.listdir() == ["scratch"]  # noqa: PTH208


def test_a_full_disk_is_named_and_leaves_nothing():
    table(n_rows=40_000).to_parquet("rows.parquet")
    for most in (100_000, 1_000_000):
        full = {"preexec_fn": lambda most=most: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))}
        with started("fit rows.parquet -o model.json", **full) as process:
            assert "Free some space there" in process.stderr.read().splitlines()[-1]
            assert process.wait() == 1
    assert not Path("model.json").exists()


def test_running_out_of_memory_points_to_the_limit(run, monkeypatch):
    monkeypatch.setattr("treewright.cli.fitting.fit_table", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(SystemExit, match=r"out of memory\. Give a --memory-limit"):
        run("fit iris.csv")


def test_a_pipe_is_answered_even_where_nothing_can_be_written(run, monkeypatch):
    def nowhere():
        raise FileNotFoundError("No usable temporary directory found")

    run("fit iris.csv -o model.json")
    expected = run("predict model.json iris.csv")
    with Path("iris.csv").open() as rows, monkeypatch.context() as patch:
        patch.setattr("sys.stdin", rows), patch.setattr("tempfile.gettempdir", nowhere)
        assert run("predict model.json -") == expected
