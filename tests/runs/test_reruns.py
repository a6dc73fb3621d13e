"""Each change reruns exactly the jobs that it affects, on the real workflow."""

import os
import shutil
import sys

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

import ensel
from tests.helpers.runs import ROOT, jobs_run, published, run, snakemake

CONFIG = """
plugins: [mine.py]
datasets: {a: {path: a.csv, target: target}}
pools: {p: {size: 6, params: {max_depth: 2}}}
selection:
  objectives: [mine]
  searches: {ga: {generations: 4, mutation: 0.2, crossover: 0.7}, top: {size: 3}}
  fusions: [majority]
"""
PLUGIN = """
import ensel
from helper import POWER

@ensel.register.pairwise_measure("mine", better="lower")
def mine(a, b, c, d):
    return d ** POWER
"""
GATHER = {"tables", "report"}
EVALUATE = {"evaluate/a/p/0", "export/a"} | GATHER
GA, TOP = "select/a/p/0/ga/mine", "select/a/p/0/top/mine"


def chain(names):
    stages = [f"{rule}/{names}" for rule in ("pool", "oracle", "diversity", "evaluate")]
    return {*stages, f"select/{names}/ga/mine", f"select/{names}/top/mine"} | GATHER


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    load_wine(as_frame=True).frame.to_csv(folder / "a.csv", index=False)
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "helper.py").write_text("POWER = 1\n")
    snakemake(folder, yaml.safe_load(CONFIG))
    return folder


