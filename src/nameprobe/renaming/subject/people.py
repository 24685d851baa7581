"""Work out which of a document's names mean one person, and which part is the surname."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import regex

from nameprobe.languages import WORDS
from nameprobe.languages.given_names import is_dictionary_word, is_listed_name
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import (
    MOST_NAMESAKES,
    PersonName,
    is_initials,
)
from nameprobe.renaming.text.addresses import find_addresses, mailboxes
from nameprobe.renaming.text.searching import SearchText, fold, to_ascii

_MAILBOX = regex.compile(r"(?i)(?:\S*/)?([a-z]+)(?:[._]([a-z]+))?\d*(?:@|(?<=/[\w.]+)$)")


def group_names(names: Sequence[PersonName]) -> dict[PersonName, PersonName]:
    """Map each way in which a name is written to the fullest name of the same person."""

    def fullness(name: PersonName) -> tuple[int, ...]:
        spelled = sum(not is_initials(part) for part in (name.given, name.surname) if part)
        parts = bool(name.surname), bool(name.given)
        length = len(name.whole.split())
        return spelled, *parts, length, not name.whole.islower()

    def includes(person: PersonName, name: PersonName) -> bool:
        is_inside = bool(name.words) and name.words <= person.words and not is_initials(name.given)
        family_first = PersonName((*person.middle, person.surname)[0], person.given)
        return (
            is_inside
            or (_first_word(name) in person.words and len(name.words) < 2)
            or _joined(person) == _joined(name)
            or person.covers(name)
            or (bool(person.surname) and is_initials(name.given) and family_first.covers(name))
        )

    fullest: dict[PersonName, PersonName] = {}
    by_word: dict[str, list[PersonName]] = defaultdict(list)
    rank: dict[PersonName, int] = {}
    for name in sorted(dict.fromkeys(names), key=fullness, reverse=True):
        given, surname = fold(name.given), fold(name.surname)
        words = [*fold(name.whole).split(), given, surname, _joined(name), _first_word(name)]
        words += [" ".join(sorted((start, surname))) for start in (given, given[:1])]
        namesakes = {person for word in words for person in by_word[word][:MOST_NAMESAKES]}
        including = (person for person in namesakes if includes(person, name))
        fullest[name] = min(including, key=rank.__getitem__, default=name)
        if fullest[name] is name:
            rank[name] = len(rank)
            for word in set(filter(None, words)):
                by_word[word].append(name)
    return fullest


def _first_word(name: PersonName) -> str:
    """Return the first word of a name without a case ending, or "" if it has no such ending."""
    word = next((one for one in fold(name.whole).split() if one not in WORDS.particles), "")
    return word[:-1] if word.endswith("s") else ""


def _joined(name: PersonName) -> str:
    return fold(name.whole).replace(" ", "")


def with_corrected_surnames(
    names: Sequence[PersonName], sources: Sequence[SearchText]
) -> list[PersonName]:
    """Return the names, each split again where a title or a mailbox shows another surname.

    For example, "Ms García" shows that García is not a middle name in Ana García López.
    """
    boxes = all_mailboxes(sources) if any(name.middle for name in names) else set()

    @cache
    def is_titled(word: str, *, alone: bool = False) -> bool:
        return any(
            context.title_before(source.text, start)
            in WORDS.title_genders.keys() - WORDS.given_name_titles
            and not (alone and context.is_namelike(context.word_after(source.text, end)))
            for source in sources
            for start, end in source.find(word)
        )

    def ends_mailbox(name: PersonName, middle: str) -> bool:
        """Return whether a mailbox ends in the middle name, as mgarcia@ ends in García."""
        given, word = to_ascii(name.given).lower(), to_ascii(middle).lower()
        return word not in WORDS.second_given_names and not boxes.isdisjoint(
            {given + word, given[:1] + word}
        )

    def is_abbreviated(name: PersonName) -> bool:
        """Return whether the first word stands as a surname, as in J. Park for Park Ji-ho."""
        initial = f"{(*name.middle, name.surname)[0][:1]}. "
        return initial[0] != name.given[0] and any(
            source.text.endswith(initial, 0, start)
            and not context.is_namelike(context.word_before(source.text, start - len(initial)))
            and not context.is_namelike(context.word_after(source.text, end))
            and context.word_before(source.text, start) == initial[0]
            and not context.is_title(source.text, initial[0])
            for source in sources
            for start, end in source.find(name.given)
        )

    def corrected(name: PersonName) -> PersonName:
        for index, middle in enumerate(name.middle):
            if not is_initials(middle) and (is_titled(middle) or ends_mailbox(name, middle)):
                surname = " ".join((*name.middle[index:], name.surname))
                return PersonName(name.given, surname, name.middle[:index])
        if (is_titled(name.given, alone=True) or is_abbreviated(name)) and not is_titled(
            name.surname
        ):
            return PersonName(" ".join((*name.middle, name.surname)), name.given)
        return name

    return [corrected(name) if name.given and name.surname else name for name in names]


def all_mailboxes(sources: Sequence[SearchText]) -> set[str]:
    """Return the mailboxes of the e-mail addresses in all the columns."""
    return {box for s in sources for box in mailboxes(s.text, find_addresses(s.text))}


def with_mailbox_surname(name: PersonName, sources: Sequence[SearchText]) -> PersonName:
    """Add a missing part of a name from a mailbox, as maria.garcia@ gives Maria or Garcia."""
    if name.surname:
        return _with_mailbox_given(name, sources)
    surnames = {surname for source in sources for surname in _mailbox_surnames(name, source.text)}
    return replace(name, surname=surnames.pop()) if len(surnames) == 1 else name


def _with_mailbox_given(name: PersonName, sources: Sequence[SearchText]) -> PersonName:
    surname = to_ascii(name.surname).lower()
    for box in sorted(all_mailboxes(sources)) if len(name.given) < 3 else ():
        given = box.removesuffix(surname).removeprefix(surname)
        is_missing = not name.given or (
            is_initials(name.given) and given[:1] == fold(name.given[0])
        )
        if (
            is_missing
            and surname in box
            and 2 < len(given) < len(box)
            and given not in WORDS.ordinary
        ):
            return replace(name, given=given.title())
    return name


def _mailbox_surnames(name: PersonName, text: str) -> Iterator[str]:
    """Yield the rest of each mailbox or handle that has the given name or its initial."""
    given = to_ascii(name.given).lower()
    for start, end in find_addresses(text):
        box = _MAILBOX.match(text, start, end)
        if not box or context.is_third_party(text, start):
            continue
        first, second = box[1].lower(), (box[2] or "").lower()
        if second:
            surname = second if first in {given, given[:1]} else first if second == given else ""
        else:  # Nothing marks where the surname starts, so a list must have it.
            rests = (first.removeprefix(opening) for opening in (given, given[:1]))
            surname = next((one for one in rests if one != first and is_listed_name(one)), "")
            surname = "" if first == given or is_dictionary_word(first) else surname
        if len(surname) > 2 and surname not in WORDS.ordinary:
            yield surname.title()
