"""Turn failures into one line and an exit code."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from nameprobe.errors import NameprobeError

FAILED = 1
INTERRUPTED = 130


@contextmanager
def clean_exits() -> Iterator[None]:
    try:
        yield
    except NameprobeError as error:
        raise _exit(f"error: {error}", error.exit_code) from None
    except MemoryError:
        raise _exit("error: Not enough memory. Audit fewer names at a time.", FAILED) from None
    except OSError as error:
        raise _exit(f"error: {error}", FAILED) from None
    except KeyboardInterrupt:
        raise _exit("Interrupted. Run the same command to resume.", INTERRUPTED) from None


def _exit(message: str, code: int) -> typer.Exit:
    print(message, file=sys.stderr)
    return typer.Exit(code)
