"""Read names from a text without a model: at an offset, in a field, or on a line of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from nameprobe.languages import WORDS
from nameprobe.languages.given_names import (
    is_dictionary_word,
    is_given_name,
    is_listed_name,
    is_ordinary_word,
)
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import (
    CONJUNCTIONS,
    PersonName,
    is_initials,
    parse_name,
)
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import UMLAUTS, to_ascii

LINE = regex.compile(r"[^\r\n]*\S")
HEADER_LINES = 6

# A word also ends where its case changes, because extraction can join it to the next line.
_GLUE = r"(?<=\p{Ll}{3})(?<!Mac|Fitz)(?=\p{Lu})|(?<=\p{Lu}{3})(?=\p{Lu}\p{Ll})"
_LETTERS = rf"[\p{{L}}\p{{M}}](?:(?!{_GLUE})[\p{{L}}\p{{M}}])*+"
_TOKEN = regex.compile(
    r"(?:[^\S\r\n]{0,3}|(?<=[^\n]{70})\r?\n)((?i:(?:in )?['’]t)\b|\p{Lu}\.(?:-?\p{Lu}\.)*"
    rf"|{_LETTERS}(?:(?:-|['’](?![sS]\b)){_LETTERS})*+)(?![@_\d]|\.\p{{Ll}})"
)
_CAPITALISED = regex.compile(r"(?:\p{Ll}{1,2}['’-])?\p{Lu}")
_MARKUP = regex.compile(r"[^\p{L}\p{N}\r\n]{0,20}")
_FIELD_END = regex.compile(r"[*_\" ]*(?:$|[\r\n,;|·•(<\t}]|[-–—/] )")
_LINE_END = regex.compile(r"[*_\".\t ]*(?:$|[\r\n|·•(<]|[-–—/] )")
_LAST_SURNAME = regex.compile(r" \p{Lu}\p{L}+(?:$|[\r\n.,:;|]| [^\p{Lu}])")
_VALUE = regex.compile(r" #?\d| ?:")
_YEAR = regex.compile(r"[,|( ]{1,3}(?:19|20)\d\d ?[-–)]")
# This matches the end of a sentence of several words, or words that have lost their spaces.
_PROSE = regex.compile(r"[.!?](?<=(?: \S{1,30}){6})(?<=[\p{Ll})]{3}.|\).)(?: |$)|\p{L}{35}")
_NOT_NAMES = WORDS.ordinary | WORDS.institutions | WORDS.trades
_CONTRACTION = regex.compile(r"(?i)(?:i|we|you|they)['’](?:m|d|ll|re|ve)|\w+n['’]t")
_COURTESIES = WORDS.greetings | WORDS.closings
_MOST_WORDS = 6
_LONGEST_NAME = 40


class WrittenName(NamedTuple):
    span: Span
    name: PersonName
    # The name fills a line or a field, so its end is not a guess.
    is_delimited: bool = False
    has_title: bool = False


def name_at(text: str, start: int, *, lower_case: bool = False) -> WrittenName | None:
    """Return the name that starts at an offset, after any titles, or None if none starts there.

    A name is a run of capitalised words, initials and particles. With `lower_case`, it can also be
    a run of words that are in no dictionary.
    """
    at, title = start, ""
    while (token := _TOKEN.match(text, at)) and context.is_title(text, token[1].rstrip(".")):
        title, at = token[1].rstrip(".").lower(), token.end() + text.startswith(".", token.end())
    words: list[regex.Match[str]] = []
    for _ in range(_MOST_WORDS):
        if not (token := _TOKEN.match(text, at)):
            break
        word, at = token[1], token.end()
        if words and _starts_other_line(text, token, words):
            break
        joins_surnames = word in CONJUNCTIONS and len(words) > 1 and _LAST_SURNAME.match(text, at)
        if _is_link(word) or is_initials(word) or joins_surnames:
            words.append(token)
        elif word.istitle() and word.lower() in WORDS.institutions | WORDS.trades and words:
            return None  # This is the name of a school or a firm.
        elif len(words) > 1 and _VALUE.match(text, at) and not is_listed_name(word):
            break  # The word labels what follows it, as in "Suite 12".
        elif _continues_name(word, [one[1] for one in words], lower_case):
            words.append(token)
        else:
            break
    # Inside a sentence, a third word is a part of the name only if some list has it as one.
    while sum(word[1].istitle() and len(word[1]) > 2 for word in words) > 2 and not (
        is_listed_name(words[-1][1])
        or context.ends_phrase(text, words[-1].end())
        or _FIELD_END.match(text, words[-1].end())
    ):
        words.pop()
    while words and (_is_link(words[-1][1]) or len(words[-1][1]) < 2):
        words.pop()
    if not words or all(is_initials(word[1]) for word in words):
        return None
    span = words[0].start(1), words[-1].end(1)
    name = parse_name(" ".join(word[1] for word in words))
    is_surname = not name.surname or name.given.lower() in WORDS.particles
    if title and title not in WORDS.given_name_titles and is_surname:
        name = PersonName(surname=name.whole)
    return WrittenName(span, name, bool(_FIELD_END.match(text, span[1])), bool(title))


def _is_link(word: str) -> bool:
    """Return whether a word is a particle that can be no name of its own, as "Le" can."""
    plain = word.replace("’", "'")
    return (plain.lower() if "'" in plain else plain) in WORDS.particles


def _starts_other_line(text: str, token: regex.Match[str], words: list[regex.Match[str]]) -> bool:
    """Return whether a word is the next line's, and not in a name that wraps or lost spaces."""
    if "\n" in token[0]:
        return len(words) > 1 or not token[1].istitle() or is_dictionary_word(token[1])
    has_spaces = " " in text[words[0].start(1) : token.start()]
    is_glued = token.start(1) == words[-1].end(1) and not is_initials(words[-1][1])
    return is_glued and (has_spaces or words[-1][1].isupper() or "-" in token[1][:3])


