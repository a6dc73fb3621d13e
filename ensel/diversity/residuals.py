"""How regressors' errors go together."""

import numpy as np

from ensel.core.outputs import Outputs


def error_products(outputs: Outputs, centred: bool = False) -> np.ndarray:
    """Return the mean product of each two members' errors, as (members, members)."""
    residuals = outputs.filled - outputs.y[:, None]
    weights = outputs.row_weights
    if centred:
        residuals -= np.average(residuals, 0, weights)
    if outputs.sample_weight is not None:
        residuals *= np.sqrt(weights)[:, None]
    return residuals.T @ residuals / weights.sum()


def error_correlations(outputs: Outputs) -> np.ndarray:
    """Return Pearson's r of each two members' errors, which is 0 beside errors that do not vary."""
    products = error_products(outputs, centred=True)
    spreads = np.sqrt(products.diagonal())
    table = products / np.maximum(np.outer(spreads, spreads), 1e-300)
    np.fill_diagonal(table, 1)
    return table


def ambiguity_terms(outputs: Outputs) -> dict[str, float]:
    """Split the mean's squared error into the members' minus the ambiguity (Krogh and Vedelsby)."""
    table = error_products(outputs)
    weights = outputs.counts / outputs.counts.sum()
    members = float(table.diagonal() @ weights)
    ensemble = float(weights @ table @ weights)
    return {"member_error": members, "ambiguity": members - ensemble, "ensemble_error": ensemble}
