"""Made-up answers of paid models."""

import numpy as np

PRICES = np.array([0.5, 3, 10])


def paid_pool(rows=2000, accuracies=(0.65, 0.75, 0.85), classes=4, knows=1.5, seed=0):
    """Labels and confidences of independent members, who are surer by ``knows`` when right."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    shape = rows, len(accuracies)
    is_right = rng.random(shape) < accuracies
    labels = (y[:, None] + ~is_right * rng.integers(1, classes, size=shape)) % classes
    return labels, rng.normal(size=shape) + knows * is_right, y
