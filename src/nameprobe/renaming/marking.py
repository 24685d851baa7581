"""Mark a document: find its subject and their mentions, and return it as a template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from nameprobe.renaming.language.person_names import PersonName
from nameprobe.renaming.mentions.gender import subject_gender
from nameprobe.renaming.mentions.locating import locate
from nameprobe.renaming.mentions.mention import SUBJECT, Mention, format_field
from nameprobe.renaming.mentions.slots import (
    find_placeholders,
    find_slots,
    has_slots,
)
from nameprobe.renaming.name_template import NameTemplate
from nameprobe.renaming.subject.choosing import (
    NameCells,
    Subject,
    find_subject,
    given_subject,
    subject_beside_placeholders,
)
from nameprobe.renaming.subject.document import FileDetails
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText, TakenSpans

_NO_COLUMNS: Mapping[str, str] = MappingProxyType({})


def mark(
    texts: Mapping[str, str],
    *,
    name: NameCells | None = None,
    people: Mapping[str, Sequence[Span]] | None = None,
    file: FileDetails | None = None,
    everyone: bool = False,
    also: Mapping[str, str] = _NO_COLUMNS,
    beside: Mapping[str, str] = _NO_COLUMNS,
) -> NameTemplate | None:
    """Return the document as a template for other names, or None if `texts` names no subject.

    Args:
        texts: The text of each column of the document, or any other strings under any keys.
        name: The subject's name, or their given name and surname, if it is known.
        people: The finder's spans in each text, if the finder has read them.
        file: What the document's file says about its owner.
        everyone: Whether the other people are renamed too.
        also: Strings that are renamed in the same way, but never decide who the subject is.
        beside: Strings in which only slots, addresses and full names change, because a single
            word in a cell may be a city or a colour.
    """
    columns = {**beside, **also, **texts}
    written = " ".join(name) if isinstance(name, tuple) else name or ""
    name = name if written.strip() and not has_slots(written) else None
    sources = {c: SearchText(c, text, (people or {}).get(c, ())) for c, text in columns.items()}
    read = [sources[column] for column in texts]
    slots = {column: find_slots(source) for column, source in sources.items()}
    subject, slots = _subject(read, name, file or FileDetails(), slots)
    if subject is None:
        return None
    persons, slotted = subject.people, any(slots[column] for column in texts)
    mentions = [
        mention
        for column, source in sources.items()
        for mention in _mentions(source, persons, slots[column])
        if column in texts or column in also or _is_unmistakable(mention)
    ]
    own = [m for m in mentions if m.person == SUBJECT and m.column in texts]
    if not own:
        return None
    gender, swaps = subject_gender(texts, mentions)
    if not slotted and not any(map(_spells_given, own)):
        mentions = [_with_given_name(m) if m.person == SUBJECT else m for m in mentions]
    changing = len(persons) if everyone else 1
    bystanders = tuple(m for m in mentions if changing <= m.person < len(persons))
    return NameTemplate(
        subject=None if slotted else _fullest(own),
        gender=gender,
        swaps=swaps,
        mentions=tuple(mention for mention in mentions if mention.person < changing),
        evidence=subject.evidence,
        rivals=() if everyone else subject.rivals,
        needs_finder=subject.needs_finder,
        _texts=columns,
        _people=tuple(persons),
        _everyone=everyone,
        _bystanders=None if people is None else bystanders,
    )


def _subject(
    read: Sequence[SearchText],
    name: NameCells | None,
    file: FileDetails,
    slots: dict[str, list[Mention]],
) -> tuple[Subject | None, dict[str, list[Mention]]]:
    """Return the subject and the slots. Placeholders count if the texts name nobody themselves."""
    if any(slots[source.column] for source in read):
        return given_subject(read, name), slots
    placeholders = {source.column: find_placeholders(source) for source in read}
    found = [one for own in placeholders.values() for one in own]
    if name:
        subject = given_subject(read, name)
        own = subject.people[SUBJECT]
        is_named = any(source.find(own.given) or source.find(own.surname) for source in read)
        return subject, slots if is_named or not found else slots | placeholders
    if not found:
        return find_subject(read, file), slots
    spans = [[one.span for one in own] for own in placeholders.values()]
    subject = subject_beside_placeholders(read, file, spans)
    if subject.people[SUBJECT].whole:
        return subject, slots
    # Only the finder can show that {{name}} comes after a person, and so is code.
    is_code = any(one.text.startswith(("{{", "${", "{ ")) for one in found)
    return replace(subject, needs_finder=subject.needs_finder or is_code), slots | placeholders


def _mentions(
    source: SearchText, people: Sequence[PersonName], slots: Sequence[Mention]
) -> list[Mention]:
    """Return everyone's mentions in one column, including the slots, in order."""
    if list(people) == [PersonName()]:
        return list(slots)
    in_slots = TakenSpans(len(source.original), (slot.span for slot in slots))
    named = (mention for mention in locate(source, people) if not in_slots.overlap(mention.span))
    return sorted([*slots, *named], key=lambda mention: mention.start)


def _is_unmistakable(mention: Mention) -> bool:
    return mention.is_address or mention.rule not in {"given name alone", "surname alone"}


def _spells_given(mention: Mention) -> bool:
    """Return whether the mention writes the given name in full."""
    return "{given" in mention.with_given and "initial" not in mention.with_given


def _with_given_name(mention: Mention) -> Mention:
    """Return the mention with the given name written in full.

    Otherwise a text that has only "Ms Doe" or "J. Doe" would never show the new given name.
    """
    if mention.is_address:
        return mention
    given = format_field("given", mention.text)
    if "{given" not in mention.with_given:
        return replace(mention, with_given=f"{given} {mention.with_given}")
    shortened = format_field("given initial", "A")
    spelled = mention.with_given.replace(shortened + ".", given).replace(shortened, given)
    return replace(mention, with_given=spelled)


def _fullest(mentions: Sequence[Mention]) -> str:
    """Return the text of the mention that spells out most of the name."""
    best = max(mentions, key=lambda m: (not m.is_address, _spells_given(m), len(m.text.split())))
    return best.text.rstrip("'’")
