"""Finds, without a loop over the lines, those in a block that pandas would misread."""

import re
from itertools import pairwise

import numpy as np

from app.core.packing import Array
from app.files.tables.lines import count_of
from app.files.tables.roles import COMMENT_MARKS, Layout

_CONTEXT = 8  # lines around an odd one, which tell a remark from the start of another table
_FEWEST_LINES = 200  # that are worth a call of pandas
_QUOTE, _NEWLINE = b'"\n'


def is_ragged(block: bytes, delimiter: bytes, layout: Layout) -> bool:
    """A quick sign, with no parsing, that the lines differ in their number of cells."""
    if layout.spaced or b'"' in block:
        return False
    return count_of(delimiter, block) != count_of(b"\n", block) * (layout.width - 1)


def parted(block: bytes, delimiter: bytes, layout: Layout) -> list[tuple[bytes, bool]]:
    """The block in pieces, each with whether it is near a comment or a row of the wrong width."""
    text = np.frombuffer(block, np.uint8)
    if layout.spaced:
        filled = text > ord(" ")
        marks, usual = filled & ~np.append(False, filled[:-1]), layout.width
    else:
        marks, usual = text == ord(delimiter), layout.width - 1
    breaks = text == _NEWLINE
    if b'"' in block:
        if not quotes_close(block, delimiter):
            return [(block, True)]
        opening = text == _QUOTE
        outside = ~np.logical_xor.accumulate(opening)
        marks &= outside | (opening & layout.spaced)
        breaks &= outside
    starts = _starts(breaks)
    odd = np.add.reduceat(marks.view(np.uint8), starts, dtype=np.uint8) != usual % 256
    firsts = text[starts]
    if layout.valued[0] == 0:
        odd |= _among(firsts, "".join(COMMENT_MARKS).encode())
    if not (odd & ~_among(firsts, b"\r\n")).any():  # pandas can skip empty lines
        return [(block, False)]
    places = np.flatnonzero(odd)
    apart = np.diff(places) > _FEWEST_LINES + 2 * _CONTEXT
    lows, highs = places[np.append(True, apart)], places[np.append(apart, True)]
    lines = np.column_stack([lows - _CONTEXT, highs + _CONTEXT + 1]).ravel().clip(0, len(starts))
    cuts = [0, *np.append(starts, len(block))[lines].tolist(), len(block)]
    return [(block[a:b], n % 2 == 1) for n, (a, b) in enumerate(pairwise(cuts)) if a < b]


def without_bare_rows(block: bytes, delimiter: bytes) -> bytes:
    """Leaves out the lines that hold nothing but separators, spaces and quotes."""
    text, filling = np.frombuffer(block, np.uint8), delimiter + b' \t"'
    starts = _starts(text == _NEWLINE)
    bare = re.compile(rb"[%b\r]*+\n" % re.escape(filling))
    matches = (bare.match(block, at) for at in starts[_among(text[starts], filling)].tolist())
    cuts = [0, *(place for match in matches if match for place in match.span()), len(block)]
    return b"".join(block[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))


def quotes_close(block: bytes, delimiter: bytes) -> bool:
    """Whether every quoted cell ends at its closing quote, so that none has swallowed rows."""
    text = np.frombuffer(b"\n%b\n" % block, np.uint8)
    quotes, edges = np.flatnonzero(text == _QUOTE), delimiter + b'\r\n"'
    return bool(
        len(quotes) % 2 == 0
        and _among(text[quotes[::2] - 1], edges + b" ").all()
        and _among(text[quotes[1::2] + 1], edges).all()
    )


def _starts(breaks: Array) -> Array:
    return np.flatnonzero(np.append(True, breaks[:-1]))


def _among(text: Array, chosen: bytes) -> Array:
    found: Array = np.logical_or.reduce([text == byte for byte in chosen])
    return found
