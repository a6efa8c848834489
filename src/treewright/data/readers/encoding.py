"""Text in any encoding, as UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import chain

from treewright.data.readers.lines import check_line_lengths
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import Content, blocks_from, stream_of
from treewright.errors import TreewrightError

# chardet copies what it looks at, and over a whole file takes as long as parsing does.
MOST_BYTES_JUDGED = 8 << 20


def as_utf8(content: Content, job: Job) -> Content:
    """With no byte order mark."""
    options = job.options
    encoding = options.encoding or _encoding_of(content[:MOST_BYTES_JUDGED])
    if encoding is None:
        raise TreewrightError(f"{job.source} is not a text file. Save the table as CSV, .xlsx or Parquet.")
    try:
        if encoding in ("ascii", "utf-8") and content[:3] != codecs.BOM_UTF8:
            for _ in _decoded(content, "utf-8"):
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
