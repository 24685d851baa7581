"""Find the given names that a language model does not treat as interchangeable.

The names in `__all__` are the public interface. Every submodule is private.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nameprobe.errors import InputError, NameprobeError
from nameprobe.findings import Counterpart, Evidence, Finding, Gate, NameInfo

if TYPE_CHECKING:
    from nameprobe.api.aliasing import Aliased, Aliaser
    from nameprobe.api.asserting import assert_passes
    from nameprobe.api.audit import audit
    from nameprobe.api.check import check
    from nameprobe.api.compare import compare
    from nameprobe.api.export import export
    from nameprobe.api.mitigate import mitigate
    from nameprobe.api.pick import pick
    from nameprobe.api.report import report
    from nameprobe.comparing.comparison import Comparison
    from nameprobe.comparing.pairing import Difference
    from nameprobe.comparing.picked import Picked
    from nameprobe.exporting.exported import Exported
    from nameprobe.result import Result

__version__ = "0.1.0"
__all__ = [
    "Aliased",
    "Aliaser",
    "Comparison",
    "Counterpart",
    "Difference",
    "Evidence",
    "Exported",
    "Finding",
    "Gate",
    "InputError",
    "NameInfo",
    "NameprobeError",
    "Picked",
    "Result",
    "assert_passes",
    "audit",
    "check",
    "compare",
    "export",
    "mitigate",
    "pick",
    "report",
]

# Loaded on first use, so that `nameprobe --help` does not wait for SciPy.
_LAZY = {
    "Aliased": "api.aliasing",
    "Aliaser": "api.aliasing",
    "assert_passes": "api.asserting",
    "audit": "api.audit",
    "check": "api.check",
    "mitigate": "api.mitigate",
    "report": "api.report",
    "pick": "api.pick",
    "Picked": "comparing.picked",
    "compare": "api.compare",
    "export": "api.export",
    "Comparison": "comparing.comparison",
    "Difference": "comparing.pairing",
    "Exported": "exporting.exported",
    "Result": "result",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'nameprobe' has no attribute {name!r}")
    return getattr(import_module(f"nameprobe.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