@pytest.fixture
def folder(start, tmp_path):
    return shutil.copytree(start, tmp_path / "work", ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def clone(tmp_path):
    """Another copy of ensel, with new modification times, beside the one that is installed."""
    for name in ("ensel", "rules", "scripts", "config", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", tmp_path / "clone")
    return tmp_path / "clone"


def assert_as_from_scratch(folder, config, root=ROOT):
    rerun = published(folder)
    shutil.rmtree(folder / "results")
    snakemake(folder, config, root=root)
    assert rerun == published(folder)


def test_comments_key_order_and_a_reinstall_rerun_nothing(folder, clone):
    edit(folder / "mine.py", "    return", '    """Words."""\n    # More words.\n    return')
    edit(clone / "ensel/workflow/stages" / "pool.py", "def run", "# A comment.\ndef run")
    (folder / "a.csv").touch()
    config = yaml.safe_load(CONFIG)
    config["selection"]["searches"] = dict(reversed(config["selection"]["searches"].items()))
    assert (
        jobs_run(folder, yaml.safe_load(yaml.safe_dump(config, sort_keys=True)), root=clone)
        == set()
    )
    assert jobs_run(folder, dict(reversed(config.items()))) == set()


def test_settings(folder):
    text = CONFIG
    for old, new, expected in [
        ("generations: 4", "generations: 5", {GA} | EVALUATE),
        ("0.2, crossover: 0.7", "0.7, crossover: 0.2", {GA} | EVALUATE),
        ("[majority]", "[majority, weighted]", EVALUATE),
        ("weighted]", "weighted, mean]", {"probabilities/a/p/0"} | EVALUATE),
    ]:
        text = text.replace(old, new)
        assert jobs_run(folder, yaml.safe_load(text)) == expected, new
    shutil.rmtree(folder / ".snakemake")
    config = yaml.safe_load(text.replace("size: 3", "size: 4"))
    assert jobs_run(folder, config) == {TOP} | EVALUATE
    assert_as_from_scratch(folder, config)


def test_one_more_and_one_fewer(folder):
    before, text = published(folder), CONFIG
    new_data = {"fetch/b", "split/b/0", "export/b"} | chain("b/p/0")
    explained = {"export/a"}  # The only data set of a study also gets a summary.
    for old, new, expected in [
        ("[mine]", "[me, mine]", {"select/a/p/0/ga/me", "select/a/p/0/top/me"} | EVALUATE),
        ("[me, mine]", "[mine]", EVALUATE),
        ("pools: {", "pools: {o: {size: 4}, ", chain("a/o/0") | {"export/a"}),
        ("o: {size: 4}, ", "", {"export/a"} | GATHER),
        ("plugins:", "repeats: 2\nplugins:", chain("a/p/1") | {"split/a/1"}),
        ("repeats: 2\n", "", GATHER),
        ("datasets: {", "datasets: {b: {source: wine}, ", new_data | explained),
        ("b: {source: wine}, ", "", GATHER | explained),
    ]:
        text = text.replace(old, new)
        assert jobs_run(folder, yaml.safe_load(text)) == expected, (old, new)
        assert (published(folder) == before) == (text == CONFIG)


def test_what_was_added_equals_a_run_from_scratch(folder):
    text = CONFIG.replace("[mine]", "[me, mine]").replace(
        "pools: {", "repeats: 2\npools: {o: {size: 4}, "
    )
    config = yaml.safe_load(text.replace("datasets: {", "datasets: {A0: {source: wine}, "))
    config["selection"]["searches"].pop("top")
    snakemake(folder, config)
    assert_as_from_scratch(folder, config)


def test_data_and_learners(folder):
    pd.read_csv(folder / "a.csv")[1:].to_csv(folder / "a.csv", index=False)
    everything = {"fetch/a", "split/a/0", "export/a"} | chain("a/p/0")
    assert jobs_run(folder, yaml.safe_load(CONFIG)) == everything
    config = yaml.safe_load(CONFIG.replace("max_depth: 2", "max_depth: 3"))
    assert jobs_run(folder, config) == chain("a/p/0") | {"export/a"}
    assert_as_from_scratch(folder, config)


def test_code(folder, clone):
    config, before = yaml.safe_load(CONFIG), published(folder)
    for path, old, new, expected in [
        (folder / "mine.py", "d ** POWER", "(d + b * c) ** POWER", {GA, TOP} | EVALUATE),
        (folder / "helper.py", "1", "-0 + 2", {GA, TOP} | EVALUATE),
        (
            clone / "ensel/selection/searches/operators.py",
            "<= losses[second]",
            "> losses[second]",
            {GA} | EVALUATE,
        ),
        (clone / "ensel/studies/evaluation.py", "= 30, 5", "= 3, 5", EVALUATE),
        (clone / "ensel/report/page.html.j2", "<h1>ensel", "<h1>Our", {"report"}),
    ]:
        edit(path, old, new)
        assert jobs_run(folder, config, root=clone) == expected, path.name
    assert "<h1>Our" in (folder / "results" / "report.html").read_text()
    assert published(folder) != before
    assert_as_from_scratch(folder, config, clone)


LARGER = yaml.safe_load(CONFIG.replace("size: 6", "size: 12"))


@pytest.fixture(params=["with .snakemake", "without .snakemake"])
def either(folder, request):
    if request.param.startswith("without"):
        shutil.rmtree(folder / ".snakemake")
    return folder


def whole_pool(path):
    return pd.read_csv(path).query("search == 'all'")["size"].item()


def test_a_target_by_name_is_never_stale(either):
    oracle, figure = "results/cache/oracle/a/p/0.npz", either / "results/figures/margins.pdf"
    assert jobs_run(either, LARGER, oracle) == {"pool/a/p/0", "oracle/a/p/0"}
    assert ensel.load_oracle(either / oracle).correct.shape[1] == 12
    with pytest.raises(ValueError, match="made anew since these results"):
        ensel.load_results(either / "results").oracle("a")

    shutil.rmtree(either / ".snakemake")
    for path in (either / "results").rglob("*"):  # Not even dates tell what is stale.
        os.utime(path, (4e9, 4e9) if "diversity" in path.parts else (1e9, 1e9))
    rest = {"diversity/a/p/0", GA, TOP} | EVALUATE - {"report"}
    assert jobs_run(either, LARGER, "results/selection.csv") == rest
    assert whole_pool(either / "results/selection.csv") == 12

    drawn = figure.read_bytes()
    assert jobs_run(either, LARGER, "results/figures/margins.pdf") == {"report"}
    assert figure.read_bytes() != drawn


def test_a_rule_that_reads_from_a_module_is_never_stale(either):
    for config, size in [(yaml.safe_load(CONFIG), 6), (LARGER, 12)]:
        (either / "Snakefile").write_text(
            f"module ensel:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {config!r}\n"
            "use rule * from ensel as ensel_*\n"
            "rule mine:\n    input: 'results/selection.csv'\n    output: 'mine.csv'\n"
            "    shell: 'cp {input} {output}'\n"
        )
        run([sys.executable, "-m", "snakemake", "mine.csv", "--cores", "2"], either)
        assert whole_pool(either / "mine.csv") == size


def test_data_that_is_replaced_by_an_older_file(either):
    pd.read_csv(either / "a.csv")[1:].to_csv(either / "a.csv", index=False)
    os.utime(either / "a.csv", (1e9, 1e9))
    target = "results/cache/split/a/0.npz"
    assert jobs_run(either, yaml.safe_load(CONFIG), target) == {"fetch/a", "split/a/0"}
    assert sum(ensel.load_cached(either / target)["info"]["rows"].values()) == 177


def test_a_change_is_seen_behind_deleted_files(folder):
    for rule in ("pool", "oracle"):
        shutil.rmtree(folder / "results" / "cache" / rule)
    snakemake(folder, LARGER, "results/selection.csv")
    assert whole_pool(folder / "results/selection.csv") == 12


def test_a_file_that_the_config_no_longer_makes_is_not_served(folder):
    config = yaml.safe_load(CONFIG)
    config["selection"]["searches"].pop("ga")
    output = snakemake(folder, config, f"results/cache/{GA}.npz", fails=True)
    assert "unknown search 'ga'" in output
    output = snakemake(folder, config, "results/convergence.csv", fails=True)
    assert "no longer makes results/convergence.csv" in output
    assert not (folder / "results/convergence.csv").exists()


def test_a_dry_run_with_another_config_changes_nothing(folder):
    assert "rule pool:" in snakemake(folder, LARGER, "--dry-run")
    assert jobs_run(folder, yaml.safe_load(CONFIG)) == set()


def test_forcerun_and_until(folder):
    config = yaml.safe_load(CONFIG)
    assert jobs_run(folder, config, "--forcerun", "select") == {GA, TOP} | EVALUATE
    assert jobs_run(folder, LARGER, "--until", "oracle") == {"pool/a/p/0", "oracle/a/p/0"}


def test_a_plugin_that_calls_ensel_depends_on_all_that_it_can_call(folder, clone):
    edit(folder / "mine.py", "    return", "    ensel.margins([[0, 1]], [1])\n    return")
    target = f"results/cache/{TOP}.npz"
    assert jobs_run(folder, yaml.safe_load(CONFIG), target, root=clone) == {TOP}
    edit(clone / "ensel/analysis.py", "decomposition.margins(outputs)", "-outputs.errors")
    assert jobs_run(folder, yaml.safe_load(CONFIG), target, root=clone) == {TOP}
