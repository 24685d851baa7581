"""Fill the templates with names, damage some, and write them as files or keep them as table rows.

A half is a folder of sets, and a set is a folder with `names.csv` and a file of templates for each
language. A set gives the same documents in either half, and their labels start with its name.

A template starts with a line `=== KIND FORMAT...`, where a format is pdf, docx or row. Its lines
can start with the layout marks of `writers.py`, and hold these fields:

- The owner's mentions, which are the keys of `mentions`.
- `{p1}` and `{p3}` for other women, and `{p2}` and `{p4}` for other men. They take the same keys
  as a suffix, as in `{p1_given}`.
- `{his|her}` for a word that depends on the owner's gender, with the masculine form first.
- `{no}` and `{phone}` for random numbers, which also tell the copies of a template apart.

Damage is applied to the text before it is drawn, so a PDF gives the same text to any extractor.
Its rates are a judgement, guided by a few dozen sample CVs, and not an estimate.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, cycle
from pathlib import Path
from random import Random

from anyascii import anyascii

from renaming_corpus.oracle import GERMAN_SPELLING, MENTION, Document
from renaming_corpus.writers import Line, write_docx, write_pdf

HALVES = ("development", "held_out")
COPIES = {"cv": 7, "cover": 5, "reference": 5, "chat": 5, "complaint": 5}
DAMAGE_PERCENT = {
    "none": 58,
    "kerning": 10,
    "letter-spacing": 8,
    "lost spaces": 8,
    "loose accents": 8,
    "doubled letters": 4,
    "one word a line": 4,
}
LOOSE_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`´ˆ˜¨ˇ¸", strict=True))
# While a template is filled and damaged, brackets enclose each mention of the owner or of another.
OWNER, OTHER, CLOSE = BRACKETS = "⟦⟬⟧"


@dataclass(frozen=True)
class Person:
    given: str
    middle: str
    family: str
    gender: str
    order: str

    @property
    def name(self) -> str:
        parts = [self.given, self.middle, self.family]
        return " ".join(filter(None, parts[::-1] if self.order == "family first" else parts))


def address(name: str, language: str) -> str:
    spelled = name.lower().translate(GERMAN_SPELLING) if language == "de" else name
    return re.sub("[^a-z]", "", anyascii(spelled).lower())


def possessive(name: str, language: str) -> str:
    if name[-1] in ("s" if language == "en" else "sxz"):
        return f"{name}’"
    is_joined = language == "de" or (language == "nl" and name[-1] not in "aiouy")
    return f"{name}s" if is_joined else f"{name}’s"


def mentions(person: Person, language: str, random: Random) -> dict[str, str]:
    given, family = person.given, person.family or person.given
    first, last = address(given, language), address(person.family, language)
    users = [f"{first}.{last}"] * 3 + [first[0] + last, f"{first[0]}.{last}", f"{last}_{first}"]
    handles = [first + last, first[0] + last, first + last[:1], f"{first}_{last}"]
    return {
        "full": person.name,
        "FULL": person.name.upper(),
        "lower": person.name.lower(),
        "given": given,
        "given_lower": given.lower(),
        "given_s": possessive(given, language),
        "family": family,
        "family_s": possessive(family, language),
        "given_FAMILY": f"{given} {person.family.upper()}".strip(),
        "inverted": f"{family}, {given}" if last else given,
        "initial_family": f"{given[0]}. {family}" if last else given,
        "initials": "".join(f"{part[0]}." for part in (given, person.family) if part),
        "user": random.choice(users) if last else first,
        "handle": random.choice(handles) if last else first,
        "slug": f"{first}-{last}".strip("-"),
    }


def fill(template: str, owner: Person, people: list[Person], language: str, random: Random) -> str:
    fields = {key: OWNER + form + CLOSE for key, form in mentions(owner, language, random).items()}
    fields["no"] = str(random.randrange(100_000, 1_000_000))
    fields["phone"] = f"555 {random.randrange(100, 1000)} {random.randrange(1000, 10_000)}"
    for keys, gender in ((("p1", "p3"), "female"), (("p2", "p4"), "male")):
        others = [one for one in people if one.gender == gender and one.family and one != owner]
        for key, other in zip(keys, random.sample(others, 2), strict=True):
            forms = mentions(other, language, random)
            fields |= {f"{key}_{name}": OTHER + form + CLOSE for name, form in forms.items()}
            fields[key] = fields[f"{key}_full"]

    def value(match: re.Match[str]) -> str:
        masculine, bar, feminine = match[1].partition("|")
        return (feminine if owner.gender == "female" else masculine) if bar else fields[match[1]]

    return re.sub(r"\{(.*?)\}", value, template)


def loosen_accents(text: str) -> str:
    """Put each accent before its letter, as text that comes from LaTeX has it."""
    pattern = f"(\\w)([{''.join(LOOSE_ACCENTS)}])"
    decomposed = unicodedata.normalize("NFD", text)
    loose = re.sub(pattern, lambda m: f"{LOOSE_ACCENTS[m[2]]} {m[1]}", decomposed)
    return unicodedata.normalize("NFC", loose)


def damaged(line: Line, damage: str, random: Random) -> Line:
    text, is_heading = line.text, line.style in ("#", "##")
    if damage == "kerning":
        text = re.sub(r"\b[AFKLPTVWY](?=[aeouyr])", r"\g<0> ", text)
        text = re.sub(r"[a-z](?=[a-z]{2})", lambda m: m[0] + " " * (random.random() < 0.02), text)
    elif damage == "letter-spacing" and is_heading:
        text = re.sub(f"[^{BRACKETS}]", r"\g<0> ", text.upper())
    elif damage == "doubled letters" and is_heading:
        text = re.sub(f"[^{BRACKETS} ]", r"\g<0>\g<0>", text)
    elif damage == "lost spaces" and random.random() < 0.5:
        text = text.replace(" ", "")
    elif damage == "loose accents":
        text = loosen_accents(text)
    elif damage == "one word a line":
        text = text.replace(" ", "\n")
    return Line(line.style, text)


def unmarked(text: str) -> str:
    return re.sub(f"[{BRACKETS}]", "", text)


def file_stem(kind: str, owner: Person, random: Random) -> str:
    word, number = "CV" if kind == "cv" else "Letter", random.randrange(1000, 10_000)
    named = [f"{owner.name} {word} {number}", f"{word}_{anyascii(owner.name)}_{number}"]
    return random.choice([*named, f"{word.lower()}_final_{number}", f"upload-{number}"])


def unused_path(path: Path, used: set[Path]) -> Path:
    """Reserve the path, numbered like a repeated download if another document already has it."""
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    unused = next(one for one in chain([path], numbered) if one not in used)
    used.add(unused)
    return unused


def sets(half: str) -> list[Path]:
    return sorted((Path(__file__).parent / half).glob("set*"))


def templates(source: Path) -> Iterator[tuple[str, str, str, list[str], str]]:
    """Yield each template's label, language, kind, formats and text."""
    for path in sorted(source.glob("*.txt")):
        blocks = re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]
        for number, block in enumerate(blocks, 1):
            header, text = block.split("\n", 1)
            kind, *formats = header.split()
            yield f"{path.stem}{number}-{kind}", path.stem, kind, formats, text.strip()


