"""The work of ``treewright edit``."""

import copy
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from treewright.cli.reading import Reader, files_of
from treewright.edit.editor import Editor
from treewright.edit.script import USAGE, Edit, edit_from, edits_in
from treewright.errors import TreewrightError, notice
from treewright.evaluation.splits import splits_at
from treewright.files import read_bytes, refuse_overwriting
from treewright.learn.registry import load_checked
from treewright.learn.reviewing import Labelled
from treewright.model.model import Model
from treewright.model.storage import save_model
from treewright.show.edits import edit_text, menu_text
from treewright.show.models import brief_text, model_text

MOST_SCRIPT_BYTES = 1 << 24
_HELP = "\n".join(
    [
        *(f"  {usage}" for verb, usage in USAGE.items() if verb != "renumber"),
        "  menu NODE    each column's best test there",
        "  show         the whole tree",
        "  undo         take back the last edit",
        "  done         save and stop; quit stops without saving",
    ]
)


def run_edit(
    model_path: Path,
    data: Path,
    scripts: Sequence[str],
    lines: Sequence[str],
    weights: str | None,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    """Edit a saved tree by scripts and by ``lines``, or by what a person types if there are none."""
    files = [Path(script) for script in scripts if not _is_an_edit(script)]
    refuse_overwriting(output, model_path, *files_of(data), *files)
    edits = [*(one for script in scripts for one in _edits_of(script)), *((line, edit_from(line)) for line in lines)]
    if not (scripts or lines or sys.stdin.isatty()):
        raise TreewrightError("There are no edits. Give a file of them, or options such as --split and --recount.")
    if not (scripts or lines) and output is None:
        raise TreewrightError("Give -o, the file to save the edited model in, so that what you type is not lost.")
    model = load_checked(model_path)
    rows = reader.labelled(data, model.schema, weights)
    editor = Editor(model, rows)
    for place, edit in edits:
        try:
            editor.apply(edit)
        except TreewrightError as error:
            raise TreewrightError(f"{place}: {error} Nothing was saved.") from None
    edited = editor.model if scripts or lines else _typed_edits(editor, rows)
    if edited is None:
        notice("Nothing was saved.")
        return
    if output is not None:
        save_model(edited, output)
    entries = edited.metadata.get("edits", [])[len(model.metadata.get("edits", [])) :]
    print(json.dumps(entries, indent=2) if as_json else "\n".join([brief_text(edited), "", *map(edit_text, entries)]))
    notice("Nothing was saved: give -o." if output is None else f"Saved the model in {output}.")


def _is_an_edit(script: str) -> bool:
    return next(iter(script.lower().split()), "") in USAGE and not Path(script[:200]).is_file()


def _edits_of(script: str) -> Iterator[tuple[str, Edit]]:
    if _is_an_edit(script):
        return iter([(script, edit_from(script))])
    try:
        return edits_in(read_bytes(script, MOST_SCRIPT_BYTES).decode("utf-8-sig"), script)
    except UnicodeDecodeError:
        raise TreewrightError(f"{script} is not text in UTF-8. Save it so.") from None


def _typed_edits(editor: Editor, rows: Labelled) -> Model | None:
    """Take edits one by one, each by the numbers on the screen. ``None`` if the person quits."""
    history = [editor]
    print(f"{brief_text(editor.model)}\n\n{_HELP}", file=sys.stderr)
    while True:
        print("edit> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline() or "done"
        verb, _, rest = line.strip().lower().partition(" ")
        if verb in ("done", "quit"):
            return history[-1].model if verb == "done" else None
        try:
            print(_carry_out(verb, rest, line, history, rows), file=sys.stderr)
        except TreewrightError as error:
            print(error, file=sys.stderr)


def _carry_out(verb: str, rest: str, line: str, history: list[Editor], rows: Labelled) -> str:
    """Do what one line says, and return the answer to it."""
    model = history[-1].model
    if verb in ("", "help", "?"):
        return _HELP
    if verb == "show":
        return model_text(model)
    if verb == "menu":
        return menu_text(splits_at(model, rows, int(rest) if rest.strip().isdecimal() else rest or 1), model)
    if verb == "undo":
        if len(history) == 1:
            return "There is nothing to undo."
        history.pop()
        return brief_text(history[-1].model)
    editor = copy.copy(history[-1])
    entry = editor.apply(edit_from(line))
    editor.apply(Edit("renumber"))
    history.append(editor)
    return f"{brief_text(editor.model)}\n\n{edit_text(entry) if entry else ''}"
