"""`nameprobe report`."""

from pathlib import Path
from typing import Annotated

import typer

import nameprobe
from nameprobe.cli.exits import FAILED, clean_exits, exit_by


def report(run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]) -> None:
    """Rebuild a run's findings and report from its stored answers, with no model loaded."""
    with clean_exits():
        from nameprobe.reporting.terminal import print_result

        result = nameprobe.report(run)
        print_result(result)
    if not result.complete:
        raise typer.Exit(FAILED)
    if result.kind != "mitigate":  # whose criteria are not the user's gates
        exit_by(result.gates)
