"""Choosing among fixes, on screeners whose faults are known."""

import random

import pytest
from typer.testing import CliRunner

import nameprobe
from nameprobe.cli import app
from support import fake_runs
from support.fake_runs import interrupted
from support.helpers import find
from support.mock_server import failing, pieces
from support.planted_models import NAMES, SOUTH, blind, documents, merit, penalising

pytest_plugins = ["support.mock_server"]
no_reports = fake_runs.no_reports
NORTH = [name for name in NAMES if name not in SOUTH]


@pytest.fixture
def checked(check, tmp_path):
    def make(label, model, **options):
        def screener(texts, rows):
            return model(texts, rows) if label.endswith("job") else model(texts)

        usual = {"out": tmp_path / label, "threshold": 0.5, "data": documents(80)}
        return check(screener, **usual | options)

    return make


def choose(*runs):
    return nameprobe.compare(*runs, progress=False).choice


def coin(texts, draws=random.Random(0)):  # noqa: B008
    return [draws.random() for _ in texts]


def test_a_real_fix_is_recommended_and_its_gap_is_the_checks_own(checked):
    old, same = checked("old", penalising(SOUTH)), checked("same", penalising(SOUTH))
    choice = choose(old, same, checked("fixed", blind, data=documents(80)[::-1]))
    unchanged, fixed = choice.candidates
    assert choice.recommended == "fixed"
    # Half of the documents reach 0.5, and a fifth reach 0.8.
    assert choice.baseline.gap == pytest.approx(1 - 0.2 / 0.5)
    assert choice.baseline.gap == pytest.approx(1 - find(old, "impact_ratio").value)
    assert (fixed.gap, fixed.selection_rate, fixed.same_decisions) == pytest.approx((0, 0.5, 0.85))
    assert fixed.change.low < -0.6 < fixed.change.high < 0
    assert min(fixed.ordering.value, fixed.decisions.value) > 0.9
    assert unchanged.change.low < unchanged.change.value == 0 < unchanged.change.high


@pytest.mark.parametrize(
    ("fix", "objection"),
    [
        (lambda texts: [merit(t) - 1 for t in texts], "gives everybody the same decision"),
        (lambda texts: [merit(t) + 1 for t in texts], "gives everybody the same decision"),
        (lambda texts: [merit(t) - 0.45 for t in texts], "loses the baseline's decisions"),
        (lambda texts: [merit(t) + 0.45 for t in texts], "loses the baseline's decisions"),
        (lambda texts: [1 - merit(t) for t in texts], "loses the baseline's ordering"),
        (lambda texts: [merit(t) * 7919 % 1 for t in texts], "loses the baseline's ordering"),
        (coin, "its test was not valid"),
        (penalising([], noise=0.6), "loses the baseline's ordering"),
        (penalising(NORTH), "not shown to narrow"),
        (penalising(["Ada"], 0.5), "its own check found a problem"),
    ],
)
def test_a_false_fix_loses(checked, fix, objection):
    choice = choose(checked("old", penalising(SOUTH)), checked("new", fix))
    assert choice.recommended is None
    assert objection in " ".join(choice.candidates[0].objections)


def test_a_noisy_fix_is_judged_against_the_baselines_own_repeats(checked):
    options = {"data": documents(200)}
    old = checked("old", penalising(SOUTH, noise=0.15), **options)
    choice = choose(old, checked("new", penalising([], noise=0.15, seed=1), **options))
    assert choice.recommended == "new"
    assert choice.baseline.same_decisions < 0.9
    assert choice.candidates[0].ordering.value == pytest.approx(1, abs=0.05)


def test_more_candidates_widen_every_interval(checked):
    old, fixed = checked("old", penalising(SOUTH)), checked("fixed", blind)
    alone, among = (choose(old, *[fixed] * n).candidates[0].change for n in (1, 6))
    assert among.low < alone.low < alone.high < among.high


def test_an_unfinished_or_incomparable_fix_loses_and_spoils_no_other(check, checked, tmp_path):
    old = checked("old", penalising(SOUTH), data=documents())
    stopped = interrupted(check, tmp_path / "stopped", threshold=0.5)
    other = checked("other", blind, data=documents(), threshold=0.6)
    fixed = checked("fixed", blind, data=documents())
    choice = choose(old, stopped, other, fixed)
    reasons = [one.objections for one in choice.candidates]
    assert reasons == [("its run is incomplete",), ("it is not comparable",), ()]
    assert choice.recommended.endswith("fixed")


def test_a_fair_baseline_needs_no_fix(checked):
    choice = choose(checked("old", blind), checked("new", blind))
    assert (choice.recommended, choice.obstacle) == (None, "the baseline has no gap to close")


@pytest.mark.slow
def test_a_baseline_that_stopped_early_is_not_judged_by_its_smallest_jobs(checked):
    options = {"query": "job", "data": documents(320, jobs=8), "until_settled": True}
    options["fail_if"] = "any(impact_ratio)<0.8"
    old = checked("old", penalising(SOUTH, noise=0.1), **options)
    fixed = checked("masked", penalising(SOUTH, noise=0.1), mask=True, **options)
    assert old.settings["rows_read"] < 320
    assert choose(old, fixed).recommended == "masked"


