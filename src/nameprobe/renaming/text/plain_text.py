"""Decode a text into what a reader sees, and map offsets back to the original."""

from __future__ import annotations

import html
import json
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from nameprobe.languages import LANGUAGES, WORDS
from nameprobe.renaming.rules import Example, Rule, RuleTable

Span = tuple[int, int]
# An edit is a span of a text, with what replaces it.
Edit = tuple[Span, str]

# These are the characters of a written name that JSON must escape.
ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"'})

_CASED = r"[\p{Lu}\p{Ll}]"
_SPACES = regex.compile(r"[ \u00a0]+")
_PAIR = regex.compile(r"(\S)\1")
_COMBINING = {"ˆ": "\u0302", "ˇ": "\u030c", "`": "\u0300"}
_SHORT_WORDS = WORDS.ordinary.union(*(language.function_words for language in LANGUAGES))
_JSON = regex.compile(r'\s*(?:```(?:json)?\s*)?(?:(?:[\[{]\s*)+"|"(?:[^"\\\n]|\\.)*"\s*$)')


class PlainText:
    """`text` is `original` with its escapes, ligatures and spaced-out words decoded."""

    def __init__(self, original: str) -> None:
        self.original = self.text = original
        self.is_changed = False
        # These give, for each character of `text`, where it starts and ends in `original`.
        self._starts: Sequence[int] = range(len(original))
        self._ends: Sequence[int] = range(1, len(original) + 1)
        self._apply(_edits(original, tuple(rule.matcher for rule in DECODING_RULES)))

    def _apply(self, edits: Iterable[Edit]) -> None:
        """Change `text` by edits that are in order and do not overlap."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for (start, end), plain in edits:
            pieces += self.text[done:start], plain
            opens = self._starts[start] if start < len(self.text) else len(self.original)
            closes = self._ends[end - 1] if end > start else opens
            starts += [*self._starts[done:start], *[opens] * len(plain)]
            ends += [*self._ends[done:start], *[closes] * len(plain)]
            done = end
        if pieces:
            self.text, self.is_changed = "".join(pieces) + self.text[done:], True
            self._starts, self._ends = [*starts, *self._starts[done:]], [*ends, *self._ends[done:]]

    def original_span(self, span: Span) -> Span:
        """Return the span of `original` that corresponds to a span of `text`."""
        return self._starts[span[0]], self._ends[span[1] - 1]

    def plain_span(self, span: Span) -> Span:
        """Return the span of `text` that corresponds to a span of `original`."""
        return bisect_right(self._ends, span[0]), bisect_left(self._starts, span[1])

    def as_written(self, span: Span) -> str:
        """Return the part of `original` that corresponds to a span of `text`."""
        return self.original[slice(*self.original_span(span))]


def is_json(text: str) -> bool:
    """Return whether `text` is a JSON string, or opens like a JSON object or list of strings."""
    return _JSON.match(text) is not None


class _Decoder(NamedTuple):
    """A decoder has a pattern, and a function that decodes a match."""

    pattern: str
    # The second argument says whether the text is JSON.
    edits: Callable[[regex.Match[str], bool], Iterator[Edit]]


@lru_cache(maxsize=8)  # Several stages decode the same text, one after the other.
def _edits(text: str, decoders: tuple[_Decoder, ...]) -> tuple[Edit, ...]:
    """Return each encoded span of `text`, in order, with the plain text that replaces it."""
    in_json, edits = is_json(text), list[Edit]()
    for found in _any_encoding(decoders).finditer(text):
        assert found.lastgroup is not None
        edits += decoders[int(found.lastgroup.removeprefix("rule"))].edits(found, in_json)
    return tuple(edits)


@cache
def _any_encoding(decoders: tuple[_Decoder, ...]) -> regex.Pattern[str]:
    """Return one pattern that has a group for each decoder, so that the text is read once."""
    groups = (f"(?P<rule{index}>{one.pattern})" for index, one in enumerate(decoders))
    return regex.compile("|".join(groups))


def _unescape(found: regex.Match[str], in_json: bool) -> Iterator[Edit]:
    # Outside JSON, a path such as C:\nina holds no line break.
    is_path = found[0][1] in "nrt" and found.string[found.end() : found.end() + 1].islower()
    if in_json or not is_path:
        yield found.span(), json.loads(f'"{found[0]}"')


def _decode_entity(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    if (plain := html.unescape(found[0])) != found[0]:
        yield found.span(), plain


def _remove_style(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    yield found.span(), unicodedata.normalize("NFKC", found[0])


def _join_word(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    yield found.span(), ""


def _attach_accent(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    """Put an accent on the letter after it, which is where PDFs made with LaTeX have the letter."""
    accent, letter = found[0][0], found[0][-1].replace("ı", "i")
    combining = _COMBINING.get(accent) or unicodedata.normalize("NFKD", accent)[1]
    accented = unicodedata.normalize("NFC", letter + combining)
    if len(accented) == 1 or not letter.isascii():
        yield found.span(), accented


def _make_single(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    for pair in _PAIR.finditer(found.string, *found.span()):
        yield pair.span(), pair[1]


def _undo_kerning(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    if found["fragment"] not in _SHORT_WORDS:
        yield found.span(), ""


def _close_gaps(found: regex.Match[str], _: bool) -> Iterator[Edit]:
    """Remove the single spaces between letters, and keep a wider gap as the space between words."""
    for gap in _SPACES.finditer(found.string, *found.span()):
        yield gap.span(), " " if len(gap[0]) > 1 else ""


# An example's result is the plain form of its text.
DECODING_RULES: RuleTable[_Decoder] = RuleTable(
    Rule(
        "JSON escape",
        _Decoder(r"\\(?:u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[\\\"/nrt])", _unescape),
        Example("Jos\\u00e9", "José"),
    ),
    Rule(
        "HTML entity",
        _Decoder(r"&(?:#\d{2,5}|#[xX][0-9a-fA-F]{2,4}|[A-Za-z]{3,8});", _decode_entity),
        Example("Jos&eacute;", "José"),
    ),
    Rule(
        "ligature, or full-width, bold or italic letter",
        _Decoder(r"[\ufb00-\ufb06Ａ-Ｚａ-ｚ\U0001d400-\U0001d6a3]", _remove_style),
        Example("Soﬁa", "Sofia"),
    ),
    Rule(
        "invisible character inside a word",
        _Decoder(r"[\u00ad\u200b-\u200d\u2060\ufeff](?<=\p{Latin}.)(?=\p{Latin})", _join_word),
        Example("So\u200bfia", "Sofia"),
    ),
    Rule(
        "word broken at the end of a line",
        _Decoder(r"-(?<=\p{Ll}-)\r?\n(?=\p{Ll})", _join_word),
        Example("Grif-\nfin", "Griffin"),
    ),
    Rule(
        "accent before its letter",
        # The lookarounds spare an acute accent typed for an apostrophe, and Markdown's code.
        _Decoder(
            r"(?:[¨ˆ˜ˇ˘¸˙]|´(?![st]\b)|`(?<=\p{L}`)(?<!(?<!\p{L})`[^`\n]{0,80}`)) ?\p{Latin}",
            _attach_accent,
        ),
        Example("Jos´e G¨ ul", "José Gül"),
    ),
    Rule(
        "bold letters drawn twice",
        _Decoder(
            r"(?<!\S)(?=(?:\S{4,6}--)?\p{Lu})(?:(?P<twice>\S)(?P=twice) ?){3,}"
            r"(?<! )(?![\p{Ll}\d])(?<!XXX)",
            _make_single,
        ),
        Example("AAnnnn DDooee", "Ann Doe"),
    ),
    Rule(
        "kerning after a capital",
        _Decoder(
            r" (?<=(?<![\p{L}\p{N}'’.&/+-])[FKLPTVWY] )(?=(?P<fragment>[aeiouyr]\p{Ll}+[¨´ˆ]?))",
            _undo_kerning,
        ),
        Example("Y usuf", "Yusuf"),
    ),
    Rule(
        "spaced-out letters",
        _Decoder(
            rf"(?<![\p{{L}}\p{{N}}'’]){_CASED}(?:(?: ['’-])?[ \u00a0]{{1,4}}{_CASED}){{3,}}"
            r"(?![\p{L}\p{N}])",
            _close_gaps,
        ),
        Example("J A N E  D O E", "JANE DOE"),
    ),
)
