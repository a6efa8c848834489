"""Hot loops written once, which run in the interpreter for small jobs and through Numba for large ones."""

from treewright.runtime.budget import Budget
from treewright.runtime.kernels import Array, kernel, prefetch, signed, trailing_zeros, unsigned
from treewright.runtime.mapping import Empty, transient
from treewright.runtime.runner import Runner

__all__ = [
    "Array",
    "Budget",
    "Empty",
    "Runner",
    "kernel",
    "prefetch",
    "signed",
    "trailing_zeros",
    "transient",
    "unsigned",
]
