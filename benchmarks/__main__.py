import argparse
import platform
from importlib.metadata import version

from benchmarks.c50 import c50
from benchmarks.cases import CASES, PUBLIC_DATA
from benchmarks.commands import first_runs, starting, whole_commands
from benchmarks.compact import compact, compact_exact, compact_speed
from benchmarks.exports import exporting
from benchmarks.judging import comparing, cross_validating
from benchmarks.large import large, on_clusters
from benchmarks.limited import limited
from benchmarks.local import local_c45, local_errors
from benchmarks.memory import memory
from benchmarks.pictures import pictures
from benchmarks.r_peers import cart, ctree, forests
from benchmarks.reading import reading
from benchmarks.rules import c45_rules
from benchmarks.segments import editing, segmenting
from benchmarks.speed import fitting, predicting
from benchmarks.tenfold import tenfold
from treewright.runtime.runner import thread_count

TABLES = {
    "compact": compact,
    "compact-speed": compact_speed,
    "compact-exact": compact_exact,
    "fit": fitting,
    "limited": limited,
    "tenfold": tenfold,
    "predict": predicting,
    "segments": segmenting,
    "edits": editing,
    "cart": cart,
    "ctree": ctree,
    "forest": forests,
    "rules": c45_rules,
    "local": local_c45,
    "local-errors": local_errors,
    "cv": cross_validating,
    "compare": comparing,
    "c50": c50,
    "commands": whole_commands,
    "exports": exporting,
    "memory": memory,
    "start": starting,
    "first": first_runs,
    "reading": reading,
    "pictures": pictures,
    "large": large,
    "cluster": on_clusters,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time treewright beside its peers.")
parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
arguments = parser.parse_args()

versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "scikit-learn", "ydf"))
print(f"{platform.machine()}, {thread_count(None)} cores, Python {platform.python_version()}, {versions}")
if "adult" not in CASES:
    print(f"letter, shuttle and adult are left out: they are not in {PUBLIC_DATA}. Set TREEWRIGHT_DATA.")
for table in arguments.tables:
    TABLES[table](arguments.cases)
