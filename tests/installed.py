"""Check that an installed wheel has all its kernels, and runs them without a compiler. This is a script, not a test."""

import sys

import numpy as np
import pandas as pd

import treewright as tw
from treewright.learn.registry import LEARNERS
from treewright.precompile.rehearsal import needed_variants
from treewright.runtime.cache import BUILT, file_name

assert BUILT.parents[2].name != "src", "This is the checkout, and not an installed wheel."
assert {path.name for path in BUILT.iterdir()} == set(map(file_name, needed_variants()))
table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 5)), columns=list("abcde"))
table["y"] = table["a"] + table["b"] > 0
for name in LEARNERS:
    accuracy = tw.fit("y ~ .", table, name).score(table[:300])
    print(f"{name}: {accuracy:.0%}")
    assert accuracy > 0.8
assert "numba" not in sys.modules
