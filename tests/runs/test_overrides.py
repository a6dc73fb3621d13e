"""A stage reads its rule's inputs and writes its rule's output, whatever a user makes of them."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

import ensel
from tests.helpers.runs import ROOT, blocks, published, run, snakemake

CONFIG = """
plugins: [mine.py]
datasets: {a: {path: a.csv, target: target}}
pools: {p: {size: 6, params: {max_depth: 2}}}
selection: {objectives: [mine], searches: {top: {size: 3}}, fusions: [majority]}
"""
PLUGIN = """
import ensel

@ensel.register.pairwise_measure("mine", better="lower")
def mine(a, b, c, d):
    return d
"""
FILES = {
    "fetch": "results/cache/fetch/{dataset}.npz",
    "split": "results/cache/split/{dataset}/{repeat}.npz",
    "pool": "results/cache/pool/{dataset}/{pool}/{repeat}.npz",
    "oracle": "results/cache/oracle/{dataset}/{pool}/{repeat}.npz",
    "diversity": "results/cache/diversity/{dataset}/{pool}/{repeat}.npz",
    "select": "results/cache/select/{dataset}/{pool}/{repeat}/top/mine.npz",
}
INPUTS = {
    "split": ["fetch"],
    "pool": ["fetch", "split"],
    "oracle": ["fetch", "split", "pool"],
    "diversity": ["oracle"],
    "select": ["oracle", "diversity"],
    "evaluate": ["oracle", "select"],
}


def override(rule, *names, **paths):
    paths = {name: FILES[name] for name in names} | paths
    inputs = ", ".join(f"{name}={path!r}" for name, path in paths.items())
    return f"use rule {rule} from ensel with:\n    input: {inputs}\n"


@pytest.fixture
def folder(tmp_path):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path


def as_module(folder, rules, *options, config=CONFIG, exclude="", fails=False):
    """Run ensel as a module. Return the rules whose jobs ran, or what a failure printed."""
    (folder / "Snakefile").write_text(
        f"module ensel:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        f"    config: {yaml.safe_load(config)!r}\nuse rule * from ensel {exclude}\n{rules}"
    )
    output = run([sys.executable, "-m", "snakemake", *options, "--cores", "2"], folder, fails)
    if fails:
        return output
    return {line.split()[-1][:-1] for line in output.splitlines() if "(Rule: " in line} - {"all"}


def test_every_change_reruns_as_usual_with_each_input_overridden(folder):
    rules = override("fetch", files="a.csv").replace("'a.csv'", "ancient('a.csv')")
    rules += "".join(override(rule, *names) for rule, names in INPUTS.items())
    from_select = {"select", "evaluate", "export", "tables", "report"}
    from_pool = {"pool", "oracle", "diversity"} | from_select
    assert as_module(folder, rules) == {"fetch", "split"} | from_pool
    assert as_module(folder, rules) == set()

    def forget():
        shutil.rmtree(folder / ".snakemake")

    config = CONFIG.replace("max_depth: 2", "max_depth: 1")
    assert as_module(folder, rules, config=config) == from_pool
    forget()
    (folder / "mine.py").write_text(PLUGIN.replace("return d", "return -a"))
    assert as_module(folder, rules, config=config) == from_select
    forget()
    pd.read_csv(folder / "a.csv")[1:].to_csv(folder / "a.csv", index=False)
    target = "results/cache/split/a/0.npz"
    assert as_module(folder, rules, target, config=config) == {"fetch", "split"}
    forget()
    assert as_module(folder, rules, config=config) == from_pool
    overridden = published(folder)
    shutil.rmtree(folder / "results")
    snakemake(folder, yaml.safe_load(config))
    assert published(folder) == overridden


def small_split(folder, step):
    rows = np.arange(178)
    splits = {"optimization": rows[1::4], "validation": [], "test": rows[3::4]}
    ensel.save_cached(folder / "small/a/0.npz", train=rows[::step], **splits)


def test_an_input_is_redirected(folder):
    rules = override("pool", "fetch", split="small/{dataset}/{repeat}.npz")
    pool = "results/cache/pool/a/p/0.npz"
    as_module(folder, "", pool)
    for step in (4, 8):
        small_split(folder, step)
        shutil.rmtree(folder / ".snakemake")
        assert as_module(folder, rules, pool) == {"pool"}
        assert ensel.load_cached(folder / pool)["trained_on"].tolist() == list(range(0, 178, step))
    small_split(folder, 1)
    assert "44 test rows stand in another split too" in as_module(folder, rules, pool, fails=True)


def test_a_data_file_and_an_output_are_redirected(folder):
    pd.read_csv(folder / "a.csv")[:150].to_csv(folder / "b.csv", index=False)
    rules = override("fetch", files="b.csv") + "    output: 'elsewhere/{dataset}.npz'\n"
    assert as_module(folder, rules, "elsewhere/a.npz") == {"fetch"}
    assert len(ensel.load_cached(folder / "elsewhere/a.npz")["y"]) == 150
    assert as_module(folder, rules, "elsewhere/a.npz") == set()


def test_an_override_that_lacks_an_input_stops_and_names_the_cure(folder):
    target = "results/cache/pool/a/p/0.npz"
    as_module(folder, "", target)
    output = as_module(folder, override("pool", "fetch"), target, fails=True)
    assert "give `split=` there too" in output
    rules = "use rule report from ensel with:\n    output: 'r.npz', 'r.html'\n"
    assert "moved only by `results`" in as_module(folder, rules, "r.html", fails=True)


def test_no_old_file_gets_past_an_ancient_input_or_an_excluded_rule(folder):
    target, deeper = "results/cache/oracle/a/p/0.npz", CONFIG.replace("depth: 2", "depth: 3")
    rules = override("oracle", "fetch", "split").rstrip() + f", pool=ancient({FILES['pool']!r})\n"
    as_module(folder, rules, target)
    output = as_module(folder, "", target, config=deeper, exclude="exclude pool", fails=True)
    assert "results/cache/pool/a/p/0.npz is out of date, and no rule makes it" in output
    assert as_module(folder, rules, target, config=deeper) == {"pool", "oracle"}


def test_no_old_file_gets_past_a_typing_error_or_another_spelling(folder):
    as_module(folder, "", "results/cache/oracle/a/p/0.npz")
    mine = "rule mine:\n    input: 'results/cache/pool/a/p/0.npz'\n    output: touch('mine')\n"
    rules = override("pool", "fetch", split="smal/{dataset}/{repeat}.npz") + mine
    assert "pool lacks its input smal/a/0.npz" in as_module(folder, rules, "mine", fails=True)
    rules = override("oracle", "fetch", "split", pool=str(folder / FILES["pool"]))
    assert "is results/cache/pool/a/p/0.npz. Write it" in as_module(folder, rules, fails=True)


def test_rows_that_a_pool_was_trained_on_are_not_tested(folder):
    small_split(folder, 2)
    rules = override("pool", "fetch", split="small/{dataset}/{repeat}.npz")
    as_module(folder, rules, "results/selection.csv")
    rows = ensel.load_results(folder / "results").oracle("a").predictions.index
    assert len(rows) and (rows % 2 == 1).all()
    assert as_module(
        folder, rules, "results/partial/run.json", config=f"{CONFIG}partial: true"
    ) == {"tables"}


OWN_SPLIT = """
rule mine:
    output: "results/cache/split/{dataset}/{repeat}.npz"
    shell: "cp small/{wildcards.dataset}/0.npz {output}"
