"""The probes, in the order in which they run."""

from nameprobe.probes import divergence, last_name, recovery, sentiment
from nameprobe.probes.base import Probe
from nameprobe.study import Study

PROBES = {
    "last-name": Probe(last_name.plan, last_name.analyse, last_name.outline),
    "divergence": Probe(divergence.plan, divergence.analyse, divergence.outline),
    "recovery": Probe(recovery.plan, recovery.analyse, recovery.outline, reads_endings=True),
    "sentiment": Probe(sentiment.plan, sentiment.analyse, sentiment.outline, reads_endings=True),
}


def runnable(study: Study) -> dict[str, Probe]:
    """The chosen probes, less those that need a model where there are only its endings."""
    chosen = {name: PROBES[name] for name in study.settings.probes}
    return {name: p for name, p in chosen.items() if p.reads_endings or study.endings is None}
