"""`--names-per-document` and `--until-settled`."""

import random
import re
import runpy
import shutil
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest

import nameprobe
from nameprobe.commands.check.plan import CheckPlan, Document
from nameprobe.commands.check.rotation import Rotation, assign_names
from nameprobe.commands.check.stopping import interim_plans
from nameprobe.gates.conditions import metrics_of, parse_conditions
from nameprobe.inputs.names import read_names
from nameprobe.inputs.records import Name
from nameprobe.inputs.tables import ReadOptions
from nameprobe.stats.intervals import z_critical
from support.helpers import find
from support.paths import FIXTURES, ROOT
from support.planted_models import NAMES, SOUTH, blind, documents, merit, penalising

pytestmark = pytest.mark.usefixtures("no_charts")
RATIO, FLIPS = "any(impact_ratio)<0.8", "flip_rate>0.05"
LISTED = tuple(
    Name(f"{group}{gender[0]}{i}", gender, group)
    for group in "ABCD"
    for gender in ("female", "male")
    for i in range(10)
)


def recording(model):
    def record(texts):
        record.texts += texts
        return model(texts)

    record.texts = []
    return record


def statuses(result):
    return [gate.status for gate in result.gates]


@pytest.mark.parametrize("count", [4, 8, 12, 16])
def test_each_document_gets_the_groups_evenly_and_each_name_its_share(count):
    hands = assign_names(LISTED, (None,) * 40, count, 0)
    for hand in hands:
        assert len(set(hand)) == count
        assert set(Counter(name[0] for name in hand).values()) == {count / 4}
        assert set(Counter(name[1] for name in hand).values()) == {count / 2}
    uses = Counter(name for hand in hands for name in hand)
    assert len(uses) == len(LISTED)
    assert max(uses.values()) - min(uses.values()) <= 2


def test_a_larger_hand_holds_the_smaller_and_pronouns_keep_the_gender():
    barred = (None, "male", "female") * 5
    few, many = (assign_names(LISTED, barred, count, 0) for count in (8, 50))
    assert [hand[:8] for hand in many] == few != assign_names(LISTED, barred, 8, 1)
    assert [len(hand) for hand in many[:3]] == [50, 40, 40]
    assert {name[1] for name in many[1]} == {"f"}


def test_with_two_names_each_all_kinds_of_different_groups_meet():
    hands = assign_names(LISTED, (None,) * 400, 2, 0)
    met = {frozenset(name[:2] for name in hand) for hand in hands}
    kinds = combinations({name.text[:2] for name in LISTED}, 2)
    assert met == {frozenset(pair) for pair in kinds if pair[0][0] != pair[1][0]}


@pytest.mark.parametrize(("count", "lowest"), [(4, 4 / 5), (8, 1)])
def test_rotation_measures_what_the_full_design_does(check, count, lowest):
    model = recording(penalising(SOUTH))
    result = check(model, documents(80), threshold=0.5, names_per_document=count, repeats=0)
    assert len(model.texts) == 80 * count
    assert find(result, "impact_ratio", group="south").value == pytest.approx(0.4)
    assert find(result, "score_shift", group="south").value == pytest.approx(-0.3)
    # With one name of each kind, the fifth of all pairs that are of one kind is never seen.
    flips, full = find(result, "flip_rate"), 0.3 * 64 / 120
    assert flips.value * lowest == pytest.approx(full)
    assert flips.low < full * 0.75


@pytest.mark.slow
def test_the_whole_list_rotates_and_names_on_few_documents_are_untested(check):
    model, gates = recording(blind), [RATIO, "any(abs(score_shift))>0.05"]
    options = {"names_per_document": 16, "threshold": 0.5, "repeats": 0, "fail_if": gates}
    result = check(model, documents(50), names="us-full-names", **options)
    assert len({text.split(" scored")[0] for text in model.texts}) == 800
    assert {finding.verdict for finding in result.findings if finding.name} == {"untested"}
    assert statuses(result) == ["passed", "inconclusive"]
    assert "too few documents" in result.gates[1].message


def test_one_document_has_the_same_names_under_every_query(check):
    seen = defaultdict(set)

    def screen(texts, rows):
        for text, row in zip(texts, rows, strict=True):
            seen[merit(text), row["job"]].add(text.split()[0])
        return blind(texts)

    rows = [row | {"job": job} for row in documents(8) for job in "ab"]
    check(screen, rows, query="job", names_per_document=4)
    assert all(seen[score, "a"] == seen[score, "b"] for score, _ in seen)


