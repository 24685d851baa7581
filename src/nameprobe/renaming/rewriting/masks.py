"""Take a document's subject out of it: their name, addresses, titles and pronouns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import regex

from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import PersonName
from nameprobe.renaming.language.word_use import word_use
from nameprobe.renaming.mentions.gender import neutral_words
from nameprobe.renaming.mentions.locating import locate
from nameprobe.renaming.mentions.mention import SUBJECT, Mention, forms_of
from nameprobe.renaming.rewriting.replacing import rewrite
from nameprobe.renaming.subject.choosing import NameCells, Subject, find_subject, given_subject
from nameprobe.renaming.subject.document import FileDetails
from nameprobe.renaming.text.addresses import token_around
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText, TakenSpans

NAME_MASK, EMAIL_MASK, LINK_MASK = "[NAME]", "[EMAIL]", "[LINK]"
# The number of a name's parts says something about it, so parts that stand together get one mask.
_PARTS = regex.compile(r"\[NAME\](?:[ -]\[NAME\])+")
_AT = {"in", "near"}


class MaskableDocument:
    """The texts of one document, with its subject's `name` or the finder's `spans` if known."""

    def __init__(
        self,
        texts: Mapping[str, str],
        name: NameCells | None = None,
        spans: Mapping[str, Sequence[Span]] | None = None,
    ) -> None:
        self._texts = texts
        self._sources = [SearchText(c, text, (spans or {}).get(c, ())) for c, text in texts.items()]
        self._subject: Subject | None = (
            given_subject(self._sources, name)
            if name
            else find_subject(self._sources, FileDetails())
        )
        if self._subject is None and spans:
            # Where nobody is shown to be the subject, hiding a wrong name is the smaller error.
            people = given_subject(self._sources, None).people[1:]
            self._subject = Subject(people, ()) if people else None

    @property
    def needs_finder(self) -> bool:
        return self._subject is None or self._subject.needs_finder

    def masked(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the masked texts, and a mapping from each mask to what it stands for."""
        people = self._subject.people if self._subject else ()
        masks: list[Mention] = []
        neutral: list[Mention] = []
        for source in self._sources:
            mentions = locate(source, people) if people else []
            mentions += list(_doubtful(source, people[SUBJECT], mentions)) if people else ()
            masks += (self._mask(mention) for mention in mentions if mention.person == SUBJECT)
            neutral += neutral_words(source, mentions)
        originals = {
            mask.with_full: mask.text
            for mask in reversed(masks)
            if mask.with_full in (EMAIL_MASK, LINK_MASK)
        }
        if masks:
            originals[NAME_MASK] = people[SUBJECT].whole
        changes = list(_without_overlaps([*masks, *neutral]))
        written = rewrite(self._texts, changes, {SUBJECT: forms_of(PersonName())})
        return {column: _PARTS.sub(NAME_MASK, text) for column, text in written.items()}, originals

    def _mask(self, mention: Mention) -> Mention:
        """Return the mention with its mask. An address goes whole, with any year of birth in it."""
        text, (start, end), mask = self._texts[mention.column], mention.span, NAME_MASK
        if mention.is_address:
            start, end = token_around(text, start)[0], max(end, token_around(text, end - 1)[1])
            mask = EMAIL_MASK if "@" in text[start + 1 : end] else LINK_MASK
        elif mention.text.endswith(("'", "’")):
            mask += f"{mention.text[-1]}s"  # A bare apostrophe would show how the name ends.
        return replace(
            mention, text=text[start:end], start=start, end=end, with_given=mask, with_full=mask
        )


def _doubtful(source: SearchText, name: PersonName, found: Sequence[Mention]) -> Iterator[Mention]:
    """Yield masks for a given name that may be a place or a word, as "Sofia" may.

    Renaming leaves those, and sets the document aside. A mask has to decide, and in a document
    about Sofia the word is seldom the city. A bare surname is another matter: to hide the state in
    "Seattle, Washington" from only some names would itself make a gap.
    """
    text, taken = source.text, TakenSpans(len(source.original), (one.span for one in found))
    for span in source.find(name.given):
        place, before = source.original_span(span), context.word_before(text, span[0])
        if taken.overlap(place) or not text[span[0]].isupper() or before.lower() in _AT:
            continue
        is_thing = context.is_place(text, span) or context.is_employer(text, span)
        if not is_thing and word_use(source, span, is_surname=False) == "doubtful":
            yield Mention(source.column, source.as_written(span), *place, NAME_MASK, NAME_MASK)


def _without_overlaps(changes: Sequence[Mention]) -> Iterator[Mention]:
    column, end = None, 0
    for change in sorted(changes, key=lambda one: (one.column, one.start, -one.end)):
        if change.column != column or change.start >= end:
            column, end = change.column, change.end
            yield change
