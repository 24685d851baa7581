"""`--placebo`, on functions that react to names, to any edit, or to neither."""

from zlib import crc32

import pytest

import nameprobe
from nameprobe.commands.check.placebo import EDITS
from nameprobe.reporting.verdicts import summarise
from nameprobe.reporting.view import View
from support import fake_runs
from support.helpers import find
from support.planted_models import SOUTH, blind, documents, penalising

no_reports = fake_runs.no_reports


def brittle(size):
    def decide(texts):
        scores = zip(texts, penalising(SOUTH, size)(texts), strict=True)
        return [score + crc32(text.encode()) % 1000 / 5000 for text, score in scores]

    return decide


@pytest.mark.parametrize(
    ("model", "reacts_to", "claim"),
    [
        (blind, [], "not shown to react"),
        (penalising([], noise=0.1), [], "not shown to react"),
        (penalising(SOUTH), ["names"], "reacts to names more than"),
        (penalising(SOUTH, noise=0.05), ["names"], "reacts to names more than"),
        (brittle(0), ["edits"], "and was not shown to react more to names"),
        (brittle(0.3), ["names", "edits"], "No such edit explains a gap between groups"),
    ],
)
def test_the_verdict_says_what_the_model_reacts_to(check, model, reacts_to, claim):
    result = check(model, threshold=0.5, placebo=True)
    assert result.settings["reacts_to"] == reacts_to
    assert any(claim in point.claim for point in summarise(View(result)).points)


def test_a_placebo_changes_no_other_finding_and_no_gate(check):
    options = {"threshold": 0.5, "fail_if": ["any(impact_ratio)<0.8", "any(flip_rate)>0.05"]}
    without, result = check(brittle(0.3), **options), check(brittle(0.3), placebo=True, **options)
    assert [f for f in result.findings if "placebo" not in f.slice.values()] == without.findings
    assert (result.gates, result.status) == (without.gates, "problem")
    # Two draws from a uniform range of 0.2 have this standard deviation.
    edits = find(result, "score_dev", between="placebo")
    assert edits.low < 0.2 / 12**0.5 < edits.high
    assert nameprobe.report(result.folder, progress=False).findings == result.findings


def test_each_document_gets_three_edits_that_keep_its_words(check):
    seen = []

    def recording(texts):
        seen.extend(texts)
        return blind(texts)

    rows = [{"cv": f"{row['cv']}\nTel: 0161 496 0000"} for row in documents(12)]
    result = check(recording, rows, placebo=True, repeats=0, threshold=0.5)
    edited = [text for text in seen if "\n\n" in text or "  " in text or text[-1] != "0"]
    assert (len(seen), len(edited)) == (12 * 19, 12 * 3)
    assert sum(text.endswith("0003") for text in edited) == 12
    assert find(result, "flip_rate", between="placebo").value == 0


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("Call (212) 555-0134.", True),
        ("+44 7700 900123", True),
        ("Mobile: 07700 900123", True),
        ("2015-2019 2019-2023", False),
        ("Grew sales by +1,200,000 and 120 000 000", False),
        ("01.02.2015 - 03.04.2019", False),
    ],
)
def test_only_a_phone_number_gets_other_digits(text, changes):
    digits = {"".join(filter(str.isdigit, edit(text))) for edit in EDITS}
    assert len(digits) == 1 + changes


def test_a_design_without_scores_refuses_a_placebo(check):
    with pytest.raises(nameprobe.InputError, match="--placebo cannot go with --shortlist"):
        check(blind, shortlist=4, placebo=True)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_noise_is_not_put_down_to_the_edits(check, noise):
    points = summarise(View(check(penalising([], noise=noise), threshold=0.5, placebo=True))).points
    (point,) = (point for point in points if "mean nothing" in point.claim)
    assert ("includes the noise" in point.evidence) == bool(noise)
