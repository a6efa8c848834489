"""The work of ``treewright prune``."""

import json
from collections.abc import Sequence
from pathlib import Path

from treewright.cli.pairs import parse_settings
from treewright.cli.reading import Reader, files_of
from treewright.errors import TreewrightError, notice
from treewright.files import refuse_overwriting
from treewright.learn.registry import load_checked
from treewright.learn.reviewing import pruned_model, pruning_path
from treewright.model.storage import save_model
from treewright.show.models import brief_text, change_text
from treewright.show.printing import records
from treewright.show.tables import records_text


def run_prune(
    model_path: Path,
    data: Path | None,
    method: str,
    pairs: Sequence[str],
    lists_path: bool,
    weights: str | None,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    """Prune a saved tree and say what changed, or list its cost-complexity path."""
    refuse_overwriting(output, model_path, *files_of(data))
    model, options = load_checked(model_path), parse_settings(pairs)
    rows = None if data is None else reader.labelled(data, model.schema, weights)
    if lists_path:
        if output is not None or method != "ccp" or options.keys() - {"cv"}:
            raise TreewrightError("--path only lists the trees of 'ccp'. Give it no -o, and no option but cv.")
        columns = {name: values.tolist() for name, values in pruning_path(model, rows, options.get("cv")).items()}
        trees = records(columns)
        print(json.dumps(trees, indent=2) if as_json else records_text(trees))
        return
    if isinstance(options.get("nodes"), int):
        options["nodes"] = [options["nodes"]]
    smaller = pruned_model(model, method, options, rows)
    change = smaller.metadata["pruning"][-1]
    if output is not None:
        save_model(smaller, output)
    summary = change_text(change, model.schema.target.is_numeric)
    print(json.dumps(change, indent=2) if as_json else f"{brief_text(smaller)}\n\n{summary}")
    notice("Nothing was saved: give -o." if output is None else f"Saved the model in {output}.")
