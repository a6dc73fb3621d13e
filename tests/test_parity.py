"""One table of inputs goes through all four interfaces, which must agree.

Each case is a frame of predictions and its true values. ``ensel.select`` gets the frame, and the
command and the workflow get it as a file. An estimator gets fitted members that look their
predictions up, so it sits out the cases about which columns and rows a table holds.
"""

import re
import sys
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import logit
from scipy.stats import rankdata

import ensel
from tests.helpers.commands import invoke, predicted
from tests.helpers.runs import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_ROWS = 600
GOOD = ["a", "b", "d"]  # The member c is far worse, so that any rows lead to the same choice.
METHOD = {"size": 3, "fusion": "mean"}


@dataclass
class Case:
    """``clean`` holds the same predictions in a plain form, and ``says`` a refusal's words."""

    frame: pd.DataFrame
    y: pd.Series
    settings: dict = field(default_factory=dict)
    clean: pd.DataFrame | None = None
    says: str | None = None
    has_models: bool = False


def probabilities(n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(N_ROWS) % n_classes)
    scores = rng.normal(size=(N_ROWS, 4, n_classes))
    scores[np.arange(N_ROWS), :, y] += np.array([1, 1, 0, 1]) * (1.5 + np.log(n_classes / 2))
    scores[:, 2] *= 3
    return np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True), y


def of_two_classes():
    proba, y = probabilities()
    return pd.DataFrame(proba[:, :, 1], columns=list("abcd")), pd.Series(y)


def by_class(proba):
    names = [f"{member}_{code}" for member in "abcd" for code in range(proba.shape[2])]
    return pd.DataFrame(proba.reshape(N_ROWS, -1), columns=names)


def of_labels(classes, **settings):
    proba, y = probabilities(len(classes))
    frame = pd.DataFrame(np.array(classes)[proba.argmax(axis=2)], columns=list("abcd"))
    return Case(frame, pd.Series(np.array(classes)[y]), {"fusion": "majority"} | settings)


def of_numbers():
    rng = np.random.default_rng(0)
    y = rng.normal(50, 10, N_ROWS)
    noise = rng.normal(size=(N_ROWS, 4)) * [2, 2, 20, 2]
    return pd.DataFrame(y[:, None] + noise, columns=list("abcd")), pd.Series(y)


def ordinary_cases():
    frame, y = of_two_classes()
    yield "probabilities", Case(frame, y, has_models=True)
    yield "logits", Case(logit(frame), y)
    yield "boolean_target", Case(frame, y.astype("boolean"), has_models=True)
    yield "nullable_target", Case(frame, y.astype("Int64"), has_models=True)
    class_by_class = 1 + np.argsort(np.argsort(y, kind="stable"))
    for name in ("row_id", "Unnamed: 0", "ID", "case_no", "index"):
        yield (
            f"id_{re.sub('[^a-z]', '', name.lower())}",
            Case(frame.assign(**{name: class_by_class}), y),
        )
    yield "text_id", Case(frame.assign(sample_id=[f"s{row}" for row in class_by_class]), y)
    yield "fold_column", Case(frame.assign(fold=np.arange(N_ROWS) % 5), y)
    yield "first_rows_empty", Case(frame.mask(frame.index.to_series() < 80, axis=0), y, clean=frame)

    both = pd.concat([frame * 0.9, frame * 0.9 + 0.1], ignore_index=True)
    repeats = both.assign(id=np.tile(np.arange(N_ROWS), 2), repeat=np.repeat([1, 2], N_ROWS))
    yield "repeats", Case(repeats, pd.concat([y, y], ignore_index=True), clean=frame)

    proba, y = probabilities(3)
    yield "three_classes", Case(by_class(proba), pd.Series(y), has_models=True)
    proba, y = probabilities(50)
    yield "rounded", Case(by_class(proba.round(2)), pd.Series(y), has_models=True)

    for name, classes in [("words", ["cat", "dog", "eel"]), ("halves", [0.5, 1.0, 1.5])]:
        yield name, Case(**vars(of_labels(classes)) | {"has_models": True})
    yield "many_halves", Case(**vars(of_labels(np.arange(30) / 4)) | {"has_models": True})
    grades = of_labels(["low", "mid", "high"], metric="quadratic_kappa")
    grades.y = grades.y.astype(pd.CategoricalDtype(["low", "mid", "high"], ordered=True))
    yield "ordered", Case(**vars(grades) | {"has_models": True})

    frame, y = of_numbers()
    rmse = {"metric": "rmse"}
    yield "numbers", Case(frame, y, rmse, has_models=True)
    yield "numbers_with_id", Case(frame.assign(row_id=rankdata(y).astype(int)), y, rmse)
    yield "one_gap", Case(frame.assign(a=frame["a"].mask(frame.index == 5)), y, rmse)
    empty = frame.mask(frame.index.to_series() < 80, axis=0)
    yield "first_numbers_empty", Case(empty, y, rmse, clean=frame)


