"""LightGBM, XGBoost and CatBoost by name. Each runs on one thread, so that cores change nothing."""

from typing import Any

from ensel import register
from ensel.core.messages import needs_extra
from ensel.pools.learners import construct


@register.learner("lightgbm")
def lightgbm(**params: Any) -> Any:
    """LightGBM, with the parameters of LGBMClassifier. Needs the extra `boosters`."""
    with needs_extra("boosters", "the learner lightgbm"):
        from lightgbm import LGBMClassifier
    own = {"n_estimators": 200, "learning_rate": 0.04, "colsample_bytree": 0.5}
    return construct(LGBMClassifier, own | {"n_jobs": 1, "verbose": -1} | params)


@register.learner("xgboost")
def xgboost(**params: Any) -> Any:
    """XGBoost, with the parameters of XGBClassifier. Needs the extra `boosters`."""
    with needs_extra("boosters", "the learner xgboost"):
        from xgboost import XGBClassifier
    own = {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 5, "colsample_bytree": 0.5}
    return construct(XGBClassifier, own | {"n_jobs": 1} | params)


@register.learner("catboost")
def catboost(**params: Any) -> Any:
    """CatBoost, with the parameters of CatBoostClassifier. Needs the extra `boosters`."""
    with needs_extra("boosters", "the learner catboost"):
        from catboost import CatBoostClassifier
    rounds = {} if {"n_estimators", "num_trees"} & set(params) else {"iterations": 300}
    return construct(CatBoostClassifier, rounds | {"thread_count": 1, "verbose": 0} | params)