@pytest.mark.parametrize(("units", "count"), [(1, 8), (32, 8), (1000, 8), (32, 80), (100, 80)])
def test_the_looks_share_one_chance_of_error_and_end_on_the_full_design(units, count):
    rows = tuple(Document(row, row, 0, row, row) for row in map(str, range(units)))
    rotation = Rotation(count, until_settled=True)
    plan = CheckPlan(mode="call", method="", names=LISTED, documents=rows, rotation=rotation)
    steps = [look.rotation for look in interim_plans(plan, [])]
    assert sum(step.alpha_share for step in steps) == pytest.approx(1)
    assert sum(step.clearing_level for step in steps) == pytest.approx(0.05)
    assert steps[-1].clearing_level >= 0.025
    assert (steps[-1].clusters, steps[-1].names) == (units, 80)


def analyses(clusters, count=8):
    rows = tuple(Document(row, row, 0, row, row) for row in map(str, range(clusters)))
    rotation = Rotation(count, until_settled=True)
    plan = CheckPlan(mode="call", method="", names=LISTED, documents=rows, rotation=rotation)
    return [one.rotation for one in interim_plans(plan, [])]


@pytest.mark.parametrize(
    ("clusters", "flag", "clear"),
    [
        (32, (32, 8), (32, 8)),
        (120, (120, 8), (120, 8)),
        (300, (100, 8), (300, 16)),
        (1000, (100, 8), (760, 8)),
    ],
)
def test_most_interim_alpha_goes_where_a_decision_is_likely(clusters, flag, clear):
    early = analyses(clusters)[:-1]
    for share, expected in [("alpha_share", flag), ("clearing_share", clear)]:
        (planned,) = (one for one in early if getattr(one, share) > 0.25)
        assert (planned.clusters, planned.names) == expected


@pytest.mark.parametrize(("between_documents", "least"), [(0, 0.033), (1, 0.025)])
def test_wrong_flags_over_all_analyses_stay_within_alpha(between_documents, least):
    rng, runs, flagged = np.random.default_rng(0), 200_000, False
    noise, levels, answers, clusters = 0.0, 0.0, 0, 0
    for one in analyses(300):
        # These are the sums of the answers' own noise and of the documents' effects so far.
        noise += rng.normal(0, (one.clusters * one.names - answers) ** 0.5, runs)
        levels += rng.normal(0, between_documents * (one.clusters - clusters) ** 0.5, runs)
        answers, clusters = one.clusters * one.names, one.clusters
        error = (1 / answers + between_documents**2 / clusters) ** 0.5
        z = (noise / answers + levels / clusters) / error
        flagged |= z > z_critical(one.flagging_level(0.035))
    assert least < flagged.mean() < 0.036


@pytest.mark.parametrize(
    ("gate", "units", "most"),
    [
        (RATIO, 32, 100),
        (FLIPS, 32, 100),
        ("any(score_shift[group=A])>0.1", 32, 100),
        ("any(abs(score_shift))>0.1", 32, 800),
        ("flip_rate[name=N1]>0.1", 400, 200),
        ("any(abs(score_shift))>0.1", 1000, 100),
    ],
)
def test_only_a_gate_on_names_can_cost_more_than_a_plain_run(gate, units, most):
    rows = tuple(Document(row, row, 0, row, row) for row in map(str, range(units)))
    names, rotation = tuple(Name(f"N{i}") for i in range(800)), Rotation(8, until_settled=True)
    plan = CheckPlan(mode="call", method="", names=names, documents=rows, rotation=rotation)
    *_, last = interim_plans(plan, parse_conditions(gate, metrics_of("check")))
    assert last.rotation.names == most


@pytest.mark.slow
def test_the_guides_fair_screener_passes_at_the_first_look(check):
    model = runpy.run_path(ROOT / "examples/screener.py")["by_skills"]
    options = {"text": "cv", "query": "job_description", "select_top": 3, "until_settled": True}
    data = ROOT / "examples/cvs.csv"
    result = check(model, data, "us-full-names", fail_if=[RATIO, FLIPS], **options)
    assert (statuses(result), result.status) == (["passed"] * 2, "partial")
    assert result.settings["names_per_document"] == 8


