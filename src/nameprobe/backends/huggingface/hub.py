"""Reach Hugging Face or its local cache, and say in one line why that failed."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from nameprobe.backends.huggingface.kernels import memory_errors
from nameprobe.errors import InputError, NameprobeError, first_line

_NOISY_LIBRARIES = ("transformers", "huggingface_hub")


def hub_access(source: str, trust_remote_code: bool) -> dict[str, Any]:
    """With a cached model and no network, the hub client would retry each file for minutes."""
    offline = False
    if cached_revision(source):
        try:
            get_hf_file_metadata(hf_hub_url(source, "config.json"), timeout=10)
        except Exception:  # whatever keeps us from the hub, the cached copy serves
            offline = True
    return {"trust_remote_code": trust_remote_code, "local_files_only": offline}


def cached_revision(source: str) -> str | None:
    with suppress(ValueError):  # not a hub id
        if not Path(source).is_dir():
            cached = try_to_load_from_cache(source, "config.json")
            return Path(cached).parent.name if isinstance(cached, str) else None
    return None


@contextmanager
def quiet_loading(source: str) -> Iterator[None]:
    """Silence the libraries' own reports, and reword their failures."""
    logs = transformers.logging
    bars = logs.is_progress_bar_enabled()
    levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY_LIBRARIES)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    if Path(source).is_dir() or cached_revision(source):  # keep the bars for a first download
        logs.disable_progress_bar()
    try:
        with memory_errors():
            yield
    except NameprobeError:
        raise
    except Exception as error:
        raise _explain(source, error) from error
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
        if bars:
            logs.enable_progress_bar()


def _explain(source: str, error: BaseException) -> NameprobeError:
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    if "trust_remote_code" in str(error):
        return InputError(
            f"{source} needs to run code of its own. If you trust it, pass --trust-remote-code."
        )
    if "GatedRepoError" in kinds:
        return InputError(f"{source} is gated. Accept its terms on Hugging Face and set HF_TOKEN.")
    if "RepositoryNotFoundError" in kinds or statuses & {401, 403, 404}:
        return InputError(
            f"Model {source} not found: no such folder, and no such id on Hugging Face. "
            "Check the spelling, or set HF_TOKEN if it is private."
        )
    if kinds & {"LocalEntryNotFoundError", "OfflineModeIsEnabled", "TransportError"}:
        return NameprobeError(
            f"Cannot reach Hugging Face, and {source} is not in the local cache. "
            "Check the network, or pass a local folder."
        )
    return InputError(f"Cannot load {source}: {first_line(error)}")
