"""Hot loops written once, which run in the interpreter for small jobs and through Numba for large ones."""

from treewright.kernels.budget import Budget
from treewright.kernels.mapping import Empty, transient
from treewright.kernels.registry import Array, kernel, prefetch, signed, trailing_zeros, unsigned
from treewright.kernels.runner import Runner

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
