import copy

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ensel.workflow.config.preflight import try_parts
from ensel.workflow.config.validation import validate
from ensel.workflow.locations import presets
from ensel.workflow.preparation import tasks_of

BASE = {
    "datasets": {"w": {"source": "wine", "split": {"train": 50, "optimization": 50, "test": 50}}},
    "pools": {"p": {"learner": "knn", "size": 40, "features": 0.5, "params": {"n_neighbors": 1}}},
    "correlation": {"objectives": ["me"], "max_size": 5},
    "selection": {
        "objectives": ["dm"],
        "searches": {"ga": {"generations": 5}},
        "fusions": ["mean"],
    },
    "complexity": {"grid": {"hidden": [2]}},
}


def changed(path, value):
    config = place = copy.deepcopy(BASE)
    *parents, last = path.split(".")
    for key in parents:
        place = place.setdefault(key, {})
    place[last] = value
    return config


def plan(raw):
    config = validate(raw)
    try_parts(config)
    return tasks_of(config)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("selecton", {}, "unknown key 'selecton'; did you mean 'selection'"),
        ("metric", "acuracy", "metric: .*did you mean 'accuracy'"),
        ("design", "k-fold", "design: .*did you mean 'kfold'"),
        ("repeats", 0, "repeats: should be greater than or equal to 1, not 0"),
        ("datasets", {}, "datasets: should not be empty"),
        ("datasets.w.source", "wien", "datasets.w.source: .*did you mean 'wine'"),
        ("datasets.w.subspce", 3, "datasets.w.subspce: .*did you mean 'subspace'"),
        ("datasets.w", {"pth": "a.csv"}, "datasets.w: .*did you mean 'path'"),
        ("pools.P", {}, "pools: 'p' and 'P' differ only in letter case"),
        ("selection.searches.GA.method", "ga", "selection.searches: 'ga' and 'GA' differ"),
        ("studies", ["hardnes"], "studies.hardnes: unknown study"),
        ("studies.correlation", {}, "studies.correlation: has a section of its own"),
        ("plugins", ["absent.smk"], "plugins: plugin absent.smk: no such file"),
        ("datasets.w.split", {"train": 0.5, "test": 0.5}, "split.optimization: must be above 0"),
        ("datasets.w.split.test", 0.5, "datasets.w.split: give either"),
        ("pools.p.featurs", 3, "pools.p.featurs: .*did you mean 'features'"),
        ("pools.p.features", 1.5, "pools.p.features: should be a whole number from 1, or a share"),
        ("pools.p.learner", "knnn", "pools.p.learner: .*did you mean 'knn'"),
        ("pools.p.learner", "sklearn.svm.SVX", "cannot import the learner"),
        ("pools.p", {"learner": "sklearn.svm.SVR"}, "regressor"),
        ("pools.p.params.n_neighbours", 3, "params.n_neighbours: .*did you mean 'n_neighbors'"),
        ("pools.p.params.n_neighbors", 0, "pools.p: The 'n_neighbors' parameter"),
        ("correlation.max_size", 41, "correlation.max_size: is above the 40 members"),
        ("selection.objectives", ["compund_kw"], "selection.objectives: .*'compound_kw'"),
        ("selection.fusions", "majorty", "selection.fusions: .*did you mean 'majority'"),
        ("selection.searches.ga.generatons", 5, "ga.generatons: .*did you mean 'generations'"),
        ("selection.searches.ga.mutation", 7, "ga.mutation: should be less than or equal to 1"),
        (
            "selection.searches.ga.size",
            [5, 41],
            "searches.ga: size must be from 1 to the pool's 40",
        ),
        ("selection.searches.ga.size", 1, "dm needs a size of at least 2"),
        ("selection.searches.ga.select", "selTornament", "ga.select: .*'selTournament'"),
        ("selection.searches.exhaustive", None, "exhaustive: too many ensembles"),
        ("selection.searches.nsga2.against", "cost", "nsga2.against: .*needs costs"),
        ("selection.searches.ga.costs", [1, 2], "ga: costs must be 40 numbers"),
        ("pools.p", {"learner": "sklearn.svm.LinearSVC"}, "no predict_proba, which mean needs"),
        ("comparison.control", "dmm", "comparison.control: .*did you mean 'dm'"),
        ("complexity.grid.epoch", [1], "complexity.grid.epoch: .*did you mean 'epochs'"),
    ],
)
def test_one_short_message_with_the_key(path, value, message):
    with pytest.raises(ValueError, match=message) as caught:
        plan(changed(path, value))
    assert "\n" not in str(caught.value)


def paths(section, prefix=""):
    for key, value in section.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from paths(value, f"{prefix}{key}.")


SCALARS = (
    st.none() | st.booleans() | st.integers(-2, 50) | st.floats() | st.text("ab./", max_size=3)
)
VALUES = (
    SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text("ab", max_size=2), SCALARS)
)


@settings(max_examples=300)
@given(st.sampled_from(list(paths(BASE))), VALUES)
def test_any_value_anywhere_is_planned_or_refused_by_key(path, value):
    try:
        tasks = plan(changed(path, value))
    except ValueError as error:
        assert str(error).split(":")[0].split(".")[0] in BASE
    else:
        assert tasks.of("report")


def test_only_data_sets_get_a_pool_and_a_selection_and_nothing_of_the_demo():
    config = validate({"datasets": {"wine": None}})
    assert (list(config.datasets), list(config.pools)) == (["wine"], ["forest"])
    assert config.selection.objectives == ["auto"]
    assert config.correlation is None


def test_folds_take_the_place_of_an_official_split():
    (fetch,) = plan({"datasets": {"satellite": {}}, "design": "5x2"}).of("fetch")
    assert fetch.settings["options"] == {"official_split": False}


def test_a_resolved_config_resolves_to_itself():
    def fingerprints(config):
        tasks = plan(config)
        return [task.fingerprint for rule in tasks.by_rule for task in tasks.of(rule)]

    assert fingerprints(validate(BASE).resolved()) == fingerprints(BASE)


@pytest.mark.parametrize("name", sorted(presets()))
def test_presets_plan(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tables,) = plan(yaml.safe_load(presets()[name].read_text())).of("tables")
    assert len(tables.settings["tables"]) > 1
