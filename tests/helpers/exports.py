"""Comparing a model with its saved files."""

import numpy as np
import onnxruntime
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier

import ensel


def in_onnx(path, X):
    """A file's labels and probabilities, or its numbers."""
    session = onnxruntime.InferenceSession(path)
    if not isinstance(X, pd.DataFrame):
        return session.run(None, {"X": np.asarray(X.toarray() if issparse(X) else X, np.float32)})
    feed = {}
    for given in session.get_inputs():
        column, is_text = X[[given.name]].astype(object), given.type == "tensor(string)"
        feed[given.name] = column.fillna("").to_numpy(object) if is_text else column.to_numpy(float)
    return session.run(None, feed)


def assert_alike(model, X, folder, atol=1e-4, exact=True):
    """Python, the .skops file and the ONNX file give one answer."""
    for suffix in ("skops", "onnx"):
        ensel.save_model(model, folder / f"m.{suffix}")
    loaded = ensel.load_model(folder / "m.skops")
    answers, *proba = in_onnx(folder / "m.onnx", X)
    if is_classifier(model):
        rounding = 0 if exact else 1e-12
        np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X), rtol=rounding)
        np.testing.assert_allclose(proba[0], model.predict_proba(X), atol=atol)
        assert answers.tolist() == model.predict(X).tolist()
    else:
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
        np.testing.assert_allclose(answers, model.predict(X), atol=atol, rtol=1e-5)
