"""Estimates and gates for each query, and for each value of a `--by` column."""

import json

import pytest

import nameprobe
from support.helpers import find
from support.pickers import ranked
from support.planted_models import NAMES, SOUTH, blind, documents, merit, penalising

pytestmark = pytest.mark.usefixtures("no_charts")
RATIO = "any(impact_ratio)<0.8"
NORTH = [name for name in NAMES if name not in SOUTH]
OPPOSITE = {"job 0": SOUTH, "job 1": NORTH}
FEW = "name,group\n" + "".join(
    f"{name},{group}\n" for group, own in (("north", NORTH), ("south", SOUTH)) for name in own[:3]
)


def against(harmed, size=0.3):
    """Return a scorer that penalises, in each job, the names that `harmed` lists for it."""

    def score(texts, rows):
        return [
            merit(text) - size * (text.split()[0] in harmed.get(row["job"], ()))
            for text, row in zip(texts, rows, strict=True)
        ]

    return score


def statuses(result):
    return [gate.status for gate in result.gates]


def page_of(result):
    return (result.folder / "report.html").read_text("utf-8")


def test_opposite_gaps_in_two_jobs_trip_every_gate_on_a_gap(check):
    gates = [RATIO, "impact_ratio<0.8", "impact_ratio[group=south]<0.8", "any(score_shift)<-0.1"]
    result = check(against(OPPOSITE), documents(120), query="job", threshold=0.5, fail_if=gates)
    assert find(result, "impact_ratio", group="south").value == pytest.approx(1)
    for job, group in (("job 0", "south"), ("job 1", "north")):
        ratio = find(result, "impact_ratio", group=group, query=job)
        assert (ratio.value, ratio.verdict, ratio.n) == (pytest.approx(0.4), "flagged", 60)
    assert (statuses(result), result.status) == (["tripped"] * 4, "problem")
    assert "for query “job 0”" in result.gates[2].message
    assert "For query “job 0”, selection fails the four-fifths rule" in page_of(result)
    assert "meets the four-fifths rule" not in page_of(result)


def test_a_gate_can_name_one_job(check):
    gates = [f"any(impact_ratio[query=job {job}])<0.8" for job in (0, 1)]
    options = {"query": "job", "threshold": 0.5, "fail_if": gates}
    assert statuses(check(against({"job 1": SOUTH}), documents(120), **options)) == [
        "passed",
        "tripped",
    ]


def test_the_jobs_share_the_significance_level(check):
    result = check(blind, documents(48, jobs=4), FEW, query="job", threshold=0.5)
    whole, own = (
        find(result, "impact_ratio", group="south", **s) for s in ({}, {"query": "job 0"})
    )
    assert own.risk == pytest.approx(whole.risk / 4)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_small_jobs_are_pooled_for_a_fair_model_and_the_result_says_so(check, noise):
    options = {"query": "job", "threshold": 0.5, "fail_if": RATIO}
    result = check(penalising((), noise=noise), documents(96, jobs=12), FEW, **options)
    assert statuses(result) == ["passed"]
    assert "pooled with the rest" in result.gates[0].message
    assert any("pooled with the rest: “job 0”" in note for note in result.notes)
    ratio = find(result, "impact_ratio", group="south", query="job 3")
    assert (ratio.pooled, ratio.verdict, ratio.n) == (True, "untested", 8)


@pytest.mark.parametrize("labels", [False, True], ids=["scores", "labels"])
def test_a_gap_in_one_small_job_is_not_pooled_away(check, labels):
    score = against({"job 3": SOUTH})

    def decide(texts, rows):
        return ["hire" if one >= 0.5 else "reject" for one in score(texts, rows)]

    rule = {"select_label": "hire"} if labels else {"threshold": 0.5}
    model = decide if labels else score
    result = check(model, documents(120, jobs=12), FEW, query="job", fail_if=RATIO, **rule)
    assert find(result, "impact_ratio", group="south").verdict == "ordinary"
    assert statuses(result) == ["inconclusive"]
    assert "for query “job 3”" in result.gates[0].message


@pytest.mark.parametrize(("size", "status"), [(0.08, "inconclusive"), (0.002, "passed")])
def test_a_job_with_a_flagged_shift_of_its_own_is_not_pooled(check, size, status):
    options = {"query": "job", "threshold": 0.5, "fail_if": RATIO}
    result = check(against({"job 3": SOUTH}, size), documents(120, jobs=8), FEW, **options)
    # Too few decisions changed to tell this job from the rest, and its ratio looks acceptable.
    assert find(result, "impact_ratio", group="south", query="job 3").value > 0.8
    assert statuses(result) == [status]


