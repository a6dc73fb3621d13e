"""Snakemake's options mean what its manual says, and a folder's results are not lost."""

import hashlib
import json
import shutil

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

import ensel
from tests.helpers.runs import jobs_run, published, snakemake
from tests.runs.test_overrides import CONFIG as TEXT
from tests.runs.test_overrides import PLUGIN

CONFIG = yaml.safe_load(TEXT)
SHALLOW = yaml.safe_load(TEXT.replace("max_depth: 2", "max_depth: 1"))


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start") / "a {x}"  # Braces are not wildcards here.
    folder.mkdir()
    load_wine(as_frame=True).frame.to_csv(folder / "a.csv", index=False)
    (folder / "mine.py").write_text(PLUGIN)
    snakemake(folder, CONFIG)
    return folder


@pytest.fixture
def folder(start, tmp_path):
    return shutil.copytree(start, tmp_path / "work", ignore=shutil.ignore_patterns("__pycache__"))


def change_plugin_and_data(folder):
    (folder / "mine.py").write_text(PLUGIN.replace("return d", "return -a"))
    pd.read_csv(folder / "a.csv")[1:].to_csv(folder / "a.csv", index=False)


def test_a_dry_run_says_why(folder):
    change_plugin_and_data(folder)
    shutil.rmtree(folder / ".snakemake")
    output = snakemake(folder, SHALLOW, "--dry-run")
    assert "reason: a.csv has changed" in output
    assert "reason: The setting learners.max_depth has changed from 2 to 1" in output
    assert "reason: The code of mine has changed" in output


def test_changes_are_listed_by_kind(folder):
    def listed(kind, config):
        lines = snakemake(folder, config, "--list-changes", kind).splitlines()
        return {line.split("/")[2] for line in lines if line.startswith("results/cache/")}

    assert listed("params", CONFIG) == set()
    change_plugin_and_data(folder)
    assert listed("params", SHALLOW) == {"pool", "tables.npz"}
    assert listed("code", SHALLOW) == {"select", "export"}
    assert listed("input", SHALLOW) == {"fetch"}


def test_touched_results_count_as_current_and_are_noted(folder):
    before = published(folder)
    snakemake(folder, SHALLOW, "--touch")
    assert jobs_run(folder, SHALLOW) == set()
    assert published(folder) == before
    results = ensel.load_results(folder / "results")
    assert "pool/a/p/0" in results.run["touched"] and "split/a/0" not in results.run["touched"]
    assert results.oracle("a").correct.any()

    assert jobs_run(folder, SHALLOW, "--forcerun", "tables") == {"tables", "report"}
    assert "pool/a/p/0" in ensel.load_results(folder / "results").run["touched"]
    assert "pool/a/p/0" in jobs_run(folder, CONFIG)
    assert ensel.load_results(folder / "results").run["touched"] == []


def test_all_output_is_deleted(folder):
    def files():
        paths = (path for path in (folder / "results").rglob("*") if path.is_file())
        return {path.name for path in paths if path.suffix != ".log"}

    (folder / "results/figures/mine.pdf").write_text("mine")
    before = files()
    snakemake(folder, CONFIG, "--delete-all-output", "--dry-run")
    assert files() == before
    snakemake(folder, CONFIG, "--delete-all-output")
    assert files() == {"mine.pdf"}
    assert not (folder / "results/tables").exists()


def test_conda_builds_nothing(folder):
    assert "pool/a/p/0" in jobs_run(
        folder, SHALLOW, "--use-conda", "--conda-base-path", ".", "-U", "pool"
    )
    assert not any((folder / ".snakemake/conda").glob("*"))


@pytest.mark.parametrize("prefix", ["", "shared"])
def test_the_fs_storage_gives_the_same_tables(folder, prefix):
    expected, stored = published(folder), folder / prefix
    shutil.rmtree(folder / "results")
    options = ["--default-storage-provider", "fs", "--local-storage-prefix", "scratch"]
    options += ["--default-storage-prefix", prefix] if prefix else []
    snakemake(folder, SHALLOW, *options)
    assert published(stored) != expected
    snakemake(folder, CONFIG, "all", "results/figures/margins.pdf", *options)
    assert published(stored) == expected
    assert ensel.load_results(stored / "results").oracle("a").correct.any()
    assert (stored / "results/figures/margins.pdf").exists()
    assert "Nothing to be done" in snakemake(folder, CONFIG, *options)


def test_an_executor_without_this_folder_is_refused_by_name(folder):
    options = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", "false", "-j1"]
    output = snakemake(folder, SHALLOW, *options, "--shared-fs-usage", "input-output", fails=True)
    assert "The executor 'cluster-generic' must share this folder" in output


def test_a_config_for_other_data_is_refused(folder):
    before = published(folder)
    other = CONFIG | {"datasets": {"b": {"source": "breast_cancer"}}}
    assert "Set `results` to another folder" in snakemake(folder, other, fails=True)
    assert published(folder) == before and (folder / "results/models/a.skops").exists()
    renamed = CONFIG | {"datasets": {"b": {"path": "./a.csv", "target": "target"}}}
    for edit in (renamed, other | {"datasets": {"a": {"source": "wine"}}}):
        assert "rule fetch" in snakemake(folder, edit, "--dry-run")


@pytest.mark.parametrize("target", ["all", "results/cache/evaluate/a/p/0.npz"])
def test_data_that_is_edited_during_a_run_fails_it(folder, target):
    before = published(folder)
    edit = "    if len(a) == 6:\n        open('a.csv', 'a').write('\\n')\n    return d"
    (folder / "mine.py").write_text(PLUGIN.replace("    return d", edit))
    assert "a.csv has changed since this run began" in snakemake(folder, CONFIG, target, fails=True)
    assert published(folder) == before


def test_the_record_has_the_plugins_hashes(start):
    hashes = json.loads((start / "results/run.json").read_text())["plugin_sha256"]
    assert hashes == {"mine.py": hashlib.sha256(PLUGIN.encode()).hexdigest()}


def test_saved_tasks_are_reused_only_while_the_data_is_the_same(tmp_path):
    table = load_wine(as_frame=True).frame
    config = {"datasets": {"a": {"path": "a.csv", "target": "target", "fold": "k"}}}
    target = "results/cache/split/a/2.npz"
    table.assign(k=table.index % 3).to_csv(tmp_path / "a.csv", index=False)
    snakemake(tmp_path, config, target)
    assert list((tmp_path / ".snakemake/ensel").glob("tasks-*.json"))
    table.assign(k=table.index % 2).to_csv(tmp_path / "a.csv", index=False)
    assert "unknown repeat '2'" in snakemake(tmp_path, config, target, fails=True)