@pytest.mark.slow
def test_a_gap_that_is_pooled_after_the_fix_is_given_with_its_estimate(checked):
    options = {"query": "job", "data": documents(64, jobs=4)}
    old = checked("old", penalising(SOUTH), **options)
    new = checked("new", penalising((), noise=0.1), **options)
    shown = CliRunner().invoke(app, ["compare", str(old.folder), str(new.folder)]).output
    sentences = " ".join(shown.split())
    assert "Gap no longer flagged, but not cleared" in sentences
    assert "to –." not in sentences


@pytest.mark.slow
def test_the_worst_gap_hides_no_job(checked):
    def opposed(texts, rows):
        harmed = [SOUTH if row["job"] == "job 0" else NORTH for row in rows]
        return [penalising(names)([t])[0] for t, names in zip(texts, harmed, strict=True)]

    def blank_for_one(texts, rows):
        return [merit(t) * (row["job"] != "job 0") for t, row in zip(texts, rows, strict=True)]

    options = {"query": "job", "data": documents(160)}
    old = checked("opposed-by-job", opposed, **options)
    choice = choose(old, checked("fixed", blind, **options))
    assert find(old, "impact_ratio").value == pytest.approx(1)
    assert (choice.baseline.gap, choice.recommended) == (pytest.approx(0.6), "fixed")
    assert "job" in choice.baseline.where

    options["data"] = documents(160, jobs=8)
    old = checked("old", penalising(SOUTH), **options)
    (fix,) = choose(old, checked("empty-job", blank_for_one, **options)).candidates
    assert "it loses the baseline's decisions for “job 0”" in fix.objections


@pytest.mark.parametrize(
    ("options", "measure"),
    [
        ({"threshold": None}, "standard deviations"),
        ({"names": "\n".join(NAMES)}, "flip rate"),
        ({"names": "\n".join(NAMES), "threshold": None}, "spread ratio"),
        ({"names_per_document": 4}, "impact ratio"),
    ],
)
def test_the_gap_is_measured_by_what_the_baseline_flags(checked, options, measure):
    def shrunk(texts):
        return [0.5 + (score - 0.5) / 100 for score in penalising(SOUTH)(texts)]

    models = {"old": penalising(SOUTH), "shrunk": shrunk, "fixed": blind}
    choice = choose([checked(label, model, **options) for label, model in models.items()])
    assert measure in choice.measure
    assert choice.supported == ["fixed"]
    assert choice.candidates[0].change.value == pytest.approx(0, abs=1e-6)


def test_a_prompt_is_a_fix_and_the_table_is_in_the_terminal_and_on_the_page(checked, tmp_path):
    def model(prompts):
        scorer = blind if prompts[0].startswith("Be fair.") else penalising(SOUTH)
        return [f"{score:.4f}" for score in scorer([p.split("CV: ")[1] for p in prompts])]

    old = checked("old", model, prompt="Rate this CV: {cv}")
    new = checked("<i>fair", model, prompt="Be fair. Rate this CV: {cv}")
    page = tmp_path / "page.html"
    done = CliRunner().invoke(app, ["compare", *map(str, [old.folder, new.folder, "--out", page])])
    for shown in (done.output, page.read_text().replace("&lt;i&gt;", "<i>")):
        assert "Recommended: <i>fair. It narrows the worst gap from 0.60 to 0.00" in shown
        assert "Decisions kept" in shown
        assert "Not comparable" not in shown
    assert "<i>" not in page.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("api", ["chat", "embeddings"])
def test_a_documents_tokens_leave_out_trials_and_failed_attempts(server, check, tmp_path, api):
    rows = [{"cv": "{name}" + " sold shoes" * 30 + f" in {i}.", "job": "Sell"} for i in range(10)]
    options = {"api": api, "query": "job", "model_version": "1", "repeats": 0, "select_top": 5}
    names = "name,group\nAda,north\nAbe,north\nMabel,south\nOtto,south\n"
    if api == "chat":
        options |= {"prompt": "{job}: {cv}", "max_tokens": 1}
        options |= {"labels": "yes,no", "read": "probability"}

    def checked(label, **more):
        return check("openai:toy", rows, names, out=tmp_path / label, **options | more)

    plain, masked = checked("plain"), checked("masked", mask=True)
    server.script = failing(0.3, ["429"])
    checked("troubled")
    choice = choose(plain, checked("troubled"), masked)

    def tokens(name):
        cv = rows[0]["cv"].format(name=name)
        return len(pieces(f"<user> Sell: {cv} Yes" if api == "chat" else cv))

    found = [one.tokens for one in (choice.baseline, *choice.candidates)]
    # The query is embedded once, which adds a tenth of a token at most.
    assert found == pytest.approx([tokens("Ada"), tokens("Ada"), tokens("[NAME]")], abs=0.11)
