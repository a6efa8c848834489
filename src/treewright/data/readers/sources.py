"""A file's bytes, unpacked within limits."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from treewright.data.readers.options import Job
from treewright.data.readers.workspace import BYTES_IN_BLOCK, Content, blocks_from, stream_of
from treewright.errors import TreewrightError, listing

# For formats that leave empty cells out, in which a small file can describe a vast table.
MOST_CELLS = 50_000_000
# Past this size an archive may hold only so many times its own. Tables pack 3 to 30 times, and bombs 1,000.
FREELY_UNPACKED_BYTES = 256 << 20
MOST_PACKING_RATIO = 200
DAMAGED_ARCHIVE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError, OverflowError)
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"


def files_in(folder: Path) -> list[Path]:
    """With part.2 before part.10, and without the hidden files and summaries that writers leave."""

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
    if size > max(FREELY_UNPACKED_BYTES, MOST_PACKING_RATIO * packed):
        raise TreewrightError(
            f"{source} unpacks to over {FREELY_UNPACKED_BYTES >> 20} MB and over {MOST_PACKING_RATIO} times its own "
            "size, which is the limit. If it really is a table, unpack it or save it as CSV first."
        )
