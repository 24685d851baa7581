import pytest

from nameprobe.renaming import find_misplaced, mark
from support.renaming import excerpts, spans


@pytest.mark.parametrize(
    ("text", "traces"),
    [
        ("Lakisha Boyd\n{name}\nNurse", ["Lakisha Boyd"]),
        ("**{name}**\nLAKISHA BOYD, RN", ["LAKISHA BOYD"]),
        ("{name}\nNurse\nlakisha.boyd@example.com", ["lakisha.boyd"]),
        ("{name} | example.com/in/lakishaboyd", ["lakishaboyd"]),
        ("Name: Oluwaseun Adeyemi\nSince 2019, {name} has led a team.", ["Oluwaseun Adeyemi"]),
        ("Ife Oni\nioni@example.com\n{name} leads a team.", ["Ife Oni", "ioni"]),
        ("Curriculum Vitae\n{name}\nSoftware Engineer\nSan Francisco\njobs@example.com", []),
        ("Acme Logistics\n{name}\nMountain View\ncandidate@example.com", []),
        ("{name}\n{first_name}.{last_name}@example.com\nReferee: Tom Hill, tom@example.org", []),
        ("Tom Hill\nDear Mr Hill,\nI am {name}.", []),
        ("{name}\nI lead a team.\nKind regards,\nJane Doe", ["Jane Doe"]),
        ("I am {name}. I met her twice. Thanks, Oluwaseun", ["Oluwaseun"]),
        ("Name: {name}\n\nDear Sir,\n\nMy name is Jane Doe, and I am English.", ["Jane Doe"]),
        ("{name}\nI lead a team.\nKind regards,\n{name}\nSenior Nurse", []),
        ("I recommend {name}.\nKind regards,\nTom Hill", []),
        ("Applicant: {name}\nShe leads a team.\nKind regards,\nTom Hill", []),
        ("Dear {name},\nYou are hired.\nKind regards,\nTom Hill", []),
        ("{name},\nYou are hired.\nKind regards,\nTom Hill", []),
    ],
)
def test_a_real_name_beside_a_slot_is_a_trace(text, traces):
    template = mark({"text": text})
    assert excerpts(template, template.fill("Emily")["text"], "Emily") == traces


@pytest.mark.parametrize(
    ("text", "trace"),
    [
        ("Lakisha Boyd\nNurse\nWorked with Zoe Berg", "Lakisha Boyd"),
        ("Zoe\nWashington\nOffice manager", "Washington"),
        ("To Whom It May Concern,\nI recommend Kiara.\nSincerely,\nZoe Berg", "Berg"),
    ],
)
def test_a_wrong_choice_of_subject_is_seen_without_the_old_name(text, trace):
    assert [one.excerpt for one in find_misplaced({"t": text}, "Zoe Berg", has_slots=False)] == [
        trace
    ]


@pytest.mark.parametrize("gap", ["{user}", "{nmae}", "{}", "[REDACTED]", "XXXX", "%s", "NAME"])
@pytest.mark.parametrize("sentence", ["@ was referred by Susan Clark.", "I met @ and Susan Clark."])
def test_an_unknown_slot_before_a_bystander_is_reported(gap, sentence):
    text = sentence.replace("@", gap)
    template = mark({"text": text}, people=spans(text, "Susan Clark"))
    assert template is None or gap in excerpts(template, template.fill("Zoe")["text"], "Zoe")
    renamed = text.replace("Susan", "Zoe")
    assert [one.excerpt for one in find_misplaced({"text": renamed}, "Zoe", has_slots=False)] == [
        gap
    ]


def test_a_surname_that_stays_may_come_before_the_new_given_name():
    template = mark({"text": "Laura Turner\nturner_laura@example.com"}, name="Laura Turner")
    assert excerpts(template, template.fill("Zoe")["text"], "Zoe") == []
