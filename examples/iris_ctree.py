"""Iris with a conditional inference tree, on the 70/30 split of R's well-known walk-through.

Run it as: python examples/iris_ctree.py
"""

from pathlib import Path

import pandas as pd

import treewright as tw

train, test = (tw.read(Path(__file__).with_name(f"iris-{part}.csv")) for part in ("train", "test"))
tree = tw.fit("Species ~ Sepal.Length + Sepal.Width + Petal.Length + Petal.Width", train, learner="ctree")
print(tree.to_text())

tables = {}
for name, rows in (("training", train), ("test", test)):
    tables[name] = pd.crosstab(tree.predict(rows), rows["Species"], rownames=["predicted"])
    print(f"\n{round(tree.score(rows) * len(rows))} of {len(rows)} {name} rows are right:\n{tables[name]}")
