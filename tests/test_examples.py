import runpy
import sys
from pathlib import Path

import pytest
from support import SHARED, needs_shared

import treewright as tw

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_iris_with_ctree(capsys):
    tables = runpy.run_path(str(EXAMPLES / "iris_ctree.py"))["tables"]
    assert tables["training"].to_numpy().tolist() == [[40, 0, 0], [0, 37, 3], [0, 1, 31]]
    assert tables["test"].to_numpy().tolist() == [[10, 0, 0], [0, 12, 2], [0, 0, 14]]
    text = capsys.readouterr().out
    for part in [
        "108 of 112",
        "36 of 38",
        "splits on Petal.Width, p = 1.06e-11",
        "p = 0.0259",
        "5) Petal.Length <= 4.4",
    ]:
        assert part in text


@needs_shared
def test_car_with_cart(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(SHARED / "data/car/car.data")])
    trees = runpy.run_path(str(EXAMPLES / "car_cart.py"))["trees"]
    assert "one-hot: 20 leaves, depth 7, 1678 of 1728 right" in capsys.readouterr().out
    assert len(trees["one-hot"].model_.tree) == 39
    assert " in {" in trees["raw"].to_text()


def test_the_weather_has_the_gains_that_quinlans_paper_gives():
    weather = tw.example("weather")
    gains = tw.fit("class ~ .", weather, "id3").splits(weather).set_index("column")["gain"].to_dict()
    # The paper subtracts figures that it has already cut to three decimals.
    expected = {"outlook": 0.246, "temperature": 0.029, "humidity": 0.151, "windy": 0.048}
    assert gains == pytest.approx(expected, abs=1e-3)
