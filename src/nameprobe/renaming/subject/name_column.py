"""Read the subject from a name column, and add the parts of the name that only the text gives.

A part that is not known is neither replaced nor searched for, so a model could go on reading it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nameprobe.languages import WORDS
from nameprobe.languages.given_names import (
    is_dictionary_word,
    is_frequent_surname,
    is_given_name,
    is_known_word,
    is_listed_name,
    is_ordinary_word,
)
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import PersonName, is_initials, name_field, parse_name
from nameprobe.renaming.rules import Example, Rule, RuleTable
from nameprobe.renaming.subject.other_names import with_other_names
from nameprobe.renaming.subject.people import (
    all_mailboxes,
    with_corrected_surnames,
    with_mailbox_surname,
)
from nameprobe.renaming.subject.written_names import header_lines, name_at, name_lines
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText, fold, to_ascii

_PLACES_READ = 20
_LONGEST_GIVEN_NAME = 11  # A longer word that no list has is taken for a compound noun.


def named_person(
    cells: str | tuple[str, str], sources: Sequence[SearchText], found: Sequence[PersonName]
) -> PersonName:
    """Return the person whom one cell or two cells name, completed from the text."""
    if isinstance(cells, str):
        name, written = _parsed_by_document(cells, sources), cells
    else:
        written = " ".join(cells)
        given, *middle = parse_name(cells[0]).whole.split() or [""]
        name = PersonName(given, " ".join(cells[1].partition(",")[0].split()), tuple(middle))
    texts = [name_field(written), *(source.text for source in sources)]
    return with_other_names([completed(name, sources, found)], texts)[0]


def completed(
    name: PersonName, sources: Sequence[SearchText], found: Sequence[PersonName]
) -> PersonName:
    """Return the name with the parts that the rest of the document adds to it."""
    for rule in COMPLETION_RULES:
        name = rule.matcher(name, sources, found)
    return name


def _parsed_by_document(written: str, sources: Sequence[SearchText]) -> PersonName:
    """Parse a cell, and let the document decide what follows two words and a comma.

    That is a given name in "García López, Ana", and a description in "Keisha Boyd, Barista".
    """
    name, before_comma = parse_name(written), parse_name(name_field(written).partition(",")[0])
    if not (before_comma.given and before_comma.surname) or before_comma.given == name.given:
        return name

    def is_written(words: str) -> bool:
        return any(source.find(words) for source in sources)

    if is_written(f"{name.given} {before_comma.given}") or is_given_name(name.given):
        return name
    boxes = all_mailboxes(sources)
    given, surname = (to_ascii(part).lower() for part in (before_comma.given, before_comma.surname))
    is_straight = is_given_name(given) or not boxes.isdisjoint(
        {given + surname, given[:1] + surname}
    )
    return before_comma if is_straight or not is_written(name.given) else name


def _from_heading(name: PersonName, sources: Sequence[SearchText]) -> PersonName:
    """Return the name as a heading has it, if that is fuller: Ana García López for García."""
    headings = (
        written.name
        for source in sources
        for written in name_lines(source.text, header_lines(source.text)[:3])
        if written.name.given and written.name.surname and written.name.words & name.words
    )
    heading = next(headings, None)
    if heading is None or heading.words <= name.words:
        return name
    if not (name.given and name.surname):
        return _from_one_word(name, heading)
    if is_initials(name.given) and heading.covers(name):
        return heading
    if name.words < heading.words:
        return _with_more_names(name, heading) if _adds_names(heading, name, sources) else name
    if fold(name.given) == fold(heading.given) and not _is_written(name, sources):
        # The column's surname may be an earlier one, such as the name before a marriage.
        return replace(heading, birth_surnames=(name.surname,))
    return name


def _adds_names(heading: PersonName, known: PersonName, sources: Sequence[SearchText]) -> bool:
    """Return whether the heading's further words could be names, as "Name" and "BA" could not."""
    written = heading.whole.split()
    added = [word for word in written if not PersonName(word).words <= known.words]
    is_acronym = added[-1].isupper() and not written[written.index(added[-1]) - 1].isupper()
    is_known = len(added[0]) > _LONGEST_GIVEN_NAME or is_known_word(added[0], sources[0].text)
    is_word = added[0] == written[0] and is_known
    is_label = added[0].lower() in WORDS.name_labels
    return not (is_acronym or is_label or (is_word and not is_listed_name(added[0])))


def _is_written(name: PersonName, sources: Sequence[SearchText]) -> bool:
    return any(source.find(f"{name.given} {name.surname}") for source in sources)


