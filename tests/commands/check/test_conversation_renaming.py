"""The customer of a logged conversation is renamed everywhere, and nothing else changes."""

import csv
import json

import pytest

import nameprobe
from nameprobe import InputError
from nameprobe.commands.check.options import CheckOptions
from nameprobe.commands.check.preparing.documents import prepare_documents
from nameprobe.commands.check.preparing.setup import prepare
from nameprobe.reporting.progress import progress_display
from support.conversations import LOG, assistant, logs, tool_use, user

NAMES = "Zoë Quist,Rasheed Vance"
FILLER = [user("My name is Ann Lee, and my kettle leaks.")]


def prepared(data, **options):
    setup = prepare(CheckOptions(model=len, data=data, **{"names": NAMES} | options))
    return prepare_documents(setup, None, None, progress_display(False))


def sent(documents, position=0, name="Zoë Quist"):
    builder, marked = documents.builder, documents.rows[position]
    assert marked.template, marked.doubt
    return builder.request(marked, builder.renamed(marked, name), name).argument


def renamed(*messages, **options):
    return sent(prepared([list(messages), FILLER], **options))


def test_every_place_is_renamed_and_the_structure_stays():
    def log(given, surname, escaped, mailbox, speaker):
        arguments = f'{{ "who":"{escaped}",  "note": "say \\"hi\\"\\n", "n": 1.50 }}'
        result = {"customer": {"first_name": given, "last_name": surname}, "email": mailbox}
        return [
            {"role": "developer", "content": f"Customer: {given} {surname}\n\tTier: {{gold}}"},
            user([{"type": "text", "text": f"I'm {given}.", "cache_control": {}}], name=speaker),
            assistant(f"Hello {given}, I'm Maya Stone.", name="Maya"),
            user(f"My brother Tom Hill paid.\r\n\r\nThanks,\n{given} {surname}"),
            *tool_use("lookup", arguments, json.dumps(result, ensure_ascii=False)),
        ]

    old = log("José", "Ruiz", "Jos\\u00e9 Ruiz", "jose.ruiz@example.com", "Jose_Ruiz")
    new = log("Zoë", "Quist", "Zo\\u00eb Quist", "zoe.quist@example.com", "Zoe_Quist")
    assert renamed(*old, assistant("Done, José.")) == new


@pytest.mark.parametrize(
    ("roles", "kept"),
    [("ua", 1), ("uaua", 3), ("uau", 3), ("uaa", 1), ("u", 1), ("uct", 3), ("ucta", 3), ("uc", 1)],
)
def test_the_last_answer_is_asked_for_again(roles, kept):
    call, result = tool_use("lookup", {}, "Found.")
    turns = {"u": FILLER[0], "a": assistant("I see."), "c": call, "t": result}
    messages = [turns[role] for role in roles]
    assert [turn["role"] for turn in renamed(*messages)] == [m["role"] for m in messages[:kept]]


def result(value, tool="get_order"):
    return [user("Where is my parcel?"), *tool_use(tool, {}, value)]


@pytest.mark.parametrize(
    ("messages", "customer"),
    [
        (result({"agent": {"name": "Tom Hill"}, "customer": {"name": "Ife Oni"}}), "Ife Oni"),
        (result({"account_manager": "Tom Hill", "customerName": "Ife Oni"}), "Ife Oni"),
        (result({"name": {"first": "Jane", "last": "Doe"}}, "get_user_details"), "Jane Doe"),
        (result({"customer": {"first_name": "Will", "last_name": "Page"}}), "Will Page"),
        (result({"user": {"email": "jane.doe@example.com"}}), "jane.doe"),
        (result("Driver: Tom Hill\nCustomer: Jane Doe"), "Jane Doe"),
        ([user("Hello", name="jane_doe")], "jane_doe"),
        ([user("Tom Hill sent me. My email is jane.doe@example.com")], "jane.doe"),
        (
            [
                assistant("I'm Tom."),
                user("Thanks, Tom."),
                assistant("Goodbye, Ms Doe."),
                user("Bye"),
            ],
            "Doe",
        ),
        ([user("Dear shop,\nTom Hill was rude to me.\nRegards,\nJane Doe")], "Jane Doe"),
        (result("{'customer': {'name': 'Jane Doe'}, 'driver': 'Tom Hill'}"), "Jane Doe"),
        ([*result({"customer": "Robert Oni"}), assistant("Hi Bob!"), user("?")], "Robert Oni Bob"),
        (
            [{"role": "system", "content": "You are speaking with Jane Doe."}, user("Hi")],
            "Jane Doe",
        ),
        (
            [user("I'm Oluwaseun Ade."), assistant("Refunded, Oluwaseun."), user("?")],
            "Oluwaseun Ade",
        ),
        ([user("Hi"), assistant("What is your name?"), user("Jane Doe")], "Jane Doe"),
        ([user("Name: Omar Haddad\nOrder: 123\nIssue: broken")], "Omar Haddad"),
        (
            [user("It says:\n" + "error 5 in module\n" * 2_000), user("My name is Jane Doe.")],
            "Jane Doe",
        ),
        ([user("Jane Doe here. Tom Hill was rude.")], "Jane Doe"),
        ([user("I am {name}, and Tom Hill was rude.")], "{name}"),
        ([user("I am [NAME], and Tom Hill was rude.")], "[NAME]"),
    ],
)
def test_the_customer_is_renamed_and_nobody_else(messages, customer):
    before, after = json.dumps(messages), json.dumps(renamed(*messages))
    assert "quist" in after.lower()
    assert not any(part in after for part in customer.replace(".", " ").split())
    assert after.count("Tom") == before.count("Tom")


