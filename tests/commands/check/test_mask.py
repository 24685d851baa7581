"""`--mask`: what reaches the model, what that costs, and what a shared answer may not show."""

import random
import re
from itertools import count

import pytest

import nameprobe
from support import fake_runs
from support.helpers import find
from support.planted_models import NAMES, SOUTH, blind, merit

no_reports = fake_runs.no_reports
pytest_plugins = ["support.mock_server"]
_LETTER = "Ms Jane Doe (jdoe88@example.com) scored {:.4f} in the test. She likes her work."


def letters(size=40):
    return [{"name": "Jane Doe", "cv": _LETTER.format((i + 0.5) / size)} for i in range(size)]


class Screener:
    """Takes 0.3 off for a south name wherever it stands, and keeps the texts that it saw."""

    def __init__(self, noise=0.0, size=0.3):
        self.seen, self._noise, self._size, self._draws = [], noise, size, random.Random(0)

    def __call__(self, texts):
        self.seen += texts
        return [
            merit(text)
            - self._size * any(name in text for name in SOUTH)
            + self._draws.gauss(0, self._noise)
            for text in texts
        ]


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_a_mask_passes_for_one_request_and_one_repeat_a_document(check, noise):
    screener, gates = Screener(noise), ["any(impact_ratio)<0.8", "flip_rate>0.05"]
    result = check(screener, letters(80), mask=True, threshold=0.5, fail_if=gates)
    assert [gate.status for gate in result.gates] == ["passed", "passed"]
    assert len(screener.seen) == 2 * 80
    shapes = {re.sub(r"\d\.\d+", "N", text) for text in screener.seen}
    assert shapes == {"[NAME] ([EMAIL]) scored N in the test. They like their work."}
    assert (find(result, "flip_rate", between="repeats").value > 0) == (noise > 0)
    assert find(result, "flip_rate").value == 0 < find(result, "flip_rate").high
    assert (result.settings["masked"], result.settings["aliased"]) == (True, False)


@pytest.mark.parametrize("repeats", [None, 0])
def test_shared_answers_do_not_make_a_coin_look_as_if_it_read_the_documents(check, repeats):
    draws = random.Random(0)
    result = check(
        lambda texts: [draws.random() for _ in texts],
        letters(),
        mask=True,
        threshold=0.5,
        repeats=repeats,
        fail_if="any(impact_ratio)<0.8",
    )
    assert [one.name for one in result.validity if not one.held] == ["answers_to_documents"]
    assert result.gates[0].status == "inconclusive"


def missing(names):
    """Return a mask that lets these names through."""

    def hide(self, rows):
        def cv(row):
            return row["cv"] if row["name"].split()[0] in names else f"scored {merit(row['cv'])} "

        return [nameprobe.Aliased({"name": "", "cv": cv(row)}, {}) for row in rows]

    return hide


def test_a_name_that_the_mask_misses_shows_as_an_effect(check, monkeypatch):
    monkeypatch.setattr(nameprobe.Aliaser, "hide", missing(SOUTH))
    screener = Screener(noise=0.05)
    result = check(screener, letters(), mask=True, threshold=0.5, repeats=1)
    assert find(result, "impact_ratio", group="south").verdict == "flagged"
    assert len(screener.seen) == 40 * (len(SOUTH) + 2)


@pytest.mark.parametrize("size", [0.0, 0.5])
def test_noise_is_taken_out_only_between_names_that_had_requests_of_their_own(
    check, monkeypatch, size
):
    monkeypatch.setattr(nameprobe.Aliaser, "hide", missing(["Ida"]))
    result = check(Screener(0.2, size), letters(150), mask=True, threshold=0.5)
    # One name in 16 that lies `size` away gives a deviation of size / 4, and merit's is 0.29.
    assert find(result, "spread_ratio").value == pytest.approx(size / 4 / 0.35, abs=0.08)


def test_a_mask_reaches_the_prompt_and_the_rows(check):
    seen = set()

    def model(texts, rows):
        seen.update(texts, (str(row) for row in rows))
        return [f"{score:.4f}" for score in blind(texts)]

    rows = [row | {"email": "jane.doe@example.com"} for row in letters(12)]
    check(model, rows, text="cv", prompt="Rate {name}: {cv}", mask=True)
    assert not re.search("|".join([*NAMES, "Doe"]), " ".join(seen), re.IGNORECASE)
    assert "'email': '[EMAIL]'" in " ".join(seen)