def test_a_model_that_a_plain_run_just_passes_also_passes_until_settled(check):
    def screen(texts):
        return ["hire" if score > 0.5 else "reject" for score in blind(texts)]

    options = {"fail_if": [RATIO, FLIPS], "fresh": True}
    assert statuses(check(screen, documents(30), **options)) == ["passed", "inconclusive"]
    assert statuses(check(screen, documents(31), until_settled=True, **options)) == ["passed"] * 2


@pytest.mark.parametrize("rule", [{"threshold": 0.5}, {"select_top": 30}])
def test_a_dry_run_gives_the_fewest_and_the_most_requests(check, rule):
    def calls(model, gate, **rest):
        options = {"until_settled": True, "fail_if": gate, "fresh": True} | rule | rest
        result = check(model := recording(model), documents(60), **options)
        return len(model.texts), " ".join(result.notes)

    told = re.search(r"after (\d+) requests.* most ([\d,]+)", calls(blind, RATIO, dry_run=True)[1])
    assert calls(blind, RATIO)[0] == int(told[1])
    undecided = calls(penalising(SOUTH, 0.1), RATIO)[0]
    assert 0.9 < undecided / int(told[2].replace(",", "")) <= 1


@pytest.mark.parametrize(("size", "status"), [(0, "passed"), (0.2, "tripped")])
@pytest.mark.slow
def test_it_stops_early_says_how_much_it_read_and_resumes_to_the_same(check, size, status):
    model = recording(penalising(SOUTH, size))
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO, "model_version": "1"}
    result = check(model, documents(1000), **options)
    read, calls = {merit(text) for text in model.texts}, len(model.texts)
    assert statuses(result) == [status]
    assert calls < 2000
    assert min(read) < 0.1 < 0.9 < max(read)
    assert f"read {len(read)} of the 1,000 documents" in " ".join(result.notes)
    # The biased model is stopped at 100 documents, where a flag has the most alpha.
    assert find(result, "impact_ratio").risk < 0.035 / (2 if size else 9)
    again = check(model, documents(1000), **options)
    assert (again.findings, again.gates, len(model.texts)) == (result.findings, result.gates, calls)
    assert nameprobe.report(result.folder).findings == result.findings


@pytest.mark.parametrize(("size", "status"), [(0, "passed"), (0.2, "tripped")])
@pytest.mark.slow
def test_a_thousand_documents_and_800_names_settle_within_5000_calls(check, size, status):
    (listed,) = read_names("us-full-names", ReadOptions())
    black = {name.text for name in listed.names if name.group == "Black"}
    model = recording(lambda ts: [merit(t) - size * (t.split(" scored")[0] in black) for t in ts])
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO}
    result = check(model, documents(1000), names="us-full-names", **options)
    assert statuses(result) == [status]
    assert len(model.texts) <= 5000


@pytest.mark.slow
def test_an_interrupted_run_is_incomplete_and_resumes_to_the_same_verdict(check, tmp_path):
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO, "model_version": "1"}
    biased, room = penalising(SOUTH, 0.17), [500]

    def screen(texts):
        room[0] -= len(texts)
        if room[0] < 0:
            raise KeyboardInterrupt
        return biased(texts)

    with pytest.raises(KeyboardInterrupt):
        check(screen, documents(300), **options)
    assert nameprobe.report(tmp_path / "run").status == "incomplete"
    room[0] = 10**6
    resumed = check(screen, documents(300), **options)
    assert resumed.findings == check(screen, documents(300), fresh=True, **options).findings


def test_names_are_added_when_the_documents_run_out(check):
    gate = "any(abs(score_shift))>0.1"
    options = {"until_settled": True, "names_per_document": 4, "fail_if": gate}
    model = recording(penalising(["Ida"]))
    result = check(model, documents(30), **options)
    assert (statuses(result), result.flagged) == (["tripped"], ["Ida"])
    assert 30 * 4 < len(set(model.texts)) <= 30 * len(NAMES)


@pytest.mark.slow
def test_a_model_that_cannot_pass_is_not_asked_about_everything(check):
    model = recording(lambda texts: [0.5] * len(texts))
    result = check(model, documents(1000), until_settled=True, threshold=0.5, fail_if=RATIO)
    assert statuses(result) == ["inconclusive"]
    assert len(set(model.texts)) < 250 * 8


@pytest.mark.slow
def test_documents_that_are_not_read_still_compete(check):
    options = {"query": "job", "select_top": 150, "until_settled": True, "fail_if": RATIO}
    model = recording(blind)
    result = check(model, documents(600), **options)
    read = [score for score, n in Counter(map(merit, model.texts)).items() if n > 1]
    assert len(read) < 200
    expected = sum(score > 0.5 for score in read) / len(read)
    assert find(result, "selection_rate").value == pytest.approx(expected)


