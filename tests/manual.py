"""Running a page of the manual as its reader would. docs/contributing.md lists the kinds of block."""

import io
import re
import shlex
import sys
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple
from unittest import mock

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    line: int
    language: str
    file: str | None
    text: str


class Screen(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), "utf-8", newline="", write_through=True)

    def getvalue(self):
        return self.buffer.getvalue().decode()


def blocks_of(page):
    for fence in FENCE.finditer(page):
        title = re.search(r'title="(.*)"', fence[2])
        yield Block(page.count("\n", 0, fence.start()) + 1, fence[1], title and title[1], fence[3])


def shown_and_real(page):
    """Run a page's blocks in order, in the present folder. Yield each that shows something, with the real thing."""
    names, printed = {"__name__": "__main__"}, ""
    for block in blocks_of(page):
        if block.file:
            yield block, Path(block.file).read_text("utf-8")
        elif block.text.startswith("$ "):
            yield block, transcript(block.text)
        elif block.language == "python":
            with redirect_stdout(Screen()) as output:
                exec(compile("\n" * block.line + block.text, "page", "exec"), names)
            printed = output.getvalue()
        elif block.language == "sh" or block.text.startswith("treewright "):
            with redirect_stdout(Screen()) as output:
                for line in block.text.replace("\\\n", "").splitlines():
                    run(line)
            printed = output.getvalue()
        else:
            yield block, printed


def agrees(shown, real):
    """``...`` stands for anything, and the amount of white space does not count."""
    parts = (re.escape("".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(".*?".join(parts), "".join(real.split())) is not None


def run(line):
    """The project's commands run in this process, which is quicker. Those that install or build are only looked up."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "make":
        assert re.search(rf"(?m)^{arguments[0]}:", (ROOT / "Makefile").read_text("utf-8"))
    elif program == "pip":
        assert arguments[0] == "install"
        for extras in re.findall(r"\[(.*)]", line):
            assert set(extras.split(",")) <= set(PROJECT["optional-dependencies"])
    else:
        resolve_name(PROJECT["scripts"][program])(arguments)


class Typist(io.StringIO):
    """A terminal's input. It answers a prompt with what follows the same prompt in a transcript."""

    def __init__(self, lines, screen):
        super().__init__()
        self.lines, self.screen = iter(lines), screen

    def isatty(self):
        return True

    def readline(self):
        prompt = self.screen.getvalue().rpartition("\n")[2]
        answer = next(line for line in self.lines if line.startswith(prompt)).removeprefix(prompt)
        print(answer, file=self.screen)
        return f"{answer}\n"


def transcript(shown):
    command, *lines = shown.splitlines()
    screen = Screen()
    with redirect_stdout(screen), redirect_stderr(screen), mock.patch.object(sys, "stdin", Typist(lines, screen)):
        print(command)
        try:
            run(command.removeprefix("$ "))
        except SystemExit as end:
            print(end.code)
    return screen.getvalue()
