"""A MkDocs hook that writes the reference pages from the code, in place of each page's marker."""

import contextlib
import dataclasses
import functools
import inspect
import io
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

import treewright as tw
from treewright.cli.main import app
from treewright.learn.registry import LEARNERS
from treewright.learn.settings import ClassSettings, Settings, TreeSettings, fields_of

ROOT = Path(__file__).parents[2]
PUBLIC = [getattr(tw, name) for name in tw.__all__]
ESTIMATORS = [one for one in PUBLIC if hasattr(one, "_learner")]


def on_page_markdown(markdown: str, **_: Any) -> str:
    writers = {"api": api, "settings": settings, "commands": commands}
    return re.sub(r"<!-- generated: (\w+) -->", lambda marker: "\n".join(writers[marker[1]]()), markdown)


def api() -> Iterator[str]:
    functions = [one for one in PUBLIC if inspect.isfunction(one)]
    yield "## Functions\n"
    yield from (_entry(function.__name__, function) for function in functions)

    users: dict[tuple[str, Any], list[type]] = {}
    for estimator in ESTIMATORS:
        for member in _members(estimator):
            users.setdefault(member, []).append(estimator)
    for group in sorted(dict.fromkeys(map(tuple, users.values())), key=len, reverse=True):
        yield f"## {_heading(group)}\n"
        yield from (_entry(*member) for member in users if tuple(users[member]) == group)

    results = [get_type_hints(one)["return"] for one in (tw.evaluate, tw.cross_validate, tw.compare, tw.segments)]
    results += [get_type_hints(ESTIMATORS[0].explain)["return"]]
    for owner in results + [one for one in PUBLIC if one not in functions + ESTIMATORS]:
        yield f"## {owner.__name__}\n\n{_markdown(inspect.getdoc(owner))}\n"
        yield from (_entry(*member) for member in _members(owner) if member[0] != "blocks")


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties, without those of other libraries."""
    for name, member in inspect.getmembers(owner):
        function = member.func if isinstance(member, functools.cached_property) else getattr(member, "fget", member)
        if not name.startswith("_") and inspect.isfunction(function) and function.__module__.startswith("treewright"):
            yield name, member


def _entry(name: str, member: Any) -> str:
    call = ""
    if inspect.isfunction(member):
        parameters = inspect.signature(member).parameters.values()
        bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
        call = f"```python\n{name}{inspect.Signature(bare)}\n```\n\n"
    return f"### `{name}`\n\n{call}{_markdown(inspect.getdoc(member) or '')}\n"


def _markdown(docstring: str) -> str:
    """In a NumPy docstring's sections, a line at the margin names something, and the indented ones describe it."""
    summary, *sections = re.split(r"(?m)^(\w+)\n-+\n", docstring)
    for title, predictor in zip(sections[::2], sections[1::2], strict=True):
        items = re.sub(r"(?m)^(\S.*?)(?: : (.*))?$", _item, predictor)
        summary += f"\n**{title}**\n\n{items}"
    return summary


def _item(line: re.Match[str]) -> str:
    return f"- `{line[1]}`" + (f" (*{line[2]}*)" if line[2] else "")


def _heading(users: tuple[type, ...]) -> str:
    for kind in ("", "Classifier", "Regressor"):
        if set(users) == {one for one in ESTIMATORS if one.__name__.endswith(kind)}:
            return f"Every {kind.lower() or 'estimator'}"
    if set(users) == {one for one in ESTIMATORS if hasattr(one, "pruning_path")}:
        return "Estimators of one tree"
    return ", ".join(one.__name__ for one in users)


def settings() -> Iterator[str]:
    """Each setting is explained where it first appears."""
    explained: list[dataclasses.Field[Any]] = []

    def table(declared: type[Settings]) -> Iterator[str]:
        fields = fields_of(declared)
        own, others = [one for one in fields if one not in explained], [one for one in fields if one in explained]
        explained.extend(own)
        if own:
            yield "| Setting | Default | Effect | Takes |\n|---|---|---|---|"
        for field in own:
            doc, allowed = field.metadata["doc"], field.metadata["allowed"].words
            yield f"| `{field.name}` | `{field.default!r}` | {doc} | {allowed[0].upper()}{allowed[1:]} |"
        yield f"\nAs above: {_listed(others)}.\n" if others else ""

    for title, declared in {"Every learner": Settings, "Classes": ClassSettings, "One tree": TreeSettings}.items():
        yield f"## {title}\n"
        yield from table(declared)
    for learner in LEARNERS.values():
        yield f"## {learner.name}\n"
        for estimator in (one for one in ESTIMATORS if one._learner == learner.name):
            yield f"### {estimator.__name__}\n\n{estimator.__doc__.split('Parameters')[0]}"
            yield from table(learner.tasks[estimator._task])


def _listed(fields: Iterable[dataclasses.Field[Any]]) -> str:
    return ", ".join(f"`{field.name}={field.default!r}`" for field in fields)


def commands() -> Iterator[str]:
    """The options for reading files are the same in each command, so they are listed once."""
    text = app.generate_docs(output_format="markdown")
    reading = re.search(r"\*\*Reading files\*\*:(\n\n(?:.+\n)+)", text)
    link = "It also takes the [options for reading files](#options-for-reading-files).\n"
    yield text[text.index("## treewright ") :].replace(reading[0], link)
    yield f"\n## Options for reading files{reading[1]}"
    for name, function in tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"].items():
        if name != "treewright":
            with contextlib.redirect_stdout(io.StringIO()) as usage:
                resolve_name(function)(["-h"])
            yield f"## {name}\n\n```text\n{usage.getvalue()}```\n"
