"""Figures and values as C5.0's report writes them."""

from datetime import timedelta

import numpy as np

from treewright.data.readers.c45.names import Names
from treewright.data.schema import EPOCH, Schema

LINE_WIDTH = 80


def weight_text(weight: float) -> str:
    """To one decimal, rounded from 32 bits."""
    return f"{round(float(np.float32(10) * np.float32(weight))) / 10:.1f}".removesuffix(".0")


class Vocabulary:
    """The names of a model's columns, levels and classes, and the way that each column's numbers are written."""

    def __init__(self, schema: Schema, names: Names) -> None:
        self.columns = schema.columns
        self.classes = [str(label) for label in schema.target.classes]
        self.forms = [attribute.form for attribute in names.usable]

    def levels(self, column: int, codes: list[int] | tuple[int, ...]) -> list[str]:
        return [str(self.columns[column].levels[code]) for code in codes]

    def number(self, column: int, value: float) -> str:
        form = self.forms[column]
        if form == "continuous":
            return f"{value:.7g}"
        day, _, time = (EPOCH + timedelta(seconds=round(value))).isoformat().replace("-", "/").partition("T")
        return {"date": day, "time": time}.get(form, f"{day} {time}")

    def short_set(self, column: int, codes: list[int] | tuple[int, ...]) -> str | None:
        """The words for one value, or for a run of ordered ones."""
        described, values = self.columns[column], self.levels(column, codes)
        if len(values) == 1:
            return f"{described.name} = {values[0]}"
        if described.ordered and values and codes[-1] - codes[0] < len(codes):
            return f"{described.name} in [{values[0]}-{values[-1]}]"
        return None
