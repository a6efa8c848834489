"""A large value that every task of a job reads."""

import pickle
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from treewright.runtime.runner import Runner

Value = TypeVar("Value")

ALIGNMENT = 64


class Shared(Generic[Value]):
    """A value for ``Runner.spread``. A cluster gets it through one scratch file, whose arrays each worker maps."""

    def __init__(self, value: Value, runner: Runner) -> None:
        self.__dict__["value"] = value
        if runner.budget is None or runner.budget.cluster is None:
            return
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [np.asarray(view) for view in (memoryview(outline), *(buffer.raw() for buffer in buffers))]
        # Two views of the same bytes, such as a table's values and its cells, are stored once.
        distinct = {(piece.ctypes.data, len(piece)): piece for piece in pieces}
        ends = np.cumsum([-(-size // ALIGNMENT) * ALIGNMENT for _, size in distinct]).tolist()
        spans = {key: slice(start, start + key[1]) for key, start in zip(distinct, [0, *ends], strict=False)}
        self._file = runner.budget.mapped(ends[-1], np.uint8)
        for key, piece in distinct.items():
            self._file[spans[key]] = piece
        self._spans = [spans[piece.ctypes.data, len(piece)] for piece in pieces]

    def __getstate__(self) -> dict[str, Any]:
        return {"_file": self._file, "_spans": self._spans}

    @cached_property
    def value(self) -> Value:
        """The value, which a worker reads from the file at first use."""
        outline, *buffers = (self._file[span].data for span in self._spans)
        return pickle.loads(outline, buffers=buffers)
