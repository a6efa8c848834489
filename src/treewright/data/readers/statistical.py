"""The files of SAS, SPSS and Stata, with their value labels."""

import io
from pathlib import Path
from typing import Any

from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS
from treewright.data.schema import Column
from treewright.errors import TreewrightError, listing

# By suffix: the program, and pyreadstat's function.
FORMATS = {".sas7bdat": ("SAS", "read_sas7bdat"), ".xpt": ("SAS", "read_xport"), ".dta": ("Stata", "read_dta")}
FORMATS |= {".sav": ("SPSS", "read_sav"), ".zsav": ("SPSS", "read_sav"), ".por": ("SPSS", "read_por")}
# Packed rows of a few values take about a byte for each cell, and zlib packs those further.
MOST_CELLS_IN_BYTE = 200


def statistical_frame(content: bytes, suffix: str, catalog: Path | None, job: Job) -> Any:
    """Read a file of SAS, SPSS or Stata as a pandas frame. SAS keeps its value labels in a ``catalog``."""
    program, function = FORMATS[suffix]
    try:
        import pyreadstat
    except ImportError:
        raise TreewrightError(
            f'Reading the files of {program} needs pyreadstat. Install it with: pip install "treewright[stats]"'
        ) from None
    job.form.append(program)
    options: dict[str, Any] = {"encoding": job.options.encoding} if job.options.encoding and suffix != ".por" else {}
    try:
        _, header = getattr(pyreadstat, function)(io.BytesIO(content), metadataonly=True, **options)
        job.check_target(header.column_names)
        if (header.number_rows or 0) * header.number_columns > max(MOST_CELLS, MOST_CELLS_IN_BYTE * len(content)):
            raise ValueError("it declares far more cells than it can hold")
        frame, header = getattr(pyreadstat, function)(io.BytesIO(content), dates_as_pandas_datetime=True, **options)
        labels = header.variable_value_labels
        if catalog is not None:
            formats = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
            labels = {name: formats[own] for name, own in header.variable_to_label.items() if own in formats}
    except TreewrightError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, LookupError) as error:
        raise TreewrightError(
            f"Cannot read {job.source} as a file of {program} ({error}). Save it again, or name its encoding, as in "
            f"{job.options.spell('encoding', 'cp1252')}."
        ) from None
    declared = job.declared_kinds(list(frame))
    for name, own in labels.items():
        said = declared.get(name)
        if (said.kind if isinstance(said, Column) else said) != "number":
            frame[name] = _labelled(frame[name], own, said, header.variable_measure.get(name), job)
    return frame


def _labelled(codes: Any, labels: dict[Any, str], said: str | Column | None, measure: str | None, job: Job) -> Any:
    """Codes become categories if each has a label. A quantity may have labels for a few values, such as its ends."""
    unknown = job.options.missing
    is_unknown = [code for code, label in labels.items() if {label, str(code).removesuffix(".0")} & set(unknown)]
    codes = codes.mask(codes.isin([*is_unknown, ""]))
    present = set(codes.dropna())
    if said is None and codes.dtype.kind in "fi" and measure != "nominal" and not present <= labels.keys():
        if special := [labels[code] for code in sorted(present & labels.keys())]:
            override = job.options.spell("missing", special[0])
            job.note(
                f"kept as numbers, though some stand for {listing(special)}. {override} makes one unknown.", codes.name
            )
        return codes
    known = sorted(present | labels.keys() - set(is_unknown), key=lambda code: (isinstance(code, str), code))
    names = {code: labels.get(code) or str(code).removesuffix(".0") for code in known}
    is_ordered = measure == "ordinal" or said == "ordered"
    import pandas as pd

    return pd.Categorical(codes.map(names), list(dict.fromkeys(names.values())), is_ordered)