def _continues_name(word: str, before: list[str], lower_case: bool) -> bool:
    spelled = [one for one in before if not (_is_link(one) or one in CONJUNCTIONS)]
    if word.lower() in _NOT_NAMES or (word.lower() in _COURTESIES and not is_listed_name(word)):
        return False
    if _CONTRACTION.fullmatch(word):
        return False
    if _CAPITALISED.match(word):
        return not any(one.islower() and not _CAPITALISED.match(one) for one in spelled)
    if not lower_case or not all(map(str.islower, spelled)) or len(spelled) > 3:
        return False
    if word in WORDS.word_names or (before and before[-1] in WORDS.particles):
        return len(word) > 2
    if len(spelled) == 1 and len(word) > 4 and is_listed_name(word) and not is_ordinary_word(word):
        return True
    is_inflected = word.endswith(("ing", "ed", "ly")) and not is_listed_name(word)
    return not (is_dictionary_word(word) or is_inflected)


def name_in_field(text: str, start: int) -> WrittenName | None:
    """Return the name that fills the field at an offset, written in either order, or None."""
    markup = _MARKUP.match(text, start)
    written = name_at(text, markup.end() if markup else start)
    if not written or not written.is_delimited:
        return None
    start, end = written.span
    given = name_at(text, end + 1) if text.startswith(",", end) else None
    if given and (_LINE_END.match(text, given.span[1]) or text.startswith(". ", given.span[1])):
        name = parse_name(text[start : given.span[1]])
        is_one_person = is_listed_name(name.given) and not is_given_name(written.name.given)
        is_town = is_given_name(written.name.given) and not is_given_name(name.given)
        if is_one_person or not ((written.name.given and written.name.surname) or is_town):
            return written._replace(span=(start, given.span[1]), name=name)
    return written


def name_lines(text: str, lines: Iterable[Span]) -> Iterator[WrittenName]:
    """Yield the names that fill one of the lines, or its first field."""
    for start, _ in lines:
        written = name_in_field(text, start)
        is_dated = written and _YEAR.match(text, written.span[1])  # Such a name is an employer's.
        if written and not is_dated and not (written.name.surname and _is_phrase(written.name)):
            yield written


def _is_phrase(name: PersonName) -> bool:
    return all(is_dictionary_word(word) and word not in WORDS.common_words for word in name.words)


def header_lines(text: str) -> list[Span]:
    """Return the spans of the first few lines, up to prose or a word such as "referee"."""
    lines = [line.span() for line in islice(LINE.finditer(text), HEADER_LINES)]
    cues = (
        index + bool(is_prose)
        for index, line in enumerate(lines)
        if (is_prose := _PROSE.search(text, *line)) or context.cites_third_party(text, *line)
    )
    return lines[: next(cues, len(lines))]


def split_run_together(name: PersonName, elsewhere: str) -> PersonName:
    """Split a name that has lost its space, such as TARIQMANSOUR, where something shows the place.

    That is the same letters apart in the text `elsewhere`, or an address there.
    """
    word = name.given
    if name.surname or not word.isalpha() or not 4 < len(word) < _LONGEST_NAME:
        return name
    for at in range(2, len(word) - 1):
        given, surname = to_ascii(word[:at]).lower(), to_ascii(word[at:]).lower()
        ways = [given + joiner + surname for joiner in " ._-"] + [f"{surname}_{given}"]
        if any(way in elsewhere for way in ways) or (
            is_given_name(given) and f"{given[:1]}{surname}@" in elsewhere and at > 2
        ):
            return PersonName(word[:at], word[at:])
    return name


@lru_cache(maxsize=1024)
def spelled_forms(name: PersonName) -> set[str]:
    """Return the letters with which an address or a file's name may spell a person's name."""

    def spell(*words: str) -> set[str]:
        ways = (way for word in words for way in (word, word.lower().translate(UMLAUTS)))
        return {to_ascii(way).lower() for way in ways} - {""}

    given = spell(name.given, " ".join((name.given, *name.middle)))
    surnames = spell(*name.surnames, *name.middle, " ".join((*name.middle, name.surname)))
    if not (given and surnames):
        return given | surnames
    pairs = [(one, other) for one in given for other in surnames]
    return {way for g, s in pairs for way in (g + s, s + g, g[0] + s, s + g[0], g + s[0], s[0] + g)}
