"""``treewright export``."""

import sys
from collections.abc import Sequence
from pathlib import Path

from treewright.errors import TreewrightError, notice
from treewright.export.formats import export_text
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import load_checked


def run_export(
    model: Path,
    to: str,
    dialect: str | None,
    table: str | None,
    keep: Sequence[str],
    columns: Sequence[str],
    output: Path | None,
) -> None:
    refuse_overwriting(output, model)
    if unpaired := [pair for pair in columns if "=" not in pair]:
        raise TreewrightError(f"--column {unpaired[0]} gives only one name. Write MODEL_NAME=TABLE_NAME.")
    renamed = dict(pair.rsplit("=", 1) for pair in columns)
    text = export_text(load_checked(model), to, dialect=dialect, table=table, keep=keep, columns=renamed)
    if output is None:
        # The terminal's encoding may lack a category's letters, and any stand-in for them would change the answers.
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(output) as stream:
        stream.write(text.encode())
    notice(f"Wrote {output}.")
