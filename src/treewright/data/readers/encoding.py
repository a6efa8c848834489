"""Text in any encoding, as UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import chain

import numpy as np

from treewright.data.readers.lines import check_line_lengths
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import Content, blocks_of
from treewright.errors import TreewrightError

# chardet is shown a file's start and then the stretches that are not ASCII, since it weighs only what comes first.
BYTES_OF_START = 1 << 12
BYTES_IN_STRETCH = 1 << 8
MOST_BYTES_SHOWN = 1 << 20


def as_utf8(content: Content, job: Job) -> Content:
    """With no byte order mark."""
    options = job.options
    encoding = options.encoding or _encoding_of(content)
    if encoding is None:
        raise TreewrightError(f"{job.source} is not a text file. Save the table as CSV, .xlsx or Parquet.")
    try:
        if encoding in ("ascii", "utf-8") and content[:3] != codecs.BOM_UTF8:
            for _ in _decoded(content, encoding):
                pass  # There is nothing to convert, but a fault must be found.
        else:
            texts = _decoded(content, encoding)
            content = job.workspace.joined(map(str.encode, chain([next(texts, "").removeprefix("\ufeff")], texts)))
    except TreewrightError:
        raise
    except (ValueError, LookupError) as error:
        raise TreewrightError(
            f"Cannot read {job.source} as {encoding} ({getattr(error, 'reason', error)}). Name its encoding, as in "
            f"{options.spell('encoding', 'cp1252')}."
        ) from None
    job.form.append(encoding.lower().removesuffix("-sig"))
    if not options.encoding and not encoding.lower().startswith(("utf", "ascii")):
        job.note(f"read as {encoding}. If its letters look wrong, use {options.spell('encoding', 'NAME')}.")
    check_line_lengths(content, job.source)
    return content


def _encoding_of(content: Content) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(_excerpt(content), encoding_era=era, max_bytes=MOST_BYTES_SHOWN)["encoding"]


def _decoded(content: Content, encoding: str) -> Iterator[str]:
    "".encode(encoding)  # This refuses codecs that are not for text, such as zlib.
    return codecs.iterdecode(blocks_of(content), encoding)


def _excerpt(content: Content) -> bytes:
    parts: list[bytes] = []
    size, was_high = 0, False
    for block in blocks_of(content):
        if parts and not was_high and block.isascii():
            continue
        characters = np.frombuffer(block, np.uint8)
        is_high = np.maximum.reduceat(characters, np.arange(0, len(block), BYTES_IN_STRETCH)) > 127
        is_high[: 0 if parts else BYTES_OF_START // BYTES_IN_STRETCH] = True
        # A letter's last bytes may lie in the next stretch.
        is_shown, was_high = is_high | np.append(was_high, is_high[:-1]), is_high[-1]
        parts.append(characters[is_shown.repeat(BYTES_IN_STRETCH)[: len(block)]].tobytes())
        if (size := size + len(parts[-1])) > MOST_BYTES_SHOWN:
            break
    return b"".join(parts)
