"""A file's bytes: unpacked within limits, and as UTF-8 if they are text."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from treewright.data.readers.lines import check_line_lengths
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import BYTES_IN_BLOCK, Content, blocks_from, stream_of
from treewright.errors import TreewrightError, listing

# For formats that leave empty cells out, in which a small file can describe a vast table.
MOST_CELLS = 50_000_000
# Past this size an archive may hold only so many times its own. Tables pack 3 to 30 times, and bombs 1,000.
FREELY_UNPACKED_BYTES = 256 << 20
MOST_PACKING_RATIO = 200
# chardet copies what it looks at, and over a whole file takes as long as parsing does.
MOST_BYTES_JUDGED = 8 << 20
DAMAGED_ARCHIVE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError, OverflowError)
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"


def files_in(folder: Path) -> list[Path]:
    """List a folder's files, with part.2 before part.10 and without hidden files and summaries."""

    def order(path: Path) -> list[Any]:
        return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"([0-9]+)", path.as_posix()))]

    shown = (path for path in folder.rglob("*") if all(part[0] not in "._" for part in path.relative_to(folder).parts))
    return sorted((path for path in shown if path.is_file()), key=order)


def unpacked(path: Path, job: Job) -> tuple[Content, str]:
    """The contents, out of a gzip or zip file if they are in one, and the suffix of their own name."""
    content = job.workspace.content(path)
    try:
        if content[:2] == GZIP:
            job.form.append("gzip")
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            return job.workspace.joined(_from_gzip(content, job)), suffix
        if content[:4] == ZIP:
            return _from_zip(content, job)
    except TreewrightError:
        raise
    except DAMAGED_ARCHIVE as error:
        raise TreewrightError(f"Cannot unpack {job.source} ({error}). Get a whole copy, with no password.") from None
    return content, path.suffix.lower()


def _from_gzip(content: Content, job: Job) -> Iterator[bytes]:
    packed = stream_of(content)
    with gzip.open(packed) as stream:
        while block := stream.read(BYTES_IN_BLOCK):
            check_growth(packed.tell(), stream.tell(), job.source)
            job.workspace.report("Unpacking", packed.tell() / len(content))
            yield block


def _from_zip(content: Content, job: Job) -> tuple[Content, str]:
    archive = zipfile.ZipFile(stream_of(content))
    members = archive.infolist()
    check_growth(len(content), sum(member.file_size for member in members), job.source)
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        # Python unpacks the others without a bound on their size.
        raise TreewrightError(f"{job.source} is packed by a method other than deflate. Unpack it first.")
    if "[Content_Types].xml" in archive.namelist():
        return content, ".xlsx"
    files = [member for member in members if not member.is_dir() and PurePosixPath(member.filename).name[:1] != "."]
    if len(files) != 1:
        held = listing(member.filename for member in files) or "no file"
        raise TreewrightError(f"{job.source} holds {held}. Give an archive of one table, or save it as .xlsx or CSV.")
    job.form.append("zip")
    inner = job.workspace.joined(blocks_from(archive.open(files[0])))
    if inner[:4] == ZIP:
        raise TreewrightError(f"{job.source} holds a workbook or another archive. Unpack it first.")
    return inner, PurePosixPath(files[0].filename).suffix.lower()


def check_growth(packed: int, size: int, source: str) -> None:
    """Refuse a file that unpacks beyond the limit."""
    if size > max(FREELY_UNPACKED_BYTES, MOST_PACKING_RATIO * packed):
        raise TreewrightError(
            f"{source} unpacks to over {FREELY_UNPACKED_BYTES >> 20} MB and over {MOST_PACKING_RATIO} times its own "
            "size, which is the limit. If it really is a table, unpack it or save it as CSV first."
        )


def as_utf8(content: Content, job: Job) -> Content:
    """Convert a text in any encoding to UTF-8 with no byte order mark."""
    options = job.options
    encoding = options.encoding or _encoding_of(content[:MOST_BYTES_JUDGED])
    if encoding is None:
        raise TreewrightError(f"{job.source} is not a text file. Save the table as CSV, .xlsx or Parquet.")
    try:
        if encoding in ("ascii", "utf-8") and content[:3] != codecs.BOM_UTF8:
            is_ascii = np.frombuffer(content, np.uint8).max(initial=0) < 128
            for _ in () if is_ascii else _decoded(content, "utf-8"):
                pass  # There is nothing to convert, but a fault must be found.
        else:
            texts = _decoded(content, encoding)
            content = job.workspace.joined(map(str.encode, chain([next(texts, "").removeprefix("\ufeff")], texts)))
    except TreewrightError:
        raise
    except (ValueError, LookupError) as error:
        raise TreewrightError(
            f"Cannot read {job.source} as {getattr(error, 'encoding', encoding)} ({getattr(error, 'reason', error)}). "
            "Name its encoding, as in "
            f"{options.spell('encoding', 'cp1252')}."
        ) from None
    job.form.append(encoding.lower().removesuffix("-sig"))
    if not options.encoding and not encoding.lower().startswith(("utf", "ascii")):
        job.note(f"read as {encoding}. If its letters look wrong, use {options.spell('encoding', 'NAME')}.")
    check_line_lengths(content, job.source)
    return content


def _encoding_of(content: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(content, encoding_era=era, max_bytes=MOST_BYTES_JUDGED)["encoding"]


def _decoded(content: Content, encoding: str) -> Iterator[str]:
    "".encode(encoding)  # This refuses codecs that are not for text, such as zlib.
    return codecs.iterdecode(blocks_from(stream_of(content)), encoding)
