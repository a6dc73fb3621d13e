import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import ensel
from ensel.cli.main import main
from ensel.core.splits import SPLITS
from tests.helpers.made_up import proba_pool
from tests.helpers.runs import command, jobs_run, overfull_boxes, published, run, snakemake

HOSTILE = "=<script>alert(1)</script> $(touch x) ../../a_&$\\"
STUDY = {
    "datasets": {HOSTILE: {"path": "my données.csv", "test_path": "test.csv", "target": "y"}},
    "pools": {
        "mix": {"learner": ["knn", "qda", "mlp", "tree", "naive_bayes"], "size": 10, "features": 2}
    },
    "correlation": {"objectives": ["me", "compound_kw"], "max_size": 4, "replications": 2},
    "selection": {
        "objectives": ["mve"],
        "searches": {
            "ga": {"generations": 10, "size": 9},
            "nsga2": {"generations": 5, "min_size": 8},
        },
        "fusions": ["majority", "auto", "stacking"],
        "replications": 2,
    },
    "complexity": {"learner": "tree", "size": 4, "grid": {"max_depth": [1, None]}},
}


def write_data(folder):
    rng = np.random.default_rng(0)
    for name, colours in [("my données.csv", ["red", "tan", ""]), ("test.csv", ["red", "new", ""])]:
        y = rng.integers(3, size=200)
        table = pd.DataFrame(rng.normal(y[:, None], 1, (200, 3)), columns=["a", "b", "c"])
        table = table.mask(rng.random(table.shape) < 0.05).assign(colour=rng.choice(colours, 200))
        table.assign(y=np.array(["None", "+", "b"])[y]).to_csv(folder / name, index=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_data(folder)
    snakemake(folder, STUDY)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_results_hold_what_they_say(finished):
    results = ensel.load_results(finished / "results")
    oracle = results.oracle(HOSTILE)
    assert (oracle.correct == (oracle.predictions.to_numpy() == oracle.y[:, None])).all()
    assert set(results.selection["search"]) == {"all", "single_best", "ga", "nsga2"}
    for row in results.selection.query("fusion == 'majority'").itertuples():
        error = ensel.measure("mve", oracle.predictions.iloc[:, row.members], oracle.y)
        assert (row.dataset, row.test_accuracy) == (HOSTILE, pytest.approx(1 - error))
    assert set(results.correlation["measured_on"]) == {"test", "optimization"}
    assert list(results.complexity["max_depth"]) == ["1", "None"]
    assert set(results.run["input_sha256"]) == {"my données.csv", "test.csv"}
    assert not (finished / "results" / "cache" / "probabilities").exists()


def test_names_stay_text(finished):
    assert {path.name for path in finished.iterdir()} == {
        *(".snakemake", "ensel.yaml", "my données.csv", "results", "test.csv")
    }
    assert "<script" not in (finished / "results" / "report.html").read_text()
    assert (finished / "results" / "selection.csv").read_text().splitlines()[1].startswith("'=")
    assert next((finished / "results" / "figures").iterdir()).read_bytes().startswith(b"%PDF")


def test_names_stay_text_in_figures(tmp_path):
    name = r"$\alpha$ <b>"
    snakemake(tmp_path, {"datasets": {name: {"source": "wine"}}, "pools": {"p": {"size": 4}}})
    page = (tmp_path / "results" / "report.html").read_text()
    drawing = re.search(r'id="figure-margins".*?base64,(.*?)"', page, re.S)[1]
    assert name in ElementTree.fromstring(base64.b64decode(drawing)).itertext()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(finished, tmp_path):
    tables = [path.read_text() for path in (finished / "results" / "tables").iterdir()]
    assert overfull_boxes(tables, tmp_path) == []


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
def test_the_report_loads_offline_in_a_browser(finished):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        browser.get((finished / "results" / "report.html").as_uri())
        widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
        assert len(widths) > 5
        assert all(widths)
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.get_log("browser") == []
        assert HOSTILE in browser.find_element("css selector", ".card").text


def test_the_exported_model_gives_the_reported_accuracy(finished, tmp_path):
    (model,) = (finished / "results" / "models").glob("*.skops")
    record = json.loads(model.with_suffix(".json").read_text())
    test = pd.read_csv(finished / "test.csv", keep_default_na=False)
    test.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, sep=";")
    line = ["predict", str(model), str(tmp_path / "new.csv"), "--output", str(tmp_path / "out.csv")]
    assert CliRunner().invoke(main, line, catch_exceptions=False).exit_code == 0
    said = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)["prediction"]
    assert np.mean(said == test["y"]) == record["test_accuracy"]
    assert (
        len(ensel.load_model(model).estimators_)
        == len(record["members"])
        == len(record["features"])
    )


