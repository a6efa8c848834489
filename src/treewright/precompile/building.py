"""Compiling many variants into a folder, on all cores."""

import multiprocessing
import os
import sys
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from treewright.runtime.cache import SUFFIX, file_name, read_code, write_code
from treewright.runtime.runner import thread_count
from treewright.runtime.variants import Variant


def build(variants: Collection[Variant], folder: Path) -> None:
    """Make a folder hold these variants and no others. Any that was compiled before is only copied."""
    wanted = set(map(file_name, variants))
    for path in folder.glob(f"*{SUFFIX}"):
        if path.name not in wanted:
            path.unlink()
    missing = []
    for variant in variants:
        if (code := read_code(variant)) is None:
            missing.append(variant)
        else:
            write_code(variant, code, folder)

    n_ready = len(variants) - len(missing)
    print(f"{n_ready} of {len(variants)} kernels are ready.", file=sys.stderr)
    with ProcessPoolExecutor(thread_count(-1), multiprocessing.get_context("spawn"), _forget_this_processor) as pool:
        for task in as_completed([pool.submit(_compile, family, folder) for family in _families(missing)]):
            n_ready += task.result()
            print(f"{n_ready} of {len(variants)} kernels are ready.", file=sys.stderr)


def _families(variants: list[Variant]) -> list[list[Variant]]:
    """Group the variants of one learner or stage, so that the kernels that they share are compiled once.

    The slowest families come first. A variant takes longer the more arrays it is given.
    """
    families = defaultdict(list)
    for variant in variants:
        first = variant.types[0]
        owner = first[0] if isinstance(first, tuple) and isinstance(first[0], type) else variant.kernel
        families[tuple(owner.__module__.split(".")[:3])].append(variant)
    return sorted(families.values(), key=lambda family: -sum(len(str(variant)) for variant in family))


def _forget_this_processor() -> None:
    """Numba would tune its own helpers, which become part of the kernels, for the machine that builds them."""
    os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")


def _compile(variants: list[Variant], folder: Path) -> int:
    from treewright.runtime.compiler import machine_code

    for variant in variants:
        code, is_portable = machine_code(variant)
        if not is_portable:
            raise TypeError(f"{variant.kernel.__name__} allocates memory or holds an address, and so cannot be kept.")
        write_code(variant, code, folder)
    return len(variants)