def bad_cases():
    frame, y = of_two_classes()
    copy = "member 'c' equals the true labels"
    yield "copy", Case(frame.assign(c=y.astype(float)), y, says=copy, has_models=True)
    yield "reversed", Case(1 - frame, y, says="far worse than chance", has_models=True)
    too_large = frame.assign(b=frame["b"].mask(frame.index == 5, 1.5))
    yield "too_large", Case(too_large, y, says="column 'b' .*is not a probability")
    yield "weights", Case(frame.assign(weight=frame["a"]), y, says="'weight' is not a member")
    cascade = {"cascade": True}
    yield "cascade_of_ranks", Case(frame.rank(), y, cascade, says="a cascade cannot use ranks")
    yield "all_empty", Case(frame * np.nan, y, says="every prediction is empty")

    twice = pd.concat([frame, frame * 0.9], ignore_index=True).assign(
        id=np.tile(np.arange(N_ROWS), 2)
    )
    other_truth = pd.concat([y, 1 - y], ignore_index=True)
    yield "two_truths", Case(twice, other_truth, says="same 'id', but differ in 'y'")
    weeks = twice.assign(week=np.repeat([7, 8], N_ROWS))
    yield "weeks", Case(weeks, pd.concat([y, y], ignore_index=True), says="differ in 'week'")

    words = of_labels(["cat", "dog", "eel"])
    words.frame["b"] = words.frame["b"].str.upper()
    yield "respelt", Case(**vars(words) | {"says": "'b' holds 'CAT'.* Write them alike"})

    frame, y = of_numbers()
    continuous = "is continuous, with .* To predict numbers"
    yield "continuous", Case(frame, y, says=continuous)
    copy = "member 'c' equals the true values"
    yield (
        "copy_of_numbers",
        Case(frame.assign(c=y), y, {"metric": "rmse"}, says=copy, has_models=True),
    )
    infinite = frame.assign(b=frame["b"].mask(frame.index == 5, np.inf))
    yield "infinite", Case(infinite, y, {"metric": "rmse"}, says="b.* is infinite")


CASES = dict([*ordinary_cases(), *bad_cases()])


class Lookup:
    """A fitted member whose predictions stand in the frame that it is given."""

    def __init__(self, name, case):
        self.columns = [column for column in case.frame if column.split("_")[0] == name]
        if case.settings.get("metric") != "rmse":
            self.classes_ = np.unique(np.array(case.y.tolist()))

    def predict(self, X):
        return X[self.columns[0]].to_numpy()


class ProbabilityLookup(Lookup):
    def predict_proba(self, X):
        proba = X[self.columns].to_numpy()
        if len(self.columns) == 1:
            return np.hstack([1 - proba, proba])
        return proba / proba.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def new_rows(case):
    return case.frame if case.clean is None else case.clean


def write(case, path):
    """Save a case as CSV or, where only a typed file can hold it, as Parquet."""
    table = case.frame.assign(y=case.y)
    if case.y.dtype == "category":
        table.to_parquet(path := path.with_suffix(".parquet"))
    else:
        table.to_csv(path := path.with_suffix(".csv"), index=False)
    return path


def through_select(case, folder, workflow):
    choice = ensel.select(case.frame, case.y, **METHOD | case.settings)
    return choice, choice.predict(new_rows(case))


def through_estimator(case, folder, workflow):
    is_regression = case.settings.get("metric") == "rmse"
    kind = Lookup if is_regression or "fusion" in case.settings else ProbabilityLookup
    selector = ensel.EnsembleSelectorRegressor if is_regression else ensel.EnsembleSelector
    pool = {name: kind(name, case) for name in "abcd"}
    model = selector(pool, prefit=True, **METHOD | case.settings).fit(case.frame, case.y)
    return model.choice_, model.predict(case.frame.iloc[:, ::-1])


