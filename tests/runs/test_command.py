"""``ensel run``: what it says, and what it never overwrites."""

import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest
import yaml
from sklearn.datasets import load_wine

import ensel
from tests.helpers.runs import published, run
from tests.test_stored import RELEASE

ENSEL = [sys.executable, "-m", "ensel"]
SMALL = {"datasets": {"wine": {}}, "pools": {"p": {"size": 5}}}


def ensel_run(folder, config, *options, fails=False):
    (folder / "ensel.yaml").write_text(yaml.safe_dump(config))
    return run([*ENSEL, "run", *options], folder, fails)


def test_it_ends_with_the_answer_and_shows_no_job_log(tmp_path):
    (tmp_path / "work").mkdir()
    lines = ensel_run(tmp_path, SMALL, "--directory", "work").splitlines()
    row = ensel.load_results(tmp_path / "work/results").recommended["wine"]
    assert len(lines) == 2
    assert lines[0].startswith(f"wine: use {row['size']} member")
    assert f"accuracy {row['test_score']:.4f}" in lines[0]
    assert lines[1] == "The report is in work/results/report.html"
    assert ensel_run(tmp_path, SMALL, "--directory", "work").splitlines()[1:] == lines
    assert "report is in" not in ensel_run(tmp_path, SMALL, "-d", "work", "--rulegraph")
    assert "report is in" not in ensel_run(
        tmp_path, SMALL | {"seed": 1}, "-d", "work", "-U", "pool"
    )


def test_a_terminal_gets_a_progress_bar(tmp_path):
    (tmp_path / "ensel.yaml").write_text(yaml.safe_dump(SMALL))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*ENSEL, "run"], cwd=tmp_path, stderr=terminal, check=True)
    assert b"/11 [" in os.read(screen, 10_000)


DYING = """
import os, ensel

@ensel.register.source("dying")
def dying():
    os.kill(os.getpid(), 9)
"""


def test_a_failure_names_the_data_set_the_stage_and_the_cause(tmp_path):
    (tmp_path / "bad.csv").write_text("a,y\n1,0\n2\n")
    (tmp_path / "dying.py").write_text(DYING)
    datasets = {"my data": {"path": "bad.csv", "target": "y"}, "dying": {}, "wine": {}}
    config = SMALL | {"datasets": datasets, "plugins": ["dying.py"]}
    output = ensel_run(tmp_path, config, "--keep-going", fails=True)
    assert output.count("fetch failed for data set 'my data': bad.csv: row 3") == 1
    assert "fetch failed for data set 'dying': its process was killed" in output
    assert len(output.split("\n")) < 9, output
    assert (tmp_path / "results/cache/export/wine.npz").exists()


def test_a_missing_data_file_stops_the_run_before_any_job(tmp_path):
    config = {"datasets": {"wine": {}, "w": {"path": "a.csv", "target": "y"}}}
    assert "datasets.w: there is no file a.csv" in ensel_run(tmp_path, config, fails=True)
    assert not (tmp_path / "results").exists()


def test_configs_from_init_keep_each_others_models(tmp_path):
    for name in ("churn", "fraud"):
        load_wine(as_frame=True).frame.to_csv(tmp_path / f"{name}.csv", index=False)
        run([*ENSEL, "init", f"{name}.csv", "--target", "target", "-o", f"{name}.yaml"], tmp_path)
        run([*ENSEL, "run", f"{name}.yaml", f"results/{name}/models/{name}.skops"], tmp_path)
    assert len(list(tmp_path.glob("results/*/models/*.skops"))) == 2


@pytest.mark.parametrize("is_input", [False, True])
def test_a_users_file_among_the_results_is_not_replaced(tmp_path, is_input):
    (tmp_path / "results").mkdir()
    load_wine(as_frame=True).frame.to_csv(path := tmp_path / "results/comparison.csv", index=False)
    content = path.read_bytes()
    own = {"datasets": {"w": {"path": "results/comparison.csv", "target": "target"}}}
    output = ensel_run(tmp_path, SMALL | own if is_input else SMALL, fails=True)
    assert "results/comparison.csv is" in output
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], content)


def test_a_released_folder_is_taken_over_but_for_the_users_changes(tmp_path):
    folder = shutil.copytree(RELEASE, tmp_path / "copy")
    config = yaml.safe_load((folder / "ensel.yaml").read_text())
    (mine := folder / "results/figures/mine.pdf").write_text("mine")
    ensel_run(folder, config)
    added = {"scores.csv", "comparison_by_pool.csv", "members.csv", "importances.csv"}
    assert published(folder).keys() == {*published(RELEASE), *added}

    (edited := folder / "results/correlation.csv").write_text("my notes")
    assert "correlation.csv is not as ensel wrote it" in ensel_run(folder, config, fails=True)
    del config["correlation"]
    ensel_run(folder, config)
    assert (mine.read_text(), edited.read_text()) == ("mine", "my notes")
    assert not [*folder.glob("results/objective_corr*"), *folder.glob("results/*/*correlation*")]
