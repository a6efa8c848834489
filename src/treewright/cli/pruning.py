"""``treewright prune``."""

import json
from dataclasses import dataclass
from pathlib import Path

from treewright.allowed import FOLDS
from treewright.cli.reading import Reader, files_of
from treewright.cli.settings import parse_settings
from treewright.data.frames import as_frame
from treewright.errors import TreewrightError, notice
from treewright.files import refuse_overwriting
from treewright.learn.registry import load_checked
from treewright.learn.reviewing import Labelled, pruned_model, pruning_path
from treewright.model.storage import save_model
from treewright.show.models import brief_text, change_text
from treewright.show.tables import records_text


@dataclass(frozen=True)
class PruneRequest:
    model: Path
    data: Path | None
    method: str
    options: tuple[str, ...]
    path: bool
    weights: str | None
    reader: Reader
    output: Path | None
    as_json: bool


def run_prune(request: PruneRequest) -> None:
    refuse_overwriting(request.output, request.model, *files_of(request.data))
    model, options, rows = load_checked(request.model), parse_settings(request.options), None
    if request.data is not None:
        rows = Labelled(as_frame(request.reader.read(request.data, model.schema).frame), weights=request.weights)
    if request.path:
        if request.output is not None or request.method != "ccp" or options.keys() - {"cv"}:
            raise TreewrightError("--path only lists the trees of 'ccp'. Give it no -o, and no option but cv.")
        FOLDS.or_none().require("cv", options.get("cv"))
        columns = {name: values.tolist() for name, values in pruning_path(model, rows, options.get("cv")).items()}
        records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        print(json.dumps(records, indent=2) if request.as_json else records_text(records))
        return
    if "nodes" in options and isinstance(options["nodes"], int):
        options["nodes"] = [options["nodes"]]
    smaller = pruned_model(model, request.method, options, rows)
    change = smaller.figures["pruning"][-1]
    if request.output is not None:
        save_model(smaller, request.output)
    summary = change_text(change, model.schema.target.is_numeric)
    print(json.dumps(change, indent=2) if request.as_json else f"{brief_text(smaller)}\n\n{summary}")
    notice("Nothing was saved: give -o." if request.output is None else f"Saved the model in {request.output}.")