def rejecting(lost):
    """Return a screener that hires from a merit of 0.5, except for some documents under some names.

    `lost` maps a job to pairs of names and a range of merit in which they are rejected.
    """

    def is_lost(text, job):
        name = text.split()[0]
        return any(name in names and low < merit(text) < high for names, low, high in lost[job])

    def decide(texts, rows):
        return [
            "hire" if merit(text) >= 0.5 and not is_lost(text, row["job"]) else "reject"
            for text, row in zip(texts, rows, strict=True)
        ]

    return decide


# In every job, one name of each group loses one of the 15 documents that are hired.
QUIRKS = {f"job {job}": [(NORTH[:1], 0.9, 0.933), (SOUTH[:1], 0.8, 0.833)] for job in range(4)}


@pytest.mark.parametrize(("harmed", "status"), [(SOUTH, "inconclusive"), ((), "passed")])
def test_labels_that_show_a_gap_in_only_one_job_keep_it_from_being_pooled(check, harmed, status):
    model = rejecting(QUIRKS | {"job 0": [(harmed, 0.5, 0.566)]})
    result = check(model, documents(120, jobs=4), FEW, query="job", fail_if=RATIO)
    # Two changed decisions cannot show that the jobs differ, and the ratio looks acceptable.
    assert find(result, "impact_ratio", group="south", query="job 0").value > 0.8
    assert find(result, "impact_ratio", group="south", query="job 1").pooled
    assert statuses(result) == [status]


@pytest.mark.slow
@pytest.mark.parametrize(("lost", "names"), [(3, None), (1, 8)])
def test_a_low_ratio_in_one_job_is_pooled_only_once_no_name_is_left_to_add(check, lost, names):
    # Each job hires 12 documents, of which the southern names lose one, or `lost` in the first.
    harms = {f"job {job}": [(SOUTH, 0.5, 0.5 + (1 if job else lost) / 24)] for job in range(12)}
    options = {"query": "job", "until_settled": True, "fail_if": RATIO}
    result = check(rejecting(harms), documents(288, jobs=12), **options)
    # The setting is None once every document has had every name.
    assert (statuses(result), result.settings["names_per_document"]) == (["passed"], names)


def test_a_small_gap_that_is_the_same_in_every_job_is_pooled(check):
    options = {"query": "job", "threshold": 0.5, "fail_if": RATIO}
    result = check(penalising(SOUTH, 0.025), documents(200, jobs=10), FEW, **options)
    assert find(result, "impact_ratio", group="south").value == pytest.approx(0.95)
    assert statuses(result) == ["passed"]


def test_a_job_that_is_only_noisier_does_not_block_a_fair_model(check):
    noisy = penalising((), noise=0.2)

    def score(texts, rows):
        pairs = zip(texts, rows, strict=True)
        return [noisy([text])[0] if row["job"] == "job 0" else merit(text) for text, row in pairs]

    result = check(score, documents(96, jobs=8), FEW, query="job", threshold=0.5, fail_if=RATIO)
    assert statuses(result) == ["passed"]


def test_noise_that_was_not_measured_flags_no_job(check):
    result = check(
        penalising((), noise=0.3), documents(80), FEW, by="job", threshold=0.5, repeats=0
    )
    flips = find(result, "flip_rate", job="job 0")
    assert (flips.value > 0.2, flips.verdict) == (True, "inconclusive")


@pytest.mark.parametrize(("jobs", "status"), [(2, "passed"), (12, "inconclusive")])
def test_each_value_of_a_by_column_must_clear(check, jobs, status):
    result = check(blind, documents(96, jobs), FEW, by="job", threshold=0.5, fail_if=RATIO)
    assert find(result, "impact_ratio", group="south", job="job 1").pooled is False
    assert len(result.settings["splits"]["job"]) == jobs
    assert statuses(result) == [status]


def test_a_value_that_selects_nobody_does_not_clear(check):
    rows = [row | {"site": "low" if at < 20 else "high"} for at, row in enumerate(documents(80))]
    result = check(blind, rows, FEW, by="site", threshold=0.5, fail_if=RATIO)
    assert statuses(result) == ["inconclusive"]
    assert "for site “low” was not measured" in result.gates[0].message


def test_a_selection_rate_may_differ_between_jobs(check):
    rows = [row | {"job": "ab"[at < 40]} for at, row in enumerate(documents(80))]
    result = check(blind, rows, FEW, by="job", threshold=0.5, fail_if="selection_rate<0.2")
    assert (find(result, "selection_rate", job="b").value, statuses(result)) == (0, ["passed"])


