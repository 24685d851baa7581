"""Read the words around a name, such as its title or a cue that it belongs to a referee."""

from __future__ import annotations

import regex

from nameprobe.languages import FRENCH, SPANISH, WORDS, any_of, language_of
from nameprobe.languages.given_names import is_given_name
from nameprobe.renaming.language.person_names import is_initials
from nameprobe.renaming.text.plain_text import Span

_WORD = r"(?:\p{L}['’](?=\p{Lu}))?[\p{L}\p{M}]+"
_BEFORE = regex.compile(rf"(?r)({_WORD})(\.?)[ \u00a0-]")
_AFTER = regex.compile(rf"[ \u00a0-]({_WORD})")
_OPENS_SENTENCE = regex.compile(r"(?r)(?:^|[.!?\n:;|•])[^\p{L}\p{N},]*")
_ENDS_PHRASE = regex.compile(r"['’][sS]\b|[*_ ]*(?:$|[\r\n,.;:!?|()–—'’\"”])")
_NUMBER_AFTER = regex.compile(r"[.,]? ?(?:de )?['’]?\d| ?[-–] ?\p{L}+\.? \d")
_MONTH_AFTER = regex.compile(rf"(?i)(?: ?[-–] ?| to )(?:{any_of(WORDS.months)}|present)\b")
_MONTH_BEFORE = regex.compile(rf"(?ri)\b{any_of(WORDS.months)} ?[-–] ?")
_NUMBER_BEFORE = regex.compile(r"(?r)\d(?:st|nd|rd|th)?(?: of)?[ -]")
_PART_OF_MONTH = regex.compile(r"(?ri)\b(?:start|beginning|middle|end|month) of ")
_LIST = regex.compile(
    r"(?:[^,|·•:]{1,30}:)?(?:(?: ?[^\s,|·•]+){1,3}+ ?[,|·•]){2,}(?: ?[^\s,|·•]+){0,3}+\s*"
)
_THIRD_PARTY = regex.compile(rf"(?i)\b{any_of(WORDS.third_parties)}(?!\p{{L}})")
_CITATION = regex.compile(
    rf"(?ri)(?:\b|(?=(?-i:\p{{Lu}}))){any_of(WORDS.third_parties)}[^\p{{L}}.]{{1,12}}"
    rf"(?:{any_of(WORDS.titles | WORDS.short_titles)}\.? ){{0,2}}"
)
_EPONYM_NOUN = regex.compile(rf"(?i)(?:['’]s?)? {any_of(WORDS.eponym_nouns)}\b")
_JOB_BEFORE = regex.compile(r"(?r)\b(?P<job>\p{L}{3,20})[*_]*(?:(?P<at> at| @)|,| [-–—|]) [*_]*")
_DATES_AFTER = regex.compile(
    r"[*_]*(?:,| [-–—|]|)\s\(?(?:\p{L}{3,9}\.? )?(?:19|20)\d\d(?:-\d\d)? ?(?:[-–—]|to )"
)
_CAPITALS_BEFORE = regex.compile(r"(?r)(?:[\p{Lu}'’]{1,20} ){0,6}")
_CAPITALS_AFTER = regex.compile(r"(?: [\p{Lu}'’]{1,20}){0,6}")
_SENTENCE_WORDS = WORDS.pronouns | WORDS.determiners | WORDS.sentence_words
_NEXT_WORD = regex.compile(
    r"[ \u00a0](\p{L}\.|[\p{L}\p{M}]+(?:(?:-|['’](?![sS]\b))[\p{L}\p{M}]+)*)"
)
_MOST_WORDS = 5
_CUE_DISTANCE = 120


def word_before(text: str, start: int) -> str:
    """Return the word just before `start` in the same phrase, or "" if there is none.

    A full stop ends the phrase, unless it follows a title or an initial.
    """
    found = _BEFORE.match(text, 0, start)
    if not found:
        return ""
    word = found[1]
    is_short = len(word) == 1 or is_title(text, word) or word == "St"
    return word if is_short or not found[2] else ""


def word_after(text: str, end: int) -> str:
    """Return the word just after `end` in the same phrase, or "" if there is none."""
    found = _AFTER.match(text, end)
    return found[1] if found else ""


def title_before(text: str, start: int) -> str:
    """Return the title just before `start` in lower case, or "" if there is none."""
    word = word_before(text, start)
    return word.lower() if is_title(text, word) and word != "miss" else ""


def is_title(text: str, word: str) -> bool:
    """Return whether `word` is a title in this text, as "M" is in French and not in English."""
    word = word.lower()
    return word in WORDS.titles or (
        word in WORDS.short_titles and word in language_of(text).short_titles
    )


def title_gender(text: str, start: int) -> str | None:
    """Return the gender of the title just before `start`, or None if no title shows one."""
    return WORDS.title_genders.get(title_before(text, start))


def is_namelike(word: str) -> bool:
    """Return whether `word` is capitalised, and is not a word that often stands beside a name."""
    return word[:1].isupper() and word.lower() not in WORDS.ordinary