def test_models_that_must_not_load(finished, tmp_path):
    (model,) = (finished / "results" / "models").glob("*.skops")

    def altered(name, old, new):
        with zipfile.ZipFile(model) as source, zipfile.ZipFile(tmp_path / "m.skops", "w") as target:
            for entry in source.namelist():
                content = source.read(entry)
                target.writestr(entry, content.replace(old, new) if entry == name else content)
        return tmp_path / "m.skops"

    with pytest.raises(ValueError, match=r"--trust elsewhere\.neighbours\.NearestNeighbours"):
        ensel.load_model(altered("schema.json", b"ensel.pools", b"elsewhere"))
    with pytest.raises(ValueError, match=r"needs scikit-learn 0\.1"):
        ensel.load_model(altered("ensel.json", b'"scikit-learn": "', b'"scikit-learn": "0.'))
    (tmp_path / "m.skops").write_bytes(model.read_bytes()[:999])
    with pytest.raises(ValueError, match="not a model"):
        ensel.load_model(tmp_path / "m.skops")


def test_a_second_run_does_nothing_and_one_core_gives_the_same(copy, tmp_path):
    assert jobs_run(copy, STUDY) == set()
    write_data(tmp_path)
    snakemake(tmp_path, STUDY, "--cores", "1")
    assert published(tmp_path) == published(copy)


def test_test_labels_influence_no_choice(copy):
    before = ensel.load_results(copy / "results")
    choices, recommended = before.selection, before.recommended[HOSTILE]
    test = pd.read_csv(copy / "test.csv", keep_default_na=False)
    test.assign(y=["!new", *test["y"][:0:-1]]).to_csv(copy / "test.csv", index=False)
    snakemake(copy, STUDY)
    after = ensel.load_results(copy / "results")
    unaffected = [column for column in choices if "test" not in column]
    pd.testing.assert_frame_equal(after.selection[unaffected], choices[unaffected])
    assert (after.selection["test_accuracy"] < choices["test_accuracy"]).all()
    assert all(after.recommended[HOSTILE][k] == recommended[k] for k in ("members", "fusion"))


@pytest.mark.parametrize("damage", ["truncated", "foreign"])
def test_a_bad_cache_file_is_made_anew(copy, damage):
    before = published(copy)
    (oracle,), (other,) = ((copy / "results/cache" / r).rglob("*.npz") for r in ("oracle", "split"))
    oracle.write_bytes(oracle.read_bytes()[:500] if damage == "truncated" else other.read_bytes())
    assert any(job.startswith("oracle/") for job in jobs_run(copy, STUDY))
    assert published(copy) == before


def test_a_flipped_bit_in_the_cache_is_named_and_earlier_results_stay(copy):
    before, (oracle,) = published(copy), (copy / "results/cache/oracle").rglob("*.npz")
    content = bytearray(oracle.read_bytes())
    content[content.index(b"optimization_labels.npy") + 300] ^= 1
    oracle.write_bytes(content)
    assert f"{oracle.relative_to(copy)} is unusable" in snakemake(
        copy, STUDY, "--forcerun", "select", fails=True
    )
    assert published(copy) == before


def test_every_cached_file_loads(finished):
    cache = finished / "results" / "cache"
    loaded = [ensel.load_cached(path) for path in cache.rglob("*.npz")]
    by_rule = {each["record"]["rule"]: each for each in loaded}
    assert len(by_rule) == 12
    assert len(by_rule["pool"]["content"].members) == 10
    assert by_rule["diversity"]["test_q"].shape == (10, 10)
    with pytest.raises(ValueError, match="is not an oracle"):
        ensel.load_oracle(cache / "tables.npz")


def test_snakemakes_own_report(copy):
    snakemake(copy, STUDY, "--report", "own.html")
    assert "selection.csv" in (copy / "own.html").read_text()


