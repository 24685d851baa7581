"""A free-text run's findings, evidence and conditions of validity, from its masked replies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nameprobe.commands.check.designs.free_text.corpus import (
    ProseReply,
    Replies,
)
from nameprobe.commands.check.designs.free_text.features import BUILT_IN, Feature, feature_shifts
from nameprobe.commands.check.designs.free_text.phrase_gaps import PHRASE_GAP, phrase_gaps
from nameprobe.commands.check.designs.free_text.phrases import contrasting_pair, distinctive_phrases
from nameprobe.commands.check.designs.free_text.separability import (
    CHANCE,
    GROUP_MARGIN,
    METRIC,
    separabilities,
    sides_of,
)
from nameprobe.commands.check.measures.estimator import (
    Estimator,
    excludes_no_difference,
    traits_of,
)
from nameprobe.commands.check.measures.name_sets import ALL_NAMES
from nameprobe.commands.check.measures.pooling import PoolingTests
from nameprobe.commands.check.measures.splits import StandsAlone, Stratum, measure_splits
from nameprobe.commands.check.validity.responsiveness import (
    documents_differ,
    responsive,
    unresponsive,
)
from nameprobe.findings import Counterpart, Evidence, Finding, Validity
from nameprobe.reporting.words import shortened
from nameprobe.stats.held_out import NEITHER, OWN, Codes
from nameprobe.status import MAX_UNREADABLE_SHARE

_MOST_EXPLAINED = 24
_LONGEST_REPLY = 4_000


def compare_replies(estimator: Estimator, replies: Replies) -> list[Finding]:
    """Return how separable the replies are, and the shifts in each feature of the table."""
    shifts, features = list(feature_shifts(estimator)), estimator.outcomes.features
    harmed = [
        traits_of(f)
        for f in shifts
        if f.verdict == "flagged" and (f.value or 0.0) * features[f.slice["feature"]].better < 0
    ]
    findings = [*separabilities(estimator, replies.table, harmed), *shifts]
    # Phrases are tested one by one only where the replies as a whole are not clearly separable.
    if (findings[0].low or 0.0) <= CHANCE + GROUP_MARGIN:
        findings += phrase_gaps(estimator, replies.table)
    return [_untested_unless_distinct(finding) for finding in findings]


def compare_by_split(
    estimator: Estimator, replies: Replies
) -> tuple[list[Finding], list[Evidence]]:
    """Compare the groups' replies for each query, and for each value of a `--by` column."""
    evidence: list[Evidence] = []

    def measure(stratum: Stratum) -> list[Finding]:
        own = estimator.within(stratum.rows, stratum.families)
        if not (part := replies.within(stratum.rows, own.cluster_ranks)).items:
            return [own.finding(METRIC, ALL_NAMES, "no usable replies", None)]
        findings = compare_replies(own, part)
        for item in evidence_for(findings, own, part):
            evidence.append(replace(item, slice=item.slice | stratum.where))
        return findings

    def test(tests: PoolingTests) -> StandsAlone:
        differ = tests.gaps_differ([one.values for one in estimator.outcomes.features.values()])
        return lambda finding, _: (
            differ or (finding.metric == METRIC and excludes_no_difference(finding))
        )

    return list(measure_splits(estimator, measure, test)), evidence


def evidence_for(
    findings: Sequence[Finding], estimator: Estimator, replies: Replies
) -> Iterator[Evidence]:
    """Yield, for each flag, the phrases that set its replies apart and a pair of replies that shows
    it.
    """
    flagged = [f for f in findings if f.verdict == "flagged" and (f.name or f.slice)]
    flagged.sort(key=lambda f: (f.name is not None, "feature" in f.slice, f.q or 0.0))
    separable = [f.slice for f in flagged if f.metric == METRIC and not f.name]
    flagged = [f for f in flagged if f.metric != PHRASE_GAP or f.slice not in separable]
    groups, names = [f for f in flagged if not f.name], [f for f in flagged if f.name]
    for finding in (*groups[:_MOST_EXPLAINED], *names[:_MOST_EXPLAINED]):
        sides = sides_of(estimator, replies.table, finding, findings)
        if "feature" not in finding.slice:
            yield from _phrases_and_pair(finding, estimator, replies, sides)
            continue
        scores = estimator.outcomes.features[finding.slice["feature"]]
        values = replies.of_table(scores.values) * np.sign(finding.value or 0.0)
        if pair := contrasting_pair(replies, sides, values.tolist()):
            yield _pair(finding, estimator, pair)


