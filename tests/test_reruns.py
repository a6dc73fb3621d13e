"""Each change reruns exactly the jobs that it affects, on the real workflow."""

import shutil

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

from tests.workflow import ROOT, jobs_run, published, snakemake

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
GATHER = {"tables/all", "report/all"}
EVALUATE = {"evaluate/a.p.0", "export/a"} | GATHER
GA, TOP = "select/a.p.0.ga.mine", "select/a.p.0.top.mine"


def chain(names):
    stages = [f"{rule}/{names}" for rule in ("pool", "oracle", "diversity", "evaluate")]
    return {*stages, f"select/{names}.ga.mine", f"select/{names}.top.mine"} | GATHER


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
    for name in ("ensel", "rules", "scripts", "config"):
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
    assert jobs_run(folder, yaml.safe_load(yaml.safe_dump(config, sort_keys=True)), clone) == set()
    assert jobs_run(folder, dict(reversed(config.items()))) == set()


def test_settings(folder):
    text = CONFIG
    for old, new, expected in [
        ("generations: 4", "generations: 5", {GA} | EVALUATE),
        ("0.2, crossover: 0.7", "0.7, crossover: 0.2", {GA} | EVALUATE),
        ("[majority]", "[majority, weighted]", EVALUATE),
        ("weighted]", "weighted, mean]", {"probabilities/a.p.0"} | EVALUATE),
    ]:
        text = text.replace(old, new)
        assert jobs_run(folder, yaml.safe_load(text)) == expected, new
    shutil.rmtree(folder / ".snakemake")
    config = yaml.safe_load(text.replace("size: 3", "size: 4"))
    assert jobs_run(folder, config) == {TOP} | EVALUATE
    assert_as_from_scratch(folder, config)


def test_one_more_and_one_fewer(folder):
    before, text = published(folder), CONFIG
    new_data = {"fetch/b", "split/b.0", "export/b"} | chain("b.p.0")
    for old, new, expected in [
        ("[mine]", "[me, mine]", {"select/a.p.0.ga.me", "select/a.p.0.top.me"} | EVALUATE),
        ("[me, mine]", "[mine]", EVALUATE),
        ("pools: {", "pools: {o: {size: 4}, ", chain("a.o.0") | {"export/a"}),
        ("o: {size: 4}, ", "", {"export/a"} | GATHER),
        ("plugins:", "repeats: 2\nplugins:", chain("a.p.1") | {"split/a.1"}),
        ("repeats: 2\n", "", GATHER),
        ("datasets: {", "datasets: {b: {source: wine}, ", new_data),
        ("b: {source: wine}, ", "", GATHER),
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
    everything = {"fetch/a", "split/a.0", "export/a"} | chain("a.p.0")
    assert jobs_run(folder, yaml.safe_load(CONFIG)) == everything
    config = yaml.safe_load(CONFIG.replace("max_depth: 2", "max_depth: 3"))
    assert jobs_run(folder, config) == chain("a.p.0") | {"export/a"}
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
        (clone / "ensel/report/page.html.j2", "<h1>ensel", "<h1>Our", {"report/all"}),
    ]:
        edit(path, old, new)
        assert jobs_run(folder, config, clone) == expected, path.name
    assert "<h1>Our" in (folder / "results" / "report.html").read_text()
    assert published(folder) != before
    assert_as_from_scratch(folder, config, clone)
