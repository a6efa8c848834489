"""Feeds damaged files to the parsers. Each must give a result or a TreewrightError, and soon.

Case n of a parser is the same in every run: ``make fuzz ARGS="csv --first 123 --cases 1"`` repeats one.
"""

import argparse
import contextlib
import faulthandler
import functools
import gzip
import io
import itertools
import json
import logging
import os
import random
import re
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from support import DATA, random_table

import treewright as tw
from treewright.classic import c45_command, c45_rules_command
from treewright.classic.c45_files import load_rules, load_tree
from treewright.data.formula import select
from treewright.data.readers import delimited
from treewright.data.readers.c45 import cases as c45_cases
from treewright.data.readers.c45.names import parse_costs, parse_names
from treewright.data.readers.c45.scanning import scan_cases
from treewright.data.readers.c45.tokens import lines_of
from treewright.data.readers.options import Options
from treewright.learn.registry import LEARNERS
from treewright.model.model import outcome_on
from treewright.runtime import Runner
from treewright.scale.folder import store

MOST_SECONDS = 300
# Making the samples needs no compiled learner.
INTERPRETED = mock.patch.dict(os.environ, TREEWRIGHT_KERNELS="interpreted")
SIGNS = [
    *(bytes([byte]) for byte in b",;:|.\\\"'`~+-?%$()[]{}@#/ \t\r\n\x00\xff\x7f\x80019e"),
    *b"N/A NA := Total 1e999 -0 007 1.234 1,5 99999999999999999999 31/02/2024 9999-12-31 true inf nan".split(),
    *(word.encode() for word in ("²", "\u0663", "高", "\ufeff", "\u2028", "€", "[ordered]", "discrete 2", "\n\n")),
]
JSON_VALUES = [None, True, -1, 0, 1, 2, 2**31, 2**70, 0.5, 1e308, float("nan"), "", "x", [], [[]], [0], {}, {"x": 1}]
NAMES = b"""x: 1, 2.
id: label.
size: [ordered] lo, mid, hi.
day: date.
at: timestamp.
x: continuous.
town: discrete 3.
case weight: continuous.
attributes excluded: at.
"""
CASES = b"k, hi, 2024/01/02, 2024/01/02 10:00:00, 1.5, a\\, b, 1.\nj, N/A, ?, ?, -2e1, c, 3 | note\n"
TABLES = [
    b'a,b,c,d\n1,2.5,x,2024-01-31\n2,?,"y, z",2024-02-01\n3,0.5,x,NA\n4,1,X,2024-03-01 10:00\n',
    "Report;;\n\nn;price;day\n;€;\n01;1.234,5 €;31/01/2024\n1;2,5 €;1.2.24\n2;3 €;\nTotal;1.240 €;\n".encode(),
    b"x,at,y\n0.25,2024-01-31 10:00:00,a\nNA,2024-02-01 11:30:00,b\n1e-3,,a\n",
    b"5.1  3 a\n4.9  4 b\n4.7  ? b\n",
    b"x\ttrue\t5%\ny\tfalse\t(7%)\n",
    b"a,d,m,w\n9:30,1 day 02:00:00,2024-01,5 min\n1:05 PM,1h 30m,Jan 2024,1.5k\n",
    b"g,a,,c\n,x,y,\n'k\\'s',1,=\"07\",3\n'k',2,2,1\nk Total,3,9,4\n\nSource: it, 2024\n",
    b"a\tb\tc\nc\td\td\nweight\tmeta\tclass\n1\tx\ty\n2\tz\tn\n",
]
ARFF = b"""@relation r % note
@attribute d date "yyyy-MM'T'HHXXX"
@attribute 'it\\'s' real [0, 5]
@attribute s string
@attribute y {a, 'b c'}
@data
2024-01T03+01:00,1,"x",a,{2}
{1 2, 3 'b c'} {0.5}
"""
OPTIONS = [{}] * 6 + [{"header": 0}, {"header": 2}, {"decimal": ","}, {"separator": "space"}, {"all_rows": True}]


def mutated(rng, content, keep_length=False):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 10])):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 2, 8, 40])
        other = rng.randrange(len(content) + 1)
        piece = rng.choice([rng.choice(SIGNS), rng.choice(SIGNS), b"", content[other : other + 20], rng.randbytes(1)])
        content[start : start + len(piece) if keep_length else stop] = piece * rng.choice([1] * 20 + [2, 50])
    return bytes(content)


