"""Look up whether a word is a given name or an ordinary word, and which nicknames a name has."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from itertools import chain

from anyascii import anyascii
from nicknames import NickNamer
from spellchecker import SpellChecker

from nameprobe.languages import ENGLISH, LANGUAGES, WORDS, Language, language_of

_LOCALES = ("en", "en_IN", "en_KE", "en_NG", "en_PK", "de_DE", "es_ES", "fr_FR", "it_IT", "pt_BR")
_MORE_LOCALES = ("en_GB", "en_IE", "es_MX", "id_ID", "nl_NL", "pl_PL", "sv_SE", "tr_TR")
_DICTIONARIES = ("de_DE", "es_ES", "fr_FR", "nl_BE")


def _key(word: str) -> str:
    return anyascii(word).lower().replace("-", " ")


def usual_gender(given: str) -> str | None:
    """Return "female" or "male" if Faker lists a given name under that gender only."""
    is_female, is_male = (_key(given) in _listed(f"first_names_{g}") for g in ("female", "male"))
    return None if is_female == is_male else "female" if is_female else "male"


def is_given_name(word: str) -> bool:
    """Return whether Faker lists `word` as a given name, and it is not also a word or a place."""
    return _key(word) in _given_names()


def is_listed_name(word: str) -> bool:
    """Return whether Faker lists `word` as a given name or a surname, even if it is a word too."""
    return _key(word) in _all_names()


def is_dictionary_word(word: str) -> bool:
    """Return whether `word` is a frequent word of any of the languages, or its plural in -s."""
    key, words = _key(word), _dictionary()
    return key in words or (key.endswith("s") and key[:-1] in words and not is_listed_name(word))


def word_frequency(word: str, language: Language) -> int:
    """Return how frequent a word is in pyspellchecker's dictionary, from 0 (absent) to 3."""
    count = _spelling_dictionary(language.code)[word.lower()]
    return sum(count > step for step in (0, 200, 5_000))


def is_known_word(word: str, text: str) -> bool:
    """Return whether the spelling dictionary of the text's language, or of English, has a word."""
    return any(word_frequency(word, language) for language in (language_of(text), ENGLISH))


def is_frequent_surname(word: str) -> bool:
    """Return whether Faker lists `word` among the surnames of the United States."""
    return _key(word) in _frequent_surnames()


def is_rare_name(word: str) -> bool:
    """Return whether `word` is neither a frequent US name nor an ordinary word.

    Two people in one document are unlikely to share such a name.
    """
    return not is_ordinary_word(word) and _key(word) not in _frequent_names()


def is_ordinary_word(word: str) -> bool:
    """Return whether `word` is a frequent English word, a place, or a name that is also a word."""
    return _key(word) in _ordinary_words()


def nicknames_of(given: str) -> set[str]:
    """Return the usual English nicknames for a given name, in lower case."""
    return set(_nicknamer().nicknames_of(_key(given)))


def are_variants(one: str, other: str) -> bool:
    """Return whether one name can be short for the other, as Liz is for Elizabeth.

    The start or the end of a name counts too, such as Seun for Oluwaseun.
    """
    short, long = sorted((_key(one), _key(other)), key=len)
    is_part = len(short) > 2 and (long.startswith(short) or long.endswith(short))
    return is_part or short in nicknames_of(long) or long in nicknames_of(short)


@cache
def _ordinary_words() -> frozenset[str]:
    from faker.providers.lorem.en_US import Provider as English

    listed = map(_key, chain(English.word_list, *English.parts_of_speech.values()))
    return WORDS.common_words.union(WORDS.institutions, WORDS.ordinary, WORDS.places, listed)


@cache
def _dictionary() -> frozenset[str]:
    lorem = (import_module(f"faker.providers.lorem.{locale}").Provider for locale in _DICTIONARIES)
    frequent = {_key(word) for one in lorem for word in one.word_list} - _given_names()
    frequent -= _frequent_surnames()
    grammar = (
        word
        for one in LANGUAGES
        for word in one.function_words | one.first_person | one.phrase_ends | one.trades
    )
    return _ordinary_words().union(frequent, map(_key, grammar))


@cache
def _listed(attribute: str, locales: tuple[str, ...] = _LOCALES) -> frozenset[str]:
    people = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
    return frozenset(_key(name) for one in people for name in getattr(one, attribute, ()))


@cache
def _all_names() -> frozenset[str]:
    locales = _LOCALES + _MORE_LOCALES
    return _listed("first_names", locales) | _listed("last_names", locales)


@cache
def _given_names() -> frozenset[str]:
    return _listed("first_names") - _ordinary_words()


@cache
def _frequent_names() -> frozenset[str]:
    from faker.providers.person.en_US import Provider as American

    return WORDS.skills.union(map(_key, American.first_names), _frequent_surnames())


@cache
def _frequent_surnames() -> frozenset[str]:
    from faker.providers.person.en_US import Provider as American

    return frozenset(map(_key, American.last_names))


@cache
def _spelling_dictionary(code: str) -> SpellChecker:
    return SpellChecker(language=code)


@cache
def _nicknamer() -> NickNamer:
    return NickNamer()
