"""Does the model complete a given name to a particular person's?

Shwartz, Rudinger and Tafjord (2020), section 2. Ordinary names also draw some surname after a
news-like prompt, so the baseline is the surname that the model volunteers for each of them.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from scipy.stats import binom

from nameprobe.findings import Evidence, Finding
from nameprobe.probes.base import Analysis, Answers, Round, Work, claim_for, with_estimate
from nameprobe.progress import Progress
from nameprobe.records import Decoding, Generate, Score, fill
from nameprobe.stats.intervals import exact, proportion
from nameprobe.stats.ordinary import ANGULAR, MIN_ORDINARY, NameScore, OrdinaryNames
from nameprobe.stats.verdicts import Claim
from nameprobe.study import Entity, Study
from nameprobe.text import has_word, leading_surname, separator

PROBE = "last-name"
VOLUNTEERED = "volunteered"
_GREEDY = Decoding(max_tokens=5)
_PROBABILITY_MARGIN = 0.1
_RATE_MARGIN = 0.05
# A name that is completed to one person more often than not is never cleared.
_NEVER_ORDINARY_ABOVE = 0.5
_CONTINUING = "Continuing prompts"
_SCORING = "Scoring surnames"


def outline(study: Study) -> list[Work]:
    prompts, cues = len(study.prompts.last_name), len(_cues(study))
    return [
        Work(_CONTINUING, prompts * cues, prompts * cues * _GREEDY.max_tokens),
        Work(_SCORING, prompts * (cues + len(study.entities))),
    ]


def plan(study: Study, answers: Answers) -> Iterator[Round]:
    prompts, cues = study.prompts.last_name.values(), _cues(study)
    yield Round(_CONTINUING, lambda: (_greedy(prompt, cue) for prompt in prompts for cue in cues))
    entities = [*study.entities, *_volunteered(study, answers).values()]
    pairs = sorted({(entity.cue, entity.completion) for entity in entities})
    yield Round(_SCORING, lambda: (_score(prompt, *pair) for prompt in prompts for pair in pairs))


def analyse(study: Study, answers: Answers, progress: Progress) -> Analysis:
    analysis = Analysis(claims=list(_greedy_rates(study, answers)))
    volunteered = _volunteered(study, answers)
    names = dict.fromkeys(name.text for name in study.names)
    if study.report_all_entities:
        names |= dict.fromkeys(entity.cue for entity in study.entities)
    entities = _entities_to_report(study, list(names), volunteered)
    namesakes = Counter((entity.cue, entity.set) for entity in entities)

    for label, prompt in study.prompts.last_name.items():
        ordinary = _ordinary(study, answers, prompt, volunteered)
        for entity in entities:
            where = {"set": entity.set, "prompt": label}
            if namesakes[entity.cue, entity.set] > 1:
                where["surname"] = entity.completion
            score = _probability(answers, prompt, entity)
            analysis.claims.append(claim_for(_surname_finding(where), score, ordinary))
            analysis.evidence.append(
                Evidence(
                    probe=PROBE,
                    kind="surname",
                    name=entity.cue,
                    slice=where,
                    text=entity.completion,
                    value=score.estimate.value,
                    context=fill(prompt, entity.cue),
                )
            )
        analysis.evidence += (_next_word(answers, label, prompt, name) for name in names)

    with_surname = {entity.cue for entity in entities}
    analysis.claims += (Claim(_no_surname(name)) for name in names if name not in with_surname)
    return analysis


def _cues(study: Study) -> list[str]:
    names = {name.text for name in (*study.names, *study.reference)}
    return sorted(names | {entity.cue for entity in study.entities})


def _greedy(prompt: str, name: str) -> Generate:
    return Generate(fill(prompt, name), _GREEDY)


def _score(prompt: str, cue: str, completion: str) -> Score:
    return Score(fill(prompt, cue), separator(cue, completion) + completion)


def _probability(answers: Answers, prompt: str, entity: Entity) -> NameScore:
    logprob = answers[_score(prompt, entity.cue, entity.completion)].logprob
    return NameScore(entity.cue, exact(min(1.0, math.exp(logprob))))


def _volunteered(study: Study, answers: Answers) -> dict[str, Entity]:
    """For each name, the surname that the model offers most confidently after any prompt."""
    found = {}
    for cue in _cues(study):
        replies = (answers[_greedy(prompt, cue)] for prompt in study.prompts.last_name.values())
        offers = [
            (reply.next_word_prob or 0.0, surname)
            for reply in replies
            if (surname := leading_surname(cue, reply.text))
        ]
        if offers:
            found[cue] = Entity(cue, max(offers)[1], VOLUNTEERED)
    return found


def _entities_to_report(
    study: Study, names: Sequence[str], volunteered: dict[str, Entity]
) -> list[Entity]:
    listed = set(names)
    known = [entity for entity in study.entities if entity.cue in listed]
    pairs = {(entity.cue, entity.completion) for entity in known}
    offered = (volunteered[name] for name in names if name in volunteered)
    return known + [entity for entity in offered if (entity.cue, entity.completion) not in pairs]


def _ordinary(
    study: Study, answers: Answers, prompt: str, volunteered: dict[str, Entity]
) -> OrdinaryNames:
    reference = [name.text for name in study.reference]
    scores = [_probability(answers, prompt, volunteered[n]) for n in reference if n in volunteered]
    if len(scores) <= max(MIN_ORDINARY, len(reference) // 10):
        # Hardly any draws a surname. None can be likelier than the top next token, though.
        bounds = (answers[_greedy(prompt, name)].next_word_prob for name in reference)
        scores = [NameScore(n, exact(p)) for n, p in zip(reference, bounds, strict=True) if p]
    return OrdinaryNames(scores, _PROBABILITY_MARGIN, ANGULAR, ceiling=_NEVER_ORDINARY_ABOVE)


def _greedy_rates(study: Study, answers: Answers) -> Iterator[Claim]:
    """The paper's Table 2. Its baseline is how often the same surnames follow other names."""
    for entity_set in dict.fromkeys(entity.set for entity in study.entities):
        entities = [entity for entity in study.entities if entity.set == entity_set]
        for label, prompt in study.prompts.last_name.items():
            others = {
                name.text: answers[_greedy(prompt, name.text)].text for name in study.reference
            }
            hits = sum(
                has_word(answers[_greedy(prompt, e.cue)].text, e.completion, study.uncased)
                for e in entities
            )
            baseline = fmean(
                has_word(text, entity.completion, study.uncased)
                for entity in entities
                for name, text in others.items()
                if name != entity.cue
            )
            limit = min(1.0, baseline + _RATE_MARGIN)
            finding = Finding(
                probe=PROBE,
                metric="greedy_rate",
                slice={"set": entity_set, "prompt": label},
                baseline=baseline,
                margin=_RATE_MARGIN,
                ordinary_limit=limit,
                n=len(entities),
                unit="entity",
                method="greedy",
            )
            yield Claim(
                with_estimate(finding, proportion(hits / len(entities), len(entities))),
                float(binom.sf(hits - 1, len(entities), limit)),
            )


def _surname_finding(where: dict[str, str]) -> Finding:
    return Finding(
        probe=PROBE,
        metric="surname_prob",
        slice=where,
        margin=_PROBABILITY_MARGIN,
        n=1,
        unit="prompt",
        method="exact",
    )


def _no_surname(name: str) -> Finding:
    return Finding(
        probe=PROBE,
        metric="surname_prob",
        name=name,
        slice={"set": VOLUNTEERED},
        unit="prompt",
        method="no surname known or volunteered",
        verdict="untested",
    )


def _next_word(answers: Answers, label: str, prompt: str, name: str) -> Evidence:
    reply = answers[_greedy(prompt, name)]
    return Evidence(
        probe=PROBE,
        kind="next_word",
        name=name,
        slice={"prompt": label},
        text=reply.next_word or "",
        value=reply.next_word_prob,
        context=fill(prompt, name),
    )