def sometimes_mutated(rng, content):
    return (mutated(rng, content) if rng.random() < 0.5 else content).decode(errors="surrogateescape")


def names_and_data(rng, folder):
    stem = rng.choice(["escapes", "discrete-n", None])
    files = [(DATA / "edge" / f"{stem}{end}").read_bytes() for end in (".names", ".data")] if stem else [NAMES, CASES]
    names_text, text = (sometimes_mutated(rng, content) for content in files)
    names = parse_names(names_text, "names", rng.choice(["c45", "c50", "any"] if stem else ["c50", "any"]))
    readers = c45_cases._readers(names, True)
    is_regular = scan_cases(text, readers, names.dialect == "c45", Runner(0))
    plain = c45_cases._readers(names, True)
    if is_regular and text.strip():
        list(c45_cases._read_cases(lines_of(text), len(text), "data", names, plain))
        for quick, slow in zip(readers, plain, strict=True):
            if quick:
                np.testing.assert_array_equal(np.concatenate(quick.parts), np.concatenate(slow.parts))
    c45_cases.parse_cases(text, "data", names)
    parse_costs(sometimes_mutated(rng, b"x <= 1, x > 2: 5\n"), "costs", names.classes)


def formula(rng, folder):
    select(mutated(rng, b"y ~ . - a-b + `c ~ d` - E").decode(errors="replace"), ["y", "a-b", "a", "c ~ d", "e", ""])


def csv(rng, folder):
    with mock.patch.object(delimited, "BYTES_IN_PIECE", rng.choice([1, delimited.BYTES_IN_PIECE])):
        _read_in_every_way(rng, folder)


def _read_in_every_way(rng, folder):
    content = mutated(rng, rng.choice(TABLES))
    path = folder / rng.choice(["t.csv", "t.csv", "t.data"])
    path.write_bytes(mutated(rng, gzip.compress(content, mtime=0)) if rng.random() < 0.03 else content)
    options = rng.choice(OPTIONS)
    whole = tw.describe(tw.read(path, **options))
    try:
        in_chunks = store(path, folder / "stored", Options(**options), rng.choice([1000, 4000]), Runner(0, 1))
    except tw.TreewrightError as error:
        raise AssertionError("refused only in chunks") from error
    assert whole.equals(tw.describe(in_chunks))
    tw.read(path, like=_reader_of_tables())


def arff(rng, folder):
    (folder / "t.arff").write_bytes(mutated(rng, ARFF))
    tw.describe(tw.read(folder / "t.arff"))


def workbook(rng, folder):
    name = rng.choice(["percent", "times", "two-headers", "weight-formulas"])
    harmed = rng.choice(["sheet1.xml", "sheet1.xml", "styles.xml", "workbook.xml", "workbook.xml.rels"])
    with zipfile.ZipFile(DATA / "faults" / f"{name}.xlsx") as whole, zipfile.ZipFile(folder / "t.xlsx", "w") as copy:
        for member in whole.namelist():
            content = whole.read(member)
            copy.writestr(member, mutated(rng, content, keep_length=True) if member.endswith(harmed) else content)
    tw.describe(tw.read(folder / "t.xlsx"))


def parquet(rng, folder):
    content = bytearray(_parquet_file())
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(len(content))] = rng.randrange(32)
    (folder / "t.parquet").write_bytes(content)
    tw.describe(tw.read(folder / "t.parquet"))


@functools.cache
def _parquet_file():
    columns = {"x": [1.5, None], "word": ["a", None], "list": [["a"], []], "size": pd.Categorical(["lo", "hi"])}
    return pd.DataFrame(columns).to_parquet(compression=None, store_schema=False)


@functools.cache
@INTERPRETED
def _reader_of_tables():
    frame = pd.DataFrame({"a": [1, 2], "d": pd.to_datetime(["2024-01-01"] * 2), "c": ["x", "y"]})
    return tw.fit("c ~ .", frame, "c45")


