"""Register the learners of LightGBM, XGBoost and CatBoost."""

import importlib
from collections.abc import Mapping
from functools import partial

from sklearn.base import BaseEstimator

from ensel import register
from ensel.core.messages import needs_extra
from ensel.parts.options import OptionError
from ensel.pools.learners import construct

_PREFIXES = {"lightgbm": "LGBM", "xgboost": "XGB", "catboost": "CatBoost"}
_DEFAULTS: dict[str, dict[str, object]] = {
    "lightgbm": {"n_estimators": 200, "learning_rate": 0.04, "verbose": -1},
    "xgboost": {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 5},
    "catboost": {"iterations": 300, "thread_count": 1, "verbose": 0},
}
for _library in ("lightgbm", "xgboost"):
    _DEFAULTS[_library] |= {"colsample_bytree": 0.5, "n_jobs": 1}

# Other names of the parameters that get a default, from ensel or from the library's class.
_ALIASES = {
    "lightgbm": {
        "n_estimators": "num_iterations num_iteration n_iter num_tree num_trees num_round "
        "num_rounds nrounds num_boost_round max_iter",
        "boosting_type": "boosting boost",
        "colsample_bytree": "feature_fraction sub_feature",
        "learning_rate": "eta shrinkage_rate",
        "min_child_samples": "min_data_in_leaf min_data_per_leaf min_data min_samples_leaf",
        "min_child_weight": "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian "
        "min_hessian",
        "min_split_gain": "min_gain_to_split",
        "n_jobs": "num_threads num_thread nthread nthreads",
        "num_leaves": "num_leaf max_leaves max_leaf max_leaf_nodes",
        "objective": "objective_type app application loss",
        "random_state": "seed random_seed",
        "reg_alpha": "lambda_l1 l1_regularization",
        "reg_lambda": "lambda_l2 lambda l2_regularization",
        "subsample": "bagging_fraction sub_row bagging",
        "subsample_for_bin": "bin_construct_sample_cnt",
        "subsample_freq": "bagging_freq",
        "verbose": "verbosity",
    },
    "xgboost": {
        "learning_rate": "eta",
        "n_estimators": "num_boost_round num_round",
        "n_jobs": "nthread",
        "random_state": "seed",
    },
    "catboost": {"iterations": "n_estimators num_trees num_boost_round"},
}


def _make(library: str, kind: str, /, **params: object) -> BaseEstimator:
    with needs_extra("boosters", f"the learner {library}"):
        module = importlib.import_module(library)
    defaults = dict(_DEFAULTS[library])
    if library == "catboost" and {"silent", "logging_level"} & set(params):
        del defaults["verbose"]  # It takes only one of the three.
    given = _by_main_names(params, _ALIASES[library])
    return construct(getattr(module, _PREFIXES[library] + kind), defaults | given)


def _by_main_names(params: Mapping[str, object], aliases: Mapping[str, str]) -> dict[str, object]:
    """Rename the parameters that are given by an alias, so that no default wins over them."""
    main_names = {alias: name for name, others in aliases.items() for alias in others.split()}
    given_as: dict[str, str] = {}
    for key in params:
        if (other := given_as.setdefault(main_names.get(key, key), key)) != key:
            raise OptionError(key, f"is another name for {other}. Give only one of them")
    return {name: params[key] for name, key in given_as.items()}


for _library in _PREFIXES:
    for _suffix, _kind in [("", "Classifier"), ("_regressor", "Regressor")]:
        _learner = partial(_make, _library, _kind)
        _learner.__doc__ = (
            f"The {_kind.lower()} of {_library}, with its parameters. Needs `boosters`."
        )
        register.learner(_library + _suffix)(_learner)
