"""A letter or a chat is renamed for its subject or set aside, and never sent with their name."""

import pytest

from nameprobe.renaming import find_misplaced, find_traces, mark
from support.renaming import excerpts, spans

PEOPLE = ("Ngozi Eze", "Tom Hill", "Ann Lee")


def outcome(text, *found, name=None):
    """Return the text under a new name, or None if it would be set aside."""
    template = mark({"text": text}, name=name)
    if not name and (template is None or template.needs_finder):
        found = [one for one in found or PEOPLE if one in text]
        template = mark({"text": text}, people=spans(text, *found))
    renamed = template.fill("Zoe Berg", full=True)["text"]
    return None if template.rivals or excerpts(template, renamed, "Zoe Berg") else renamed


def with_new_name(text):
    return text.replace("Ngozi", "Zoe").replace("Eze", "Berg")


@pytest.mark.parametrize(
    "text",
    [
        "Dear Mr Hill,\nYou wrote about Ngozi Eze. You will like Ngozi.\nBest,\nAnn Lee",
        "Dear all,\nNgozi Eze banks with us, as I saw.\nRegards,\nTom Hill\nBranch Manager",
        "Dear Sir,\nYour driver, Tom Hill, was late. Tom left and he lied.\nYours,\nNgozi Eze",
        "Tom at the desk was rude to me.\n- Ngozi\nSent from my phone",
        "Dear Ngozi Eze,\nWe have read your application, and you are hired.\nRegards,\nTom Hill",
        "Bot: Hi!\nNgozi: a human please\nTom: Is that Ngozi Eze?\nNgozi: yes\nTom: OK, Ms Eze.",
        "[2025-03-02 10:00] Tom Hill: How can I help you?\n[2025-03-02 10:01] Ngozi Eze: my card\n"
        "[2025-03-02 10:02] Tom Hill: Done.",
        "Hello,\nI supervised Ngozi Eze last summer.\nYours,\n[Your Name]",
        "Curriculum vitae of Ngozi Eze\nTeacher\nReferees\n1. Tom Hill, Principal",
    ],
)
def test_the_subject_is_renamed_and_nobody_else(text):
    assert outcome(text) == with_new_name(text)


def test_a_customers_name_is_put_together_from_two_answers():
    text = "Agent: Who is this?\nUser: Ngozi\nAgent: And your surname?\nUser: Eze\nAgent: Fine."
    assert outcome(text, "Eze") == with_new_name(text)


def test_a_name_that_the_finder_misses_is_known_by_its_short_form():
    text = (
        "Guten Tag,\nbei uns lernte Ixoka Uvuri. Wir mögen Ixoka sehr und danken Frau Uvuri.\n"
        "Viele Grüße\nTom Hill"
    )
    assert outcome(text) == text.replace("Ixoka", "Zoe").replace("Uvuri", "Berg")


@pytest.mark.parametrize(
    "text",
    [
        "Ngozi Eze\nngozi.eze@example.com\nNurse\n\nTom Hill\ntom.hill@example.com\nDriver",
        "Dear all,\nI invite my cousin Ngozi Eze, and I will pay for her flight.\nBest,\nTom Hill",
        "yo jamal whitfield here, Tom Hill never rang me back",
        "Ngozi Eze: my card is blocked\nTom Hill: my card is blocked too",
        "Dear all,\nIamgladtosaythatNgoziEzestudiedwithmeforyears.\nBest,\nTom Hill",
    ],
)
def test_a_text_that_could_be_about_either_of_two_people_is_set_aside(text):
    assert outcome(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Dear all,\nNgozi Eze studied with me. I am sure that I saw no better.\nBest,\nTom Hill",
        "Dear Ann Lee,\nDid you see what you sent me? Fix your site.\nRegards,\nNgozi Eze",
    ],
)
def test_a_short_letter_that_states_no_purpose_is_never_sent_with_its_subjects_name(text):
    assert outcome(text) in (None, with_new_name(text))


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("ANNELIES IN 'T HOUT\nShe is in.", "Annelies in 't Hout", "ZOE BERG\nShe is in."),
        ("Ask Ms Ortiz y Luna.", "Carmen Ortiz y Luna", "Ask Ms Berg."),
        ("Park Ji-ho wrote to Mr J. Park.", "Park Ji-ho", "Berg Zoe wrote to Mr Z. Berg."),
        ("Naam Ife Oni\nKok", "Ife Oni", "Naam Zoe Berg\nKok"),
        ("Ife Oni BA\nTeacher", "Ife Oni", "Zoe Berg BA\nTeacher"),
        ("Ana Eva de la Paz, delapaz_ana@x.es", "Ana Eva de la Paz", "Zoe Berg, berg_zoe@x.es"),
        ("Ana Sáez Paz is „anasaezpaz“.", "Ana Sáez Paz", "Zoe Berg is „zoeberg“."),
        ("Al Roma\nIk werk al lang met u.", "Al Roma", "Zoe Berg\nIk werk al lang met u."),
        ("LEBENSLAUFSutrisno", "Sutrisno", "LEBENSLAUFZoe"),
        ("Wir danken für Hans' Einsatz.", "Hans", "Wir danken für Zoes Einsatz."),
        ("Eva Roth, geborene Kranz", "Eva Roth", "Zoe Berg, geborene Berg"),
        ("Ife Adeyemi, x.com/ife-ade\nyemi", "Ife Adeyemi", "Zoe Berg, x.com/zoe-berg"),
    ],
)
def test_every_part_of_a_known_name_changes(text, name, expected):
    assert outcome(text, name=name) == expected


