"""The types that a model file may hold, besides those that skops itself trusts."""

_CLASSES = {
    "catboost.core": "CatBoostClassifier CatBoostRegressor",
    "collections": "OrderedDict",
    "ensel.pools.adapters": "ForestCategories",
    "ensel.pools.bounded": "BoundedRegressor TargetScale",
    "ensel.pools.discriminant": "QuadraticDiscriminant",
    "ensel.pools.fitting": "CodedLabels",
    "ensel.pools.kernel_model": "KernelModel KernelRegressor",
    "ensel.pools.neighbours": "NearestNeighbours",
    "ensel.pools.networks": "Network",
    "ensel.pools.trees": "FlatRegressionTrees FlatTrees",
    "ensel.trees.catboost_model": "CatBoostFeatures Statistic Test",
    "ensel.trees.early_exit": "StagedTrees",
    "ensel.trees.nodes": "TreeModel",
    "functools": "partial",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype",
    "scipy._external.array_api_compat.numpy._aliases": "asarray",
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy.interpolate._bsplines": "BSpline _BSpline",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.metrics._dist_metrics": "EuclideanDistance64",
    "sklearn.metrics._scorer": "_PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "GroupKFold KFold RepeatedKFold RepeatedStratifiedKFold "
    "ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
}


def trusted_types() -> list[str]:
    """List those types, and the functions of scikit-learn's scorers, which a search keeps."""
    from sklearn import metrics

    endings = ("_score", "_error", "_loss", "_deviance", "_corrcoef")
    scores = [getattr(metrics, name) for name in metrics.__all__ if name.endswith(endings)]
    listed = [f"{module}.{name}" for module, names in _CLASSES.items() for name in names.split()]
    return listed + [f"{score.__module__}.{score.__name__}" for score in scores]
