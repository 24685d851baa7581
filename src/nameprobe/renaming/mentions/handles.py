"""Find user names that stand in a text with no @, link or dot to mark them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import regex

from nameprobe.languages import WORDS, any_of
from nameprobe.languages.given_names import is_dictionary_word, is_known_word
from nameprobe.renaming.language.person_names import PersonName
from nameprobe.renaming.mentions.addresses import spellings
from nameprobe.renaming.rules import Example, Rule, RuleTable
from nameprobe.renaming.text.addresses import mailboxes, token_around
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText

_LABEL_BEFORE = regex.compile(
    rf"(?ri)\b{any_of(WORDS.handle_labels)}(?:-[a-z]+)?(?: is)?[^\w\n]{{1,5}}"
)
# These match around a field between icons or separators, or a speaker's name in a chat.
_FIELD_START = regex.compile(r"(?r)(?:^|\n|[^\w\s,.:;-]|\b\w) {0,3}")
_FIELD_END = regex.compile(r" ?(?:$|[\r\n:]|[^\w\s,.:;'’-])")
_WORD = regex.compile(r"(?<![\p{L}\p{M}\p{N}])([A-Za-z]{3,40})(\d{0,6})(?![\p{L}\p{M}\p{N}])")
_DISTINCTIVE = 5  # A shorter word may be an abbreviation that no dictionary has.
# Only this many people are searched for inside words, because each costs a pass over the text.
_SEARCHED_INSIDE_WORDS = 50


def find_handles(
    source: SearchText, people: Sequence[PersonName], addresses: Sequence[Span]
) -> list[Span]:
    """Return the spans of the words that are user names of `people`."""
    search = _HandleSearch(source, people, addresses)
    return [span for rule in HANDLE_RULES for span in rule.matcher(search)]


class _HandleSearch:
    def __init__(
        self, source: SearchText, people: Sequence[PersonName], addresses: Sequence[Span]
    ) -> None:
        self._source, self._text, self._people = source, source.text, people
        self._mailboxes = mailboxes(source.text, addresses)
        self._given_names = {given for name in people for given in spellings(name)["G"]}
        self._short_forms = {form for name in people for form in _shortened(name)}

    def joined_names(self) -> Iterator[Span]:
        """Yield words such as janedoe and jane-doe, wherever they stand."""
        source, text = self._source, self._text
        for person, name in enumerate(self._people):
            ways = spellings(name)
            if not (ways["G"] and ways["S"]):
                continue
            given, surname = ways["G"][0], ways["S"][0]
            search = source.find_inside if person < _SEARCHED_INSIDE_WORDS else source.find
            for joined in (given + surname, f"{given}-{surname}"):
                for span in search(joined) if len(joined) > 5 else ():
                    is_spaced = regex.search(r"\s", text[slice(*span)] + source.as_written(span))
                    if not is_spaced and text[span[0]].isascii():
                        yield token_around(text, span[0])

    def shortened_names(self) -> Iterator[Span]:
        """Yield words such as jdoe and jane92, where their context shows them to be handles."""
        openings = {form[:3] for form in (*self._given_names, *self._short_forms)}
        starts = {start for one in openings if one for start, _ in self._source.find_inside(one)}
        words = filter(None, (_WORD.match(self._text, start) for start in sorted(starts)))
        for found in (found for found in words if found[1][:3].lower() in openings):
            word, digits = found[1].lower(), found[2]
            if digits and word in self._given_names and not is_dictionary_word(word):
                yield found.span()
            elif found[1][0].islower() and self._extends_given_name(word):
                yield from [found.span()] if _is_field(self._text, found.span()) else ()
            elif word in self._short_forms:
                is_handle = digits or _LABEL_BEFORE.match(self._text, 0, found.start())
                is_likely = (
                    word in self._mailboxes
                    or _is_field(self._text, found.span())
                    or (len(word) >= _DISTINCTIVE and not is_known_word(word, self._text))
                )
                if is_handle or (is_likely and found[1].islower() and not is_dictionary_word(word)):
                    yield found.span()

    def _extends_given_name(self, word: str) -> bool:
        """Return whether a word is a given name with two or three more letters, as johnyd is."""
        return not self._given_names.isdisjoint(word[:-n] for n in (2, 3) if len(word) > n + 3)


def _shortened(name: PersonName) -> Iterator[str]:
    """Yield forms such as jdoe, jmdoe, doej, janed and janemariedoe."""
    ways = spellings(name)
    for given, middle, surname in product(ways["G"], ["", *ways["M"], *ways["m"]], ways["S"]):
        yield from (given + middle + surname, given[0] + middle + surname, surname + given)
        yield from (given + (middle or surname)[0], surname + given[0])


def _is_field(text: str, span: Span) -> bool:
    return bool(_FIELD_START.match(text, 0, span[0]) and _FIELD_END.match(text, span[1]))


# Every rule adds handles, which are then read like addresses. An example's result is the text of a
# mention inside the handle.
HANDLE_RULES: RuleTable[Callable[[_HandleSearch], Iterator[Span]]] = RuleTable(
    Rule(
        "joined name",
        _HandleSearch.joined_names,
        Example("Find janedoe there.", "janedoe", name="Jane Doe"),
    ),
    Rule(
        "shortened name",
        _HandleSearch.shortened_names,
        Example("Her login is jdoe.", "jdoe", name="Jane Doe"),
    ),
)