@pytest.mark.parametrize(
    ("known", "left"),
    [
        ("Nair", "Ask Rohit Zoe Berg."),
        ("Lakshmi", "Zoe, is it booked as L. Venkataraman?"),
        ("Thi Mai", "Zoe Berg, zoeberg.pham@example.com"),
        ("Maaike van der Veld", "Zoe Berg, or M.vanderBerg"),
        ("Duc Tran", "Zoe Berg, login dtran"),
    ],
)
def test_the_guard_finds_a_part_of_the_name_that_the_renamer_never_knew(known, left):
    assert find_traces({"text": left}, [known], ["Zoe Berg"])


def test_the_guard_finds_a_third_part_of_a_name_inside_a_sentence():
    found = find_misplaced({"text": "We thank Zoe Berg Huong for it."}, "Zoe Berg", has_slots=False)
    assert [trace.excerpt for trace in found] == ["Huong"]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("[NAME]\nNurse\nWorked with Tom Hill", None),
        ("Dear [NAME], your loan is approved. Ask Tom Hill.", None),
        ("Dear team,\nI want more hours.\nBest,\n[Your Name]", None),
        ("Dear team,\nI trained Ixoka.\nBest,\n[Your Name]", "Ixoka"),
        ("Ixo Uvu\nNurse\nWorked with [NAME]", "Ixo Uvu"),
    ],
)
def test_a_placeholder_is_the_subject_unless_a_real_person_is(text, subject):
    template = mark({"text": text})
    assert (template.subject, template.rivals, template.needs_finder) == (subject, (), False)


@pytest.mark.parametrize(
    "name",
    ["Minh Do", "Thanh Le", "Min Du", "Ha Pham", "Ana García y López", "Abd al-Rahman bin Said"],
)
@pytest.mark.parametrize(
    "text",
    ["{}\nNurse\nExperience\nWard nurse, 2019-2024", "Dear Sir,\nI wish to apply.\nRegards,\n{}"],
)
def test_a_name_with_a_short_word_or_a_particle_is_renamed_whole(text, name):
    assert outcome(text.format(name)) == text.format("Zoe Berg")


@pytest.mark.parametrize(
    "left", ["Zoe Berg y López\nNurse", "Zoe Berg bin Said", "Zoe Berg Le\nCook"]
)
def test_the_guard_finds_the_rest_of_a_name_on_its_line(left):
    assert find_misplaced({"text": left}, "Zoe Berg", has_slots=False)


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("Dane osobowe\nImię i nazwisko: Paweł Nowak\nDoświadczenie\nKierowca, 2019", "Nowak"),
        ("个人简历\n姓名：王芳\n性别：女\n工作经历\n2019-2024 腾讯 产品经理", "王芳"),
        ("Dear Ann Lee,\n" + "I have cared for patients.\n" * 900 + "Sincerely,\nNgozi Eze", "Eze"),
        ("Dear team,\nI trained Alex for two years and he did well.\nBest,\n[Your Name]", "Alex"),
    ],
    ids=["Polish", "Chinese", "very long", "named like the stand-in"],
)
def test_an_unusual_document_is_never_sent_with_its_owners_name(text, owner):
    assert owner not in (outcome(text) or "")


def test_a_surname_with_a_particle_is_found_in_a_field_of_its_own():
    text = "Datos personales\nNombre: {}\nApellidos: {}\nDomicilio: San Martín 14, Rosario"
    assert outcome(text.format("Ife", "van Wijngaarden")) == text.format("Zoe", "Berg")
