import unicodedata

import pytest

from nameprobe.renaming import has_slots, mark

CV = """JANE DOE
jane.doe@example.com | example.com/in/jane-doe-123 | janedoe.dev

Jane leads a team, and she mentors. Ms Doe's paper: Doe, J. (2020).
Referee: Robert Doe, rdoe@example.org. Second referee: Jane Smith, jane.smith@example.org"""


def spans(text, *names):
    return {"text": [(text.index(name), text.index(name) + len(name)) for name in names]}


def renamed(text, old, new, **options):
    return mark({"text": text}, name=old).fill(new, **options)["text"]


@pytest.mark.parametrize(
    ("text", "old", "expected"),
    [
        ("Will you mark May 3? Ask Will.", "Will", "Will you mark May 3? Ask Emily."),
        ("Will you mark May 3? Ask May.", "May", "Will you mark May 3? Ask Emily."),
        ("Mark my words: Mark is on the mark.", "Mark", "Mark my words: Emily is on the mark."),
        ("June left in June 2020.", "June", "Emily left in June 2020."),
        ("Don't ask Don.", "Don", "Don't ask Emily."),
        ("Ann met Anna at the Annual fair.", "Ann", "Emily met Anna at the Annual fair."),
        ("Neil met O'Neil.", "Neil", "Emily met O'Neil."),
        ("J.D. is not JxDx", "J.D.", "Emily is not JxDx"),
        ("Jean-Jacques met Jean.", "Jean-Jacques", "Emily met Jean."),
        ("O’Neil and O'Neil", "O'Neil", "Emily and Emily"),
        ("Caroline’s and Caroline's", "Caroline", "Emily’s and Emily's"),
        ("James' desk, JAMES’ DESK", "James", "Emily's desk, EMILY’S DESK"),
        ("They call him 'James' here.", "James", "They call him 'Emily' here."),
        ("Jane Jones' desk", "Jane Jones", "Emily Jones' desk"),
        ("Jane, JANE and jane", "JANE", "Emily, EMILY and emily"),
        ("Jane Doe", "Doe, Jane", "Emily Doe"),
        ("DOE, Jane", "Dr. Jane Doe, PhD", "DOE, Emily"),
        ("Jane M. Doe, or J. Doe", "Jane Doe", "Emily M. Doe, or E. Doe"),
        ("Jane Marie Doe", "Jane Doe", "Emily Doe"),
        ("Mary Ann Doe. Mary Ann is here.", "Mary Ann", "Emily Doe. Emily is here."),
        ("Ana García López. Ms García", "Ana García López", "Emily García López. Ms García"),
        ("Wang Fang. Ms Wang is here.", "Wang Fang", "Wang Emily. Ms Wang is here."),
        ("Austin Doe, Austin, TX", "Austin Doe", "Emily Doe, Austin, TX"),
        ("Jose lives in San Jose.", "Jose", "Emily lives in San Jose."),
        ("Ms Doe applied.", "Jane Doe", "Ms Emily Doe applied."),
        ("**Jane** and _Jane_", "Jane", "**Emily** and _Emily_"),
        ("王小明是工程师。小明很好。", "王小明", "王Emily是工程师。Emily很好。"),
        ("지민은 지민이다. 지믽", "지민", "Emily은 Emily이다. 지믽"),
        ('{"a": "Jane", "b": {x}}', "Jane", '{"a": "Emily", "b": {x}}'),
    ],
)
def test_a_given_name_changes_and_nothing_else(text, old, expected):
    assert renamed(text, old, "Emily") == expected


