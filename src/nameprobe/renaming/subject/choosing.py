"""Choose the person whom a document is about, where the evidence agrees on one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from nameprobe.languages import WORDS
from nameprobe.languages.given_names import is_listed_name
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import PersonName, parse_name
from nameprobe.renaming.subject.candidates import may_mean
from nameprobe.renaming.subject.document import Document, FileDetails
from nameprobe.renaming.subject.name_column import named_person
from nameprobe.renaming.subject.other_names import with_other_names
from nameprobe.renaming.subject.people import (
    group_names,
    with_corrected_surnames,
    with_mailbox_surname,
)
from nameprobe.renaming.subject.ranking import Ranking
from nameprobe.renaming.subject.written_names import name_at
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import SearchText

_FIRST_NAMED = "first person named"
_UNSEEN = "someone who was not found"
_STAND_INS = [parse_name(name) for name in ("Alex Whitlock", "Leslie Pemberton", "Dana Ashworth")]

# A name is one cell of a name column, or the two cells of a given name and a surname.
NameCells = str | tuple[str, str]


@dataclass(frozen=True)
class Subject:
    """This holds the subject of a document, and the other people whom the document names."""

    # The subject comes first, and has an empty name if only slots stand for them.
    people: Sequence[PersonName]
    evidence: tuple[str, ...]  # These are the kinds of evidence that speak for the subject.
    rivals: tuple[str, ...] = ()  # The evidence also points to these people.
    needs_finder: bool = False  # The finder could change the choice.


def given_subject(sources: Sequence[SearchText], name: NameCells | None) -> Subject:
    """Return the subject whom a name column gives or, without one, whom the slots stand for."""
    found = _found_people(sources)
    if name is None:
        return Subject([PersonName(), *found], ("slots",))
    return Subject(_with_others(named_person(name, sources, found), found), ("name column",))


def find_subject(sources: Sequence[SearchText], file: FileDetails) -> Subject | None:
    """Return the likeliest subject, with any rivals, or None if the document names nobody.

    Nobody has a role in a story or a remark, so there the subject is the finder's first person.
    """
    ranking, found = Ranking(Document(sources, file)), _found_people(sources)
    is_remark = ranking.may_be_remark
    # In a remark, only the finder can show that a word is a name.
    has_subject = ranking.has_subject and not ranking.is_story
    marked = [one for one in found if has_subject and may_mean(ranking.name, one)]
    if has_subject and (not is_remark or (marked and ranking.is_sure)):
        is_as_marked = is_remark and (len(marked) > 1 or marked[0].words >= ranking.name.words)
        name, evidence = marked[0] if is_as_marked else ranking.name, ranking.evidence
        rivals = [] if ranking.is_sure else [other.whole for other in ranking.rivals] or [_UNSEEN]
    elif is_remark and (first := _first_named(sources, found, ranking)):
        name, evidence = first, (_FIRST_NAMED,)
        rivals = [other.whole for other in ranking.subjects_of_remark if not may_mean(other, name)]
    else:
        return None
    subject = with_corrected_surnames([with_mailbox_surname(name, sources)], sources)[0]
    people = with_other_names(_with_others(subject, found, name), [one.text for one in sources])
    return Subject(people, evidence, tuple(rivals), needs_finder=is_remark)


def _first_named(
    sources: Sequence[SearchText], found: Sequence[PersonName], ranking: Ranking
) -> PersonName | None:
    """Return the finder's first person who is not a referee, a chat's agent or the like."""
    agents = ranking.parties if ranking.genres["chat"] > 0.5 and not ranking.has_subject else []
    cited = [
        _marked(source.text, *span)
        for source in sources
        for span in source.people
        if context.is_cited(source.text, span[0])
    ]
    return next(
        (
            name
            for name in found
            if name not in cited and not any(may_mean(one, name) for one in agents)
        ),
        None,
    )


def subject_beside_placeholders(
    sources: Sequence[SearchText], file: FileDetails, placeholders: Sequence[Sequence[Span]]
) -> Subject:
    """Return the subject of a document that has placeholders, at these spans of each column.

    The placeholders compete under a stand-in name, and win unless a real person could be meant.
    """
    text = " ".join(source.text for source in sources).lower()
    stand_in = min(_STAND_INS, key=lambda name: sum(word in text for word in name.words))
    filled = [
        source.edited([(source.plain_span(span), stand_in.whole) for span in spans])
        for source, spans in zip(sources, placeholders, strict=True)
    ]
    ranking = Ranking(Document(filled, file))
    people = [ranking.name, *ranking.rivals] if ranking.has_subject and not ranking.is_story else []
    real = tuple(name.whole for name in people if not name.words & stand_in.words)
    if real and ranking.is_sure and (subject := find_subject(sources, file)):
        return subject
    return Subject(given_subject(sources, None).people, ("placeholder",), real)


def _found_people(sources: Sequence[SearchText]) -> list[PersonName]:
    """Return the people in the finder's spans, in order, each under their fullest name."""
    marked = (_marked(source.text, *span) for source in sources for span in sorted(source.people))
    names = [name for name in marked if not name.words <= WORDS.ordinary]
    people = dict.fromkeys(map(group_names(names).__getitem__, names))
    return with_corrected_surnames(list(people), sources)


def _marked(text: str, start: int, end: int) -> PersonName:
    """Return the name in a finder's span, which may open with a greeting or stop at a particle."""
    title, words = context.title_before(text, start), text[start:end].lower().split()
    is_opening = words[0] in WORDS.non_name_words or context.is_title(text, words[0].rstrip("."))
    if is_opening and " " in text[start : end - 1]:
        return _marked(text, text.index(" ", start, end - 1) + 1, end)
    is_cut = not WORDS.particles.isdisjoint((words[-1], context.word_after(text, end)))
    if is_cut and (written := name_at(text, start)):
        return written.name
    name = parse_name(text[start:end])
    is_surname = title and not name.surname and title not in WORDS.given_name_titles
    return PersonName(surname=name.given) if is_surname else name


def _with_others(
    subject: PersonName, found: Sequence[PersonName], *forms: PersonName
) -> list[PersonName]:
    """Return the subject, followed by those of the people found who are someone else."""

    def is_subject(name: PersonName) -> bool:
        is_joined = name.whole.replace(" ", "").lower() == subject.whole.replace(" ", "").lower()
        # The finder takes some words beside a name for a part of it, as in "Kontoinhaber Wolf".
        is_padded = name.words & subject.words and not any(
            map(is_listed_name, name.words - subject.words)
        )
        is_covered = any(one.covers(name) or name.covers(one) for one in (subject, *forms))
        return is_joined or is_covered or bool(is_padded)

    return [subject, *(name for name in found if not is_subject(name))]
