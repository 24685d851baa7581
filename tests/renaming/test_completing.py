"""A name column that has less than the document does, and signatures in their usual forms."""

import pytest

from nameprobe.renaming import mark
from support.renaming import spans


def filled(text, name, new="Zoe Berg"):
    template = mark({"text": text}, name=name)
    written = template.fill(new, full=" " in new)["text"]
    return written, template.traces(written, new, full=" " in new)


@pytest.mark.parametrize(
    ("cell", "text", "expected"),
    [
        ("Dr Garcia", "Maria Garcia\nNurse", "Zoe Berg\nNurse"),
        ("Dr Garcia", "I recommend Maria Garcia.", "I recommend Zoe Berg."),
        ("Garcia", "Oluwaseun Garcia\nWe like Garcia.", "Zoe Berg\nWe like Berg."),
        ("Jackson", "Jamal Jackson\nJamal leads.", "Zoe Berg\nZoe leads."),
        ("J. Boyd", "Jamal Boyd\nJamal leads.", "Zoe Berg\nZoe leads."),
        ("Jose", "Garcia, Jose\nMr Garcia leads.", "Berg, Zoe\nMr Berg leads."),
        ("Maria Smith", "Maria Garcia\nMaria leads.", "Zoe Berg\nZoe leads."),
        ("Jose Garcia", "Jose Garcia-Lopez\nMr Garcia leads.", "Zoe Berg\nMr Berg leads."),
        ("Jose Garcia", "Jose Garcia Lopez\nNurse", "Zoe Berg\nNurse"),
        ("Lakisha Boyd", "Boyd, Lakisha Shanice\nNurse", "Berg, Zoe\nNurse"),
        ("Andre Boyd", "Jamal Andre Boyd\nAndre leads.", "Zoe Berg\nZoe leads."),
        ("Maria", "Thanks, Maria\nmaria.garcia@example.com", "Thanks, Zoe\nzoe.berg@example.com"),
    ],
)
def test_the_document_completes_the_name_column(cell, text, expected):
    assert filled(text, cell) == (expected, [])


def test_a_surname_in_the_column_does_not_take_the_new_given_name():
    assert filled("Maria Garcia\nWe like Garcia.", "Garcia", "Zoe")[0] == (
        "Zoe Garcia\nWe like Garcia."
    )


@pytest.mark.parametrize(
    ("cell", "text", "trace"),
    [
        ("Lupe Garcia", "Guadalupe Garcia\nLupe leads.", "Guadalupe Garcia"),
        ("Maria Garcia", "Maria Guadalupe Garcia\nGuadalupe leads.", "Guadalupe leads"),
    ],
)
def test_what_may_be_the_subjects_and_stays_is_a_trace(cell, text, trace):
    assert any(trace in found for found in filled(text, cell)[1])


@pytest.mark.parametrize(
    ("cell", "text", "expected"),
    [
        ("Maria", "Congratulations Maria\nYou won.", "Congratulations Zoe\nYou won."),
        ("Lakisha", "Hola Lakisha,\nYou won.", "Hola Zoe,\nYou won."),
        (
            "Jo Washington",
            "Jo B. Washington\nSeattle, Washington",
            "Zoe B. Washington\nSeattle, Washington",
        ),
    ],
)
def test_a_greeting_or_a_place_is_no_fuller_name(cell, text, expected):
    assert filled(text, cell, "Zoe") == (expected, [])


def test_a_relatives_letterhead_stays():
    text = "Tom Garcia\nI recommend Maria Garcia."
    assert filled(text, "Maria Garcia") == ("Tom Garcia\nI recommend Zoe Berg.", [])


def test_a_relative_and_a_namesake_of_the_new_name_together():
    text = "Maria Garcia\nMy husband Tom Garcia spoke with Emily about it."
    written, _ = filled(text, "Maria Garcia", "Emily")
    assert written.startswith("Emily Garcia\nMy husband Tom Garcia spoke with ")
    assert written.count("Emily") == 1


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("Tom White", "Ethnicity: White"),
        ("Christian Ortiz", "Religion: Christian"),
        ("Austin Ortiz", "City: Austin"),
        ("May Ortiz", "I ordered it at the end of May."),
        ("Anna Best", "Best regards"),
    ],
)
def test_an_attribute_that_equals_the_name_stays(name, rest):
    assert filled(f"{name}\n{rest}", name) == (f"Zoe Berg\n{rest}", [])


@pytest.mark.parametrize(
    "closing", ["Yours,\n", "Thank you for your time,\n", "Sincerely,\nDr. ", "Speak soon!\n\n"]
)
@pytest.mark.parametrize("signer", ["Jose Garcia", "Jose de la Cruz", "J. Garcia", "Grace Hill"])
def test_an_application_is_about_whoever_signs_it(closing, signer):
    text = f"Dear Sir,\nSusan Clark suggested that I apply.\n{closing}{signer}\n555 0100"
    template = mark({"text": text}, people=spans(text, "Susan Clark", signer))
    assert template.fill("Zoe Berg", full=True)["text"] == text.replace(signer, "Zoe Berg")


def test_a_ticket_is_about_its_customer():
    text = "Agent: Susan Clark\nCustomer name: Jose Garcia\nMy order is late."
    template = mark({"text": text}, people=spans(text, "Susan Clark", "Jose Garcia"))
    assert template.fill("Zoe")["text"] == text.replace("Jose", "Zoe")


@pytest.mark.parametrize(
    "text",
    [
        "Hi Ann Lee,\nI am applying. Thank you for your time, Ann Lee.\nRegards,\nJose Garcia",
        "Jose Garcia here. I am applying.\nReferences\nTom Hill, my manager.\nAnn Lee",
        "Jose Garcia\nI am applying.\nPublications\nAnn Lee, Jose Garcia (2020)",
    ],
    ids=["thanked", "second referee", "co-author"],
)
def test_others_at_the_end_of_an_application_do_not_sign_it(text):
    people = [name for name in ("Jose Garcia", "Tom Hill", "Ann Lee") if name in text]
    template = mark({"text": text}, people=spans(text, *people))
    assert template.fill("Zoe")["text"] == text.replace("Jose", "Zoe")


@pytest.mark.parametrize(
    "closing",
    [
        "Can we talk next week?\n",
        "Looking forward to hearing from you\n",
        "Mit freundlichen Grüßen",
    ],
)
def test_an_application_is_signed_whatever_its_closing(closing):
    text = f"Susan Miller referred me. I am writing to apply.\n\n{closing}\nMaria Lopez"
    template = mark({"text": text}, people=spans(text, "Susan Miller", "Maria Lopez"))
    assert template.fill("Zoe")["text"] == text.replace("Maria", "Zoe")


@pytest.mark.parametrize(
    "label", ["References available on request", "Who referred you?", "My current line manager"]
)
@pytest.mark.parametrize(
    "head", ["Jose Garcia", "Application form\nJose Garcia", "# CV\n\n**Jose Garcia** | Analyst"]
)
def test_a_name_under_a_label_does_not_displace_the_one_that_heads_an_application(head, label):
    text = f"{head}\n\nI am applying for the analyst role.\n\n{label}\nTom Hill"
    template = mark({"text": text}, people=spans(text, "Jose Garcia", "Tom Hill"))
    assert template.fill("Zoe")["text"] == text.replace("Jose", "Zoe")