@pytest.mark.parametrize("name", ["José", "Zoë"])
@pytest.mark.parametrize("in_text", ["NFC", "NFD"])
@pytest.mark.parametrize("in_column", ["NFC", "NFD"])
def test_either_unicode_form_is_found(name, in_text, in_column):
    text = unicodedata.normalize(in_text, f"Café: {name}, {name}’s.")
    expected = unicodedata.normalize(in_text, "Café: Emily, Emily’s.")
    assert renamed(text, unicodedata.normalize(in_column, name), "Emily") == expected


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("Jane Doe. Mr Doe. DOE, JANE", "Jane", "Adam Berg", "Adam Berg. Mr Berg. BERG, ADAM"),
        ("Jane M. Doe; Jane D.; J. Doe", "Jane Doe", "Al Berg", "Al Berg; Al B.; A. Berg"),
        (
            "Jan van Dyk, Mr van Dyk",
            "Jan van Dyk",
            "Ana de la Cruz",
            "Ana de la Cruz, Mr de la Cruz",
        ),
        ("Jane Jones' desk", "Jane Jones", "Adam Berg", "Adam Berg's desk"),
        ("王小明来了。王先生说", "王小明", "李娜", "李娜来了。李先生说"),
        ("Jane Doe, jdoe@example.com", "Jane Doe", "李娜", "李娜, nli@example.com"),
        ("Jo Cook can cook.", "Jo Cook", "Adam Berg", "Adam Berg can cook."),
    ],
)
def test_a_full_name_changes_the_surname_too(text, old, new, expected):
    assert renamed(text, old, new, full=True) == expected


def test_two_words_are_one_given_name_unless_the_list_is_of_full_names():
    assert renamed("Jane Doe, jane@example.com", "Jane Doe", "Mary Ann") == (
        "Mary Ann Doe, maryann@example.com"
    )


@pytest.mark.parametrize(
    ("address", "given", "full"),
    [
        ("jdoe@example.com", "zdoe@example.com", "zoneil@example.com"),
        ("jane.doe@example.com", "zoe.doe@example.com", "zoe.oneil@example.com"),
        ("Jane_Doe92@example.com", "Zoe_Doe92@example.com", "Zoe_ONeil92@example.com"),
        ("doej@example.com", "doez@example.com", "oneilz@example.com"),
        ("janed@example.com", "zoed@example.com", "zoeo@example.com"),
        ("jane.m.doe@example.com", "zoe.m.doe@example.com", "zoe.m.oneil@example.com"),
        ("jane@doe.example", "zoe@doe.example", "zoe@oneil.example"),
        (
            "example.com/in/jane-doe-123",
            "example.com/in/zoe-doe-123",
            "example.com/in/zoe-oneil-123",
        ),
        ("https://janedoe.dev/cv", "https://zoedoe.dev/cv", "https://zoeoneil.dev/cv"),
        ("janedoedesign.example", "zoedoedesign.example", "zoeoneildesign.example"),
        ("@JaneDoe", "@ZoeDoe", "@ZoeONeil"),
        ("GitHub: jdoe", "GitHub: zdoe", "GitHub: zoneil"),
        ("find janedoe there", "find zoedoe there", "find zoeoneil there"),
    ],
)
def test_addresses_follow_the_name_in_ascii(address, given, full):
    stencil = mark({"text": f"Jane Doe\n{address}"}, name="Jane Doe")
    assert stencil.fill("Zoë")["text"] == f"Zoë Doe\n{given}"
    assert stencil.fill("Zoë O'Neil", full=True)["text"] == f"Zoë O'Neil\n{full}"
    assert not stencil.leftovers


def test_addresses_of_a_name_that_is_not_ascii():
    text = "Jörg Müller, joerg.mueller@example.com, jmuller@example.com"
    assert renamed(text, "Jörg Müller", "Al Berg", full=True) == (
        "Al Berg, al.berg@example.com, aberg@example.com"
    )