def through_command(case, folder, workflow):
    settings = (METHOD | case.settings).items()
    options = " ".join(f"--{key} {'' if value is True else value}" for key, value in settings)
    line = f"select {write(case, folder / 'p').name} --target y {options} --save c.json"
    if case.says:
        raise ValueError(invoke(line, code=1).stderr)
    invoke(line)
    return applied(folder / "c.json", case)


def through_workflow(case, folder, workflow):
    name = next(name for name in CASES if CASES[name] is case)
    results, log = workflow(case.settings)
    if failure := re.search(f"failed for data set '{name}'.*", log):
        raise ValueError(failure[0])
    record = ensel.load_cached(results / f"cache/export/{name}.npz")["info"]["record"]
    ensel.Choice.from_record(record).save(folder / "c.json")
    return applied(folder / "c.json", case)


def applied(path, case):
    """A saved choice, and what ``ensel predict`` makes of the case's new rows."""
    new_rows(case).to_csv("new.csv", index=False)
    return ensel.Choice.load(path), predicted("predict c.json new.csv")["prediction"].to_numpy()


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    """Runs all the cases that have the same settings as one study, and keeps its folder and log."""
    done = {}

    def results_for(settings):
        if (key := str(settings)) not in done:
            folder = tmp_path_factory.mktemp("parity")
            datasets = {
                name: {"predictions": write(case, folder / name).name, "target": "y"}
                for name, case in CASES.items()
                if case.settings == settings
            }
            method = METHOD | settings
            search = {"size": 3, "max_size": 3, "cascade": "cascade" in settings}
            config = {"datasets": datasets, "metric": method.get("metric", "accuracy")}
            config["selection"] = {"searches": {"swap": search}, "fusions": [method["fusion"]]}
            (folder / "ensel.yaml").write_text(yaml.safe_dump(config))
            targets = [f"results/cache/export/{name}.npz" for name in datasets]
            line = [sys.executable, "-m", "ensel", "run", "ensel.yaml", *targets, "--keep-going"]
            fails = any(CASES[name].says for name in datasets)
            done[key] = folder / "results", run(line, folder, fails)
        return done[key]

    return results_for


def pairs():
    for name, case in CASES.items():
        for interface in (through_select, through_estimator, through_command, through_workflow):
            if case.has_models or interface is not through_estimator:
                marks = [pytest.mark.slow] * (interface is through_workflow)
                yield pytest.param(case, interface, id=f"{name}-{interface.__name__}", marks=marks)


@pytest.mark.parametrize(("case", "interface"), list(pairs()))
def test_the_same_result_or_the_same_refusal(case, interface, folder, workflow):
    if case.says:
        with pytest.raises(ValueError, match=case.says):
            interface(case, folder, workflow)
        return
    choice, answers = interface(case, folder, workflow)
    assert (choice.pool_size, choice.members.tolist()) == (4, [0, 1, 3])
    assert choice.names in (None, GOOD)
    expected = plain_answers(case)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(answers, expected)
    else:
        assert list(map(str, answers.tolist())) == list(map(str, expected.tolist()))
    assert choice.target.levels == (["low", "mid", "high"] if case.y.dtype == "category" else None)


def plain_answers(case):
    """The mean or the vote of the good members, worked out without ensel."""
    frame = new_rows(case)
    members = [frame[[c for c in frame if c.split("_")[0] == name]].to_numpy() for name in GOOD]
    if case.settings.get("metric") == "rmse":
        return np.nanmean(np.hstack(members), axis=1)
    classes = np.unique(np.array(case.y.tolist()))
    if "fusion" in case.settings:
        return classes[sum(member == classes for member in members).argmax(axis=1)]
    if members[0].shape[1] > 1:
        return classes[sum(m / m.sum(axis=1, keepdims=True) for m in members).argmax(axis=1)]
    proba = np.hstack(members)
    if proba.min() < 0:
        proba = 1 / (1 + np.exp(-proba))
    return classes[(proba.mean(axis=1) > 0.5).astype(int)]
