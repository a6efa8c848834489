"""The ``@kernel`` mark, and the primitives whose compiled form differs from their Python form."""

from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Mark a function, or a method of a named tuple, as one that compiled code may call.

    A kernel allocates nothing: its caller owns every array. That lets it be compiled without reference
    counting, which would otherwise cost more than the work at a small node.
    """
    KERNELS.append(function)
    return function


def unsigned(index: Any) -> Any:
    """Promise that an index is not negative, which spares a hot loop Numba's test for counting from the end."""
    return index


def signed(number: Any) -> int:
    """A 64-bit signed integer. Numba's ``int`` leaves a narrow or unsigned integer as it is."""
    return int(number)


def prefetch(array: Array, index: Any) -> None:
    """Ask for an item to be brought into the cache, without waiting for it."""


def trailing_zeros(word: Any) -> int:
    """The position of the lowest set bit."""
    bits = int(word)
    return (bits & -bits).bit_length() - 1
