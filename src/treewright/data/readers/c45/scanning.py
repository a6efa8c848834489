"""The quick way through a large ``.data`` file that has one case on each line.

A kernel converts plain numbers, and lists each column's other distinct tokens, so Python sees each of those once.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from treewright.data.readers.c45.tokens import with_plain_line_ends
from treewright.data.readers.c45.values import AttributeReader
from treewright.errors import TreewrightError
from treewright.runtime import Array, Runner, kernel, signed, unsigned

CHARACTERS_IN_PIECE = 1 << 19
PIECES_AT_ONCE = 32
SKIP, NUMBER, WORD = range(3)
TAB, NEWLINE, SPACE, PLUS, COMMA, MINUS, PERIOD, ZERO, NINE, COLON, BACKSLASH, BAR, LOWER_E = b"\t\n +,-.09:\\|e"
# Each of these is exact in 64 bits.
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


class ScanBuffers(NamedTuple):
    """Some whole lines, and the arrays that the kernel scans them into.

    A cell holds a number, or else a place among ``words``: (column, start, stop), from 1.
    """

    text: Array
    uses: Array
    colon_ends: bool
    numbers: Array
    places: Array
    words: Array
    slots: Array


def scan_cases(text: str, readers: Sequence[AttributeReader | None], colon_ends: bool, runner: Runner) -> bool:
    """Fill the readers, one for each field. False means that the file is irregular, and spoils their parts."""
    uses = np.array([SKIP if r is None else NUMBER if r.attribute.form == "continuous" else WORD for r in readers])
    pieces = _pieces(with_plain_line_ends(text))
    while some := list(islice(pieces, PIECES_AT_ONCE)):
        for content, piece, n_cases, n_words in runner.map(partial(_scanned, uses, colon_ends, runner), some):
            if n_cases < 0:
                return False
            try:
                meanings = [
                    reader.meaning(content[start:stop].decode(errors="surrogatepass"))
                    for column, start, stop in piece.words[1 : n_words + 1].tolist()
                    if (reader := readers[column])
                ]
            except TreewrightError:
                return False
            cells = piece.numbers[:, :n_cases]
            cells += np.array([-0.0, *meanings]).take(piece.places[:, :n_cases])
            for reader, column_cells in zip(readers, cells, strict=True):
                if reader:
                    reader.parts.append(column_cells)
    return True


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        stop = text.find("\n", start + CHARACTERS_IN_PIECE) + 1 or len(text)
        yield text[start:stop]
        start = stop


def _scanned(uses: Array, colon_ends: bool, runner: Runner, text: str) -> tuple[bytes, ScanBuffers, int, int]:
    content = text.encode(errors="surrogatepass") + b"\n"
    shape = len(uses), min(content.count(b"\n"), len(content) // len(uses) + 1)
    n_cells = shape[0] * shape[1]
    piece = ScanBuffers(
        np.frombuffer(content, np.uint8),
        uses,
        colon_ends,
        np.zeros(shape),
        np.zeros(shape, np.int32),
        np.empty((n_cells + 1, 3), np.int64),
        np.zeros(2 << n_cells.bit_length(), np.int32),
    )
    return content, piece, *runner.call(scan_piece, piece)


@kernel
def scan_piece(piece: ScanBuffers) -> tuple[int, int]:
    """Scan some lines; return the numbers of cases (-1 if a line is not one whole case) and of words.

    Tokens end as in ``tokens.py``.
    """
    text, width = piece.text, len(piece.uses)
    position = case = column = n_words = 0
    while position < len(text):
        byte = text[unsigned(position)]
        if _is_blank(byte):
            position += 1
        elif byte == BAR:
            while text[unsigned(position)] != NEWLINE:
                position += 1
        elif byte == NEWLINE:
            if 0 < column < width:
                return -1, 0
            case += column // width
            position, column = position + 1, 0
        elif column == width or case == piece.numbers.shape[1]:
            return -1, 0
        else:
            stop = _token_end(text, position, piece.colon_ends)
            number = _number(text, position, stop) if piece.uses[column] == NUMBER else np.nan
            if not np.isnan(number):
                piece.numbers[column, case] = number
            elif piece.uses[column] != SKIP:
                place = _place(piece, column, position, stop, n_words + 1)
                piece.places[column, case] = place
                n_words = max(n_words, place)
            position = stop if text[stop] == NEWLINE or text[stop] == BAR else stop + 1
            column += 1
    return case, n_words


@kernel
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@kernel
def _token_end(text: Array, position: int, colon_ends: bool) -> int:
    while True:
        byte = text[unsigned(position)]
        if (byte == COMMA) | (byte == NEWLINE) | (byte == BAR) | (colon_ends & (byte == COLON)):
            return position
        position += 1
        following = text[unsigned(position)]
        if byte == PERIOD and _is_blank(following) | (following == NEWLINE) | (following == BAR):
            return position - 1
        if byte == BACKSLASH and following != NEWLINE:
            position += 1


@kernel
def _place(piece: ScanBuffers, column: int, start: int, stop: int, next_place: int) -> int:
    """Find a token among the words, by its FNV-1a hash, or add it."""
    text, words, mask = piece.text, piece.words, len(piece.slots) - 1
    slot = 2166136261 + 7919 * column
    for position in range(start, stop):
        slot = (slot ^ signed(text[unsigned(position)])) * 16777619 & 0xFFFFFFFF
    slot = (slot ^ slot >> 15) & mask
    while piece.slots[slot]:
        place = signed(piece.slots[slot])
        if words[place, 0] == column and words[place, 2] - words[place, 1] == stop - start:
            position, shift = start, words[place, 1] - start
            while position < stop and text[unsigned(position)] == text[unsigned(position + shift)]:
                position += 1
            if position == stop:
                return place
        slot = (slot + 1) & mask
    piece.slots[slot] = next_place
    words[next_place, 0], words[next_place, 1], words[next_place, 2] = column, start, stop
    return next_place


@kernel
def _number(text: Array, position: int, stop: int) -> float:
    """The 64-bit number nearest to a decimal, or NaN to leave the token to Python."""
    while position < stop and _is_blank(text[stop - 1]):
        stop -= 1
    sign = -1.0 if text[position] == MINUS else 1.0
    if text[position] == MINUS or text[position] == PLUS:
        position += 1
    digits = n_digits = power = is_after_period = is_cut_short = 0
    while position < stop:
        byte = signed(text[unsigned(position)])
        if ZERO <= byte <= NINE:
            n_digits += 1
            if digits < 100_000_000_000_000_000:
                digits, power = digits * 10 + byte - ZERO, power - is_after_period
            else:
                is_cut_short, power = 1, power + 1 - is_after_period
        elif byte == PERIOD and not is_after_period:
            is_after_period = 1
        else:
            break
        position += 1
    if position < stop:
        power += _exponent(text, position, stop)
    if not n_digits or abs(power) >= len(POWERS_OF_TEN):
        return np.nan
    scale = POWERS_OF_TEN[abs(power)]
    if digits < 1 << 53:
        # Both operands are exact, so one operation rounds rightly (Clinger 1990).
        return sign * (digits * scale if power > 0 else digits / scale)
    return sign * _quotient(digits, scale, is_cut_short) if power <= 0 else np.nan


@kernel
def _exponent(text: Array, position: int, stop: int) -> int:
    """The value of a token's ending such as ``e-05``; of any other, one too large to use."""
    first = position + 1
    if first < stop and (text[first] == MINUS or text[first] == PLUS):
        first += 1
    if text[position] | 32 != LOWER_E or not 0 < stop - first <= 3:
        return 1 << 40
    exponent = 0
    for index in range(first, stop):
        if not ZERO <= text[index] <= NINE:
            return 1 << 40
        exponent = exponent * 10 + signed(text[index]) - ZERO
    return -exponent if text[position + 1] == MINUS else exponent


@kernel
def _quotient(digits: int, scale: float, doubt: int) -> float:
    """``digits / scale`` in twice the precision (Dekker 1971). NaN if ``digits + doubt`` might round otherwise."""
    high = float(digits)
    rough = high / scale
    rough_high, scale_high = _upper_half(rough), _upper_half(scale)
    rough_low, scale_low = rough - rough_high, scale - scale_high
    product = rough * scale
    error = rough_high * scale_high - product + rough_high * scale_low + rough_low * scale_high + rough_low * scale_low
    remainder = high - product - error + (digits - int(high))
    least = rough + (remainder - 1e-9) / scale
    return least if least == rough + (remainder + doubt + 1e-9) / scale else np.nan


@kernel
def _upper_half(number: float) -> float:
    spread = number * 134217729.0
    return spread - (spread - number)
