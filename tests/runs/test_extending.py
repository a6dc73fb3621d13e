"""Users' own rules, studies and Snakefiles around the workflow."""

import json
import re
import sys

import pandas as pd
import pytest
import yaml

import ensel
from tests.helpers.runs import ROOT, blocks, jobs_run, run, snakemake

SMALL = {"datasets": {"wine": {}}, "pools": {"p": {"size": 5}}}


@pytest.fixture
def example(tmp_path):
    """The manual's worked example, and its config."""
    rules, study = blocks("docs/workflow.md", "python")[:2]
    (tmp_path / "my_rules.smk").write_text(rules)
    (tmp_path / "my_study.py").write_text(study)
    return tmp_path, yaml.safe_load(blocks("docs/workflow.md", "yaml")[0])


def test_a_rule_before_a_rule_after_and_a_study(example):
    folder, config = example
    snakemake(folder, config, "all", "hardest/blobs.csv")
    results = ensel.load_results(folder / "results")
    assert list(results.hardness) == ["dataset", "pool", "repeat", "hard"]
    assert 'id="table-study.hardness"' in (folder / "results/report.html").read_text()
    for row in results.hardness.itertuples():
        correct = results.oracle(row.dataset, row.pool, row.repeat).correct
        assert row.hard == pytest.approx((correct.mean(axis=1) < 0.4).mean())
    hardest = pd.read_csv(folder / "hardest/blobs.csv")
    assert hardest["right"].min() == results.oracle("blobs").correct.mean(axis=1).min()

    config["studies"]["hardness"]["cut"] = 0.9
    studies = {f"study/hardness/blobs/trees/{repeat}" for repeat in (0, 1)}
    assert jobs_run(folder, config) == studies | {"tables", "report"}

    rules = folder / "my_rules.smk"
    rules.write_text(rules.read_text().replace("rows=300", "rows=200"))
    assert "fetch/blobs" in jobs_run(folder, config, "hardest/blobs.csv")
    assert not pd.read_csv(folder / "hardest/blobs.csv").equals(hardest)


def test_a_study_alone(example):
    folder, config = example
    snakemake(folder, config | {"selection": False})
    results = ensel.load_results(folder / "results")
    assert (results.run["tables"], results.config["selection"]) == (["hardness"], False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pd.DataFrame(", "(", "must return a data frame"),
        ('"hard"', '"pool"', "has a column 'pool'"),
        ("cut: float", "cot: float", "studies.hardness.cut: unknown option"),
        ('["test"]', '["tset"]', "of plugin my_study.py failed: KeyError"),
    ],
)
def test_a_faulty_study_is_named_before_any_job(example, old, new, message):
    folder, config = example
    source = (folder / "my_study.py").read_text()
    assert old in source
    (folder / "my_study.py").write_text(source.replace(old, new))
    assert message in snakemake(folder, config, fails=True)
    assert not (folder / "results").exists()


def test_the_manual_shows_the_rule_graph(example):
    folder, config = example
    config |= {"correlation": {}, "complexity": {}, "selection": {"fusions": ["mean"]}}
    config["selection"]["searches"] = {"swap": {"costs": "bytes"}}
    config["selection"]["dynamic"] = "ola"
    config["baselines"] = ["qda"]
    config["pools"]["whole"] = {"members": ["tree", "qda", "knn"]}
    graph = snakemake(folder, config, "--rulegraph", "dot")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    assert ("blobs", "fetch") in edges
    drawn = re.findall(r"<title>(\w+)&#45;&gt;(\w+)</title>", (ROOT / "docs/rules.svg").read_text())
    own = {edge for edge in edges if not {"all", "blobs"} & set(edge)}
    assert set(drawn) == own


def test_two_modules_with_prefixes(tmp_path):
    lines = ["from sklearn.datasets import load_wine", "rule table:", "    output: 'two/wine.csv'"]
    lines.append("    run: load_wine(as_frame=True).frame.to_csv(output[0], index=False)")
    (tmp_path / "mine.smk").write_text("")
    own = {"datasets": {"w": {"path": "./wine.csv", "target": "target"}}, "plugins": ["mine.smk"]}
    for name, config in [("one", SMALL), ("two", SMALL | own)]:
        lines += [f"module {name}:", f"    snakefile: {str(ROOT / 'Snakefile')!r}"]
        lines += [f"    config: {config!r}", f"    prefix: {name!r}"]
        lines.append(f"use rule * from {name} as {name}_*")
    (tmp_path / "Snakefile").write_text("\n".join([*lines, ""]))
    targets = [f"{name}/results/report.html" for name in ("one", "two")]
    line = [sys.executable, "-m", "snakemake", *targets, "--cores", "2"]
    run(line, tmp_path)
    assert not (tmp_path / "results").exists()
    for name, dataset in [("one", "wine"), ("two", "w")]:
        assert ensel.load_results(tmp_path / name / "results").oracle(dataset).correct.any()
    assert "Nothing to be done" in run(line, tmp_path)
    (tmp_path / "two/wine.csv").unlink()
    planned = run([sys.executable, "-m", "snakemake", "--dry-run"], tmp_path)
    assert "rule table" in planned and "two_all" not in planned  # The first rule is the default.


FUSION = """
import ensel
from sklearn.linear_model import LogisticRegression

def fit(outputs, metric, *, power: float = 1, floor: float = 0):
    return {"weights": floor + outputs.oracle.mean(axis=0) ** power}

@ensel.register.fusion("sharp", fit=fit)
def sharp(outputs, weights, *, power: float = 1):
    return outputs.votes(weights)
"""


def test_a_fusions_fit_gets_its_options_and_must_return_plain_data(tmp_path):
    (tmp_path / "sharp.py").write_text(FUSION)
    config = SMALL | {"plugins": ["sharp.py"], "options": {"sharp": {"power": 0, "floor": 2}}}
    config["selection"] = {"fusions": ["sharp"]}
    snakemake(tmp_path, config, "results/models/wine.json")
    record = json.loads((tmp_path / "results/models/wine.json").read_text())
    assert set(record["fusion_state"]["weights"]["array"]) == {3}

    with_model = FUSION.replace('{"weights"', '{"model": LogisticRegression(), "weights"')
    (tmp_path / "sharp.py").write_text(with_model.replace("weights, *", "weights, model, *"))
    output = snakemake(tmp_path, config, fails=True)
    assert "cannot run this config. selection.fusions" in output
    assert "'model' is a LogisticRegression" in output
