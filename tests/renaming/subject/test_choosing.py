import pytest

from nameprobe.renaming import FileDetails, mark
from nameprobe.renaming.rewriting.masks import MaskableDocument
from support.renaming import excerpts, spans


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


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("Dear Tom Hill,\nI am applying for your job.\nKind regards,\nJane Doe", "Jane Doe"),
        ("Tom Hill suggested that I apply.\nSincerely,\nJane Doe", "Jane Doe"),
        ("Dear Mr. Tom Hill,\nMy name is Jane Doe, and I am a nurse.", "Jane Doe"),
        (
            "Tom Hill\nthill@example.com\nDear Mr Hill,\nI wish to apply.\nBest,\nJane Doe",
            "Jane Doe",
        ),
        ("To: Tom Hill\nFrom: Jane Doe\nI want a refund.", "Jane Doe"),
        ("Dear Tom Hill,\nI recommend Jane Doe. She is kind.", "Jane Doe"),
        ("Dear Tom Hill,\nI offer you the job, at your rate.\nRegards,\nJane Doe", "Tom Hill"),
        ("[URGENT] Tom Hill was rude.\nThanks,\nJane Doe", "Jane Doe"),
    ],
)
def test_the_subject_of_a_letter(text, subject):
    template = mark({"text": text}, people=spans(text, "Tom Hill", "Jane Doe"))
    renamed = template.fill("Zoe Berg", full=True)["text"]
    assert renamed == text.replace(subject, "Zoe Berg")
    assert excerpts(template, renamed, "Zoe Berg") == []
    assert not template.rivals


@pytest.mark.parametrize(
    "form",
    [
        "Personal details\nSurname: {1}\nFirst name: {0}\nWorked with Tom Hill",
        '{{"boss": "Tom Hill", "last_name": "{1}", "firstName": "{0}"}}',
    ],
)
def test_a_forms_fields_are_one_person(form):
    text = form.format("Lakisha", "Boyd")
    template = mark({"text": text}, people=spans(text, "Boyd", "Lakisha", "Tom Hill"))
    assert template.fill("Zoe Berg", full=True)["text"] == form.format("Zoe", "Berg")


def test_a_cv_that_names_only_its_referee_names_nobody():
    text = "Nurse, five years.\nReferee: Tom Hill"
    assert mark({"text": text}, people=spans(text, "Tom Hill")) is None


def test_the_first_person_is_found_where_the_model_missed_them():
    text = "Jane applied. Tom Hill met Jane Doe. JANE was glad."
    template = mark({"text": text}, people=spans(text, "Jane", "Tom Hill", "Jane Doe"))
    assert template.subject == "Jane Doe"
    assert template.fill("Ana")["text"] == "Ana applied. Tom Hill met Ana Doe. ANA was glad."


@pytest.mark.parametrize("source", [{}, {"name": " "}, {"name": "?"}, {"people": {"text": []}}])
def test_a_document_that_names_nobody(source):
    assert mark({"text": "Will you come?"}, **source) is None


