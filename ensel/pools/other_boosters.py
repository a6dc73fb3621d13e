"""LightGBM, XGBoost and CatBoost by name. Each runs on one thread, so that cores change nothing."""

from functools import partial
from typing import Any

from ensel import register
from ensel.core.messages import needs_extra
from ensel.pools.learners import construct

_LIGHTGBM = {"n_estimators": 200, "learning_rate": 0.04, "colsample_bytree": 0.5, "verbose": -1}
_XGBOOST = {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 5, "colsample_bytree": 0.5}


def _lightgbm(kind: str, **params: Any) -> Any:
    with needs_extra("boosters", "the learner lightgbm"):
        import lightgbm
    return construct(getattr(lightgbm, f"LGBM{kind}"), _LIGHTGBM | {"n_jobs": 1} | params)


def _xgboost(kind: str, **params: Any) -> Any:
    with needs_extra("boosters", "the learner xgboost"):
        import xgboost
    return construct(getattr(xgboost, f"XGB{kind}"), _XGBOOST | {"n_jobs": 1} | params)


def _catboost(kind: str, **params: Any) -> Any:
    with needs_extra("boosters", "the learner catboost"):
        import catboost
    rounds = {} if {"n_estimators", "num_trees"} & set(params) else {"iterations": 300}
    own = rounds | {"thread_count": 1, "verbose": 0}
    return construct(getattr(catboost, f"CatBoost{kind}"), own | params)


for _name, _make in [("lightgbm", _lightgbm), ("xgboost", _xgboost), ("catboost", _catboost)]:
    for _suffix, _kind in [("", "Classifier"), ("_regressor", "Regressor")]:
        _learner = partial(_make, _kind)
        _learner.__doc__ = f"The {_kind.lower()} of {_name}, with its parameters. Needs `boosters`."
        register.learner(_name + _suffix)(_learner)
