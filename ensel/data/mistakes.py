"""Mix-ups in users' predictions that would otherwise give a confident, wrong answer."""

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs

_ROWS = 5000  # Enough to tell.


def check_coding(outputs: Outputs, classes: np.ndarray) -> None:
    """Refuse a member that predicts 0, 1, ... for true labels that are numbered otherwise."""
    true = np.unique(outputs.y)
    if len(true) < 2 or len(true) == len(classes) or classes.dtype.kind not in "iuf":
        return
    y = outputs.y[:_ROWS]
    margin = max(0.1, 2 / np.sqrt(len(y)))
    for member, said in enumerate(outputs.labels[:_ROWS].T):
        as_positions = np.mean(classes[said] == np.searchsorted(true, y))
        only_positions = np.array_equal(classes[np.unique(said)], np.arange(len(true)))
        if only_positions and as_positions > max(np.mean(said == y), 1 / len(true)) + margin:
            raise ValueError(
                f"member {member} seems to predict positions (0, 1, ...), but the true labels are "
                f"{listing(classes[true])}: turn its predictions back into those labels"
            )


def check_orientation(outputs: Outputs, classes: np.ndarray) -> None:
    """Refuse two-class probabilities of which most are plainly those of the other class."""
    if outputs.probabilities is None or outputs.n_classes != 2:
        return
    rows = slice(None, None, max(1, outputs.n_samples // _ROWS))
    y, last = outputs.y[rows] - outputs.y[rows].mean(), outputs.probabilities[rows, :, 1]
    spreads = np.sqrt(len(y) * (y @ y)) * last.std(axis=0)
    if np.median(y @ last / np.maximum(spreads, 1e-9)) < -4 / np.sqrt(len(y)):
        first, second = map(str, classes)
        raise ValueError(
            f"the probabilities were read as those of {second!r}, the class that sorts last, but "
            f"most members then do far worse than chance. If they are of {first!r}, give 1 minus "
            f"them, or write the true labels as 1 for {first!r} and 0 for {second!r}"
        )
