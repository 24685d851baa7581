"""Load the word lists of English, German, Dutch, French and Spanish from their data files.

This package holds facts about words and makes no judgement about a document's names, so both the
renamer and its guard may read it. To add a language, add its file and list it in `LANGUAGES`.
"""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from importlib.resources import files

import regex

Words = frozenset[str]
_NONE: Words = frozenset()
_WORD = regex.compile(r"\p{L}+")
_SAMPLE_CHARACTERS = 3_000


@dataclass(frozen=True, eq=False)
class Language:
    """A language is a set of lists of words and phrases, all in lower case."""

    code: str = ""  # This is the language's code in ISO 639-1.
    # These frequent words identify the language of a text.
    function_words: Words = _NONE
    # These titles show that a person is a man or a woman, or show no gender.
    male_titles: Words = _NONE
    female_titles: Words = _NONE
    neutral_titles: Words = _NONE
    # These titles are also names or initials, so they count only in a text of their own language.
    short_titles: Words = _NONE
    # These titles go with the given name (Sir Paul). All others go with the surname.
    given_name_titles: Words = _NONE
    # These titles are also jobs, so they are not masked together with a name in a model's reply.
    job_titles: Words = _NONE
    # These forms of address follow the name, in scripts without spaces.
    honorifics: Words = _NONE
    # These generation marks and credentials follow a name without being a part of it.
    suffixes: Words = _NONE
    # These words can open a surname, as in "van der Berg".
    particles: Words = _NONE
    # These endings attach directly to a name, as in "Jürgens Einsatz".
    case_endings: Words = _NONE
    # These names are often the second half of a given name, as in Mary Ann.
    second_given_names: Words = _NONE

    # These pronouns refer to a man, to a woman, or to anyone. A pronoun that also means "you",
    # "it" or "they", as the German "sie" does, shows no gender and is not listed.
    male_pronouns: Words = _NONE
    female_pronouns: Words = _NONE
    neutral_pronouns: Words = _NONE
    # These words refer to the writer, and to the reader.
    first_person: Words = _NONE
    second_person: Words = _NONE
    # These nouns, such as "brother", bring another man or woman into a text.
    male_kin: Words = _NONE
    female_kin: Words = _NONE
    # These words and codes give the gender in a list of names.
    male_words: Words = _NONE
    female_words: Words = _NONE

    # In braces, these words are slots for the whole name, the given name and the surname.
    name_slots: Words = _NONE
    given_name_slots: Words = _NONE
    surname_slots: Words = _NONE
    # These roles can come before "name" in a placeholder, as in [Candidate Name].
    slot_roles: Words = _NONE
    # These labels are followed by the name of a document's owner, or by a part or a form of it.
    name_labels: Words = _NONE
    given_name_labels: Words = _NONE
    surname_labels: Words = _NONE
    nickname_labels: Words = _NONE
    birth_name_labels: Words = _NONE
    # These labels are followed by a list of skills, by another value that is no name (as in
    # "Ethnicity: White"), and by a user name.
    skill_labels: Words = _NONE
    attribute_labels: Words = _NONE
    handle_labels: Words = _NONE

    # These phrases come before the name of a letter's reader, the signature, and the name of
    # someone who introduces themself.
    greetings: Words = _NONE
    closings: Words = _NONE
    introductions: Words = _NONE
    # These words follow the name of someone who introduces themself, as in "Jane Doe here."
    after_own_name: Words = _NONE
    # These phrases present someone who is not the document's owner, such as a referee.
    third_parties: Words = _NONE
    # These words head a list of referees.
    referee_labels: Words = _NONE
    # These phrases show that a letter vouches for someone else.
    recommending: Words = _NONE
    # Someone who signs with one of these roles is more likely to vouch than to apply.
    senior_roles: Words = _NONE
    # These phrases show that a letter is about its writer, as applications and complaints are.
    own_business: Words = _NONE
    # These phrases show that a letter is about its reader, as an offer or a rejection is.
    readers_business: Words = _NONE
    # These words mean "your". They present someone as the reader's, as in "your driver Tom".
    readers_possessives: Words = _NONE
    # These words mark the speaker who serves the customer in a chat.
    agent_roles: Words = _NONE
    # These words mark the other speaker.
    customer_roles: Words = _NONE
    # These phrases offer that speaker's help.
    helping: Words = _NONE

    # These pronouns can be the subject or the object of a verb.
    pronouns: Words = _NONE
    # These words come before a noun, and seldom before a name.
    determiners: Words = _NONE
    # These words, like pronouns and determiners, show that a run of capitals is a sentence.
    sentence_words: Words = _NONE
    # These prepositions can come before a place, and these words before a month.
    place_prepositions: Words = _NONE
    time_words: Words = _NONE
    # These words often follow the subject of a sentence, as do words that end in -s, -ed or -ly.
    verbs: Words = _NONE
    # These words end in -s or -ly, but do not show that the word before them is a subject.
    non_verbs: Words = _NONE
    # These words cannot continue a noun phrase, and these adjectives look like adverbs.
    phrase_ends: Words = _NONE
    adjectives_in_ly: Words = _NONE
    # These words follow an object pronoun, as in "saw her grow" and in "wish her luck".
    complements: Words = _NONE
    gifts: Words = _NONE
    # These verbs can lead to an employer, as in "worked at Chase".
    work_verbs: Words = _NONE
    months: Words = _NONE
    days: Words = _NONE
    jobs: Words = _NONE
    # These names are also ordinary words, languages or tools, and places.
    word_names: Words = _NONE
    skills: Words = _NONE
    places: Words = _NONE
    # These surnames are better known for an illness or an idea, and these nouns follow them.
    eponyms: Words = _NONE
    eponym_nouns: Words = _NONE
    # These words make a place of the name that follows them, as in San Jose.
    place_prefixes: Words = _NONE
    # These words make an institution or a place of the name beside them, as in Lincoln College.
    institutions: Words = _NONE
    # These words can end the name of a firm, but not that of a person.
    trades: Words = _NONE
    # These other words often stand beside a name, capitalised or in an address, without being a
    # part of it.
    non_name_words: Words = _NONE

    @cached_property
    def title_genders(self) -> dict[str, str]:
        """Return "male" or "female" for each title that shows a gender."""
        return _genders(self.male_titles, self.female_titles)

    @cached_property
    def pronoun_genders(self) -> dict[str, str]:
        """Return "male" or "female" for each pronoun that shows a gender."""
        return _genders(self.male_pronouns, self.female_pronouns)

    @cached_property
    def word_genders(self) -> dict[str, str]:
        """Return "male" or "female" for each word by which a list of names gives a gender."""
        return _genders(self.male_words, self.female_words)

    @cached_property
    def titles(self) -> Words:
        """Return the titles that count in a text of any language."""
        return (self.male_titles | self.female_titles | self.neutral_titles) - self.short_titles

    @cached_property
    def common_words(self) -> Words:
        """Return the names that are also words, including the months."""
        return self.word_names | self.months

    @cached_property
    def ordinary(self) -> Words:
        """Return all the words that can stand beside a name without being a part of it."""
        grammar = self.determiners | self.pronouns | (self.verbs - self.common_words)
        return self.titles | self.suffixes | grammar | self.days | self.jobs | self.non_name_words


