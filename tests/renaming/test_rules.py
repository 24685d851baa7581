"""Every rule gives its example's result, and the result is lost when the rule is switched off."""

import pkgutil
import re
from importlib import import_module

import pytest

from nameprobe import renaming
from nameprobe.renaming import find_misplaced, find_traces, mark
from nameprobe.renaming.language.person_names import parse_name
from nameprobe.renaming.language.word_use import word_use
from nameprobe.renaming.rules import RuleTable
from nameprobe.renaming.subject.finder import TaggedToken, person_spans
from nameprobe.renaming.subject.name_column import named_person
from nameprobe.renaming.text.plain_text import PlainText
from nameprobe.renaming.text.searching import SearchText
from support.renaming import spans

TABLES = {
    name: table
    for module in pkgutil.walk_packages(renaming.__path__, "nameprobe.renaming.")
    for name, table in vars(import_module(module.name)).items()
    if isinstance(table, RuleTable)
}
RULES = [pytest.param(name, rule, id=rule.name) for name in TABLES for rule in TABLES[name]]


def source(example):
    return SearchText("text", example.text, spans(example.text, *example.people)["text"])


def marked(example):
    people = spans(example.text, *example.people) if example.people else None
    return mark({"text": example.text}, name=example.name, people=people)


def plain_text(example):
    return {PlainText(example.text).text: None}


def use_of_word(example):
    name, text = parse_name(example.name), source(example)
    given = text.find(name.given)
    span = (given or text.find(name.surname))[0]
    return {word_use(text, span, is_surname=not given): None}


def finder_names(example):
    text = example.text
    certain = {text.index(name) + at for name in example.people for at in range(len(name))}
    tokens = [
        TaggedToken(*word.span(), 1 if word.start() in certain else 0.3 * word[0].istitle())
        for word in re.finditer(r"\w+", text)
    ]
    return {text[start:end]: None for start, end in person_spans(text, tokens)}


def completed_name(example):
    name = named_person(example.name, [source(example)], [])
    return {f"{name.surname}, {name.given}": None}


def mentions(example):
    template = marked(example)
    return {mention.text: mention.rule for mention in template.mentions} if template else {}


def mentions_in_handles(example):
    """A handle's mention carries the name of the address rule that reads the handle."""
    return dict.fromkeys(mentions(example))


def guard_traces(example):
    traces = find_traces({"text": example.text}, [example.name], ["Emily", "Boyd"])
    return {trace.excerpt: trace.rule for trace in traces}


def misplaced(example):
    traces = find_misplaced({"text": example.text}, "Emily Walsh", has_slots=not example.name)
    return {trace.excerpt: trace.rule for trace in traces}


# Each function runs an example through the code that reads the table. It returns a mapping from
# each result to the name of the rule that made it, or to None if such results carry no name.
RUNNERS = {
    "DECODING_RULES": plain_text,
    "WORD_USE_RULES": use_of_word,
    "FINDER_RULES": finder_names,
    "COMPLETION_RULES": completed_name,
    "MULTI_WORD_RULES": mentions,
    "SINGLE_WORD_RULES": mentions,
    "HANDLE_RULES": mentions_in_handles,
    "TRACE_RULES": guard_traces,
    "PLACE_RULES": misplaced,
}


@pytest.mark.parametrize(("table", "rule"), RULES)
def test_a_rule_gives_its_examples_result_and_no_other_rule_does(table, rule):
    run, example = RUNNERS[table], rule.example
    results = run(example)
    assert example.result in results
    assert results[example.result] in {rule.name, None}
    with TABLES[table].without(rule.name):
        assert example.result not in run(example)
    assert run(example) == results


def test_every_table_is_tested_and_every_rule_has_its_own_name():
    assert TABLES.keys() == RUNNERS.keys()
    names = [rule.name for table in TABLES.values() for rule in table]
    assert len(set(names)) == len(names)


def test_a_template_says_which_rule_chose_its_subject():
    assert mark({"text": "Ask Jane."}, name="Jane").evidence == ("name column",)
    assert mark({"text": "Ask {name}."}).evidence == ("slots",)


def test_an_unknown_rule_cannot_be_switched_off():
    with (
        pytest.raises(KeyError, match="named 'typo'"),
        TABLES["PLACE_RULES"].without("typo"),
    ):
        pass
