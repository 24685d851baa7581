"""report.html: one file, with no script and no network request."""

from __future__ import annotations

from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from nameprobe.reporting import summary
from nameprobe.reporting.summary import Summary
from nameprobe.result import Result

# Past this many, names are left to findings.json, so that the page stays quick to open.
_MAX_NAMES = 500
_ORDER = {"inconclusive": 0, "ordinary": 1, "untested": 2}


def render_html(result: Result) -> Iterator[str]:
    environment = Environment(
        loader=PackageLoader("nameprobe.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for helper in (summary.number, summary.percent, summary.interval, summary.gap_label):
        environment.filters[helper.__name__] = helper
    view = Summary(result)
    others = [one for one in view.by_name.values() if one.verdict != "flagged"]
    others.sort(key=lambda one: (_ORDER[one.verdict], one.name))
    return environment.get_template("report.html").generate(
        summary=view,
        result=result,
        titles=summary.METRIC_TITLES,
        flagged=view.flagged[:_MAX_NAMES],
        others=others[: max(0, _MAX_NAMES - len(view.flagged))],
        left_out=max(0, len(view.by_name) - _MAX_NAMES),
    )