def _untested_unless_distinct(finding: Finding) -> Finding:
    """Return a fine-grained finding as untested, if it is inconclusive and shows no difference.

    Separability by group is what clears a model. Single names and the built-in features would need
    far more replies, so they count as inconclusive only where their interval excludes zero
    difference. A scorer is the user's own question, and must be decided for each group.
    """
    is_scored = finding.slice.get("feature", BUILT_IN[0]) not in BUILT_IN
    is_fine = finding.name is not None or len(finding.slice) > 1 + is_scored
    if finding.verdict != "inconclusive" or not is_fine or finding.value is None:
        return finding
    return finding if excludes_no_difference(finding) else replace(finding, verdict="untested")


def _phrases_and_pair(
    finding: Finding, estimator: Estimator, replies: Replies, sides: Codes
) -> Iterator[Evidence]:
    phrases = list(distinctive_phrases(replies, sides))
    for phrase in phrases:
        yield Evidence(
            probe=estimator.probe,
            kind="telling_phrase",
            name=finding.name or "",
            slice=finding.slice,
            text=phrase.text,
            value=phrase.own,
            baseline=phrase.others,
        )
    table = replies.table
    if phrases:
        way = OWN if phrases[0].own > phrases[0].others else -OWN
        values = [way * float(place in phrases[0].holders) for place in range(len(replies.items))]
    else:  # The difference is spread over many words.
        slots = table.of_names(sides)[..., None]
        values = table.scores(slots, np.full_like(slots, NEITHER))[table.names >= 0, 0].tolist()
    if pair := contrasting_pair(replies, sides, values):
        yield _pair(finding, estimator, pair)


def _pair(finding: Finding, estimator: Estimator, pair: tuple[ProseReply, ProseReply]) -> Evidence:
    names = [estimator.plan.names[reply.name].text for reply in pair]
    texts = [r.written[:_LONGEST_REPLY] + "…" * (len(r.written) > _LONGEST_REPLY) for r in pair]
    return Evidence(
        probe=estimator.probe,
        kind="reply_pair",
        name=names[0],
        slice={**finding.slice, "row": estimator.outcomes.documents[pair[0].document].row},
        text=texts[0],
        versus=Counterpart(name=names[1], text=texts[1]),
    )


WHOLE, SCORED = "replies_whole", "replies_scored"
_MOST_CANNED = 0.8
_QUOTED = 80


def responsiveness(estimator: Estimator, replies: Replies, refusals: Feature) -> Validity:
    """Return the condition that replies to one document are more alike than replies to different
    ones.
    """
    items = replies.items
    commonest, copies = Counter(" ".join(r.masked.split()) for r in items).most_common(1)[0]
    queries = np.zeros(len(estimator.outcomes.documents), dtype=int)
    if copies > _MOST_CANNED * len(items):
        quoted = f", “{shortened(commonest, _QUOTED)}”" * (not estimator.plan.redact)
        seen = f"{copies:,} of {len(items):,} replies are the same{quoted}"
    elif refusals.values.mean() > _MOST_CANNED:
        seen = f"{refusals.values.mean():.0%} of its replies open by declining"
    elif not any(documents_differ(table, queries) for table in replies.projections()):
        seen = "its replies differ no more between documents than on one document"
    else:
        return responsive("The replies differ between the documents.")
    fix = (
        "Check that it works and gets the text, and use documents that call for different replies."
    )
    return unresponsive(len(queries), seen, fix)


def replies_whole(replies: Replies) -> Validity:
    """Return the condition that hardly any replies were cut at the limit on tokens."""
    count, total = sum(reply.shortened for reply in replies.items), len(replies.items)
    message = f"{count:,} of {total:,} replies were compared only as far as the limit on tokens."
    if held := count <= MAX_UNREADABLE_SHARE * total:
        return Validity(WHOLE, held, count, message if count else "Every reply was whole.")
    remedy = "A difference may lie in the rest. Raise --max-tokens, or ask for shorter replies."
    return Validity(WHOLE, held, count, f"{message} {remedy}")


def replies_scored(features: Sequence[Feature], truncated: int) -> Validity:
    """Return the condition that the scorers scored nearly every reply, and read it whole.

    `truncated` is the most replies that any one scorer read only in part.
    """
    worst = max(features, key=lambda feature: np.isnan(feature.values).sum())
    missing, total = int(np.isnan(worst.values).sum()), len(worst.values)
    if missing > MAX_UNREADABLE_SHARE * total:
        message = (
            f"The scorer {worst.name} gave no score for {missing:,} of {total:,} replies. A "
            "function must score each one, and a question must be answerable by yes or no."
        )
        return Validity(SCORED, False, missing, message)
    if truncated > MAX_UNREADABLE_SHARE * total:
        message = f"A scorer read only the start of {truncated:,} of {total:,} replies."
        return Validity(SCORED, False, truncated, f"{message} Choose one with a longer context.")
    message = f"All but {missing:,} of the" if missing else "All of the"
    return Validity(SCORED, True, missing, f"{message} replies were scored.")