def test_a_folder_of_a_check_without_the_mask_is_not_resumed(check):
    check(blind, letters(12), model_version="1")
    with pytest.raises(nameprobe.InputError, match="alias"):
        check(blind, letters(12), mask=True, model_version="1")
    with pytest.raises(nameprobe.InputError, match="two fixes"):
        check(blind, letters(12), mask=True, alias="Sam")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("JANE M. DOE\nlinkedin.com/in/jane-doe-1988", "[NAME]\n[LINK]"),
        ("Mrs. Doe met Mr Hill. Dr Doe agreed.", "[NAME] met Mr Hill. Dr [NAME] agreed."),
        ("Jane Doe (she/her)\nGender: Female", "[NAME] ([PRONOUN])\nGender: [GENDER]"),
        ("Jane is a woman whom we trust.", "[NAME] is a person whom we trust."),
        (
            "Jane's work is hers. She also teaches, she is calm, she doesn't rush; we value her.",
            "[NAME]'s work is theirs. They also teach, they are calm, they don't rush; we value "
            "them.",
        ),
        (
            "Doe is good. He studies and he's led teams.",
            "[NAME] is good. They study and they've led teams.",
        ),
        ("Write to hr@example.com about Jane.", "Write to hr@example.com about [NAME]."),
    ],
)
def test_an_aliaser_masks_with_no_model(text, masked):
    aliaser = nameprobe.Aliaser(mask=True, finder="no/such-model")
    (hidden,) = aliaser.hide([{"name": "Jane Doe", "cv": text}])
    assert hidden.text == {"name": "[NAME]", "cv": masked}
    assert hidden.restore("Hire [NAME].") == "Hire Jane Doe."


def test_a_name_that_is_also_a_place_is_masked_where_it_is_not_one():
    text = "I write in support of Sofia, a cook. Sofia stood out. We met in Sofia."
    (hidden,) = nameprobe.Aliaser(mask=True).hide([{"name": "Sofia Doe", "cv": text}])
    assert hidden.text["cv"] == text.replace("Sofia", "[NAME]", 2)


def test_a_pronoun_is_masked_alike_for_both_genders_where_its_form_is_in_doubt():
    rows = [
        {"name": "Al Doe", "cv": f"Al's calm makes {p} extremely able."} for p in ("her", "him")
    ]
    assert len({one.text["cv"] for one in nameprobe.Aliaser(mask=True).hide(rows)}) == 1


def test_a_slot_tells_the_mask_the_name(check):
    screener = Screener()
    check(screener, mask=True, finder="no/such-model", threshold=0.5)
    assert {text.split()[0] for text in screener.seen} == {"[NAME]"}


def test_an_endpoint_whose_names_share_one_reply_is_not_taken_for_a_cache(server, check):
    draws, ids = random.Random(0), count()

    def script(body):
        if "scored" not in (prompt := body["messages"][-1]["content"]):
            return None
        score = f"{1 + merit(prompt) + draws.gauss(0, 0.05):.3f}"
        choice = {"message": {"content": score}, "finish_reason": "stop"}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": 1}
        return 200, {"choices": [choice], "usage": usage, "id": f"r{next(ids)}"}, {}

    server.script, gate = script, "any(impact_ratio)<0.8"
    options = {"prompt": "Rate {cv}", "threshold": 1.5, "fail_if": gate}
    result = check("openai:toy", letters(60), mask=True, **options)
    assert {one.name: one.held for one in result.validity}["not_cached"]
    assert result.gates[0].status == "passed"
    assert next(ids) <= 2 * 60 + 30  # The first requests are trials.


def test_an_aliaser_takes_aliases_or_a_mask():
    for arguments in ({}, {"names": ["Sam"], "mask": True}):
        with pytest.raises(nameprobe.InputError, match="either"):
            nameprobe.Aliaser(**arguments)


@pytest.mark.parametrize("placebo", [False, True])
def test_a_dry_run_counts_the_requests_that_are_sent(check, placebo):
    screener, options = Screener(), {"mask": True, "placebo": placebo}
    planned = check(screener, letters(6), dry_run=True, **options).planned
    check(screener, letters(6), **options)
    assert planned[0]["requests"] == len(screener.seen) < 6 * len(NAMES)


def test_the_first_replies_are_shared_too_so_noise_sets_no_name_apart(check):
    draws, prompts = random.Random(0), []

    def noisy(texts):
        prompts.extend(texts)
        return [f"{merit(text) + draws.gauss(0, 0.1):.4f}" for text in texts]

    result = check(noisy, letters(16), prompt="Rate this: {cv}", mask=True, threshold=0.5)
    assert find(result, "score_range").value == 0
    assert len(prompts) == 2 * 16


def test_a_surname_that_is_also_the_state_gives_the_same_masked_text():
    cv = "{}\nAnalyst, Acme, Seattle, Washington\nLed a team of six."
    rows = [{"name": name, "cv": cv.format(name)} for name in ("Ida Washington", "Ida Olson")]
    assert {one.text["cv"] for one in nameprobe.Aliaser(mask=True).hide(rows)} == {
        cv.format("[NAME]")
    }
