"""A text file's bytes, as UTF-8."""

import codecs
import re
from itertools import islice

import numpy as np

from app.core.errors import UserError
from app.files.tables.options import Findings, TableOptions, Unsettled

# A few column names seldom tell code pages apart, so the earlier one wins a tie.
CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "cp950"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DOCUMENT = re.compile(rb'(?i)\s*(\[?\s*\{\s*"|\[\s*\[|<(\?xml|!doctype|html|table)|%PDF-)')
_SAMPLE_BYTES = 4096
_PIECE_BYTES = 2**17


def as_utf8(content: bytes, name: str, options: TableOptions, found: Findings) -> bytes:
    """The text in UTF-8, with no byte-order mark, NULs or lone carriage returns."""
    encoding = found.encoding = options.encoding or _encoding(content)
    if encoding != "utf_8" or not content.isascii():
        try:
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (ValueError, LookupError):
            raise Unsettled(
                f"{name} is not text in {options.encoding or 'any usual encoding'}.",
                "encoding",
                "Save it as CSV or .xlsx, or name its encoding with --encoding.",
            ) from None
    if _is_foreign(content):
        raise UserError(f"{name} is not a table. Save it as CSV, text, .xlsx, .xls, .ods or .npy.")
    if b"\0" in content:
        content = content.replace(b"\0", b"")
    if _has_lone_return(content):
        for ending in (b"\r\r\n", b"\r\n", b"\r"):
            content = content.replace(ending, b"\n")
    return content.removesuffix(b"\x1a")


def _encoding(content: bytes) -> str:
    sample, candidates = content[:_SAMPLE_BYTES], _WIDE
    if 8 * sample.count(b"\0") <= len(sample) and not sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        if _is_utf8(content):
            return "utf_8"
        words = re.finditer(rb"(?<![\x40-\xff])[\x40-\x7f]{0,40}[\x80-\xff][\x40-\xff]*", content)
        sample, candidates = b" ".join(word[0] for word in islice(words, 200)), CODE_PAGES
        if not re.search(rb"[\x80-\xff]{3}", sample):  # accents come singly; other scripts, in runs
            candidates = CODE_PAGES[:2]
    from charset_normalizer import from_bytes

    ranked = [
        (match.chaos, candidates.index(encoding), encoding)
        for match in from_bytes(sample, cp_isolation=candidates, threshold=1.0)
        for encoding in match.could_be_from_charset
        if encoding in candidates
    ]
    return min(ranked)[-1] if ranked else candidates[0]


def is_plain(block: bytes) -> bool:
    """Whether `as_utf8` would leave these lines as they are."""
    if b"\0" in block or b"\x1a" in block[-1:] or _is_foreign(block):
        return False
    return _is_utf8(block) and not _has_lone_return(block)


def _has_lone_return(content: bytes) -> bool:
    if b"\r" not in content:
        return False
    text = np.frombuffer(content, np.uint8)
    pieces = (text[start : start + _PIECE_BYTES + 1] for start in range(0, len(text), _PIECE_BYTES))
    return any(((piece[:-1] == ord("\r")) & (piece[1:] != ord("\n"))).any() for piece in pieces)


def _is_foreign(content: bytes) -> bool:
    """Binary, or a document whose commas would pass for separators: JSON, HTML, XML or PDF."""
    start = content[:_SAMPLE_BYTES]
    return bool(_DOCUMENT.match(start)) or len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > 8


def _is_utf8(content: bytes) -> bool:
    try:
        content.isascii() or content.decode()
    except UnicodeDecodeError:
        return False
    return True