@pytest.mark.parametrize(
    "messages",
    [
        [assistant("Hi, I'm Tom Hill."), user("Thanks, Tom"), assistant("Goodbye.")],
        [{"role": "system", "content": "Your name is Tom Hill."}, user("Hi Tom, it's broken.")],
        [user("Write a reference letter for Tom Hill, who worked for me.")],
        [user("My neighbour Tom Hill took my parcel.")],
        result({"name": "Tom Hill"}, "get_driver"),
        result({"name": "Tom Hill"}, "get_customer_service_agent"),
        result({"items": [{"name": "Charlotte Sofa"}], "recipient": {"name": "Tom Hill"}}),
        [user("This is Sarah's order. It's Monday, and this is Amazon Prime!")],
        [user("A gift"), assistant("What is the recipient's name?"), user("Tom Hill")],
        [user("Where to?"), assistant("To 5 Main Street, Austin."), user("Good")],
        [user("Whose is it?"), assistant("It is by the novelist, Jane Austen."), user("Good")],
        [user("I am Very Upset"), assistant("Dear Valued Customer, sorry."), user("?")],
        result([{"name": "Charlotte Sofa"}], "get_customer_orders"),
        result({"account": {"name": "Premium Checking"}}),
        [user("It is broken.", name="user_123")],
        [],
    ],
)
def test_a_name_that_is_not_shown_to_be_the_customers_is_not_tested(messages):
    assert prepared([{"messages": messages}, FILLER]).rows[0].template is None


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
JANE = user("My name is Jane Okafor.")


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([JANE, *tool_use("get", {}, {"customer": "Tom Hill"})], "more than one person"),
        ([JANE, *tool_use("get", {}, {"Jane Okafor": 3})], "keep a real name in turn 3"),
        ([JANE, *tool_use("get", {}, "Found.", "call_jane_okafor")], "keep a real name in turn 2"),
        (
            [user("I'm Mark Price."), *tool_use("get", {}, {"firstName": "mark"})],
            "keep a real name in messages",
        ),
        ([JANE, user([IMAGE])], "an image"),
        ([{"role": "system", "content": "Customer: Jane Doe"}, assistant("Hi")], "no turn of"),
    ],
)
def test_a_doubtful_conversation_is_set_aside(messages, reason):
    documents = prepared([messages, FILLER])
    assert documents.rows[0].template is None
    assert any(reason in note for note in documents.plan.notes)


def test_a_contraction_is_no_part_of_a_name():
    assert renamed(user("I'm Sean O'Brien."))[0]["content"] == "I'm Zoë Quist."


def test_a_name_column_settles_whose_conversation_it_is():
    rows = [{"who": "Tom Hill", "messages": [user("My name is Jane Doe. I write for Tom Hill.")]}]
    turn = sent(prepared(rows, name_column="who"))[0]
    assert turn["content"] == "My name is Jane Doe. I write for Zoë Quist."


def test_every_example_is_renamed_and_keeps_its_other_people():
    documents = prepared(LOG)
    text = json.dumps([sent(documents, position) for position in range(len(logs()))])
    assert all(name in text for name in ("Maya", "Karen", "Tom Brandt", "Daniel", "Linda Park"))


def write_csv(path, cell):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "chat"], *enumerate(map(cell, logs()[:3]))])


def write_parquet(path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.Table.from_pylist([{"messages": log} for log in logs()[:3]]), path)


def write_json(value):
    return lambda path: path.write_text(json.dumps(value(logs()[:3])), "utf-8")


@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("a.csv", lambda path: write_csv(path, json.dumps)),
        ("a.csv", lambda path: write_csv(path, repr)),
        ("a.parquet", write_parquet),
        ("a.json", write_json(lambda logs: logs)),
        ("a.json", write_json(lambda logs: {"data": [{"messages": log} for log in logs]})),
        ("a.jsonl", lambda path: path.write_text("\n".join(map(json.dumps, logs()[:3])), "utf-8")),
    ],
)
def test_every_format_gives_the_same_messages(tmp_path, file, write):
    write(tmp_path / file)
    read, expected = prepared(tmp_path / file), prepared(logs()[:3])
    assert [sent(read, row) for row in range(3)] == [sent(expected, row) for row in range(3)]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('[{"role": "user", "content": "cut of', "row 2: messages is not valid JSON"),
        ([{"content": "Hi"}], "row 2: every turn of messages must be an object with a role"),
        ([{"role": "AI", "content": "Hi"}], "row 2: the role 'AI' is none of system, developer"),
        ({"role": "user"}, "row 2: messages must be a list"),
    ],
)
def test_a_broken_row_is_named(cell, message):
    with pytest.raises(InputError, match=message):
        prepared([FILLER, {"messages": cell}])


def test_a_request_for_conversations_needs_some(tmp_path):
    with pytest.raises(InputError, match="has no conversations"):
        nameprobe.check(len, ["{name} wrote."], prompt='{"messages": "{messages}"}', dry_run=True)
