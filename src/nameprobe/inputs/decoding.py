"""Turn a text file's bytes into text, refusing to guess where a guess could corrupt names."""

from __future__ import annotations

import codecs
import logging

import regex

from nameprobe.errors import InputError

logger = logging.getLogger(__name__)

# UTF-32's marks begin with UTF-16's, so they go first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# What other code pages look like when read as Windows-1252: a long run of accented characters,
# a symbol beside a letter, or an accented capital after a small letter.
_NOT_WESTERN = regex.compile(
    r"(?V1)[\x80-\U0010ffff]{4}|\p{L}[¡-¿ˆ˜‚„†‡‰‹›•™×÷--´·ªº»]\p{L}|[¢-¾ˆ˜†‡‰×÷--´·ªº«»]\p{L}"
    r"|\p{Ll}[\p{Lu}--\x00-\x7f]"
)


def decode(data: bytes, label: str, encoding: str | None) -> str:
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    known = marked or encoding or _utf16_by_its_zeros(data)
    try:
        text = data.decode(known) if known else _utf8_or_windows(data, label)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not an encoding that Python knows.") from error
    except UnicodeError as error:
        raise InputError(
            f"{label} is not valid {known}. Name its encoding with --encoding."
        ) from error
    if "\0" in text:
        raise InputError(f"{label} is not a text file. Save it as CSV, JSON or xlsx.")
    return text.replace("\ufeff", "").rstrip("\x1a")


def _utf16_by_its_zeros(data: bytes) -> str | None:
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) <= min(len(data), 4096) // 16 or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _utf8_or_windows(data: bytes, label: str) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    text = data.decode("cp1252", errors="replace")
    partly_utf8 = not data.decode("utf-8", errors="ignore").isascii()
    if "\0" not in text and ("\ufffd" in text or partly_utf8 or _NOT_WESTERN.search(text)):
        raise InputError(
            f"{label}, line {line}: the text is neither UTF-8 nor Windows-1252. "
            "Name its encoding with --encoding (such as cp1251 or shift_jis), or save it as UTF-8."
        )
    if "\0" not in text:
        logger.warning("Reading %s as Windows-1252. If names look wrong, pass --encoding.", label)
    return text
