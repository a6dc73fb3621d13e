import re
import sys

import pytest
import yaml

from tests.helpers.runs import ROOT, published, run, snakemake

STUDY = {
    "plugins": ["config/plugins/ochiai.py"],
    "datasets": {"wine": {}},
    "pools": {"p": {"size": 8}},
    "correlation": {"objectives": ["ochiai"], "replications": 2},
    "selection": {"objectives": ["mve", "compound_ochiai"], "searches": {"ga": {"generations": 9}}},
}


def through(profile, folder, *options, wrapper=()):
    """Run the study on a cluster, and check it against a local run."""
    for name in ("local", "cluster"):
        (folder / name).mkdir()
        (folder / name / "ensel.yaml").write_text(yaml.safe_dump(STUDY))
    line = [*wrapper, sys.executable, "-m", "ensel", "run", "--profile", profile, *options]
    output = run(line, folder / "cluster")
    snakemake(folder / "local", STUDY, "--profile", str(ROOT / "config" / "profiles" / "local"))
    assert published(folder / "cluster") == published(folder / "local") != {}
    return output


@pytest.mark.slurm
def test_slurm_gives_the_same_tables_in_few_submissions(tmp_path):
    options = ["--default-resources", "slurm_partition=main", "--retries", "0"]
    output = through("slurm", tmp_path, *options, wrapper=[ROOT / "tests/slurm/sandbox.sh"])
    assert 0 < len(re.findall("submitted with SLURM jobid", output)) <= 4


QSUB = """#!/bin/bash
cd {folder}; echo "$@" >>submitted; job=$(wc -l <submitted)
if grep -q "$KILL" "${{@: -1}}" && mkdir killed 2>/dev/null; then echo 271 >exit.$job
else bash "${{@: -1}}" &>/dev/null; echo $? >exit.$job; fi
echo $job
"""
QSTAT = """#!/bin/bash
printf '    job_state = F\\n    Exit_status = %s\\n' $(cat {folder}/exit.$3)
"""
GENERIC = ["--seconds-between-status-checks", "1"]


@pytest.fixture
def submitted(tmp_path, monkeypatch):
    """A stand-in for PBS, which kills the first job whose script holds $KILL."""
    for name, script in [("qsub", QSUB), ("qstat", QSTAT)]:
        (tmp_path / name).write_text(script.format(folder=tmp_path))
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("KILL", "no such job")
    return tmp_path / "submitted"


def test_the_generic_profile_retries_a_killed_job_with_more_memory(submitted, monkeypatch):
    monkeypatch.setenv("KILL", "rule.: .export")
    through("generic", submitted.parent, *GENERIC)
    asked = re.findall(r"ncpus=\d:mem=(\d+)mb -l walltime=\d+:00 .*export", submitted.read_text())
    assert int(asked[1]) == pytest.approx(2 * int(asked[0]), abs=1)


def test_a_data_set_that_fails_on_a_cluster_costs_no_other_its_work(submitted):
    folder = submitted.parent
    config = {"datasets": {"wine": {}, "bad": {"source": "wine", "subspace": 99}}}
    (folder / "ensel.yaml").write_text(yaml.safe_dump(config | {"pools": {"p": {"size": 4}}}))
    line = [sys.executable, "-m", "ensel", "run"]
    output = run([*line, "--profile", "generic", *GENERIC, "--retries", "0"], folder, fails=True)
    assert "pool failed for data set 'bad', pool 'p', repeat 0: features is 99" in output
    before = (folder / "results/cache/export/wine.npz").stat().st_mtime_ns
    assert "wine: use" in run([*line, "--config", "partial=true"], folder)
    assert (folder / "results/cache/export/wine.npz").stat().st_mtime_ns == before