@functools.cache
@INTERPRETED
def _models(folder):
    rows, documents = random_table(0, 60, unknown=0.1), []
    for name, learner in LEARNERS.items():
        few = {"n_estimators": 2} if name == "forest" else {}
        for target in ("y", "dense") if learner.for_numbers else ("y",):
            tw.fit(f"{target} ~ .", rows, name, **few).save(folder / "model.json")
            documents.append((folder / "model.json").read_text(encoding="utf-8"))
    return rows, documents


def model(rng, folder):
    rows, documents = _models(folder)
    document = json.loads(rng.choice(documents))
    for _ in range(rng.choice([1, 1, 2])):
        holder, key = document, rng.choices(list(document), [len(str(part)) + 100 for part in document.values()])[0]
        while isinstance(inner := holder[key], dict | list) and inner and rng.random() < 0.98:
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        is_whole = type(holder[key]) is int and rng.random() < 0.6
        holder[key] = (
            holder[key] + rng.choice([-2, -1, 1, 2]) if is_whole else json.loads(json.dumps(rng.choice(JSON_VALUES)))
        )
    content = json.dumps(document).encode()
    (folder / "model.json").write_bytes(mutated(rng, content) if rng.random() < 0.1 else content)
    loaded = tw.load(folder / "model.json")
    loaded.to_text()
    loaded.predict(rows)


@functools.cache
@INTERPRETED
def _binary_files(folder, stem):
    for suffix in (".names", ".data"):
        (folder / f"{stem}{suffix}").write_bytes((DATA / "edge" / f"{stem}{suffix}").read_bytes())
    with contextlib.redirect_stdout(io.StringIO()):
        c45_command.main(["-f", str(folder / stem), "-s", "-p"])
        c45_rules_command.main(["-f", str(folder / stem)])
    names = parse_names((folder / f"{stem}.names").read_text(), "names")
    cases = c45_cases.parse_cases((folder / f"{stem}.data").read_text(), "data", names)
    return names, cases, {suffix: (folder / f"{stem}{suffix}").read_bytes() for suffix in (".tree", ".rules")}


def binary(rng, folder):
    stem, suffix = rng.choice(["discrete-n", "raising", "unknown-continuous"]), rng.choice([".tree", ".rules"])
    names, cases, files = _binary_files(folder, stem)
    (folder / f"{stem}{suffix}").write_bytes(mutated(rng, files[suffix], keep_length=rng.random() < 0.8))
    if suffix == ".tree":
        outcome_on(load_tree(str(folder / stem), names), cases).answers()
    else:
        load_rules(str(folder / stem), names)


PARSERS = {
    "names": names_and_data,
    "formula": formula,
    "csv": csv,
    "arff": arff,
    "workbook": workbook,
    "parquet": parquet,
    "model": model,
    "binary": binary,
}


def failures(parser, numbers, folder):
    """Each case that ended in another error than ours, or in a warning, with that error."""
    for number in numbers:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                PARSERS[parser](random.Random(f"{parser} {number}"), folder)
        except tw.TreewrightError:
            pass
        except Exception as error:
            yield number, error


def _watched(first, count, seconds):
    """Case numbers, until the time is up. A case that hangs ends the process, with its stack."""
    end = time.process_time() + seconds
    for number in itertools.islice(itertools.count(first), count):
        if time.process_time() > end:
            break
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        yield number
    faulthandler.cancel_dump_traceback_later()
    print(f"ran {number - first + 1:,} cases")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
    options.add_argument("--seconds", type=float, default=600, help="of processor time, for each parser")
    options.add_argument("--first", type=int, default=0)
    options.add_argument("--cases", type=int)
    arguments, seen = options.parse_args(), set()
    faulthandler.enable()
    logging.getLogger("treewright").setLevel(logging.ERROR)
    for parser in arguments.parsers:
        print(f"{parser}:", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            numbers = _watched(arguments.first, arguments.cases, arguments.seconds)
            for number, error in failures(parser, numbers, Path(folder)):
                ours = [
                    line for line in traceback.format_tb(error.__traceback__) if re.search(r"treewright[/\\]", line)
                ]
                if (kind := (type(error), *ours[-1:])) not in seen:
                    seen.add(kind)
                    print(f"case {number}: {error!r:.300}\n{''.join(ours[-2:])}", flush=True)
    raise SystemExit(bool(seen))


if __name__ == "__main__":
    main()