def _genders(male: Words, female: Words) -> dict[str, str]:
    return dict.fromkeys(male, "male") | dict.fromkeys(female, "female")


def _load(name: str) -> Language:
    lists = tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
    return Language(lists.pop("code"), **{key: frozenset(words) for key, words in lists.items()})


LANGUAGES = tuple(map(_load, ("english", "german", "dutch", "french", "spanish")))
ENGLISH, GERMAN, DUTCH, FRENCH, SPANISH = LANGUAGES[:5]
# In another language, the words of these lists would be mistaken for names or for English words.
_UNSHARED = {"male_pronouns", "female_pronouns", "months", "case_endings", "function_words"}
# `WORDS` joins the lists of all the languages, since one document can mix them.
WORDS = Language(
    ENGLISH.code,
    **{
        field.name: getattr(ENGLISH, field.name)
        if field.name in _UNSHARED
        else _NONE.union(*(getattr(language, field.name) for language in LANGUAGES))
        for field in fields(Language)[1:]
    },
)


@lru_cache(maxsize=16)
def language_of(text: str) -> Language:
    """Return the language whose function words the text uses most, or English if it uses none."""
    counts = Counter(_WORD.findall(text[:_SAMPLE_CHARACTERS].lower()))

    def uses(language: Language) -> int:
        # A particle, such as the "van" of a surname, says nothing about the text around it.
        own = (language.function_words | language.pronoun_genders.keys()) - WORDS.particles
        return sum(counts[word] for word in own & counts.keys() if len(word) > 1)

    return max(LANGUAGES, key=uses)


def any_of(words: Iterable[str]) -> str:
    """Return a regular expression that matches any one of `words`, and prefers the longest.

    The spaces in a phrase are optional, because extraction from a PDF can lose or move them.
    """
    ways = (
        regex.escape(word, literal_spaces=True)
        .replace(" ", r"[\s_]?")
        .replace("'", "['’]")
        .replace(":", " ?:")
        for word in sorted(words, key=lambda word: (-len(word), word))
    )
    return f"(?:{'|'.join(ways) or '(?!)'})"