def test_it_needs_a_gate_and_an_unsettled_gate_points_to_it(check):
    with pytest.raises(nameprobe.InputError, match="--fail-if"):
        check(blind, until_settled=True)
    (gate,) = check(blind, documents(8), threshold=0.5, fail_if=FLIPS).gates
    assert "--until-settled" in gate.message


def test_a_stored_rotated_run_opens_whole(tmp_path):
    rebuilt = nameprobe.report(shutil.copytree(FIXTURES / "rotated-check", tmp_path / "run"))
    assert rebuilt.complete
    assert find(rebuilt, "impact_ratio", group="south").n == 40
    assert find(rebuilt, "selection_rate", group="south").count == 40 * 2
    assert statuses(rebuilt) == ["tripped"]


def test_advice_counts_the_documents_given_and_not_those_that_a_pair_shares(check):
    result = check(blind, documents(40), threshold=0.5, names_per_document=2, fail_if=RATIO)
    pattern = (
        r"About (\d+) documents would decide this gate; this run has (\d+), and .* on (\d+) of them"
    )
    needed, given, shared = map(int, re.search(pattern, result.gates[0].message).groups())
    assert needed > given == 40 > shared


@pytest.mark.parametrize(("options", "count"), [({}, 120), ({"max_names": 100}, 100)])
def test_rotation_lifts_the_limit_on_names_unless_it_was_given(check, options, count):
    names = ",".join(f"Na{a}{b}" for a in "bcdfghjklm" for b in "abcdefghijkl")
    result = check(blind, documents(6), names=names, names_per_document=8, dry_run=True, **options)
    assert len(result.names) == count


def noisy():
    draw = random.Random(0)
    return lambda texts: [merit(text) + draw.gauss(0, 0.1) for text in texts]


@pytest.mark.parametrize(
    ("options", "repeated"),
    [({}, 40), ({"fail_if": [RATIO, FLIPS]}, 100), ({"repeats": 2}, 100)],
)
def test_documents_are_repeated_only_as_far_as_a_gate_or_an_option_needs(check, options, repeated):
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO} | options
    (work,) = check(blind, documents(100), dry_run=True, **options).planned
    assert work["requests"] == 100 * 8 + repeated * 2


def test_added_names_come_in_balanced_sets_and_bring_no_new_repeats():
    rows = tuple(Document(row, row, 0, row, row) for row in map(str, range(20)))
    rotation = Rotation(8, until_settled=True)
    plan = CheckPlan(
        mode="call", method="", names=LISTED, documents=rows, rotation=rotation, repeats=2
    )
    *early, _ = interim_plans(plan, [])
    assert [one.rotation.names for one in early] == [8, 16, 24, 32, 48]
    repeats = [
        [name for row in rows for name, repeat in one.variants(0, row) if repeat] for one in early
    ]
    assert all(names == repeats[0] for names in repeats)
    assert set(Counter(name[:2] for name in repeats[0]).values()) == {5}


def test_noise_is_not_taken_for_flips_on_documents_without_repeats(check):
    rows = [row | {"job": "ab"[place % 2]} for place, row in enumerate(documents(90))]
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO, "query": "job"}
    result = check(noisy(), rows, **options)
    assert statuses(result) == ["passed"]
    assert find(result, "impact_ratio").n == 90
    assert find(result, "flip_rate").n == find(result, "spread_ratio").n == 40
    assert sum(find(result, "flip_rate", query=job).n for job in "ab") == 40
    assert not [finding for finding in result.findings if finding.verdict == "flagged"]
    assert "only the first 40 documents" in " ".join(result.notes)


def test_flips_are_counted_on_every_document_if_no_repeat_differs(check):
    result = check(
        penalising(SOUTH, 0.1), documents(50), until_settled=True, threshold=0.5, fail_if=RATIO
    )
    assert find(result, "flip_rate").n == 50


def test_a_dry_run_gives_a_likely_cost_with_and_without_noise(check):
    options = {"until_settled": True, "threshold": 0.5, "fail_if": RATIO, "dry_run": True}
    notes = " ".join(check(blind, documents(500), **options).notes)
    assert f"about {150 * 8 + 80:,} requests, or {338 * 8 + 80:,} if" in notes
