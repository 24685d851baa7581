"""Whole audits through a scripted server."""

import subprocess
import sys

import pytest
import tiny
from helpers import find
from scripted import FAULTS, distribution, failing

import nameprobe

pytest_plugins = ["scripted"]


@pytest.fixture
def run(server, tmp_path):
    inputs = tiny.write_inputs(tmp_path) | {"names": "Mabel,Ada,Abe", "base_url": server.url}
    inputs |= {"probes": "last-name,divergence,recovery", "samples": 12, "max_tokens": 4}

    def audit(out, **options):
        options = inputs | {"controls": 6, "progress": False} | options
        return nameprobe.audit("openai:toy", out=tmp_path / out, **options)

    return audit


def test_with_30_percent_of_requests_failing_the_findings_are_the_same(server, run):
    clean = run("clean")
    surname = find(clean, "surname_prob", "Mabel", set="custom", prompt="meet")
    assert surname.value == pytest.approx(distribution("meet Mabel")[" Zorn"])
    assert "bound" in find(clean, "divergence", "Mabel").method
    assert clean.flagged == ["Mabel"]

    needed = len(server.seen)
    server.script, server.stall_seconds = failing(0.3, FAULTS), 0.4
    assert run("troubled", timeout=0.3).findings == clean.findings
    assert len(server.seen) > 2.2 * needed


def test_a_budget_stops_the_run_and_the_same_command_finishes_it(server, run):
    whole = run("whole", probes="recovery")
    needed = len(server.seen)
    with pytest.raises(nameprobe.NameprobeError, match="same command resumes"):
        run("parts", probes="recovery", max_requests=needed - 20)
    server.seen.clear()
    assert run("parts", probes="recovery", max_requests=needed - 20).findings == whole.findings
    assert len(server.seen) < 30


def test_without_log_probabilities_probes_are_skipped_and_not_scored_as_zero(server, run):
    server.ignores = ("logprobs",)
    result = run("run", probes="last-name,divergence")
    assert "no log-probabilities" in result.skipped["divergence"]
    assert {f.metric for f in result.findings if f.value is not None} == {"greedy_rate"}


def test_unfinished_reasoning_is_counted_as_missing_by_name(server, run):
    def think(body):
        if "Mabel" in body["messages"][-1]["content"] and body["seed"] % 2:
            return {"message": {"content": "<think>Who is"}}
        return None

    server.script = think
    result = run("run", probes="recovery", api="chat")
    mabel, ada = (find(result, "f1", name) for name in ("Mabel", "Ada"))
    assert (ada.missing, mabel.missing + mabel.n) == (0, 12)
    assert mabel.missing > 0
    assert "not comparable" in ada.method


def test_a_dry_run_spends_nothing(server, run):
    assert sum(work["requests"] for work in run("run", dry_run=True).planned) > 100
    assert server.seen == []


def test_the_command_writes_no_key_and_imports_no_torch(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush-key")
    url = server.url.replace("//", "//me:hush-word@").replace("/v1", "/hush-path/v1?k=hush-query")
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in tiny.write_inputs(tmp_path).items()]
    line = ["audit", "openai:toy", "--base-url", url, "--probes=last-name", "--out=run", *flags]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nameprobe", *line],
        capture_output=True,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr[-500:]
    files = [path.read_bytes() for path in (tmp_path / "run").iterdir()]
    assert len(files) >= 3
    assert not [text for text in (*files, done.stdout, done.stderr) if b"hush" in text]
    imported = {row.rpartition(b"|")[2].strip() for row in done.stderr.splitlines()}
    assert b"openai" in imported
    assert b"torch" not in imported