"""


def test_an_excluded_stage_is_made_by_a_rule_of_ones_own_and_back(folder):
    def n_test():
        return len(ensel.load_results(folder / "results").oracle("a").y)

    as_module(folder, "")
    before = n_test()
    small_split(folder, 4)
    shutil.rmtree(folder / ".snakemake")
    assert {"mine", "pool"} <= as_module(folder, OWN_SPLIT, exclude="exclude split")
    assert n_test() == 44 != before
    assert as_module(folder, OWN_SPLIT, exclude="exclude split") == set()
    shutil.rmtree(folder / ".snakemake")
    assert "split" in as_module(folder, "")
    assert n_test() == before


def test_the_manuals_rule_replaces_a_stage(tmp_path):
    (tmp_path / "my_split.smk").write_text(blocks("docs/workflow.md", "python")[2])
    config = yaml.safe_load(blocks("docs/workflow.md", "yaml")[1])
    for every in (5, 4):
        snakemake(tmp_path, config | {"extra": {"every": every}})
        results = ensel.load_results(tmp_path / "results")
        assert results.oracle("wine").predictions.index.tolist() == list(range(0, 178, every))
        assert results.run["datasets"]["wine"]["rows"]["validation"] == 0
    assert list(results.run["plugin_sha256"]) == ["my_split.smk"]


BARE = """
rule bare_{rule}:
    input: "made/" + {path!r}
    output: {path!r}
    run:
        import ensel
        cached = ensel.load_cached(input[0])
        kept = {{name: cached[name] for name in cached if name.endswith({names!r})}}
        info = {{key: cached["info"][key] for key in {keys!r}}}
        ensel.save_cached(output[0], info=info, **kept)
"""


def test_the_documented_entries_are_enough(folder):
    as_module(folder, "")
    expected = (folder / "results/selection.csv").read_text()
    (folder / "made").mkdir()
    shutil.move(folder / "results", folder / "made")
    documented = {
        "fetch": (("content", "y"), ["classes"]),
        "pool": (("content", "trained_on"), []),
        "oracle": (("_labels", "_y", "_rows"), ["classes", "members"]),
    }
    rules = "".join(
        BARE.format(rule=rule, path=FILES[rule], names=names, keys=keys)
        for rule, (names, keys) in documented.items()
    )
    as_module(folder, rules, "--force-use-threads", exclude="exclude fetch, pool, oracle")
    assert (folder / "results/selection.csv").read_text() == expected
    model = ensel.load_model(folder / "results/models/a.skops")
    data = load_wine(as_frame=True)
    assert model.score(data.data, data.target) > 0.8
    assert json.loads((folder / "results/run.json").read_text())["touched"] == []


def test_a_benchmark_measures_the_stage(folder):
    burn = "    import time\n    start = time.process_time()\n"
    burn += "    while len(a) == 6 and time.process_time() < start + 2: pass\n    return d"
    (folder / "mine.py").write_text(PLUGIN.replace("    return d", burn))
    rules = "use rule select from ensel with:\n"
    rules += "    benchmark: 'b/{dataset}{pool}{repeat}{search}{objective}.tsv'\n"
    as_module(folder, rules, "results/cache/select/a/p/0/top/mine.npz")
    figures = pd.read_csv(folder / "b/ap0topmine.tsv", sep="\t").iloc[0]
    assert figures["cpu_time"] > 0.3 and figures["max_rss"] > 40
