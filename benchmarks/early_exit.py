"""``EarlyExitClassifier`` beside the libraries' own ``predict``, lleaves and ONNX Runtime.

lleaves runs in the environment .venv-lleaves.
"""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn import ensemble
from xgboost import XGBClassifier

import ensel
from benchmarks import pools
from benchmarks.timing import header, ours, row, timed
from ensel.pools.encoder import transform
from ensel.pools.preprocessing import learn_recipes
from ensel.trees import exit_plans

ROOT = Path(__file__).absolute().parent.parent
TUNING = ["satellite", "nist_digits", "wa_churn", "hpc_data"]
HELD_OUT = ["letter", "mlc_churn", "credit_data", "stackoverflow"]
BATCH, LIMIT, RATE = 10_000, 0.005, 0.03
MODELS = {
    "LightGBM": lambda: LGBMClassifier(n_estimators=500, learning_rate=RATE, n_jobs=1, verbose=-1),
    "XGBoost": lambda: XGBClassifier(n_estimators=500, learning_rate=RATE, n_jobs=1),
    "CatBoost": lambda: CatBoostClassifier(
        500, learning_rate=RATE, thread_count=1, verbose=0, allow_writing_files=False
    ),
    "Histogram booster": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=500, learning_rate=RATE, early_stopping=False
    ),
    "Random forest": lambda: ensemble.RandomForestClassifier(500, random_state=0),
}


def rows_of(name):
    """Of up to 15,000 rows, 40% train the model, 40% fit the exits, and the others are new."""
    data = pools.table(name)
    X = transform(learn_recipes(data.features, False), data.features, np.float32)
    y = data.samples().y
    y = {"nist_digits": y % 2, "letter": y // 7}.get(name, y)
    rows = np.random.default_rng(0).permutation(len(y))[:15_000]
    train, known, new = np.split(rows, [2 * len(rows) // 5, 4 * len(rows) // 5])
    return X[train], y[train], X[known], X[new]


def session_of(model, folder):
    ensel.save_model(model, folder / "m.onnx")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "m.onnx", settings)


def in_onnx(model, fast, known, batch, folder):
    """Return by how much the exported file beats one with all the trees in a single operator."""
    whole = ensel.EarlyExitClassifier(model, max_disagreement=0).fit(known)
    trees = whole.ensemble_.estimators_[0]
    trees.use(exit_plans.whole(trees))
    sessions = [session_of(one, folder) for one in (whole, fast)]
    theirs, our = (ours(lambda s=session: s.run(None, {"X": batch}))[0] for session in sessions)
    return theirs / our


def lightgbms_rivals(model, batch, changed, folder):
    """Return the seconds of lleaves, and of ``pred_early_stop`` with no more changed answers."""
    model.booster_.save_model(folder / "m.txt")
    np.save(folder / "X.npy", batch.astype(float))
    line = [ROOT / ".venv-lleaves/bin/python", "-m", "benchmarks.lleaves_side"]
    compiled = subprocess.check_output([*line, folder / "m.txt", folder / "X.npy"], cwd=ROOT)
    expected, seconds = model.predict(batch), []
    # Its margin and frequency are picked on these very rows, which favours it.
    for frequency in (5, 20):
        for margin in np.geomspace(0.25, 16, 19):
            options = {"pred_early_stop_freq": frequency, "pred_early_stop_margin": margin}
            time, y_pred = timed(lambda o=options: model.predict(batch, pred_early_stop=True, **o))
            if np.mean(y_pred != expected) <= changed:
                break
        seconds.append(time)
    return float(compiled), min(seconds)


def one_model(library, name):
    train, y, known, new = rows_of(name)
    model = MODELS[library]().fit(train, y)
    options = {"thread_count": 1} if library == "CatBoost" else {}
    batch = np.resize(new, (BATCH, new.shape[1]))
    fast = ensel.EarlyExitClassifier(model, max_disagreement=LIMIT).fit(known)
    exact = ensel.EarlyExitClassifier(model, max_disagreement=0).fit(known)
    theirs, expected = ours(lambda: model.predict(batch, **options))
    our, y_pred = ours(lambda: fast.predict(batch))
    singles = [new[[k]] for k in range(50)]
    found = {
        "rounds": fast.mean_members_,
        "changed": np.mean(y_pred != expected.ravel()),
        "off": np.abs(fast.predict_proba(new) - model.predict_proba(new)).max(axis=1).mean(),
        "batch": theirs / our,
        "exact": theirs / ours(lambda: exact.predict(batch))[0],
        "row": ours(lambda: [model.predict(one, **options) for one in singles])[0]
        / ours(lambda: [fast.predict(one) for one in singles])[0],
    }
    if library == "LightGBM":
        with tempfile.TemporaryDirectory() as folder:
            found["onnx"] = in_onnx(model, fast, known, batch, Path(folder))
            compiled, stopped = lightgbms_rivals(model, batch, found["changed"], Path(folder))
        found |= {"lleaves": compiled / our, "pred_early_stop": stopped / our}
    return found


def by_half(ratios):
    return [f"{gmean(part):.1f}x" for part in (ratios, ratios[TUNING], ratios[HELD_OUT])]


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    tables = {}
    speeds = ["A batch is faster by", "Tuning", "Held out", "One row", "A batch, exactly"]
    header("Model", "Rounds asked", "Other answers", "Probability off by", *speeds)
    for library in MODELS:
        found = {name: one_model(library, name) for name in TUNING + HELD_OUT}
        found = tables[library] = pd.DataFrame(found).T
        means = f"{gmean(found['rounds']):.0f}", f"{found['changed'].mean():.2%}"
        others = (f"{gmean(found[key]):.1f}x" for key in ("row", "exact"))
        row(library, *means, f"{found['off'].mean():.3f}", *by_half(found["batch"]), *others)
    header("LightGBM, beside", "Faster by", "Tuning", "Held out")
    row("lleaves", *by_half(tables["LightGBM"]["lleaves"]))
    row("`pred_early_stop`", *by_half(tables["LightGBM"]["pred_early_stop"]))
    row("The whole model, both in ONNX Runtime", *by_half(tables["LightGBM"]["onnx"]))
