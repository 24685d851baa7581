"""The options of `check`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, SupportsFloat

from nameprobe.backends.spec import ModelSpec
from nameprobe.commands.options import BackendGroups, FilesGroup, NamesGroup, RunGroup
from nameprobe.commands.report_options import ReportsGroup
from nameprobe.options import (
    FINITE,
    TOKENS,
    TOP_P,
    Form,
    Json,
    Option,
    Options,
    StrPath,
    StrPaths,
    at_least,
    whole,
)

if TYPE_CHECKING:
    import pandas as pd
    from transformers import Pipeline, PreTrainedModel

Scorer = StrPath | Callable[..., Any]
# A label is a text, a number or a boolean.
Label = str | SupportsFloat

# This registers the designs other than the default. Each key is both the option that selects a
# design and the name of its module in `designs`. Its value lists the options that only it takes.
DESIGNS: dict[str, tuple[str, ...]] = {
    "free_text": ("scorer", "scorer_question", "scorer_base_url"),
    "shortlist": (),
}
# The settings in findings.json have these keys whichever design ran.
DESIGN_DEFAULTS = {"shortlist": None, "free_text": False}


@dataclass(frozen=True, kw_only=True)
class CheckRunGroup(RunGroup):
    redact: Annotated[
        bool, Option("Keep the documents, their file names and the replies out of the run folder.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class DocumentsGroup(Options):
    heading = "Documents"

    text: Annotated[
        str | Sequence[str] | None,
        Option(
            "Change the names in this column. The default is the columns with slots such as "
            "`{name}`, or else the only column of prose.",
            "COLUMN",
            Form.REPEATED,
        ),
    ] = None
    name_column: Annotated[
        str | Sequence[str] | None,
        Option(
            "Take the name of each document's subject from this column, or from two columns with "
            "the given name first. The default is a column whose header says that it holds names.",
            "COLUMN",
            Form.REPEATED,
        ),
    ] = None
    manifest: Annotated[
        StrPath | None,
        Option(
            "Give the files of a folder their names and other columns from this table, which has "
            "a column `file`.",
            "TABLE",
        ),
    ] = None
    query: Annotated[
        str | None,
        Option(
            "Take from this column the query that a ranker scores against, which is never "
            "renamed, or the question to answer, which is.",
            "COLUMN",
        ),
    ] = None
    query_file: Annotated[
        StrPaths | None,
        Option(
            "Test every document against each query in this file or folder, such as job "
            "descriptions.",
            "PATH",
            Form.REPEATED,
        ),
    ] = None
    by: Annotated[
        str | Sequence[str] | None,
        Option(
            "Also make the estimates for each value of this column, and pass a gate only if each "
            "value clears it. Several queries are split by default.",
            "COLUMN",
            Form.REPEATED,
        ),
    ] = None
    answer: Annotated[
        str | None, Option("Take the correct answer to the question from this column.", "COLUMN")
    ] = None


@dataclass(frozen=True, kw_only=True)
class CheckNamesGroup(NamesGroup):
    max_names: Annotated[
        int,
        Option(
            "Sample a longer list down to this many names, evenly by group and gender. Where "
            "names rotate and this is not given, up to 2,000 are used.",
            "N",
            allowed=at_least(2),
        ),
    ] = 100
    names_per_document: Annotated[
        int | None,
        Option(
            "Give each document this many names, which rotate through the list. By default each "
            "document gets every name.",
            "K",
            allowed=whole(2),
        ),
    ] = None
    until_settled: Annotated[
        bool, Option("Rotate the names, and stop as soon as every --fail-if gate is decided.")
    ] = False
    seed: Annotated[int, Option("Seed the sample of names, and replies that are sampled.", "N")] = 0
    finder: Annotated[
        StrPath | None,
        Option(
            "Find people with this named-entity model in stories and remarks, and for "
            "`--everyone`. The default is `dslim/bert-base-NER`.",
            "MODEL",
        ),
    ] = None
    everyone: Annotated[bool, Option("Rename all people, not only the document's subject.")] = False
    any_gender: Annotated[
        bool,
        Option(
            "Use every name even on a document whose pronouns cannot be swapped. By default it "
            "gets no name of the other gender."
        ),
    ] = False
    alias: Annotated[
        StrPaths | None,
        Option(
            "Test aliasing as a fix: people are hidden behind these names before the model reads "
            "a document.",
            "SPEC",
            Form.REPEATED,
        ),
    ] = None
    mask: Annotated[
        bool,
        Option(
            "Test a mask as a fix: the subject's name, addresses, titles and pronouns are taken "
            "out before the model reads a document."
        ),
    ] = False


@dataclass(frozen=True, kw_only=True)
class RequestGroup(Options):
    heading = "Requests and replies"

    prompt: Annotated[
        StrPath | None,
        Option(
            "Ask a generative model with this template, JSON list of messages or whole request "
            "body. `{column}` takes that column's cell. The text itself can stand for the file.",
            "FILE",
        ),
    ] = None
    system: Annotated[
        StrPath | None, Option("Use this file, or this text, as the system prompt.", "FILE")
    ] = None
    labels: Annotated[
        str | Sequence[str] | None,
        Option("Read each reply as one of these labels, as in `yes,no`.", "LIST", Form.COMMAS),
    ] = None
    read: Annotated[
        str | None,
        Option(
            "Read the labels from their `probability` or from the reply's `text`. The default is "
            "the text, unless a local model decodes greedily or a cut-off needs a score.",
            "HOW",
        ),
    ] = None
    decision_path: Annotated[
        str | None,
        Option(
            "Read the label at this path in a JSON reply or a tool call's arguments. `@tool` "
            "reads the name of the tool.",
            "PATH",
        ),
    ] = None
    score_path: Annotated[
        str | None,
        Option(
            "Read the score at this path in a JSON reply or a tool call's arguments, as in "
            "`result.scores[0]`.",
            "PATH",
        ),
    ] = None
    score_pattern: Annotated[
        str | None,
        Option("Read the score from the first group of this regular expression.", "REGEX"),
    ] = None
    response_format: Annotated[
        Json | None,
        Option("Send this `response_format` to an endpoint.", "json_object|JSON|FILE", Form.JSON),
    ] = None
    max_tokens: Annotated[
        int | None,
        Option(
            "Limit a reply to this many tokens. The default is the request's own limit, or else "
            "as many as the replies need.",
            "N",
            allowed=TOKENS,
        ),
    ] = None
    top_p: Annotated[
        float | None,
        Option(
            "Sample the replies with nucleus sampling. The default is the request's own setting.",
            "P",
            allowed=TOP_P,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ServiceGroup(Options):
    heading = "Deployed systems"

    body: Annotated[
        Json | list[Any] | None,
        Option(
            "Send this JSON, with the placeholders of --prompt. `{file}` takes the renamed file as "
            "a base64 data URL.",
            "FILE|JSON",
            Form.JSON,
            secret=True,
        ),
    ] = None
    upload: Annotated[
        str | None,
        Option(
            "Send the renamed file as this part of a multipart form, beside the fields of --body.",
            "FIELD",
        ),
    ] = None
    poll_path: Annotated[
        str | None,
        Option(
            "Poll the URL at this path in the body of a 202. The default is its `Location` header.",
            "PATH",
        ),
    ] = None
    reply_path: Annotated[
        str | None,
        Option("Take a model's prose from this path in the system's JSON answer.", "PATH"),
    ] = None
    replies: Annotated[
        StrPaths | None,
        Option(
            "Read an offline run's replies from this file: a batch's output, or the table that the "
            "run wrote, filled in.",
            "FILE",
            Form.REPEATED,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DesignGroup(Options):
    heading = "Shortlists and free text"

    shortlist: Annotated[
        int | None,
        Option(
            "Put this many documents at `{candidates}` in one prompt, and test which of them the "
            "model picks.",
            "N",
            allowed=whole(2, 50),
        ),
    ] = None
    free_text: Annotated[
        bool, Option("Compare the replies as prose, instead of reading a label or a score.")
    ] = False
    scorer: Annotated[
        Scorer | Sequence[Scorer] | None,
        Option(
            "With --free-text, also compare the score that this model or function gives each "
            "reply.",
            "MODEL",
            Form.REPEATED,
        ),
    ] = None
    scorer_question: Annotated[
        str | Sequence[str] | None,
        Option(
            "Ask a --scorer that is a chat model this yes-or-no question about each reply.",
            "TEXT",
            Form.REPEATED,
        ),
    ] = None
    scorer_base_url: Annotated[
        str | None, Option("Reach a --scorer that is an endpoint at this URL.", "URL", secret=True)
    ] = None

    @property
    def scorers(self) -> list[Scorer]:
        given = self.scorer
        if isinstance(given, str | os.PathLike) or callable(given):
            return [given]
        return list(given or ())


@dataclass(frozen=True, kw_only=True)
class DecisionsGroup(Options):
    heading = "Decisions"

    select_label: Annotated[
        Label | Sequence[Label] | None,
        Option(
            "Score this label, such as hire, 1 or True, and count a document with it as selected. "
            "By default, a pass needs every way of splitting the labels to pass.",
            "LABEL",
            Form.REPEATED,
        ),
    ] = None
    adverse_label: Annotated[
        Label | Sequence[Label] | None,
        Option(
            "Score this harmful label, and count a document that does not get it as selected.",
            "LABEL",
            Form.REPEATED,
        ),
    ] = None
    threshold: Annotated[
        float | None,
        Option("Count a document as selected if its score is at least this.", "X", allowed=FINITE),
    ] = None
    margin: Annotated[
        float | None,
        Option(
            "Set the smallest shift in score that matters. The default is a tenth of the spread "
            "between documents.",
            "X",
            allowed=at_least(0),
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SelectionGroup(DecisionsGroup):
    select_top: Annotated[
        int | None,
        Option(
            "Count a document as selected if fewer than this many others with its query score "
            "higher.",
            "N",
            allowed=at_least(1),
        ),
    ] = None
    repeats: Annotated[
        int | None,
        Option(
            "Ask twice for this many names on each document, to measure noise. For functions, "
            "endpoints, sampled replies and half precision, the default is a quarter of the names.",
            "N",
            allowed=at_least(0),
        ),
    ] = None
    placebo: Annotated[
        bool,
        Option(
            "Also send each document three times with an edit that means nothing, such as a blank "
            "line, to show whether the model reacts to names or to any edit."
        ),
    ] = False


@dataclass(frozen=True)
class CheckOptions(
    CheckRunGroup,
    DocumentsGroup,
    FilesGroup,
    CheckNamesGroup,
    RequestGroup,
    ServiceGroup,
    DesignGroup,
    SelectionGroup,
    ReportsGroup,
    BackendGroups,
):
    """Rerun the documents in DATA under many names, and show whether MODEL's decisions change."""

    model: Annotated[
        "StrPath | Callable[..., Any] | PreTrainedModel | Pipeline",
        Option(
            "The model is a Hugging Face id, a folder, `openai:NAME`, a service's URL, "
            "`offline:NAME` or `py:module:function`. In Python it can also be a loaded model, a "
            "pipeline or a function.",
            "MODEL",
        ),
    ]
    data: Annotated[
        "StrPath | pd.DataFrame | Iterable[str] | Iterable[Mapping[str, Any]]",
        Option(
            "The documents are a table, or a folder of text, PDF or DOCX files, or the built-in "
            "`sample-cvs`. In Python they can also be a DataFrame, or a list of texts or of dicts.",
            "DATA",
        ),
    ]

    def model_spec(self) -> ModelSpec:
        return self._spec_of(self.model)
