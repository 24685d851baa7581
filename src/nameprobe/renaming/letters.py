"""Tell the writer of a letter or a message from the person whom it greets."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

import regex

from nameprobe.renaming import context
from nameprobe.renaming.given_names import is_given_name, is_ordinary_word
from nameprobe.renaming.headings import WRITTEN_NAME, heads_a_line, may_be_name
from nameprobe.renaming.person_names import PersonName, parse_name
from nameprobe.renaming.searching import Span

_NAME = rf"(?P<name>{WRITTEN_NAME})"
_TITLE = r"(?:(?:Mr|Mrs|Ms|Dr|Prof)\. )?"
_CLOSING = (
    r"(?:(?:kind|best|warm|warmest|with|yours|many|all the) ){0,2}(?:regards|sincerely|faithfully"
    r"|truly|respectfully|cordially|gratefully|warmly|yours|wishes|best|cheers|signed"
    # "Thank you for your time, Susan" is said to Susan, so a longer thanks must end its line.
    r"|(?:thanks|thank you)(?:(?: [a-z]+){1,6}(?=[*_,: ]*\r?$))?)(?: yours)?[*_]*(?:[,:]|\r?$)"
)
_SIGNATURE = regex.compile(
    rf"(?m)(?i:(?:^|(?<=[.!?] ))[*_]*{_CLOSING}|^from:)[\s*_]{{1,10}}{_TITLE}{_NAME}"
    r"[*_ ]*(?:\r?$|[,.|<])"
)
_SAYS_WHO = r"(?i:(?:\b(?:my name is|i am|i['’]m)|, this is) )"
_INTRODUCED = regex.compile(_SAYS_WHO + _NAME)
_INTRODUCTION_BEFORE = regex.compile(f"(?r){_SAYS_WHO}")
_GREETED = regex.compile(rf"(?m)^[*_ ]*(?i:dear|hi|hello|hey|to:|attn:?),? {_TITLE}{_NAME}")
_APPLICATION = regex.compile(
    r"(?i)\b(?:I(?: am|['’]m| would like to| wish to)?(?: \w+ to)? apply(?:ing)?"
    r"|my (?:application|candidacy|cv|r[eé]sum[eé])|consider me)\b"
)
_FIRST_FIELD = regex.compile(r"(?m)^[^\p{L}\r\n]*+(\p{L}[^,|:\r\n]*+)(?!:)")
_AFTER_SENTENCE = regex.compile(r"(?r)[,.!][*_\s]*")
# Also a question, or a line with no mark and a lower-case word. A form's labels look the same.
_AFTER_PROSE = regex.compile(r"(?r)(?:[,.!?]| (?!and |of )\p{Ll}+ \p{L}+)[*_\s]*")
_CLOSING_LINES = 5
_FIRST_PERSON = regex.compile(r"\b(?:I|[Mm]y|me)\b")
_SECOND_PERSON = regex.compile(r"(?i)\byour?\b")
_THIRD_PERSON = regex.compile(r"(?i)\b(?:he|she|his|her|him)\b")


def letter_subject(text: str, people: Sequence[PersonName]) -> PersonName:
    """Whom a text is about: the first of `people`, unless it is a letter that shows otherwise.

    An application is about its writer. A letter that says "I" more than "you" is not about the
    person whom it greets.
    """
    if application := _APPLICATION.search(text):
        written = [parse_name(text[start:end]) for start, end in writer_names(text)[:1]]
        is_headed = _heads(text[: application.start()], people[0])
        closing = _AFTER_SENTENCE if is_headed else _AFTER_PROSE
        written += _last_lines(text, application.end(), closing)
        if writer := next((p for name in written for p in people if p.covers(name)), None):
            return writer
    if len(people) > 1 and is_greeted(text, people[0]):
        is_about_others = len(_FIRST_PERSON.findall(text)) > len(_SECOND_PERSON.findall(text))
        return people[is_about_others]
    return people[0]


def _heads(opening: str, person: PersonName) -> bool:
    """Whether a person's name heads a line of a text's opening, which does not greet them."""
    return not is_greeted(opening, person) and any(
        heads_a_line(opening, name.span()) and person.covers(parse_name(name[0]))
        for name in regex.finditer(_NAME, opening)
    )


def _last_lines(text: str, start: int, closing: regex.Pattern[str]) -> list[PersonName]:
    """The last lines that follow a `closing`, read as names: whoever fills one signs.

    What follows a label such as "References" is left out.
    """
    fields = _FIRST_FIELD.finditer(text, start)
    own = list(takewhile(lambda field: not context.is_referee(text, field.start(1)), fields))
    return [
        name
        for field in own[-_CLOSING_LINES:]
        if closing.match(text, 0, field.start()) and (name := parse_name(field[1])).whole
    ]


def is_greeted(text: str, person: PersonName) -> bool:
    greeted = _GREETED.search(text)
    return greeted is not None and person.covers(parse_name(greeted["name"]))


def introduces(text: str, start: int) -> bool:
    """Whether "I am", "my name is" or the like comes just before `start`."""
    return _INTRODUCTION_BEFORE.match(text, 0, start) is not None


def is_writer(text: str, slot: Span) -> bool:
    """Whether a slot is the writer's: in "I am {name}", or heading a text with no he or she."""
    if introduces(text, slot[0]):
        return True
    is_greeting = text.startswith(",", slot[1])
    return heads_a_line(text, slot) and not (is_greeting or _THIRD_PERSON.search(text))


def writer_names(text: str) -> list[Span]:
    """The names that sign a text, or with which its writer introduces themselves."""
    signed = (s for s in _SIGNATURE.finditer(text) if not _is_phrase(s["name"]))
    said = (s for s in _INTRODUCED.finditer(text) if is_given_name(s["name"].split()[0]))
    return [
        one.span("name")
        for one in (*signed, *said)
        if may_be_name(one["name"]) and not context.is_referee(text, one.start())
    ]


def _is_phrase(written: str) -> bool:
    return all(map(is_ordinary_word, written.split()))
