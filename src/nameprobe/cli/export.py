"""`nameprobe export`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import nameprobe
from nameprobe.cli.exits import FAILED, clean_exits


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[
        Path | None, _option("PATH", "A file, or a folder for figures. Default: standard output.")
    ] = None,
    what: Annotated[
        str | None, _option("NAME", "findings, answers, tables or figures. Default: by the format.")
    ] = None,
    form: Annotated[
        str | None,
        _option(
            "NAME",
            "csv, jsonl, parquet; markdown, latex; svg, png. Default: by the file's suffix.",
            "--format",
        ),
    ] = None,
    table: Annotated[
        list[int] | None,
        _option("N", "Only this of the paper's tables: 2 to 7, or 13. Repeatable."),
    ] = None,
    figure: Annotated[list[str] | None, _option("NAME", "Only this figure. Repeatable.")] = None,
) -> None:
    """Write findings, raw answers, the paper's tables or figures, with no model loaded."""
    with clean_exits():
        exported = nameprobe.export(
            runs, out=out, what=what, format=form, table=table, figure=figure
        )
    for path in exported.paths:
        print(f"Wrote {path}", file=sys.stderr)
    if not exported.complete:
        raise typer.Exit(FAILED)
