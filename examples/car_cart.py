"""Is a car acceptable? CART with scikit-learn's limits, on one-hot columns and on the raw table.

The data is Bohanec and Rajkovic's Car Evaluation, from the UCI repository: six attributes and then the class.
Run it as: python examples/car_cart.py path/to/car.data
"""

import sys

import pandas as pd

import treewright as tw

names = ["buying", "maint", "doors", "persons", "lug_boot", "safety", "class"]
cars = pd.read_csv(sys.argv[1], names=names, dtype=str, skipinitialspace=True)
X, acceptable = cars.drop(columns="class"), (cars["class"] != "unacc").rename("acceptable")
limits = {"criterion": "entropy", "max_depth": 7, "min_samples_split": 20, "min_samples_leaf": 10, "cp": None}

trees = {}
for name, columns in (("one-hot", pd.get_dummies(X, dtype=int)), ("raw", X)):
    tree = trees[name] = tw.CARTClassifier(**limits).fit(columns, acceptable)
    right = round(tree.score(columns, acceptable) * len(cars))
    print(f"{name}: {tree.get_n_leaves()} leaves, depth {tree.get_depth()}, {right} of {len(cars)} right")

print(f"\n{trees['raw'].prune('merge').to_text()}")
