"""A file's bytes: read, unpacked and decoded, within limits."""

import gzip
import io
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from treewright.data.readers.options import Job
from treewright.errors import TreewrightError, listing
from treewright.files import STANDARD_INPUT, read_bytes

MOST_LINE_BYTES = 32 << 20
# For formats that leave empty cells out, in which a small file can describe a vast table.
MOST_CELLS = 50_000_000
# Past this size an archive may hold only so many times its own. Tables pack 3 to 30 times, and bombs 1,000.
FREELY_UNPACKED_BYTES = 256 << 20
MOST_PACKING_RATIO = 200
DAMAGED_ARCHIVE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError, OverflowError)
_BLOCK = 1 << 16


def unpacked(path: Path, job: Job) -> tuple[bytes, str]:
    """The contents, out of a gzip or zip file if they are in one, and the suffix of their own name."""
    content = sys.stdin.buffer.read() if str(path) == STANDARD_INPUT else read_bytes(path)
    try:
        if content.startswith(b"\x1f\x8b"):
            job.form.append("gzip")
            return _from_gzip(content, job.source), Path(path.name.lower().removesuffix(".gz")).suffix
        if content.startswith(b"PK\x03\x04"):
            return _from_zip(content, job)
    except TreewrightError:
        raise
    except DAMAGED_ARCHIVE as error:
        raise TreewrightError(f"Cannot unpack {job.source} ({error}). Get a whole copy, with no password.") from None
    return content, path.suffix.lower()


def _from_gzip(content: bytes, source: str) -> bytes:
    packed, whole = io.BytesIO(content), io.BytesIO()
    with gzip.open(packed) as stream:
        while whole.write(stream.read(16 * _BLOCK)):
            _check_growth(packed.tell(), whole.tell(), source)
    return whole.getvalue()


def _from_zip(content: bytes, job: Job) -> tuple[bytes, str]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.infolist()
    _check_growth(len(content), sum(member.file_size for member in members), job.source)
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
    inner = archive.open(files[0]).read(files[0].file_size)
    if inner.startswith(b"PK\x03\x04"):
        raise TreewrightError(f"{job.source} holds a workbook or another archive. Unpack it first.")
    return inner, PurePosixPath(files[0].filename).suffix.lower()


def _check_growth(packed: int, size: int, source: str) -> None:
    if size > max(FREELY_UNPACKED_BYTES, MOST_PACKING_RATIO * packed):
        raise TreewrightError(
            f"{source} unpacks to over {FREELY_UNPACKED_BYTES >> 20} MB and over {MOST_PACKING_RATIO} times its own "
            "size, which is the limit. If it really is a table, unpack it or save it as CSV first."
        )


def as_utf8(content: bytes, job: Job) -> bytes:
    """Text in UTF-8 with no byte order mark, whatever encoding it came in."""
    options = job.options
    encoding = options.encoding or _encoding_of(content)
    if encoding is None:
        raise TreewrightError(f"{job.source} is not a text file. Save the table as CSV, .xlsx or Parquet.")
    try:
        if encoding not in ("ascii", "utf-8") or not content.isascii():
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    except (ValueError, LookupError) as error:
        raise TreewrightError(
            f"Cannot read {job.source} as {encoding} ({error}). Name its encoding, as in "
            f"{options.spell('encoding', 'cp1252')}."
        ) from None
    job.form.append(encoding.lower().removesuffix("-sig"))
    if not options.encoding and not encoding.lower().startswith(("utf", "ascii")):
        job.note(f"read as {encoding}. If its letters look wrong, use {options.spell('encoding', 'NAME')}.")
    _check_lines(content, job.source)
    return content


def _encoding_of(content: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(content, encoding_era=era, max_bytes=len(content) or 1)["encoding"]


def _check_lines(content: bytes, source: str) -> None:
    start = 0
    while len(content) - start > MOST_LINE_BYTES:
        stop = start + MOST_LINE_BYTES + 1
        start = content.rfind(b"\n", start, stop) + 1 or content.rfind(b"\r", start, stop) + 1
        if not start:
            raise TreewrightError(
                f"{source} has a line of over {MOST_LINE_BYTES >> 20} MB, which is the limit. Give each row a line."
            )