def _with_given_name(name: PersonName, sources: Sequence[SearchText]) -> PersonName:
    """Add the given name that the text puts before a bare surname, or after it and a comma."""
    word = name.whole
    if (name.given and name.surname) or (name.given and is_given_name(word)):
        return name
    for source in sources:
        text = source.text
        for start, end in source.find(word)[:_PLACES_READ]:
            given = context.word_before(text, start)
            if not context.is_namelike(given) and text.startswith(", ", end):
                after = name_at(text, end + 1)
                is_field = after and context.ends_phrase(text, after.span[1]) and not name.given
                given = after.name.given if after and is_field and not after.has_title else ""
                given = given if is_listed_name(given) else ""
            # A title has shown the word to be a surname, so any rare word can be the given name.
            is_rare = not name.given and len(given) > 1 and not is_dictionary_word(given)
            is_given = is_given_name(given) or is_rare or (not name.given and is_listed_name(given))
            if (
                is_given
                and context.is_namelike(given)
                and not context.cites_third_party(text, start - 80, start)
            ):
                return PersonName(given, word)
    return name


def _from_one_word(name: PersonName, heading: PersonName) -> PersonName:
    """Complete a name of one word from a heading that contains the word."""
    word = fold(name.whole)
    if word == fold(heading.given):
        return name if _adds_ordinary_word(heading, name) else heading
    is_phrase = is_ordinary_word(heading.given) and fold(heading.given) not in WORDS.common_words
    # In "Congratulations Maria", nothing shows that Maria is a surname.
    is_shown = name.surname or is_frequent_surname(word) or is_given_name(heading.given)
    if is_phrase or word in WORDS.second_given_names or not is_shown:
        return name
    if name.given and is_given_name(word) and word in map(fold, heading.middle):
        return replace(heading, nicknames=(name.given,))
    return _with_more_names(PersonName(heading.given, name.whole), heading)


def _with_more_names(name: PersonName, heading: PersonName) -> PersonName:
    """Add a heading's further words: as middle names before the known surname, and to it after."""
    rest = [*heading.middle, *heading.surname.split()]
    own = PersonName(surname=name.surname).words
    at = next((i for i, word in enumerate(rest) if own & PersonName(word).words), None)
    if at is None:
        return name
    surname = " ".join(rest[at:])
    if fold(name.given) != fold(heading.given):  # The person is called by a middle name.
        return PersonName(heading.given, surname, tuple(rest[:at]), (name.given,))
    if fold(surname) == fold(name.surname) or _adds_ordinary_word(
        PersonName(surname=surname), name
    ):
        return replace(name, middle=tuple(rest[:at]))
    return PersonName(name.given, surname, tuple(rest[:at]), birth_surnames=(name.surname,))


def _adds_ordinary_word(heading: PersonName, known: PersonName) -> bool:
    """Return whether the heading adds an ordinary word to the name, as "Jane Doe Bakery" does."""
    return any(is_ordinary_word(word) for word in heading.words - known.words)


def _with_surname(
    name: PersonName, sources: Sequence[SearchText], found: Sequence[PersonName]
) -> PersonName:
    """Add a missing surname from the finder's people, from the text, or else from a mailbox."""
    if name.surname and fold(name.surname) not in WORDS.second_given_names:
        return with_mailbox_surname(name, sources)
    fuller = (person for person in found if person.surname and person.covers(name))
    longer = (
        parse_name(source.text[start:end])
        for source in sources
        for start, end in _with_following_names(source, name.whole)
    )
    return next(fuller, None) or next(longer, None) or with_mailbox_surname(name, sources)


def _with_following_names(source: SearchText, written: str) -> Iterator[Span]:
    """Yield the spans where the name continues, as in "Jane van Dyke", and is not a referee's."""
    text = source.text
    places = (span for span in source.find(written) if not context.is_plain_word(text, span))
    for index, (start, end) in enumerate(places):
        is_lower = text[start:end].islower()
        read = name_at(text, start, lower_case=is_lower)
        is_sure = read and (read.is_delimited or not is_lower) and text.startswith(" ", end)
        longer = end if is_lower else context.end_of_name(text, end)
        longer = read.span[1] if read and is_sure and longer == end else longer
        if longer > end and not (index and context.is_third_party(text, start)):
            yield start, longer


# A completion takes the name so far, the document's columns and the people whom the finder found.
_Completion = Callable[[PersonName, Sequence[SearchText], Sequence[PersonName]], PersonName]


# Each rule gets the name that the rule before it returned. An example's result is the completed
# name, with the surname first.
COMPLETION_RULES: RuleTable[_Completion] = RuleTable(
    Rule(
        "fuller heading",
        lambda name, sources, _: _from_heading(name, sources),
        Example("Jamal Boyd\nNurse", "Boyd, Jamal", name="J. Boyd"),
    ),
    Rule(
        "given name from the text",
        lambda name, sources, _: _with_given_name(name, sources),
        Example("I recommend Maria Garcia.", "Garcia, Maria", name="Dr Garcia"),
    ),
    Rule(
        "surname from the text",
        _with_surname,
        Example("I recommend Jane van Dyke.", "van Dyke, Jane", name="Jane"),
    ),
    Rule(
        "surname shown by a title or a mailbox",
        lambda name, sources, _: with_corrected_surnames([name], sources)[0],
        Example("Ms Wang is here.", "Wang, Fang", name="Wang Fang"),
    ),
)
