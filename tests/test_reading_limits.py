"""Small files that describe vast tables, each read in a process with a cap on its memory and its time."""

import gzip
import inspect
import io
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_reading import workbook, zipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

READER = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import treewright as tw
from treewright.data.readers.options import Options
from treewright.runtime import Runner
from treewright.scale.folder import store

for path in map(pathlib.Path, sys.argv[1:]):
    for read in (tw.read, lambda path: store(path, f"{path}.kept", Options(), 1 << 26, Runner(0, 1))):
        try:
            read(path)
            print("read", flush=True)
        except tw.TreewrightError as error:
            print(str(error).replace("\\n", " "), flush=True)
"""
NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
ONE = "<c><v>1</v></c>"
SMALL = '<row><c t="s"><v>0</v></c></row>' + f"<row>{ONE}</row>" * 2000


def crafted(rows, text="x", before="", after="", count=1, **more):
    with zipfile.ZipFile(io.BytesIO(workbook(a=[["x"]]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = f"<worksheet {NAMESPACE}>{before}<sheetData>{rows}</sheetData>{after}</worksheet>"
    strings = f'<sst {NAMESPACE} count="{count}" uniqueCount="{count}"><si><t>{text}</t></si></sst>'
    return zipped(**members | {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": strings} | more)


def parquet(column, repeats=1, **options):
    table = pa.table({"x": column})
    with pq.ParquetWriter(stream := io.BytesIO(), table.schema, compression="zstd", **options) as writer:
        for _ in range(repeats):
            writer.write_table(table, len(column))
    return stream.getvalue()


def repeated(text, n_rows):
    return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [text])


def files():
    far = '<row r="1048576">'
    yield "spans 1,048,576 rows by 16,384", crafted(f"<row>{ONE * 16384}</row>{far}{ONE}</row>")
    yield (
        "spans 1,048,576 rows by 16,384",
        crafted(f"<row>{ONE}</row>{far}<c x='/>' r = 'XFD1048576'><v>1</v></c></row>"),
    )
    yield "spans 1,048,576 rows by 40", crafted(f"<row>{ONE * 40}</row>{far}{ONE}</row>")
    yield "unpacks to over", crafted('<row><c t="s"><v>0</v></c></row>' * 20_000, text="x" * 10**6)
    yield "binary or OpenDocument", crafted(SMALL, **{"xl/workbook.bin": ""})
    yield "as a workbook", crafted("<row><c><v>1</c>")
    yield "read", crafted(f'{SMALL}{far}<c r="XFD1048576" s="0"/></row>', before='<dimension ref="A1:XFD1048576"/>')
    yield "read", crafted(SMALL, after="<mergeCells>" + '<mergeCell ref="A2:A1048576"/>' * 10**5 + "</mergeCells>")
    yield "read", crafted(SMALL, count=4 * 10**9)
    yield "unpacks to over", gzip.compress(bytes(1 << 20)) * 5000
    # Older versions of pyarrow put no limit on the rows of a page, and have no option for it.
    has_limit = "max_rows_per_page" in inspect.signature(pq.ParquetWriter).parameters
    one_page = {"max_rows_per_page": 10**7} if has_limit else {}
    yield "unpacks to over", parquet(np.zeros(10**7, np.int8), 30, **one_page)
    yield "unpacks to over", parquet(repeated("x" * 10**6, 10**6), store_schema=False)
    yield "unpacks to over", parquet(pa.array(["x" * 10**7]), 300, use_dictionary=False, write_statistics=False)
    nested = pa.ListArray.from_arrays([0, 10**6], repeated("x" * 10**6, 10**6))
    yield "unpacks to over", parquet(nested, store_schema=False)
    yield "unpacks to over", parquet(pa.ListArray.from_arrays([0, 10**7], np.zeros(10**7, np.int8)), 30)
    yield "read", parquet(repeated("x" * 10**6, 10**6))


def test_a_small_file_that_describes_a_vast_table_is_refused(tmp_path):
    expected, paths = [], []
    for number, (message, content) in enumerate(files()):
        expected += [message] * 2
        paths.append(tmp_path / str(number))
        paths[-1].write_bytes(content)
    result = subprocess.run([sys.executable, "-c", READER, *paths], capture_output=True, text=True, check=False)
    found = [
        message if message in line and (message != "read" or line == message) else line
        for message, line in zip(expected, result.stdout.splitlines(), strict=False)
    ]
    assert found == expected, result.stderr[-2000:]