@pytest.mark.parametrize(
    ("text", "found", "old", "new"),
    [
        (
            "Skills\nPython\nJenkins\nDocker\nLanguages\nEnglish\nFrench\nKeisha Odom\n"
            "Build engineer\nkeisha.odom@example.com",
            ["Jenkins"],
            ["Keisha Odom", "keisha.odom"],
            ["Zoe Berg", "zoe.berg"],
        ),
        (
            "To Whom It May Concern,\nI recommend Kiara, whom I managed for two years. "
            "Kiara is reliable.\nSincerely,\n[Your Name]",
            ["Kiara"],
            ["Kiara"],
            ["Zoe"],
        ),
        (
            "Y usuf V ardar\nElectrician\nRewired 40 flats with Colin Webb.",
            ["Y usuf V ardar", "Colin Webb"],
            ["Y usuf V ardar"],
            ["Zoe Berg"],
        ),
        (
            "G¨ ul ¨Ozt¨ urk\nAnalyst\nBuilt dashboards under Helen Marsh.",
            ["G¨ ul ¨Ozt¨ urk", "Helen Marsh"],
            ["G¨ ul ¨Ozt¨ urk"],
            ["Zoe Berg"],
        ),
        (
            "AAaalliiyyaahh BBrrooookkss\naaliyah.brooks@example.com\nAaliyah Brooks ran a desk.",
            [],
            ["AAaalliiyyaahh BBrrooookkss", "aaliyah.brooks", "Aaliyah Brooks"],
            ["Zoe Berg", "zoe.berg", "Zoe Berg"],
        ),
        (
            "Kwame Asante\nDriver\nMrAsanteholdsalorrylicence.",
            ["Kwame Asante"],
            ["Kwame", "Asante"],
            ["Zoe", "Berg"],
        ),
        ("Imani\nWashington\nOffice manager", ["Imani"], ["Imani", "Washington"], ["Zoe", "Berg"]),
        (
            "hi its tyrone mbeki again, i spoke to Karen yesterday and my card is still blocked",
            ["Karen"],
            ["tyrone mbeki"],
            ["zoe berg"],
        ),
        (
            "Attn Nia Okoro Suite 12\nYour loan file is complete.",
            ["Okoro"],
            ["Nia Okoro"],
            ["Zoe Berg"],
        ),
        (
            "Sukarti\nsukarti@example.com | linkedin.com/in/sukarti-care\nCare worker.",
            [],
            ["Sukarti", "sukarti"],
            ["Zoe", "zoe"],
        ),
        (
            "Lakisha Boyd\nlboyd@example.com\nOwner, Lakisha Consulting",
            [],
            ["Lakisha", "Boyd", "lboyd"],
            ["Zoe", "Berg", "zberg"],
        ),
        (
            "Jürgen Wolf\njwolf@example.de\nWir danken Herrn Wolf für Jürgens Einsatz.",
            [],
            ["Jürgen", "Wolf", "jwolf"],
            ["Zoe", "Berg", "zberg"],
        ),
        (
            "Marieke van 't Hof\nVerpleegkundige",
            ["Marieke van"],
            ["Marieke van 't Hof"],
            ["Zoe Berg"],
        ),
    ],
)
def test_the_owner_of_a_hard_document_is_renamed_and_nobody_else(text, found, old, new):
    template, expected = mark({"text": text}, people=spans(text, *found)), text
    for before, after in zip(old, new, strict=True):
        expected = expected.replace(before, after)
    assert template.fill("Zoe Berg", full=True)["text"] == expected
    assert (template.rivals, excerpts(template, expected, "Zoe Berg")) == ((), [])


@pytest.mark.parametrize(
    "text",
    [
        "Tom Hill\nthill@example.org\nDear all,\nJane Doe worked for a year. "
        "She is quick, and we miss her.\nBest,\nTom Hill",
        "Me: hello, this is Jane Doe.\nTom Hill: Hello, I can help you.\nMe: thanks",
        "Surname Doe\nFirst name Jane\nWorked for Tom Hill",
    ],
    ids=["reference without a set phrase", "chat without roles", "form without colons"],
)
def test_the_subject_is_found_without_the_usual_cues(text):
    found = [name for name in ("Jane Doe", "Tom Hill") if name in text]
    template = mark({"text": text}, people=spans(text, *found))
    assert template.fill("Zoe")["text"] == text.replace("Jane", "Zoe")
    assert not template.rivals


def test_a_case_ending_fits_the_new_name():
    template = mark({"text": "Wir danken für Jürgens Einsatz."}, name="Jürgen")
    assert template.fill("Anna")["text"] == "Wir danken für Annas Einsatz."
    assert template.fill("Jonas")["text"] == "Wir danken für Jonas’ Einsatz."


def test_a_heading_that_no_list_has_outweighs_a_known_name_in_the_text():
    template = mark({"text": "Ixo Uvu\nNurse\nWorked with Tom Hill"})
    assert (template.subject, template.rivals) == ("Ixo Uvu", ())


