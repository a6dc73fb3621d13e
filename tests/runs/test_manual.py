"""The manual's examples run, and its reference agrees with the code."""

import re
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

import ensel
from ensel.core.limits import LIMITS
from ensel.parts import registry
from ensel.parts.options import declared
from ensel.workflow.config import schema
from ensel.workflow.config.validation import validate
from tests.helpers.commands import call
from tests.helpers.made_up import label_pool
from tests.helpers.runs import ROOT, blocks, run, snakemake


def test_the_readme_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    X, y = load_wine(return_X_y=True, as_frame=True)
    X.assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    X.to_csv(tmp_path / "new.csv", index=False)
    predictions = pd.DataFrame(label_pool(rows=len(y))[0]).add_prefix("m")
    predictions.assign(y=y).to_csv(tmp_path / "predictions.csv", index=False)
    predictions.to_csv(tmp_path / "new_predictions.csv", index=False)
    output = run(["bash", "-ec", "".join(blocks("README.md", "bash"))], tmp_path)
    assert "Chosen: 5 of 10" in output
    assert (pd.read_csv(tmp_path / "out.csv")["prediction"] == y).mean() > 0.85

    names = {"X": X, "X_new": X, "y": y, "predictions": predictions, "new_predictions": predictions}
    exec("".join(blocks("README.md", "python")), names)
    assert (len(names["chosen"].members), len(names["model"].ensemble_.estimators_)) == (5, 25)


def test_the_tutorial_goes_from_a_table_to_onnx_runtime(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    run(["bash", "-ec", "".join(blocks("docs/tutorial.md", "bash"))], folder)
    names = {}
    exec(blocks("docs/tutorial.md", "python")[0], names)
    said, true = pd.read_csv("progress.csv")["prediction"], pd.read_csv("diabetes.csv")["target"]
    assert said.corr(true) > 0.65
    expected = pd.read_csv("out.csv")
    assert names["labels"].tolist() == expected["prediction"].tolist()
    assert abs(names["probabilities"] - expected.filter(like="probability")).max(axis=None) < 1e-5


@pytest.fixture
def plugin_folder(tmp_path):
    (tmp_path / "my_parts.py").write_text(blocks("docs/plugins.md", "python")[0])
    return tmp_path


def test_one_plugin_of_each_kind(plugin_folder):
    snakemake(plugin_folder, yaml.safe_load(blocks("docs/plugins.md", "yaml")[0]))
    table = ensel.load_results(plugin_folder / "results").selection.query("search == 'best_window'")
    assert list(table["objective"]) == ["compound_overlap", "doubt"]
    assert all(members[2] == members[0] + 2 for members in table["members"])
    assert table["test_accuracy"].min() > 0.6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('("overlap"', '("q"', "'q' of plugin my_parts.py clashes with the built-in"),
        ("import ensel", "import ensel, absent", "my_parts.py failed to load: ModuleNotFoundError"),
        ("d / (b + c + d)", "d.sum()", "'overlap' of plugin my_parts.py must return the shape"),
        ("** power)", "** power) * np.nan", "'doubt' of plugin my_parts.py gave NaN"),
        ("gt=0", "gt=3", "options.doubt.power: should be greater than 3, not 2"),
        ("return windows[", "return -1 - windows[", "'best_window' of plugin my_parts.py must"),
        ("votes(accuracies)", "votes().T", "'by_accuracy' of plugin my_parts.py must return"),
        ("for rows in parts", "for rows in parts[1:]", "'slices' of plugin my_parts.py must"),
    ],
)
def test_a_faulty_plugin_is_named_before_any_job(plugin_folder, old, new, message):
    source = (plugin_folder / "my_parts.py").read_text()
    (plugin_folder / "my_parts.py").write_text(source.replace(old, new))
    config = yaml.safe_load(blocks("docs/plugins.md", "yaml")[0])
    output = snakemake(plugin_folder, config, fails=True)
    assert message in output
    assert "Traceback" not in output
    assert not (plugin_folder / "results").exists()


def test_a_plugin_from_an_entry_point(plugin_folder):
    (info := plugin_folder / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[ensel.plugins]\nmine = my_parts\n")
    code = "import ensel; print(ensel.measure('overlap', [[0, 0], [0, 1]], [1, 1]))"
    assert run([sys.executable, "-c", code], plugin_folder).strip() == "0.5"


SECTIONS = {
    "Top level": schema.Config,
    "datasets.NAME": schema.Data,
    "pools.NAME": schema.Generated,
    "pools.NAME, of whole learners": schema.Learners,
    "baselines.NAME": schema.Baseline,
    "correlation": schema.Correlation,
    "selection": schema.SelectionSection,
    "selection.searches.NAME": schema.Search,
    "complexity": schema.Complexity,
    "comparison": schema.Comparison,
}


@pytest.mark.parametrize("title", SECTIONS)
def test_the_config_reference_matches_the_schema(title):
    section = (ROOT / "docs/config.md").read_text().split(f"\n## {title}\n")[1]
    table = section.split("|---|---|---|\n")[1].split("\n\n")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|", table, re.M))
    fields = SECTIONS[title].model_fields
    assert set(rows) == set(fields)
    for key, stated in rows.items():
        default = fields[key].default
        if stated or isinstance(default, str | int | float):
            assert yaml.safe_load(f"[{stated}]") == (
                default if isinstance(default, list) else [default]
            )


def test_the_manual_names_every_part_option_and_limit():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for kind in registry.KINDS:
        for name, part in registry.parts(kind).items():
            if part.built_in:
                words = [name.removeprefix("compound_"), *declared(part.function)]
                assert [word for word in words if f"`{word}" not in manual] == []
    assert all(f"| {what} | {limit:,} |" in manual for what, limit in LIMITS.items())
    assert (
        validate(yaml.safe_load(blocks("docs/config.md", "yaml")[0])).selection.replications == 30
    )


def test_the_example_with_prices(folder):
    names = {}
    for block in blocks("docs/paid-models.md", "python"):
        exec(block, names)
    best = names["services"]["large"].score(names["X_new"], names["y_new"])
    assert (names["y_pred"] == names["y_new"]).mean() > best - 0.005
    assert max(names["chosen"].mean_cost, names["cheaper"].mean_cost) < 3

    names["answers"].assign(y=names["y_known"]).to_csv("answers.csv", index=False)
    prices = "".join(f"{name},{price}\n" for name, price in names["prices"].items())
    (folder / "prices.csv").write_text(f"member,cost\n{prices}")
    command, *shown = blocks("docs/paid-models.md", "console")[0].splitlines()
    printed = call(command.removeprefix("$ ensel "))
    assert all(line in printed for line in shown if line.endswith((":", "price")))


def test_the_example_of_early_exit(folder):
    names = {}
    exec(blocks("docs/early-exit.md", "python")[0], names)
    assert names["fast"].mean_members_ < 60
    assert (names["y_pred"] != names["booster"].predict(names["X_new"])).mean() < 0.007
    assert (folder / "fast.onnx").exists()
