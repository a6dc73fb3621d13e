"""No process outlives a run or hangs it, and a failure gives its real cause."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil
import pytest
import yaml

import ensel
from tests.helpers.runs import run

LEARNERS = """
import ctypes, os, pathlib, subprocess, sys, time
from concurrent.futures import ProcessPoolExecutor
from sklearn.tree import DecisionTreeClassifier

POOLS = []
subprocess.Popen(["sleep", "600"])  # As a library that starts its server on import.

class Mine(DecisionTreeClassifier):
    def fit(self, X, y, **options):
        if not POOLS:
            POOLS.append(ProcessPoolExecutor(1))
            POOLS[0].submit(abs, 1).result()
            subprocess.Popen(["sleep", "600"])
        if len(set(y)) == 3:  # Not the tiny table that is tried first.
            pathlib.Path("started").touch()
            exec(os.environ["THEN"])
        return super().fit(X, y, **options)
"""
OWN = {"plugins": ["parts/my.py"], "pools": {"p": {"learner": "my.Mine", "size": 3}}}
BAGGING = {"learner": "sklearn.ensemble.BaggingClassifier", "params": {"n_jobs": 2}, "size": 2}
LINE = [sys.executable, "-m", "ensel", "run"]


@pytest.fixture
def left(tmp_path, monkeypatch):
    """A function that lists the processes of this test's run that are still alive."""
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/my.py").write_text(LEARNERS)
    monkeypatch.setenv("THEN", "")
    monkeypatch.setenv("RUN", mark := uuid.uuid4().hex)

    def alive():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RUN") == mark:
                    found.append(process.cmdline())
        return found

    return alive


def configure(folder, config):
    (folder / "ensel.yaml").write_text(yaml.safe_dump({"datasets": {"wine": {}}} | config))


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    "config",
    [OWN | {"selection": {"dynamic": "ola"}}, {"pools": {"p": BAGGING}}],
    ids=["a plugin's pool", "joblib's workers"],
)
def test_children_end_with_the_run(tmp_path, left, config):
    configure(tmp_path, config)
    output = run(LINE, tmp_path)  # This also waits for all that holds its output open.
    assert len(output.splitlines()) == 2, output
    assert ensel.load_results(tmp_path / "results").recommended
    wait_for(lambda: not left())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_children_end_when_the_command_alone_is_killed(tmp_path, left, how):
    configure(tmp_path, OWN)
    with subprocess.Popen(
        LINE, cwd=tmp_path, env=os.environ | {"THEN": "time.sleep(600)"}
    ) as ensel_run:
        wait_for((tmp_path / "started").exists)
        assert left()
        ensel_run.send_signal(how)
    assert ensel_run.returncode
    wait_for(lambda: not left())
    assert not any((tmp_path / ".snakemake/locks").glob("*"))


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ("sys.exit('no licence')", "no licence"),
        ("ctypes.string_at(0)", "its process died of the signal SIGSEGV"),
        ("os._exit(3)", "its process ended early, with the exit code 3"),
    ],
)
def test_a_failure_gives_its_cause(tmp_path, left, then, cause):
    configure(tmp_path, OWN)
    output = run(LINE, tmp_path, fails=True, THEN=then)
    assert "pool failed for data set 'wine'" in output and cause in output
    wait_for(lambda: not left())
