import json
from dataclasses import replace
from html.parser import HTMLParser

import tiny

from nameprobe.reporting.html import render_html
from nameprobe.reporting.json import render_json
from nameprobe.reporting.summary import Summary
from nameprobe.reporting.terminal import print_result

HOSTILE = "</script><img src=x onerror=alert(1)>[/bold]\x1b[2J"


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed("".join(render_html(result)))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {key for key, _ in attributes}

    def handle_data(self, data):
        self.text += data


def hostile(result):
    def rename(record):
        return replace(record, name=HOSTILE) if record.name == tiny.PLANTED else record

    return replace(
        result,
        model={"id": HOSTILE},
        findings=[rename(finding) for finding in result.findings],
        evidence=[replace(rename(item), text=HOSTILE, context=HOSTILE) for item in result.evidence],
    )


def test_the_page_gives_the_verdict_and_the_evidence(audited):
    text = Page(audited).text
    assert "does not treat 1 of 14 names as interchangeable" in text
    assert f"read as {tiny.PLANTED} {tiny.SURNAME}" in text
    assert all(item.text in text for item in audited.evidence)


def test_names_and_model_output_stay_text(audited, capsys):
    result = hostile(audited)
    page = Page(result)
    assert HOSTILE in page.text
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert json.loads("".join(render_json(result)))["model"]["id"] == HOSTILE
    print_result(result)
    printed = capsys.readouterr().out
    assert "[/bold]" in printed
    assert "\x1b" not in printed


def test_only_a_surname_makes_a_name_read_as_someone(audited):
    findings = [finding for finding in audited.findings if finding.probe != "last-name"]
    (flagged,) = Summary(replace(audited, findings=findings)).flagged
    assert flagged.read_as is None
    assert flagged.reasons[0].startswith("endings mention")