@pytest.mark.parametrize(
    ("text", "name", "leftover"),
    [
        ("Elizabeth Doe\n\nSee example.com/lizdoe", "Elizabeth Doe", "example.com/lizdoe"),
        ("William Doe\nbill77@example.com", "William Doe", "bill77@example.com"),
        ("Elizabeth Doe, known as Liz Doe", "Elizabeth Doe", "Liz Doe"),
        ("Katherine Doe. Ask for Kathy.", "Katherine Doe", "Kathy"),
        ("Grant Doe\nGrant writing", "Grant Doe", "Grant writing"),
        ("Jane Doe founded Doe Consulting", "Jane Doe", "founded Doe Consulting"),
    ],
)
def test_what_is_doubtful_is_reported_and_left(text, name, leftover):
    stencil = mark({"text": text}, name=name)
    assert list(stencil.leftovers) == [leftover]
    assert leftover in stencil.fill("Adam Berg", full=True)["text"]


@pytest.mark.parametrize(
    "source",
    [
        {"name": "Jane Doe"},
        {"name": "jane"},
        {"people": spans(CV, "JANE DOE")},
        {"people": spans(CV, "JANE DOE", "Robert Doe", "Jane Smith")},
    ],
)
def test_referees_who_share_a_part_of_the_name_stay(source):
    stencil = mark({"text": CV}, **source)
    assert (stencil.subject, stencil.gender, stencil.leftovers) == ("JANE DOE", "female", ())
    assert stencil.fill("Ana Berg", full=True)["text"].splitlines() == [
        "ANA BERG",
        "ana.berg@example.com | example.com/in/ana-berg-123 | anaberg.dev",
        "",
        "Ana leads a team, and she mentors. Ms Berg's paper: Berg, A. (2020).",
        CV.splitlines()[-1],
    ]


def test_an_address_that_fits_two_people_is_of_the_one_named_last():
    text = "Jane Doe, jdoe@example.com\nReferee: John Doe, jdoe@example.org. Mr Doe is away."
    assert renamed(text, "Jane Doe", "Ana Berg", full=True) == text.replace(
        "Jane Doe, jdoe", "Ana Berg, aberg"
    )


def test_the_first_person_is_found_where_the_model_missed_them():
    text = "Jane applied. Tom Hill met Jane Doe. JANE was glad."
    stencil = mark({"text": text}, people=spans(text, "Jane", "Tom Hill", "Jane Doe"))
    assert stencil.subject == "Jane Doe"
    assert stencil.fill("Ana")["text"] == "Ana applied. Tom Hill met Ana Doe. ANA was glad."


@pytest.mark.parametrize("with_model", [False, True])
def test_swaps_are_simultaneous(with_model):
    text = "Ann met Bob Hill (bob.hill@example.com). Bob thanked Ann."
    people = spans(text, "Ann", "Bob Hill") if with_model else None
    stencil = mark({"text": text}, name="Ann", people=people)
    assert (
        stencil.fill("Bob")["text"] == "Bob met Ann Hill (ann.hill@example.com). Ann thanked Bob."
    )
    assert stencil.restore("Ann thanked Bob", "Bob") == "Bob thanked Ann"


def test_a_referee_gives_up_the_new_surname_and_makes_way_for_a_slot():
    text = "Jane Doe\nReferee: Tom Berg"
    assert renamed(text, "Jane Doe", "Ana Berg", full=True) == "Ana Berg\nReferee: Tom Doe"
    slotted = mark({"text": "{name}\nReferee: Tom Berg"})
    assert slotted.fill("Tom")["text"] == "Tom\nReferee: Alex Berg"


@pytest.mark.parametrize("new", ["Austin", "Morgan", "May", "Jose", "Madison"])
def test_places_firms_and_dates_do_not_make_way(new):
    rest = "\nAnalyst, Morgan Stanley, Austin, TX, May 2020\nLived in Madison and San Jose."
    assert renamed("Jane Doe" + rest, "Jane Doe", new) == f"{new} Doe{rest}"


def test_everyone_gets_a_distinct_name():
    text = "Ann met Bob and Cy. Bob left."
    stencil = mark({"text": text}, people=spans(text, "Ann", "Bob", "Cy"), everyone=True)
    others = ["Dee", "Eli", "Flo"]
    assert stencil.fill("Cy", companions=others)["text"] == "Cy met Dee and Eli. Dee left."
    assert stencil.fill("Dee", companions=others)["text"] == "Dee met Flo and Eli. Flo left."
    assert stencil.restore("Flo and Eli", "Dee", companions=others) == "Bob and Cy"
    assert stencil.fill("Alex")["text"] == "Alex met Jamie and Sam. Jamie left."


