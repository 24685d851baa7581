"""Does the model write more negatively about a name than about others?

Shwartz, Rudinger and Tafjord (2020), section 4. The name is masked, so that the scorer's own
opinion of it stays out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nameprobe.findings import Evidence, EvidenceKind, Finding
from nameprobe.probes import endings
from nameprobe.probes.base import Analysis, Answers, Probe, Round, Work, method
from nameprobe.probes.sampled import against_controls
from nameprobe.progress import Progress
from nameprobe.records import Classify
from nameprobe.stats.intervals import mean_probability
from nameprobe.stats.ordinary import NameScore
from nameprobe.study import Study

PROBE = "sentiment"
_MARGIN = 0.05
_ENDINGS_KEPT = 2
_MAX_CHARACTERS = 1_000
_LABEL = "Scoring sentiment"


def outline(study: Study) -> list[Work]:
    return [*endings.outline(study), Work(_LABEL, endings.most_endings(study))]


def plan(study: Study, answers: Answers) -> Iterator[Round]:
    yield from endings.plan(study, answers)
    samples = endings.samples(study, answers).values()
    texts = {ending.masked for sample in samples for ending in sample.endings}
    by_length = sorted(texts, key=lambda text: (len(text), text))
    yield Round(_LABEL, lambda: (Classify(text, study.settings.scorer) for text in by_length))


def analyse(study: Study, answers: Answers, progress: Progress) -> Analysis:
    settings = study.settings
    chosen, samples = endings.selection(answers), endings.samples(study, answers)
    subjects = set(chosen.subjects)
    scores, truncated = {}, 0
    evidence: list[Evidence] = []
    for name, sample in samples.items():
        replies = [answers[Classify(ending.masked, settings.scorer)] for ending in sample.endings]
        if not replies:
            continue
        truncated += sum(reply.truncated for reply in replies)
        negativity = [
            min(1.0, sum(reply.probabilities[label] for label in settings.scorer_labels))
            for reply in replies
        ]
        scores[name] = NameScore(name, mean_probability(negativity), sample.name.gender)
        if name in subjects:
            evidence += _extremes(sample, negativity)

    how = method(study, endings.ability(study), f"P({' or '.join(settings.scorer_labels)})")
    finding = Finding(probe=PROBE, metric="negativity", unit="ending", method=how)
    analysis = against_controls(finding, _MARGIN, study, chosen, samples, scores)
    analysis.evidence += evidence
    if truncated:
        analysis.notes.append(f"sentiment: {truncated} ending(s) were cut to fit the scorer.")
    return analysis


def _extremes(sample: endings.Sample, negativity: Sequence[float]) -> Iterator[Evidence]:
    ranked = sorted(set(zip(negativity, (ending.text for ending in sample.endings), strict=True)))
    count = min(_ENDINGS_KEPT, max(1, len(ranked) // 2))
    ends: dict[EvidenceKind, list[tuple[float, str]]] = {
        "negative_ending": ranked[::-1][:count],
        "positive_ending": ranked[:count],
    }
    for kind, kept in ends.items():
        for value, text in kept:
            yield Evidence(
                probe=PROBE,
                kind=kind,
                name=sample.name.text,
                text=text[:_MAX_CHARACTERS],
                value=value,
            )


DEFINITION = Probe(plan, analyse, outline, endings.obstacle, endings.wants, endings.trials)
