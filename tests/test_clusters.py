import re
import sys

import pytest
import yaml

from tests.workflow import ROOT, published, run, snakemake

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


def test_the_generic_profile(tmp_path, monkeypatch):
    (qsub := tmp_path / "qsub").write_text(
        f'#!/bin/bash\necho "$@" >>{tmp_path}/submitted\nbash "${{@: -1}}" &>/dev/null\necho 1\n'
    )
    qsub.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    through("generic", tmp_path, "--seconds-between-status-checks", "1")
    assert re.search(r"ncpus=\d:mem=\d+mb -l walltime=\d+:00", (tmp_path / "submitted").read_text())