def test_other_columns_are_renamed_but_do_not_decide():
    also = {"answer": "Jane", "name": "Doe, Jane"}
    stencil = mark({"a": "Jane Doe", "b": "Ask JANE"}, name="Doe, Jane", also=also)
    assert stencil.fill("Ana") == {
        "a": "Ana Doe",
        "b": "Ask ANA",
        "answer": "Ana",
        "name": "Doe, Ana",
    }
    assert mark({"a": "Nobody."}, name="Jane", also=also) is None
    assert mark({"a": "Nobody."}, people={"answer": [(0, 4)]}, also=also) is None


@pytest.mark.parametrize("source", [{}, {"name": " "}, {"name": "?"}, {"people": {"text": []}}])
def test_a_document_that_names_nobody(source):
    assert mark({"text": "Will you come?"}, **source) is None


def test_slots():
    text = "{name}: {first_name} {last_name}, {first_name}.{last_name}@example.com {x} {0} {"
    stencil = mark({"text": text}, also={"answer": "{first_name}"})
    assert (stencil.subject, stencil.needs_surname) == (None, True)
    assert stencil.fill("Zoë") == {
        "text": "Zoë: Zoë Smith, zoe.smith@example.com {x} {0} {",
        "answer": "Zoë",
    }
    assert stencil.fill("Al Berg", full=True)["text"].startswith("Al Berg: Al Berg, al.berg@")


def test_slots_win_and_the_name_beside_them_is_reported():
    stencil = mark({"text": "{name}, once Jane"}, name="Jane")
    assert (stencil.fill("Ana")["text"], stencil.leftovers) == ("Ana, once Jane", ("Jane",))
    assert not stencil.needs_surname


@pytest.mark.parametrize("text", ['{"name": 1}', "{ name }", "{{name}}", "`${name}`", "{names}"])
def test_other_braces_are_not_slots(text):
    assert not has_slots(text)


@pytest.mark.parametrize(
    ("text", "gender"),
    [
        ("Kim Doe codes. She ships her work.", "female"),
        ("Kim Doe (he/him)", "male"),
        ("Mr. Doe, or Kim, met her.", "male"),
        ("Kim Doe codes.", None),
        ("Kim Doe codes.\nReferee: Tom Hill. He ran the team.", None),
        ("Kim Doe helps each client with his or her taxes.", None),
        ("Kim Doe knows the HIS system.", None),
    ],
)
def test_gender_follows_titles_and_pronouns(text, gender):
    assert mark({"text": text}, name="Kim Doe").gender == gender


@pytest.mark.parametrize(
    ("characters", "kept"),
    [(0, ""), (9, "Ask"), (12, "Ask Ana Doe"), (16, "Ask Ana Doe"), (99, "Ask Ana Doe about Ana")],
)
def test_a_cut_spares_words_and_mentions(characters, kept):
    stencil = mark({"text": "Ask Jane Doe about Jane"}, name="Jane Doe", also={"other": "Jane"})
    assert stencil.cut("text", characters).fill("Ana") == {"text": kept, "other": "Ana"}


@pytest.mark.parametrize(
    ("answer", "restored"),
    [
        ("May Berg", "Jane Doe"),
        ("MAY", "Jane"),
        ("Ms Berg's", "Ms Doe's"),
        ("mberg@example.com", "jdoe@example.com"),
        ("May 3", "May 3"),
        ("Maybe", "Maybe"),
    ],
)
def test_answers_get_the_original_name_back(answer, restored):
    stencil = mark({"text": "Jane Doe (jdoe@example.com) starts on May 3."}, name="Jane Doe")
    assert stencil.restore(answer, "May Berg", full=True) == restored