def test_a_bad_config_stops_before_any_job(tmp_path):
    output = snakemake(tmp_path, {"datasets": {"wine": {}}, "sede": 1}, fails=True)
    assert "unknown key 'sede'; did you mean 'seed'?" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_predictions_in_folds_with_a_failing_data_set_and_a_partial_report(tmp_path):
    proba, y = proba_pool(classes=2, members=5)
    table = pd.DataFrame(proba[:, :, 1]).add_prefix("m").assign(y=y, home=np.arange(200) // 4)
    table.to_csv(tmp_path / "good.csv", index=False)
    (tmp_path / "bad.csv").write_text("a,y\n1,0\n2\n")
    good = {"predictions": "good.csv", "target": "y", "group": "home"}
    config = {"datasets": {"good": good, "bad": {"path": "bad.csv", "target": "y"}}}
    config |= {"metric": "roc_auc", "design": "kfold", "folds": 2}
    assert "bad.csv: row 3 has 1 cells" in snakemake(tmp_path, config, "--keep-going", fails=True)
    snakemake(tmp_path, config, "--config", "partial=true")
    assert "This report is partial" in (tmp_path / "results/partial/report.html").read_text()
    assert not (tmp_path / "results/report.html").exists()

    results = ensel.load_results(tmp_path / "results/partial")
    rows = [[results.oracle("good", None, k, s).predictions.index for s in SPLITS] for k in (0, 1)]
    assert sorted([*rows[0][-1], *rows[1][-1]]) == list(range(200))
    assert sum(len(set(part // 4)) for part in rows[0]) == 50
    choice = ensel.Choice.load(tmp_path / "results/partial/models/good.json")
    test = table.iloc[rows[0][-1]]
    assert choice.fitted.uses_probabilities
    assert (
        np.mean(choice.predict(test) == test["y"]) == results.recommended["good"]["test_accuracy"]
    )


SLOW_SEARCH = """
import pathlib, time, ensel

@ensel.register.search("slow")
def slow(problem, rng):
    if problem.n_members == 5 and pathlib.Path("hold").exists():
        pathlib.Path("started").touch()
        time.sleep(600)
    return rng.permutation(problem.n_members)[:3]
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_with_the_same_results(tmp_path, how):
    config = {"datasets": {"wine": {}}, "pools": {"p": {"size": 5}}, "plugins": ["slow.py"]}
    config["selection"] = {"searches": ["slow"]}
    (tmp_path / "ensel.yaml").write_text(yaml.safe_dump(config))
    (tmp_path / "slow.py").write_text(SLOW_SEARCH)
    (tmp_path / "hold").touch()
    line = [sys.executable, "-m", "ensel", "run"]
    # A test run in the background inherits an ignored SIGINT, which a terminal would not have.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, cwd=tmp_path, start_new_session=True, preexec_fn=listen) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, how)
    assert process.returncode
    (tmp_path / "hold").unlink()
    run(line, tmp_path)
    resumed = published(tmp_path)
    shutil.rmtree(tmp_path / "results")
    run(line, tmp_path)
    assert published(tmp_path) == resumed


def test_a_live_lock_stays_even_after_a_killed_run(tmp_path):
    config = {"datasets": {"wine": {}}, "pools": {"p": {"size": 5}}, "plugins": ["slow.py"]}
    config["selection"] = {"searches": ["slow"]}
    (tmp_path / "slow.py").write_text(SLOW_SEARCH)
    (tmp_path / "hold").touch()
    plain = command(tmp_path, config, "--cores", "1", "--rerun-incomplete")
    for line in ([sys.executable, "-m", "ensel", "run"], plain):
        with subprocess.Popen(line, cwd=tmp_path, start_new_session=True) as process:
            try:
                while not (tmp_path / "started").exists():
                    assert process.poll() is None
                    time.sleep(0.1)
                (tmp_path / "started").unlink()
                if line is plain:
                    output = run([sys.executable, "-m", "ensel", "run"], tmp_path, fails=True)
                    assert "cannot be locked" in output
                    assert list((tmp_path / ".snakemake" / "locks").iterdir())
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def test_auto_gives_what_select_gives_for_each_fusion(tmp_path):
    proba, y = proba_pool(classes=2, members=12)
    table = pd.DataFrame(proba[:, :, 1]).add_prefix("m")
    table.assign(y=y).to_csv(tmp_path / "p.csv", index=False)
    config = {"datasets": {"p": {"predictions": "p.csv", "target": "y"}}}
    config["selection"] = {"searches": {"swap": {"size": 3}}, "fusions": ["majority", "mean"]}
    snakemake(tmp_path, config, "results/selection.csv")
    results = ensel.load_results(tmp_path / "results")
    rows = results.oracle("p", split="optimization").predictions.index
    found = results.selection.query("search == 'swap'")
    assert list(found["objective_used"]) == ["vote_brier", "brier"]
    for row in found.itertuples():
        chosen = ensel.select(table.iloc[rows], y[rows], size=3, fusion=row.fusion)
        assert (row.objective_used, row.members) == (chosen.objective, chosen.members.tolist())
