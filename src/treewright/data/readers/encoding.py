"""Text in any encoding, as UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import chain

import numpy as np

from treewright.data.readers.lines import check_line_lengths
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import BYTES_IN_BLOCK, Content, blocks_from, stream_of
from treewright.errors import TreewrightError

STRETCHES_OF_START = 32
MOST_BYTES_SHOWN = 1 << 20
_HIGH_BITS = np.uint64(0x8080808080808080)


def as_utf8(content: Content, job: Job) -> Content:
    """With no byte order mark."""
    options = job.options
    encoding = options.encoding or _encoding_of(content)
    if encoding is None:
        raise TreewrightError(f"{job.source} is not a text file. Save the table as CSV, .xlsx or Parquet.")
    try:
        if encoding == "utf-8" and content[:3] != codecs.BOM_UTF8:
            for _ in _decoded(content, encoding):
                pass  # There is nothing to convert, but a fault must be found.
        elif encoding != "ascii" or options.encoding:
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
    return codecs.iterdecode(blocks_from(stream_of(content)), encoding)


def _excerpt(content: Content) -> bytes:
    """The start, and every stretch of eight bytes that is not ASCII.

    chardet weighs only the first kilobytes that it is given, which in a table may be all digits.
    """
    parts: list[bytes] = []
    size, was_high = 0, False
    for start in range(0, len(content), BYTES_IN_BLOCK):
        block = np.frombuffer(content, np.uint8)[start : start + BYTES_IN_BLOCK]
        if parts and not was_high and block.max() <= 127:
            continue
        stretches = np.frombuffer(block.tobytes() + b" " * (-len(block) % 8), np.uint64)
        is_high = stretches & _HIGH_BITS > 0
        is_high[: 0 if parts else STRETCHES_OF_START] = True
        # A letter's last bytes may lie in the next stretch.
        is_shown, was_high = is_high | np.append(was_high, is_high[:-1]), is_high[-1]
        parts.append(stretches[is_shown].tobytes())
        if (size := size + len(parts[-1])) > MOST_BYTES_SHOWN:
            break
    return b"".join(parts)[: len(content)]
