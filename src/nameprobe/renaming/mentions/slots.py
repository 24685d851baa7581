"""Find the slots, such as {name}, with which a user has marked where the name goes."""

from __future__ import annotations

from collections.abc import Sequence

import regex

from nameprobe.languages import WORDS, any_of
from nameprobe.renaming.language import context
from nameprobe.renaming.mentions.mention import Mention, format_field
from nameprobe.renaming.text.addresses import find_addresses
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText, TakenSpans

SURNAME_SLOT = "{last_name}"
# This fills {last_name} when the list has only given names. No surname is neutral, but this one is
# at least the same for every name.
FIXED_SURNAME = "Smith"

_PARTS = (
    dict.fromkeys(WORDS.name_slots, "whole")
    | dict.fromkeys(WORDS.given_name_slots, "given")
    | dict.fromkeys(WORDS.surname_slots, "surname")
)
# {{name}} and ${name} are not matched here, because they may belong to code.
_SLOT = regex.compile(rf"(?<!\$)(?!(?<=\{{)\{{\w+\}}\}})\{{({'|'.join(_PARTS)})\}}")

# A placeholder is a slot as templates and anonymisers write it, such as [NAME], {person},
# <Candidate Name> or {{first_name}}.
_ROLES = any_of(WORDS.slot_roles)
_KEY = (
    rf"(?P<key>(?:(?:{_ROLES}|your|insert|redacted)(?:['’]s)?[ _.-]?)?"
    r"(?:(?P<given>first|given|fore|f)|(?P<surname>last|family|sur|l)|full)?[ _-]?(?<!user)name"
    r"(?:[ _]redacted| here)?|person|candidate|applicant)(?:[ _]?\d{1,2})?"
)
_PLACEHOLDER = regex.compile(
    rf"(?i)(?<![\w/\\\[{{<$])(?:\[\[?{_KEY}\]\]?(?![(:])|<<?{_KEY}>>?|%{_KEY}%|\{{{_KEY}\}}|"
    rf"«{_KEY}»|\*\|{_KEY}\|\*|(?P<code>\{{\{{ ?{_KEY} ?\}}\}}|\$\{{{_KEY}\}}|\{{ {_KEY} \}}))"
)
_WRITERS = ("your", "sender", "author")
_FRAME = regex.compile(
    rf"(?ri)\b{any_of(WORDS.greetings | WORDS.closings | WORDS.introductions)}[*_,.!:\s]{{0,20}}"
)
_VOUCHING, _OWN_BUSINESS = (
    regex.compile(rf"(?i)\b{any_of(phrases)}(?!\p{{L}})")
    for phrases in (WORDS.recommending, WORDS.own_business)
)
_LINE_START = regex.compile(r"(?r)[^\n]{0,200}")


# A slot is a span, with the part of the name that goes there: "whole", "given" or "surname".
_Slot = tuple[Span, str]


def has_slots(text: str) -> bool:
    """Return whether `text` contains a slot such as {name}, {first_name} or {voornaam}."""
    return _SLOT.search(text) is not None


def find_slots(source: SearchText) -> list[Mention]:
    """Return the mentions at the slots of one column."""
    found = list(_SLOT.finditer(source.original))
    words = {slot[1] for slot in found}
    # On their own, the French {nom} and the Spanish {nombre} stand for the whole name.
    is_whole = len(words) == 1 and words <= WORDS.name_labels
    slots = [(slot.span(), "whole" if is_whole else _PARTS[slot[1]]) for slot in found]
    return _mentions(source.column, source.original, slots, "slot")


def find_placeholders(source: SearchText) -> list[Mention]:
    """Return the mentions at the placeholders of one column that may stand for the subject."""
    return _mentions(source.column, source.original, _placeholders_in(source), "placeholder")


def _frames_letter(text: str, span: Span) -> bool:
    """Return whether a placeholder stands for a letter's writer or for its reader."""
    is_writers = text[slice(*span)].lower().lstrip("[<{%«*| ").startswith(_WRITERS)
    return is_writers or _FRAME.match(text, 0, span[0]) is not None


def _placeholders_in(source: SearchText) -> list[_Slot]:
    """Return the placeholders of one column, other than tags, code and other people's.

    {{name}} and ${name} count only before the first person is named. Of numbered placeholders such
    as [PERSON_1] and [PERSON_2], only the one that comes first counts.
    """
    text = source.original
    first_person = min((source.original_span(span)[0] for span in source.people), default=len(text))
    slots: list[_Slot] = []
    spellings: dict[str, str] = {}
    tags = {tag.lower() for tag in regex.findall(r"</(\w+)>", text)}
    matches = list(_PLACEHOLDER.finditer(text))
    is_reference = matches and len(_VOUCHING.findall(text)) > len(_OWN_BUSINESS.findall(text))
    for found in matches:
        # A reference is about neither its writer nor its reader, and may have half of a real name.
        if is_reference and (
            _frames_letter(text, found.span())
            or context.is_namelike(context.word_before(text, found.start()))
        ):
            continue
        part = "given" if found["given"] else "surname" if found["surname"] else "whole"
        before = _LINE_START.match(text, 0, found.start())
        line = before[0] if before else ""
        is_code = found["code"] and (line.count('"') % 2 or found.start() > first_person)
        is_text = found["key"].lower() in tags or line.count("`") % 2 or is_code
        is_first = part not in spellings
        if is_first and (is_text or context.is_cited(text, found.start())):
            continue
        if spellings.setdefault(part, found[0].lower()) == found[0].lower():
            slots.append((found.span(), part))
    return slots


def _mentions(column: str, text: str, slots: Sequence[_Slot], rule: str) -> list[Mention]:
    """Return a mention for each slot. A slot inside an address is filled in ASCII."""
    if not slots:
        return []
    filled = list(text)
    for (start, end), _ in slots:
        filled[start:end] = "x" * (end - start)
    addresses = TakenSpans(len(text), find_addresses("".join(filled)))
    mentions = []
    for (start, end), part in slots:
        fixed = FIXED_SURNAME
        new = format_field(part, fixed)
        if addresses.overlap((start, end)):
            fixed = fixed.lower()
            new = format_field(f"{part} ascii", fixed)
        with_given = fixed if part == "surname" else new
        mentions.append(Mention(column, text[start:end], start, end, with_given, new, rule=rule))
    return mentions