def extends_name(text: str, span: Span, word: str) -> bool:
    """Return whether `word`, which stands beside the name at `span`, makes it a longer name."""
    own = text[slice(*span)]
    if own.islower() or len(word) < 2 or not is_namelike(word):
        return False
    if not word.isupper():
        return True
    # In a sentence that is written in capitals throughout, a capital is no sign of a name.
    before, after = _CAPITALS_BEFORE.match(text, 0, span[0]), _CAPITALS_AFTER.match(text, span[1])
    words = f"{before[0] if before else ''} {after[0] if after else ''}".lower().split()
    is_sentence = len(words) > 2 and not _SENTENCE_WORDS.isdisjoint(words)
    return own.isupper() and (not is_sentence or is_given_name(word))


def opens_sentence(text: str, start: int) -> bool:
    return _OPENS_SENTENCE.match(text, 0, start) is not None


def ends_phrase(text: str, end: int) -> bool:
    return _ENDS_PHRASE.match(text, end) is not None


def is_list_item(text: str, span: Span) -> bool:
    """Return whether `span` is an item of a list outside any sentence, such as a list of skills."""
    start = max(text.rfind("\n", max(0, span[0] - _CUE_DISTANCE), span[0]), span[0] - _CUE_DISTANCE)
    line = text[max(0, start) : span[1] + _CUE_DISTANCE].lstrip().partition("\n")[0]
    return bool(_LIST.fullmatch(line)) and ends_phrase(text, span[1])


def cites_third_party(text: str, start: int, end: int) -> bool:
    """Return whether the text between the offsets has a word such as "referee" or "mentor"."""
    return _THIRD_PARTY.search(text, max(0, start), end) is not None


def is_cited(text: str, start: int) -> bool:
    """Return whether the name at `start` comes straight after a cue such as "Referee:"."""
    return _CITATION.match(text, 0, start) is not None


def is_eponym(text: str, span: Span) -> bool:
    """Return whether the name is that of an illness or an idea, as in "Crohn's disease"."""
    return _EPONYM_NOUN.match(text, span[1]) is not None and not title_before(text, span[0])


def is_employer(text: str, span: Span) -> bool:
    """Return whether the name stands where a CV has an employer, or ends in a word for a trade."""
    start, end = span
    if " " in text[start:end] and text[start:end].split()[-1].lower() in WORDS.trades:
        return True
    job = _JOB_BEFORE.match(text, 0, start)
    if not job or job["job"].lower() not in WORDS.jobs | WORDS.work_verbs:
        return False
    is_dated = _DATES_AFTER.match(text, end) and not is_third_party(text, start)
    return bool(is_dated or (job["at"] and not text.startswith(("'s", "’s"), end)))


def is_third_party(text: str, start: int) -> bool:
    """Return whether the text presents the name at `start` as that of someone else.

    It does so with a title, or with a word such as "referee" shortly before the name.
    """
    return bool(title_before(text, start)) or cites_third_party(text, start - _CUE_DISTANCE, start)


def is_place(text: str, span: Span) -> bool:
    """Return whether the name is a part of a place name, as in San Jose or University of York."""
    before = word_before(text, span[0])
    if before == "of":
        return word_before(text, span[0] - len("of ")).lower() in WORDS.institutions
    after = word_after(text, span[1])
    # French and Spanish put the word for an institution first, as in "lycée Jean Moulin".
    is_named_after = language_of(text) in {FRENCH, SPANISH} and before.lower() in WORDS.institutions
    return (
        is_named_after
        or (before.istitle() and before.lower() in WORDS.place_prefixes)
        or (after[:1].isupper() and after.lower() in WORDS.institutions)
    )


def is_plain_word(text: str, span: Span) -> bool:
    """Return whether the grammar rules out a name, as it does in "May 3" and "Will you"."""
    start, end = span
    word = text[start:end].lower()
    before, after = word_before(text, start).lower(), word_after(text, end).lower()
    if (word in WORDS.months or word in language_of(text).months) and (
        before in WORDS.time_words
        or _NUMBER_AFTER.match(text, end)
        or _MONTH_AFTER.match(text, end)
        or _MONTH_BEFORE.match(text, 0, start)
        or _NUMBER_BEFORE.match(text, 0, start)
        or _PART_OF_MONTH.match(text, 0, start)
    ):
        return True
    if word == "he" and after and not is_namelike(word_after(text, end)):
        return opens_sentence(text, start)
    takes_object = after in WORDS.pronouns or after in WORDS.determiners
    return word in WORDS.common_words and takes_object and opens_sentence(text, start)


def end_of_name(text: str, end: int) -> int:
    """Return where a name ends if it continues past the offset `end`, or else `end` itself.

    Several more words are taken only if they end the phrase, because a job title may follow the
    name.
    """
    at, ends = end, []
    for _ in range(_MOST_WORDS):
        found = _NEXT_WORD.match(text, at)
        if not found or found[1].lower() in WORDS.institutions:
            break
        word, at = found[1], found.end()
        is_particle = word.lower().partition("-")[0] in WORDS.particles
        if is_initials(word) or word in WORDS.particles:
            continue
        if not (is_particle or is_namelike(word)):
            break
        end = at
        if not (word.lower() in WORDS.second_given_names or word.lower() in WORDS.particles):
            ends.append(at)
    return end if not ends or ends_phrase(text, end) else ends[0]