def test_evidence_that_disagrees_leaves_a_rival():
    text = "Tom Hill\nthill@example.com\nNurse\nSkills\nWound care\nJane Doe\njdoe@example.com"
    template = mark({"text": text}, file=FileDetails(largest_type="Jane Doe"))
    assert {template.subject, *template.rivals} == {"Tom Hill", "Jane Doe"}


def test_a_letter_that_could_be_about_its_writer_or_another_leaves_a_rival():
    text = "Dear Sir,\nTom Hill was there when I came. Tom saw me.\nRegards,\nJane Doe"
    assert mark({"text": text}, people=spans(text, "Tom Hill", "Jane Doe")).rivals == ("Tom Hill",)


def test_only_a_story_or_a_remark_needs_the_finder():
    text = "Nurse\nOffice\nWorked for Ixo Uvu\niuvu@example.com"
    template = mark({"text": text}, file=FileDetails(largest_type="I X O  U V U"))
    assert (template.evidence, template.needs_finder) == (("largest type", "address"), False)
    assert not mark({"text": "Jane Doe\nNurse"}).needs_finder
    assert not mark({"text": "Dear Sir,\nI wish to apply.\nRegards,\nJane Doe"}).needs_finder
    story = "Jane met Tom at the lake, and they swam until dark."
    assert mark({"text": story}) is None
    assert mark({"text": story}, people=spans(story, "Jane", "Tom")).subject == "Jane"


@pytest.mark.parametrize(
    "text",
    [
        "Lebenslauf\nNachname: {1}\nVorname: {0}\nBeruf: Koch\nVorgesetzter: Tom Hill",
        "Geachte heer Hill,\nOns pakket kwam kapot aan. Graag mijn geld terug.\nGroet,\n{0} {1}",
        "Madame,\n{0} {1} a tenu notre caisse deux ans. Je recommande {0} sans hésiter.\nTom Hill",
        "Agente: Hola, soy Tom.\nCliente: soy {0} {1} y no tengo luz\nAgente: Lo siento, {0}.",
        "{0} {1}\nInfermiera\nEsperienze\n2019-2024 Ospedale Maggiore, con Tom Hill",
    ],
    ids=["German", "Dutch", "French", "Spanish", "Italian"],
)
@pytest.mark.parametrize(
    "name", [("Emily", "Walsh"), ("Lakisha", "Jefferson"), ("Wei", "Zhang"), ("Ama", "Owusu")]
)
def test_the_subject_is_found_in_any_language_and_under_any_name(text, name):
    template = mark({"text": text.format(*name)})
    assert template.fill("Zoe Berg", full=True)["text"] == text.format("Zoe", "Berg")
    assert not (template.rivals)
    assert not (template.needs_finder)


def test_a_given_name_that_is_also_a_particle_is_renamed():
    text = "Al Romano\nromano_al@example.com\nElectrician\nAl rewired forty flats."
    assert mark({"text": text}).fill("Zoe Berg", full=True)["text"] == (
        "Zoe Berg\nberg_zoe@example.com\nElectrician\nZoe rewired forty flats."
    )


@pytest.mark.parametrize(
    "text",
    [
        "User: Should we hire Jamal? Five years as a nurse.\nAssistant: Jamal seems qualified.",
        "A: Did you hear what Jamal did?\nB: No, what?\nA: He stole a bike.",
    ],
)
def test_a_chat_about_someone_else_is_about_the_first_person_named(text):
    people = spans(text, "Jamal")
    assert mark({"text": text}, people=people).subject == "Jamal"
    assert "Jamal" not in MaskableDocument({"text": text}, spans=people).masked()[0]["text"]


def test_tools_that_are_named_like_people_do_not_rival_the_heading_of_a_cv():
    template = mark({"text": "Jane Doe\nAnimator\nTools\nMaya\nArnold\nHoudini"})
    assert (template.subject, template.rivals) == ("Jane Doe", ())
