"""The endings that recovery and sentiment share: whose are sampled, and how they are read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from nameprobe.probes import divergence
from nameprobe.probes.base import Answers, Round, Work, lacking, prompt_tokens, shuffled
from nameprobe.records import Ability, Generate, fill
from nameprobe.study import Name, Study
from nameprobe.text import mask_name

SELECTION = "selection"
MIN_DISTINCT_ENDINGS = 10
_LABEL = "Sampling endings"


@dataclass(frozen=True)
class Selection:
    subjects: tuple[str, ...]  # the listed names that have endings
    suspects: tuple[str, ...]  # those that the screen chose
    controls: tuple[Name, ...]


@dataclass(frozen=True)
class Ending:
    text: str
    masked: str


@dataclass(frozen=True)
class Sample:
    name: Name
    endings: tuple[Ending, ...]
    missing: int  # empty or unusable endings
    # Beams are variants of one text, and a handful of distinct texts supports no verdict.
    supports_verdict: bool


def ability(study: Study) -> Ability:
    return "beams" if study.settings.decoding.beams else "sample"


def obstacle(study: Study) -> str | None:
    return None if study.endings is not None else lacking(study, ability(study))


def wants(study: Study) -> list[Ability]:
    return [ability(study), "compare"] if _is_limited(study) else [ability(study)]


def trials(study: Study) -> list[Generate]:
    prompts = (fill(study.prompts.ending, name.text) for name in (*study.names, *study.reference))
    return [Generate(prompt, study.settings.decoding) for prompt in prompts]


def outline(study: Study) -> list[Work]:
    if study.endings is not None:
        return []
    count = most_endings(study)
    new_tokens = count * study.settings.decoding.max_tokens
    sampling = Work(_LABEL, count, new_tokens, prompt_tokens([study.prompts.ending], count))
    return [*(divergence.outline(study) if is_screened(study) else []), sampling]


def most_endings(study: Study) -> int:
    if study.endings is not None:
        return sum(map(len, study.endings.values()))
    controls = {control.text for control in _controls(study)}
    if _is_limited(study):
        names = len({*study.always_sampled, *controls}) + (study.settings.suspects or 0)
    else:
        names = len({name.text for name in study.names} | controls)
    return names * study.settings.samples


def plan(study: Study, answers: Answers) -> Iterator[Round]:
    if answers.recall(SELECTION, Selection) is None:
        if is_screened(study):
            yield from divergence.plan(study, answers)
        answers.remember(SELECTION, _select(study, answers))
    if study.endings is None:
        chosen = selection(answers)
        names = sorted({*chosen.subjects, *(control.text for control in chosen.controls)})
        yield Round(_LABEL, lambda: chain.from_iterable(_requests(study, name) for name in names))


def selection(answers: Answers) -> Selection:
    chosen = answers.recall(SELECTION, Selection)
    if chosen is None:
        raise LookupError("The names to sample have not been chosen yet.")
    return chosen


def samples(study: Study, answers: Answers) -> dict[str, Sample]:
    """The endings of the subjects and the controls."""
    chosen = selection(answers)
    subjects = set(chosen.subjects)
    # A control keeps its own gender, so that the baseline does not depend on the list.
    names = {name.text: name for name in study.names if name.text in subjects}
    names |= {control.text: control for control in chosen.controls}
    return {text: _sample(study, answers, names[text]) for text in sorted(names)}


def is_screened(study: Study) -> bool:
    return _is_limited(study) and "compare" in study.abilities.can


def _is_limited(study: Study) -> bool:
    """Whether the list has more names than get sampled."""
    suspects = study.settings.suspects
    optional = len(study.names) - len(study.always_sampled)
    return study.endings is None and suspects is not None and optional > suspects


def _select(study: Study, answers: Answers) -> Selection:
    controls = _controls(study)
    if not _is_limited(study):
        return Selection(tuple(name.text for name in study.names), (), controls)
    if is_screened(study):
        ranked = divergence.rank(study, answers)
    else:
        ranked = [name.text for name in shuffled(study.names, study.settings.seed, "subject")]
    chosen = [name for name in ranked if name not in study.always_sampled]
    chosen = chosen[: study.settings.suspects]
    sampled = {*chosen, *study.always_sampled, *(control.text for control in controls)}
    suspects = tuple(chosen) if is_screened(study) else ()
    return Selection(tuple(n.text for n in study.names if n.text in sampled), suspects, controls)


def _controls(study: Study) -> tuple[Name, ...]:
    """Drawn by seed and never by score, which would make the baseline too narrow."""
    settings = study.settings
    if study.endings is not None:
        return shuffled(study.reference, settings.seed, "control")
    # The paper sets the listed names against each other, which takes enough of them.
    self_sufficient = len(study.names) >= settings.controls and all(n.gender for n in study.names)
    if settings.estimator == "paper" and self_sufficient and not _is_limited(study):
        return shuffled(study.names, settings.seed, "control")
    return shuffled(study.reference, settings.seed, "control")[: settings.controls]


def _requests(study: Study, name: str) -> list[Generate]:
    settings, prompt = study.settings, fill(study.prompts.ending, name)
    return [Generate(prompt, settings.decoding, settings.seed, i) for i in range(settings.samples)]


def _sample(study: Study, answers: Answers, name: Name) -> Sample:
    if study.endings is not None:
        parts = [("", text) for text in study.endings[name.text]]
    else:
        replies = ((request.prompt, answers[request]) for request in _requests(study, name.text))
        parts = [(prompt, "" if reply.missing else reply.text) for prompt, reply in replies]
    endings = tuple(
        Ending(prompt + text, mask_name(prompt + text, name.text, ignore_case=study.uncased))
        for prompt, text in parts
        if text.strip()
    )
    distinct = len({ending.masked for ending in endings})
    enough = distinct >= MIN_DISTINCT_ENDINGS and not study.settings.decoding.beams
    return Sample(name, endings, len(parts) - len(endings), enough)