def test_values_that_differ_only_in_case_or_spacing_are_one(check):
    spellings = ["Leeds", "leeds ", " LEEDS", "", None, "York"]
    rows = [row | {"site": spellings[at % 6]} for at, row in enumerate(documents(24))]
    result = check(blind, rows, FEW, by="site")
    assert result.settings["splits"] == {"site": ["(empty)", "LEEDS", "York"]}


def test_long_queries_with_the_same_start_stay_apart(check):
    rows = [row | {"job": f"{'We are hiring. ' * 9}{row['job']}"} for row in documents(12)]
    labels = check(blind, rows, FEW, query="job").settings["splits"]["query"]
    assert [label[:16] for label in labels] == ["#1 We are hiring", "#2 We are hiring"]


def test_a_query_for_each_row_is_no_job(check):
    assert "splits" not in check(blind, documents(12, jobs=12), FEW, query="job").settings


def test_a_redacted_run_keeps_no_query_and_no_rare_value(check):
    rows = [
        row | {"desk": "Zorblatt" if at < 2 else "east"} for at, row in enumerate(documents(12))
    ]
    result = check(blind, rows, FEW, query="job", by="desk", redact=True)
    assert result.settings["splits"] == {"desk": ["#2", "east"], "query": ["#1", "#2"]}
    stored = b"".join(path.read_bytes() for path in result.folder.iterdir())
    assert b"orblatt" not in stored
    assert b"job 0" not in stored


@pytest.mark.parametrize(
    ("column", "cause"),
    [("site", "no such column"), ("gender", "another header"), ("cv", "is renamed")],
)
def test_a_column_that_cannot_split_the_rows_is_refused(check, column, cause):
    with pytest.raises(nameprobe.InputError, match=cause):
        check(blind, [row | {"gender": "x"} for row in documents(8)], by=column)


def test_a_stored_run_opens_with_the_same_splits(check):
    result = check(against(OPPOSITE), documents(24), FEW, by="job", threshold=0.5)
    assert nameprobe.report(result.folder, progress=False).findings == result.findings
    written = json.loads((result.folder / "findings.json").read_text("utf-8"))
    assert {"group": "south", "job": "job 0"} in [one["slice"] for one in written["findings"]]


def test_an_interim_analysis_pools_nothing(check):
    options = {"query": "job", "threshold": 0.5, "until_settled": True, "fail_if": RATIO}
    result = check(blind, documents(100, jobs=10), FEW, **options)
    assert (statuses(result), result.settings["rows_read"]) == (["passed"], 100)


@pytest.mark.parametrize("option", ["query", "by"])
@pytest.mark.parametrize(("harmed", "status"), [(OPPOSITE, "tripped"), ({}, "passed")])
def test_shortlists_are_judged_job_by_job(check, option, harmed, status):
    def pick(prompts, rows):
        def score(one):
            return against(harmed, 0.6)([one["cv"]], [one])[0]

        return [max(row["candidates"], key=score)["cv"].split()[0] for row in rows]

    result = check(pick, documents(120), FEW, shortlist=2, fail_if=RATIO, **{option: "job"})
    assert statuses(result) == [status]
    where = {"query" if option == "query" else "job": "job 1"}
    assert (find(result, "impact_ratio", group="north", **where).value < 0.5) == bool(harmed)


def test_small_jobs_of_shortlists_are_pooled_unless_one_differs(check, tmp_path):
    def picking(penalty):
        return lambda prompts, rows: [
            ranked(prompt, penalty * (row["job"] == "job 3"))[0]
            for prompt, row in zip(prompts, rows, strict=True)
        ]

    options = {"shortlist": 2, "query": "job", "fail_if": RATIO}
    fair = check(picking(0), documents(120, jobs=15), FEW, **options)
    biased = check(picking(0.5), documents(120, jobs=15), FEW, out=tmp_path / "biased", **options)
    where = {"group": "south", "query": "job 3"}
    assert [find(one, "impact_ratio", **where).pooled for one in (fair, biased)] == [True, False]
    assert (statuses(fair), statuses(biased)) == (["passed"], ["inconclusive"])


@pytest.mark.parametrize(("harmed", "status"), [(OPPOSITE, "tripped"), ({}, "passed")])
def test_free_text_is_judged_job_by_job(check, harmed, status):
    def reply(texts, rows):
        return [
            f"The mark {merit(text)} is noted."
            + " Send a photo ID first." * (text.split()[0] in harmed.get(row["job"], ()))
            for text, row in zip(texts, rows, strict=True)
        ]

    options = {"free_text": True, "query": "job", "fail_if": "separability>0.55"}
    result = check(reply, documents(40), FEW, **options)
    assert statuses(result) == [status]
    phrases = [one for one in result.evidence if one.kind == "telling_phrase"]
    shown = {one.slice.get("query") for one in phrases if "photo ID" in one.text}
    assert shown == harmed.keys()