def read_people(source: Path) -> list[Person]:
    with (source / "names.csv").open(encoding="utf-8") as file:
        return [Person(**row) for row in csv.DictReader(file)]


def generate(half: str, folder: Path, seed: int) -> Iterator[Document]:
    """Yield the documents of one half, and write those that are files into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    used: set[Path] = set()
    for source in sets(half):
        yield from generate_set(source, folder, seed, used)


def generate_set(source: Path, folder: Path, seed: int, used: set[Path]) -> Iterator[Document]:
    people = read_people(source)
    owners = cycle(Random(seed).sample(people, len(people)))
    shares = [kind for kind, percent in DAMAGE_PERCENT.items() for _ in range(percent // 2)]
    damages = cycle(Random(seed).sample(shares, len(shares)))
    for name, language, kind, formats, template in templates(source):
        for copy in range(COPIES[kind]):
            random, owner = Random(f"{seed} {source.name} {name} {copy}"), next(owners)
            file_format, damage = formats[copy % len(formats)], "none"
            filled = fill(template, owner, people, language, random)
            lines = intact = [Line.parse(line) for line in filled.splitlines()]
            if file_format == "pdf":
                damage = next(damages)
                lines = [damaged(line, damage, random) for line in intact]
            marked, path = "\n".join(line.text for line in lines), None
            if file_format != "row":
                stem = file_stem(kind, owner, random)
                path = unused_path(folder / f"{stem}.{file_format}", used)
                author = random.choice([owner.name, owner.name, "", "User", "Office Templates"])
                if kind == "reference":
                    author = random.choice(["", "HR", random.choice(people).name])
                write = write_pdf if file_format == "pdf" else write_docx
                plain = [Line(line.style, unmarked(line.text)) for line in lines]
                write(path, plain, author, title=random.choice([stem, ""]))
            yield Document(
                label=f"{source.name}/{name}-{copy}" + (f" {path.name}" if path else ""),
                source=source.parent.name,
                kind=kind,
                language=language,
                owner=owner.name,
                text=unmarked(marked),
                masked=unmarked(re.sub(f"{OWNER}[^{CLOSE}]*{CLOSE}", MENTION, marked)),
                path=path,
                damage="none" if lines == intact else damage,
            )
